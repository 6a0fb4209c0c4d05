"""Which stored conversation a file's conversation is, however the file is named or has grown."""

from collections.abc import Iterator, MutableMapping
from hashlib import blake2b
from itertools import count

from msgspec.structs import replace

from galpi.errors import InputError
from galpi.messages.limits import checked_id
from galpi.session.erasures import OfUser, lines_of
from galpi.session.session import UserSession
from galpi.transfer.imports.held import Held, all_aliases, all_marks, is_free
from galpi.transfer.imports.openings import Opening, digests_of
from galpi.transfer.imports.preparing import Prepared
from galpi.turns.matching import matches_stored

# The ids that other entries have, each with how many of its numbered forms are known to be taken too.
Taken = MutableMapping[str, int]

_FEWEST_IN_COMMON = 3  # one greeting may go to many rooms in the same minute
_MOST_COMPARED = 16  # or a file of identical conversations would take quadratic time


def home_of(session: UserSession, entry: Prepared, prefix: str, taken: Taken) -> Held:
    """The conversation that holds most of it; or else one that did; or else a free id."""
    own = prefix + entry.source.id
    free: list[str] = []
    holders: list[Held] = []
    emptied: list[Held] = []
    aliases = all_aliases(session) if entry.source.needs_speaker else {}
    for id in (aliases.get(id, id) for id in _candidates(session, entry, prefix, taken)):
        if is_free(session, id):
            free.append(id)
            if id == own:
                break
            continue
        held = Held.read(session, id)
        if id != own and held.mark and _opens_otherwise(held.mark.opening, entry):
            continue
        if same := _is_same_conversation(held, entry, has_its_id=id == own):
            if id == own or (held.mark and held.mark.is_on(entry.messages[-1])):
                return held
            holders.append(held)
            if len(holders) == _MOST_COMPARED:
                break
        elif same is None and _may_have_lost(held, entry):
            emptied.append(held)
    if holders:
        return max(holders, key=lambda held: (not held.goes_beyond(entry.messages), len(held.stored)))
    if room := _renamed_room(session, entry, prefix):
        return replace(room, new_alias=free[0])
    return emptied[0] if emptied else Held.read(session, free[0])


def with_erasure(held: Held, entry: Prepared, erased: OfUser) -> Held:
    """As erased, if it went with its user. A source's id alone may be another conversation's, such as "1"."""
    if held.record.erased or not (found := erased.of(held.id)):
        return held
    is_same_one = entry.source.unique_ids or entry.source.needs_speaker
    if is_same_one or any(erasure.reach(lines_of(entry.messages)) for erasure in found):
        return replace(held, record=replace(held.record, erased=found[-1].at))
    return held


def _candidates(session: UserSession, entry: Prepared, prefix: str, taken: Taken) -> Iterator[str]:
    """The best for a new conversation first. At least one is free."""
    if (own := _usable(prefix + entry.source.id)) and entry.source.id and own not in taken:
        yield own
    digests = digests_of(entry)
    room = [blake2b(entry.source.room.encode(), digest_size=6).hexdigest()] * bool(entry.source.room)
    # Many conversations open with the same one message, so that comes last.
    ids = [f"{prefix}import-{digest}" for digest in (*room, *digests[1:], digests[0])]
    yield from (id for id in ids if id not in taken)
    for digest in reversed(digests):
        yield from _numbered(session, f"{prefix}import-{digest}", taken)


def _numbered(session: UserSession, stem: str, taken: Taken) -> Iterator[str]:
    """For conversations that are wholly alike. The last is free."""
    for number in count(taken.get(stem, 0) + 2):
        if (id := f"{stem}-{number}") not in taken:
            yield id
            if is_free(session, id):
                return
        elif taken.get(stem) == number - 2:
            taken[stem] += 1


def _usable(id: str) -> str:
    try:
        return checked_id(id, "id")
    except InputError:
        return ""


def _opens_otherwise(opening: Opening, entry: Prepared) -> bool:
    """A room's export may start anywhere, and galpi's own may have been edited."""
    source = entry.source
    return not (source.needs_speaker or source.exported) and opening.differs_from(Opening.of(entry))


def _is_same_conversation(held: Held, entry: Prepared, *, has_its_id: bool) -> bool | None:
    """None if they have no message in common to compare."""
    source = entry.source
    if source.unique_ids:
        seen = any(held.copy_of(message) or held.was_deleted(message) for message in source.messages)
        return True if seen or held.among(source.abandoned) else None
    # An application may write its system text anew each time, with the date in it.
    if not (agree := _agreements(held, entry, with_system=not has_its_id)):
        return None
    # In a messenger, people take messages back.
    return 2 * sum(agree) > len(agree) if source.needs_speaker else all(agree)


def _agreements(held: Held, entry: Prepared, *, with_system: bool = True) -> list[bool]:
    """For each message whose id both have, whether it says the same."""
    return [
        old.content == masked.content or matches_stored([replace(old, role=given.role)], [given])
        for given, masked in zip(entry.source.messages, entry.messages, strict=True)
        if (old := held.copy_of(given))
        and not old.edited_at
        and (with_system or not old.role == given.role == "system")
    ]


def _renamed_room(session: UserSession, entry: Prepared, prefix: str) -> Held | None:
    """Rooms and friends are renamed, and an export from iOS names no room."""
    if not entry.source.needs_speaker:
        return None
    ids = {message.source_id for message in entry.messages}
    for id, mark in all_marks(session).items():
        if mark.id in ids and id.startswith(f"{prefix}import-"):
            agree = _agreements(held := Held.read(session, id), entry)
            if sum(agree) >= _FEWEST_IN_COMMON and 2 * sum(agree) > len(agree):
                return held
    return None


def _may_have_lost(held: Held, entry: Prepared) -> bool:
    record = held.record
    came_from_here = entry.source.exported and (record.floor or record.created == entry.source.created)
    return bool(record.erased or (record.rewrites and (held.mark or came_from_here)))
