"""A summary made of the conversation's own most telling sentences. It needs no model."""

import re
from collections.abc import Sequence
from datetime import tzinfo
from functools import partial
from heapq import nlargest
from math import sqrt

from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.messages.transcript import opening_words
from galpi.summaries.records import SummaryLine
from galpi.summaries.summariser import within
from galpi.text.dates import dated
from galpi.text.sentences import split_sentences
from galpi.text.words import word_keys

SHORTEST_LINE = 8  # in characters
LONGEST_LINE = 220
LINES_PER_MESSAGE = 4
FADE_PER_MESSAGE = 0.9995  # so that a long conversation's summary does not stay at its first days
_ROLE_WEIGHTS = {"user": 1.0, "assistant": 0.45, "tool": 0.3}
_CODE = re.compile(r"```.*?(?:```|\Z)", re.S)
_NUMBER = re.compile(r"[0-9][0-9]*(?:[,.:/-][0-9]+)*")
# Each pattern opens with a character to look for, which makes it several times faster.
_NAME = re.compile(r"[A-Z](?<=[a-z가-힣] .)(?<!Hey .)(?<!Hi .)(?<!Thanks .)(?<!I(?!\w))[\w-]+")
_KOREAN_NAME = re.compile(r"[A-Za-z]{2}(?=[가-힣])|(?<![가-힣])[가-힣]{2,} ?(?:님|씨|팀장|대리|과장)")
_WEIGHTY = re.compile(
    r" (?:decid|agreed|chose|go(?:ing)? with|let's use|goal is|plan(?:ning)? (?:is|to|on)|trying to"
    r"|(?:i|we) (?:want|need|have) to|must (?!be\b|have|feel)|cannot|can't (?!wait|believe)|deadline|budget"
    r"|due\b|limit|prefer|allerg|problem|error|fail|bug|broke|unresolved|my name|i live|i work"
    r"|(?<=^ )(?:never|always|do not|don't) (?!\w+ing))"
)
_KOREAN_WEIGHTY = re.compile(
    "결정|하기로|기로 했|할게|갈게|목표|계획|예정|려고|해야|금지|안 ?돼|않는|반드시|절대|항상|정책|마감|예산"
    "|까지|선호|좋아|알레르기|문제|오류|에러|실패|아직|이름은"
)


class ExtractiveSummariser:
    """A `Summariser` that weighs each sentence and keeps the heaviest that fit."""

    def __init__(self, tokenizer: Tokenizer, zone: tzinfo) -> None:
        self._tokenizer = tokenizer
        self._zone = zone

    def __call__(
        self, previous: Sequence[SummaryLine], messages: Sequence[Message], room: int
    ) -> list[SummaryLine]:
        fade = FADE_PER_MESSAGE ** len(messages)
        lines = [
            SummaryLine(line.text, line.first, line.last, round(line.weight * fade, 3)) for line in previous
        ]
        found = [(*telling, message) for message in messages for telling in _most_telling(message)]
        best = nlargest(room // 4, range(len(found)), key=lambda index: found[index][0])
        lines += [self._line(*found[index]) for index in sorted(best)]
        return within(lines, room, self._tokenizer, partial(_adds_something, []))

    def _line(self, weight: float, sentence: str, message: Message) -> SummaryLine:
        text = dated(sentence, message.at.astimezone(self._zone)) if message.at else sentence
        return SummaryLine(
            f"{message.name or message.role}: {text}", message.position, message.position, weight
        )


def _most_telling(message: Message) -> list[tuple[float, str]]:
    """Its best few sentences in their order, each with its weight."""
    text = message.text
    share = _ROLE_WEIGHTS.get(message.role, 0)
    pieces = split_sentences(_CODE.sub("\n", text) if "```" in text else text)
    sentences = [opening_words(piece, LONGEST_LINE) for piece in pieces if len(piece) >= SHORTEST_LINE]
    weighed = [(round(_weight(sentence) * share, 3), sentence) for sentence in sentences if sentence]
    most = LINES_PER_MESSAGE + len(pieces) // 20
    if len(weighed) <= most:
        return weighed
    return [weighed[n] for n in sorted(nlargest(most, range(len(weighed)), key=lambda n: weighed[n][0]))]


def _weight(sentence: str) -> float:
    """Roughly, what it tells for its length."""
    names = len(_NAME.findall(sentence))
    weighty = _WEIGHTY.search(" " + sentence.lower())
    size = len(sentence.encode())
    if size > len(sentence):  # not ASCII
        names += len(_KOREAN_NAME.findall(sentence))
        weighty = weighty or _KOREAN_WEIGHTY.search(sentence)
    worth = 0.3 + min(names, 2) + (1.5 if weighty else 0)
    if numbers := _NUMBER.findall(sentence):
        worth += min(sum(1.3 if len(number) > 2 else 0.8 for number in set(numbers)), 2.6)
    brevity = size / 20 if size < 20 else 1 if size < 60 else sqrt(60 / size)
    return worth * brevity * (0.5 if sentence[-1] == "?" else 1)


def _adds_something(kept: list[frozenset[str]], line: SummaryLine) -> bool:
    """To the heavier lines before it, whose terms are gathered in `kept`."""
    sentence = line.text.partition(": ")[2]
    terms = word_keys(sentence).union(_NUMBER.findall(sentence))
    if not terms or any(map(terms.issubset, kept)):
        return False
    kept.append(terms)
    return True
