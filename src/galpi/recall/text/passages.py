"""Long messages cut into passages that make sense on their own."""

import re

import msgspec

from galpi.messages.lookups import is_memory_result
from galpi.messages.message import Message, Role
from galpi.messages.transcript import without_thinking
from galpi.text.sentences import next_sentence_start

Span = tuple[int, int]

_PASSAGE_LETTERS = 200  # letters and digits: two or three sentences
_SHORTEST_ENDING = 110  # characters: a shorter ending stays with the passage before it
_LONGEST_SENTENCE = 700
_LONGEST_MESSAGE = 2_000_000
_LONGEST_RESULT = 100_000
_RESULT_PASSAGE = 320  # characters at most
_RESULT_BREAKS = ("}, ", "},", "\n", "], ", ". ", ", ", ",", " ")  # the best place to cut first
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')

# In UTF-8: all but the first byte of each character, ASCII signs, and the first of punctuation and emoji.
_NOT_LETTERS = bytes(b for b in range(0xC0) if b > 0x7F or not re.match(r"\w", chr(b))) + b"\xe2\xf0"


def recallable_text(message: Message) -> str:
    """What recall may find of a message: no system message, model's thinking or look-up in memory."""
    if message.role == "user":
        text = message.text
    elif message.role == "assistant":
        text = without_thinking(message.text)
    elif message.role == "tool" and not is_memory_result(message):
        text = _without_json_quotes(message.text[:_LONGEST_RESULT])
    else:
        return ""
    return "" if text.isspace() else text[:_LONGEST_MESSAGE]


def spans_in(text: str, role: Role) -> list[Span]:
    """The passages of a message's `recallable_text`."""
    return _result_spans(text) if role == "tool" else passage_spans(text)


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


def _result_spans(text: str) -> list[Span]:
    """A tool's result is cut between its records or lines, where it has any."""
    spans = []
    start = 0
    while len(text) - start > _RESULT_PASSAGE:
        limit = start + _RESULT_PASSAGE
        cuts = (text.rfind(mark, start + _RESULT_PASSAGE // 4, limit) for mark in _RESULT_BREAKS)
        end = next((cut + 1 for cut in cuts if cut > 0), limit)
        spans.append((start, end))
        start = end
    return [*spans, (start, len(text))] if text else []


def _without_json_quotes(text: str) -> str:
    """JSON with its strings written out: quotes cost tokens, and escapes hide Korean from a search."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    return _JSON_STRING.sub(_unquoted, text) if "\\" in text else text.replace('"', "")


def _unquoted(string: re.Match[str]) -> str:
    try:
        return msgspec.json.decode(string[0], type=str)
    except (msgspec.DecodeError, UnicodeError):
        return string[0]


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
