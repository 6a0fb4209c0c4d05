"""Whether incoming messages repeat stored ones, in which values may have been masked."""

import re
from collections.abc import Sequence

from galpi.errors import ConflictError
from galpi.messages.cost import with_content
from galpi.messages.message import Message
from galpi.messages.transcript import as_text

_PLACEHOLDER = re.compile(r"\[masked [^\]]*\]")


def matches_stored(stored: Sequence[Message], incoming: Sequence[Message]) -> bool:
    """Whether `incoming` repeats `stored`. A masked value matches any text."""
    return len(stored) == len(incoming) and all(map(_matches, stored, incoming))


def says_the_same(stored: Message, sent: Message) -> bool:
    """Like `matches_stored`, but by text alone, since a client may hold the parts in another form."""
    if shape(stored) != shape(sent):
        return False
    return matches_stored([with_content(stored, as_text(stored))], [with_content(sent, as_text(sent))])


def shape(message: Message) -> tuple[object, ...]:
    """What masking leaves as it is: the role, and the ids and names of calls."""
    return message.role, message.tool_call_id, [(call.id, call.name) for call in message.tool_calls]


def check_same_question(
    request_id: str, stored: Sequence[Message], question: Sequence[Message], masked: Sequence[Message]
) -> None:
    """Refuse a request id that comes again with another question. `masked` is the question, masked."""
    stored = stored[: len(question)]
    if not matches_stored(stored, question) or any(map(_masks_differently, stored, masked)):
        raise ConflictError(f"The request_id {request_id!r} was used for another question. Use a new one.")


def _matches(stored: Message, incoming: Message) -> bool:
    if stored.role != incoming.role or stored.tool_call_id != incoming.tool_call_id:
        return False
    first, *rest = _PLACEHOLDER.split(as_text(stored))
    if not rest:
        return stored.content == incoming.content
    text = as_text(incoming)
    position = len(first)
    for piece in rest:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return text.startswith(first) and text.endswith(rest[-1])


def _masks_differently(stored: Message, masked: Message) -> bool:
    """Whether two texts differ although both have as many placeholders.

    With unequal numbers nothing can be told: the rest of the stored turn may have caused more masking.
    """
    old = as_text(stored)
    new = as_text(masked)
    return old != new and len(_PLACEHOLDER.findall(old)) == len(_PLACEHOLDER.findall(new)) > 0
