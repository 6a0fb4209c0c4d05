"""The one type that summarisers have, and a summary's lines cut to a size."""

from collections.abc import Callable, Sequence

from galpi.digest.records import Line
from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.messages.tokenizer import Tokenizer

# Takes the summary so far, the messages that follow it, and the tokens that the new one may have.
Summariser = Callable[[Sequence[Line], Sequence[Message], int], list[Line]]


def within(
    lines: Sequence[Line], room: int, tokenizer: Tokenizer, wanted: Callable[[Line], bool] = bool
) -> list[Line]:
    """The heaviest lines that fit and are `wanted`, in their own order."""
    kept = []
    for index in sorted(range(len(lines)), key=lambda index: -lines[index].weight):
        if (cost := tokenizer.count(escape_tags(lines[index].text)) + 1) > room:
            if room < 8:
                break
        elif wanted(lines[index]):
            kept.append(index)
            room -= cost
    return [lines[index] for index in sorted(kept)]


def text_of(lines: Sequence[Line]) -> str:
    return "\n".join(line.text for line in lines)
