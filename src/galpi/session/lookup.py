"""Finding stored messages by id, by request and by tombstone."""

from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

from galpi.errors import ErasedError, NotFoundError
from galpi.messages.calls import units
from galpi.messages.message import Message
from galpi.messages.turns import last_turn, rest_of_turn, without_system
from galpi.session.record_cache import decoded
from galpi.session.records import Committed, ConversationRecord, requests_space, tombstones_space
from galpi.session.session import UserSession
from galpi.stores.contract import LAST_POSITION, Document, Scan

BRANCH_MARK = "~branch-"  # in the id of a fork that galpi made, to keep what a client has left
_MOST_LOOKED_UP_SINGLY = 32


class PastRequest(NamedTuple):
    """What an earlier attempt at the same request stored."""

    messages: list[Message]
    done: bool


def position_in(id: str) -> int:
    """The position that a message id states, or 0."""
    number, dash, nonce = id.partition("-")
    if not dash or len(nonce) != 8:
        return 0
    if not (number.isascii() and number.isdigit() and len(number) <= 10):
        return 0
    return int(number) if int(number) < LAST_POSITION else 0


def messages_by_id(session: UserSession, conversation: str, ids: Iterable[str]) -> list[Message]:
    """The messages with these ids, galpi's or those that they came with. Raises if one is missing."""
    wanted = dict.fromkeys(ids)
    picked = session.log.pick((conversation, position) for position in map(position_in, wanted) if position)
    found = {message.id: message for message in picked.values() if message.id in wanted}
    if missing := wanted.keys() - found.keys():
        for message in session.log.stream(conversation, backward=True):
            if message.source_id in missing:
                found[message.source_id] = message
                missing.remove(message.source_id)
                if not missing:
                    break
        else:
            raise NotFoundError(f"The conversation {conversation!r} has no message {min(missing)!r}.")
    return [found[id] for id in wanted]


def forks_of(session: UserSession, conversation: str) -> list[str]:
    """The conversations that were forked from this one, or from its forks."""
    checkpoint = session.checkpoint()
    if checkpoint is None:
        records = session.table(ConversationRecord)
    else:
        session.activate(id for id, ancestors in checkpoint.forks.items() if conversation in ancestors)
        records = session.active_conversations()
    return [id for id, record in records.items() if conversation in record.ancestors]


def branches_of(session: UserSession, conversation: str) -> list[str]:
    """The branches that were kept when this conversation's client edited or regenerated."""
    forks = forks_of(session, conversation)
    return [
        id for id in forks if BRANCH_MARK in id and session.conversation(id).ancestors[-1] == conversation
    ]


def left_in_forks(session: UserSession, conversation: str, ids: Set[str]) -> dict[str, list[Message]]:
    """Each fork's copies of those messages that the conversation itself no longer holds."""
    if not (forks := forks_of(session, conversation)):
        return {}
    positions = tombstones(session, conversation)
    wanted = {position: id for id in ids if (position := position_in(id) or positions.get(id))}
    found = session.log.pick((holder, position) for holder in (conversation, *forks) for position in wanted)
    left: dict[str, list[Message]] = {}
    for (holder, position), message in found.items():
        if (conversation, position) not in found and wanted[position] in (message.id, message.source_id):
            left.setdefault(holder, []).append(message)
    return left


def turn_around(session: UserSession, conversation: str, position: int) -> list[Message]:
    """The whole turn that holds a position, without system messages."""
    turn = last_turn(session.log.stream(conversation, last=position, backward=True))
    turn += rest_of_turn(session.log.stream(conversation, position + 1))
    return list(without_system(turn))


def with_units(session: UserSession, conversation: str, messages: Sequence[Message]) -> list[Message]:
    """The messages, and the rest of each unit of calls and results that one belongs to."""
    wanted = {message.position for message in messages}
    whole = {message.position: message for message in messages if not _in_unit(message)}
    for message in messages:
        if message.position not in whole:
            for unit in units(turn_around(session, conversation, message.position)):
                if any(member.position in wanted for member in unit):
                    whole.update((member.position, member) for member in unit)
    return list(whole.values())


def request_scan(conversation: str, request_id: str) -> Scan:
    """What to read for `past_request`. The caller adds it to a read that it makes anyway."""
    return Scan(requests_space(conversation), request_id, request_id)


def past_request(
    session: UserSession, conversation: str, request_id: str, documents: Sequence[Document]
) -> PastRequest | None:
    """What the request committed, and whether it was finished. `documents` answer its `request_scan`."""
    if documents:
        request = decoded(documents[0].value, Committed)
        messages = list(session.log.stream(conversation, request.first, request.last))
        if not messages or messages[0].position != request.first or messages[-1].position != request.last:
            raise _turn_gone_error(request_id)
        return PastRequest(messages, request.done)
    # A generated id is the question's own id, so a plain turn needs no record of its request.
    if position := position_in(request_id):
        messages = list(session.log.stream(conversation, position, position + 1))
        if messages and messages[0].id == request_id:
            if len(messages) < 2:
                raise _turn_gone_error(request_id)
            return PastRequest(messages, done=True)
    return None


def tombstones(session: UserSession, conversation: str) -> dict[str, int]:
    """The ids of deleted messages, with the positions that they had."""
    if not session.conversation(conversation).tombstones:
        return {}
    documents = session.read(scans=[Scan(tombstones_space(conversation))]).documents[0]
    return {document.key: int(document.value) for document in documents}


def with_tombstones(session: UserSession, conversation: str, ids: Set[str]) -> Set[str]:
    """Those of the ids that have a tombstone."""
    if not (ids and session.conversation(conversation).tombstones):
        return set()
    if len(ids) > _MOST_LOOKED_UP_SINGLY:
        return ids & tombstones(session, conversation).keys()
    found = session.read(scans=[Scan(tombstones_space(conversation), id, id) for id in ids]).documents
    return {document.key for documents in found for document in documents}


def _turn_gone_error(request_id: str) -> ErasedError:
    return ErasedError(
        f"The request {request_id!r} was answered, but that turn has since been deleted or replaced. "
        "Use a new request_id to ask again."
    )


def _in_unit(message: Message) -> bool:
    return message.role == "tool" or bool(message.tool_calls)
