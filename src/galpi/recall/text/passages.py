"""Long messages cut into passages that make sense on their own."""

import re

from galpi.messages.message import Message
from galpi.text.sentences import next_sentence_start

Span = tuple[int, int]

_PASSAGE_LETTERS = 200  # letters and digits: two or three sentences
_SHORTEST_ENDING = 110  # characters: a shorter ending stays with the passage before it
_LONGEST_SENTENCE = 700
_LONGEST_MESSAGE = 2_000_000

# In UTF-8: all but the first byte of each character, ASCII signs, and the first of punctuation and emoji.
_NOT_LETTERS = bytes(b for b in range(0xC0) if b > 0x7F or not re.match(r"\w", chr(b))) + b"\xe2\xf0"


def recallable_text(message: Message) -> str:
    """What recall may find of a message: nothing of tool results and system messages."""
    text = message.text if message.role in ("user", "assistant") else ""
    return "" if text.isspace() else text[:_LONGEST_MESSAGE]


def passage_spans(text: str) -> list[Span]:
    """Where each passage starts and ends. Together they cover the text."""
    spans = []
    start = end = letters = 0
    while len(text) - end > _SHORTEST_ENDING and len(text) > _PASSAGE_LETTERS + _SHORTEST_ENDING:
        previous = end
        end = _sentence_end(text, previous)
        letters += len(text[previous:end].encode(errors="replace").translate(None, _NOT_LETTERS))
        is_full = letters >= _PASSAGE_LETTERS or end - start >= _LONGEST_SENTENCE
        if is_full and len(text) - end > _SHORTEST_ENDING:
            spans.append((start, end))
            start = end
            letters = 0
    return [*spans, (start, len(text))] if text else []


def _sentence_end(text: str, start: int) -> int:
    """Where the sentence at `start` ends. One that is too long is cut, at a space if there is one."""
    limit = start + _LONGEST_SENTENCE
    end = next_sentence_start(text, start, limit)
    if end is not None:
        return end
    if limit >= len(text):
        return len(text)
    middle = start + _LONGEST_SENTENCE // 2
    return text.rfind(" ", middle, limit) + 1 or middle
