"""Which stored conversation a file's conversation is, however the file is named or has grown."""

from collections.abc import Iterator, MutableMapping
from datetime import UTC
from hashlib import blake2b
from itertools import chain, count

from msgspec.structs import replace

from galpi.errors import InputError
from galpi.messages.limits import checked_id
from galpi.session.erased_users import last_erasure
from galpi.session.session import UserSession
from galpi.transfer.imports.preparing import PreparedConversation
from galpi.transfer.imports.target import (
    Aliases,
    Opening,
    Target,
    all_last_imports,
    is_free,
    opening_digests,
)
from galpi.turns.matching import matches_stored

# The ids that other entries have, each with how many of its numbered forms are known to be taken too.
TakenIds = MutableMapping[str, int]

_FEWEST_IN_COMMON = 3  # one greeting may go to many rooms in the same minute
_MOST_COMPARED = 16  # or a file of identical conversations would take quadratic time


def find_target(
    session: UserSession, incoming: PreparedConversation, prefix: str, taken: TakenIds, aliases: Aliases
) -> Target:
    """The conversation to import into.

    That is the stored one that has most of these messages; or else one that had them before they expired
    or were erased; or else an unused id.
    """
    own_id = prefix + incoming.source.id
    free_digests: list[str] = []
    free_id = ""
    matches: list[Target] = []
    emptied: list[Target] = []
    for candidate, is_digest in _candidates(session, incoming, prefix, taken, aliases):
        id = aliases.resolve(candidate)
        if id in taken:
            continue
        if is_free(session, id):
            if is_digest:
                free_digests.append(id)
                continue
            free_id = id
            break
        target = Target.read(session, id)
        if id != own_id and target.last_import and _opens_differently(target.last_import.opening, incoming):
            continue
        same = _is_same_conversation(target, incoming, has_its_id=id == own_id)
        if same:
            if id == own_id or (target.last_import and target.last_import.ended_with(incoming.messages[-1])):
                return target
            matches.append(target)
            if len(matches) == _MOST_COMPARED:
                break
        elif same is None and _may_have_lost_messages(target, incoming):
            emptied.append(target)
    if matches:
        return max(
            matches, key=lambda target: (not target.imported_beyond(incoming.messages), len(target.stored))
        )
    alias = free_digests[0] if free_digests else ""
    if room := _renamed_room(session, incoming, prefix):
        return replace(room, new_alias=alias)
    return emptied[0] if emptied else replace(Target.read(session, free_id), new_alias=alias)


def with_erasure(session: UserSession, target: Target) -> Target:
    """The target, marked as erased if its id was erased along with its user."""
    erasure = None if target.record.erased else last_erasure(session.store, session.user, target.id)
    return replace(target, record=replace(target.record, erased=erasure.at)) if erasure else target


def _candidates(
    session: UserSession, incoming: PreparedConversation, prefix: str, taken: TakenIds, aliases: Aliases
) -> Iterator[tuple[str, bool]]:
    """The names that the conversation may be stored under, and whether each is a digest of its text.

    The last is a free id.
    """
    own_id = _valid_id_or_empty(prefix + incoming.source.id)
    if own_id and incoming.source.id and own_id not in taken:
        yield own_id, False
    digests = opening_digests(incoming)
    room = [_digest(incoming.source.room)] if incoming.source.room else []
    # Many conversations open with the same one message, so that comes last.
    names = [f"{prefix}import-{digest}" for digest in (*room, *digests[1:], digests[0])]
    numbered = (_numbered(session, f"{prefix}import-{digest}", taken, aliases) for digest in digests[::-1])
    yield from ((name, True) for name in chain(names, *numbered) if name not in taken)
    by_origin = f"{prefix}import-{_digest(_origin(incoming))}"
    for id in chain([by_origin], _numbered(session, by_origin, taken, aliases)):
        if is_free(session, id) or session.conversation(id).erased:  # any other is found by its digest
            yield id, False


def _origin(incoming: PreparedConversation) -> str:
    """What names a conversation apart from its text: when it began, or else where in which file it is."""
    # A time on the whole conversation may be that of saving it.
    began = incoming.messages[0].at if incoming.messages and not incoming.source.created else None
    return began.astimezone(UTC).isoformat() if began else f"{incoming.file}\0{incoming.place}"


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def _numbered(session: UserSession, stem: str, taken: TakenIds, aliases: Aliases) -> Iterator[str]:
    """`stem-2`, `stem-3`... up to the first free one, for conversations that are wholly alike."""
    for number in count(taken.get(stem, 0) + 2):
        name = f"{stem}-{number}"
        id = aliases.resolve(name)
        if name not in taken and id not in taken:
            yield name
            if is_free(session, id):
                return
        elif taken.get(stem) == number - 2:
            taken[stem] += 1


def _valid_id_or_empty(id: str) -> str:
    try:
        return checked_id(id, "id")
    except InputError:
        return ""


def _opens_differently(opening: Opening, incoming: PreparedConversation) -> bool:
    """Whether the first messages rule out a match.

    They never do for a chat room's export, which may start anywhere, or galpi's own, which may be edited.
    """
    source = incoming.source
    return not (source.needs_speaker or source.exported) and opening.differs_from(Opening.of(incoming))


def _is_same_conversation(target: Target, incoming: PreparedConversation, *, has_its_id: bool) -> bool | None:
    """Whether the stored conversation is the incoming one. None if they have no message in common."""
    source = incoming.source
    if source.unique_ids:
        seen = any(target.copy_of(message) or target.was_deleted(message) for message in source.messages)
        return True if seen or target.stored_from(source.abandoned) else None
    # An application may write its system text anew each time, with the date in it.
    agree = _agreements(target, incoming, with_system=not has_its_id)
    if not agree:
        return None
    # In a messenger, people take messages back.
    return _mostly(agree) if source.needs_speaker else all(agree)


def _agreements(target: Target, incoming: PreparedConversation, *, with_system: bool = True) -> list[bool]:
    """For each message whose id both have, whether it says the same. Edited messages are not compared."""
    agreements = []
    for original, masked in zip(incoming.source.messages, incoming.messages, strict=True):
        stored = target.copy_of(original)
        if not stored or stored.edited_at:
            continue
        if not with_system and stored.role == original.role == "system":
            continue
        same_content = stored.content == masked.content
        agreements.append(same_content or matches_stored([replace(stored, role=original.role)], [original]))
    return agreements


def _mostly(agreements: list[bool]) -> bool:
    return agreements.count(True) > agreements.count(False)


def _renamed_room(session: UserSession, incoming: PreparedConversation, prefix: str) -> Target | None:
    """The stored chat room that has these messages under another name.

    Rooms and friends are renamed, and an export from iOS names no room.
    """
    if not incoming.source.needs_speaker:
        return None
    ids = {message.source_id for message in incoming.messages}
    for id, last_import in all_last_imports(session).items():
        if last_import.id in ids and id.startswith(f"{prefix}import-"):
            target = Target.read(session, id)
            agree = _agreements(target, incoming)
            if agree.count(True) >= _FEWEST_IN_COMMON and _mostly(agree):
                return target
    return None


def _may_have_lost_messages(target: Target, incoming: PreparedConversation) -> bool:
    """Whether the target may have had these messages before they were erased, expired or replaced."""
    record = target.record
    came_from_here = incoming.source.exported and (record.floor or record.created == incoming.source.created)
    return bool(record.erased or (record.rewrites and (target.last_import or came_from_here)))
