"""The recent turns without what the user asked to have forgotten."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from galpi.messages.cost import with_content
from galpi.messages.message import Message, Text, content_of
from galpi.session.positions import Positions

LONGEST_GAP = 200  # forgotten messages in a row; what lies before more is not recent, and is not read
_BLANK = Text("[left out: the user asked to forget this]")


def unforgotten(newest_first: Iterable[Message], muted: Positions) -> Iterator[Message]:
    """A forgotten turn is left out. An answer that only repeats it is blanked, to keep its turn whole."""
    answers: list[Message] = []
    gap = 0
    for message in newest_first:
        if message.role == "system":
            continue
        if message.position in muted:
            gap += 1
            if gap > LONGEST_GAP:
                return
            answers = [] if message.opens_turn else [*answers, message]
        else:
            yield from map(_blanked, answers)
            yield message
            answers = []
            gap = 0


def _blanked(answer: Message) -> Message:
    """Its calls stay, so that each result has one, but not their arguments."""
    calls = [replace(call, arguments="{}", extra={}) for call in answer.tool_calls]
    return replace(with_content(answer, content_of([_BLANK, *calls])), extra={})
