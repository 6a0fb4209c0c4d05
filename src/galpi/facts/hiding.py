"""The recent turns without what the user asked to have forgotten."""

from collections.abc import Iterable, Iterator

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
        if message.position in muted:
            gap += 1
            if gap > LONGEST_GAP:
                return
            answers = [] if message.opens_turn else [*answers, message]
        elif message.role != "system":
            yield from (with_content(m, content_of([_BLANK, *m.tool_calls])) for m in answers)
            yield message
            answers = []
            gap = 0
