"""Which stored conversation a file's conversation is, however the file is named or has grown."""

from collections.abc import Iterator, MutableMapping
from hashlib import blake2b
from itertools import count

from msgspec.structs import replace

from galpi.errors import InputError
from galpi.imports.held import Held, all_aliases, all_marks, is_free
from galpi.imports.openings import Opening, digests_of
from galpi.imports.preparing import Prepared
from galpi.ledger.erasures import OfUser, lines_of
from galpi.ledger.ledger import Ledger
from galpi.messages.limits import checked_id
from galpi.runtime.footing import is_same

# The ids that other entries have, each with how many of its numbered forms are known to be taken too.
Taken = MutableMapping[str, int]

_FEWEST_IN_COMMON = 3  # one greeting may go to many rooms in the same minute
_MOST_COMPARED = 16  # or a file of identical conversations would take quadratic time


def home_of(ledger: Ledger, entry: Prepared, prefix: str, taken: Taken) -> Held:
    """The conversation that holds most of it; or else one that did; or else a free id."""
    own = prefix + entry.source.id
    free: list[str] = []
    holders: list[Held] = []
    emptied: list[Held] = []
    aliases = all_aliases(ledger) if entry.source.needs_speaker else {}
    for id in (aliases.get(id, id) for id in _candidates(ledger, entry, prefix, taken)):
        if is_free(ledger, id):
            free.append(id)
            if id == own:
                break
            continue
        held = Held.read(ledger, id)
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
    if room := _renamed_room(ledger, entry, prefix):
        return replace(room, new_alias=free[0])
    return emptied[0] if emptied else Held.read(ledger, free[0])


def with_erasure(held: Held, entry: Prepared, erased: OfUser) -> Held:
    """As erased, if it went with its user. A source's id alone may be another conversation's, such as "1"."""
    if held.head.erased or not (found := erased.of(held.id)):
        return held
    is_same_one = entry.source.unique_ids or entry.source.needs_speaker
    if is_same_one or any(erasure.reach(lines_of(entry.messages)) for erasure in found):
        return replace(held, head=replace(held.head, erased=found[-1].at))
    return held


def _candidates(ledger: Ledger, entry: Prepared, prefix: str, taken: Taken) -> Iterator[str]:
    """The best for a new conversation first. At least one is free."""
    if (own := _usable(prefix + entry.source.id)) and entry.source.id and own not in taken:
        yield own
    digests = digests_of(entry)
    room = [blake2b(entry.source.room.encode(), digest_size=6).hexdigest()] * bool(entry.source.room)
    # Many conversations open with the same one message, so that comes last.
    ids = [f"{prefix}import-{digest}" for digest in (*room, *digests[1:], digests[0])]
    yield from (id for id in ids if id not in taken)
    for digest in reversed(digests):
        yield from _numbered(ledger, f"{prefix}import-{digest}", taken)


def _numbered(ledger: Ledger, stem: str, taken: Taken) -> Iterator[str]:
    """For conversations that are wholly alike. The last is free."""
    for number in count(taken.get(stem, 0) + 2):
        if (id := f"{stem}-{number}") not in taken:
            yield id
            if is_free(ledger, id):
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
        old.content == masked.content or is_same([replace(old, role=given.role)], [given])
        for given, masked in zip(entry.source.messages, entry.messages, strict=True)
        if (old := held.copy_of(given))
        and not old.edited_at
        and (with_system or not old.role == given.role == "system")
    ]


def _renamed_room(ledger: Ledger, entry: Prepared, prefix: str) -> Held | None:
    """Rooms and friends are renamed, and an export from iOS names no room."""
    if not entry.source.needs_speaker:
        return None
    ids = {message.source_id for message in entry.messages}
    for id, mark in all_marks(ledger).items():
        if mark.id in ids and id.startswith(f"{prefix}import-"):
            agree = _agreements(held := Held.read(ledger, id), entry)
            if sum(agree) >= _FEWEST_IN_COMMON and 2 * sum(agree) > len(agree):
                return held
    return None


def _may_have_lost(held: Held, entry: Prepared) -> bool:
    head = held.head
    came_from_here = entry.source.exported and (head.floor or head.created == entry.source.created)
    return bool(head.erased or (head.rewrites and (held.mark or came_from_here)))
