"""Where sentences end."""

import re

# A full-width stop ends a sentence by itself. The others need white space after them, unlike "3.5".
_STOP = re.compile(r"[.!?。！？](?:\s+|(?<=[。！？]))")
# The same or a line's end. It starts with one set of characters, which lets a search skip ahead.
_STOP_OR_LINE_END = re.compile(r"[.!?。！？\n](?:\s+|(?<=[。！？\n]))")
_LIST_BREAK = re.compile(r"\n|(?<=[^\d\s][.!?]) +")


def split_sentences(text: str) -> list[str]:
    """Each sentence with its stop. A line's end ends one too, and a blank line may give an empty one."""
    return _STOP.sub(_stop_and_newline, text).split("\n")


def _stop_and_newline(stop: re.Match[str]) -> str:
    return stop[0][0] + "\n"


def split_list(text: str) -> list[str]:
    """The sentences of a list that may be numbered: a stop after a digit, as in "1. Goal", ends nothing."""
    return _LIST_BREAK.split(text)


def next_sentence_start(text: str, start: int, limit: int) -> int | None:
    """Where the sentence after the one at `start` begins, or None if that one runs to `limit`.

    The passages of stored search indexes are cut here.
    """
    end = _STOP_OR_LINE_END.search(text, start, limit)
    return end.end() if end else None
