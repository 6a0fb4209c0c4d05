"""Cutting a conversation into lines that stand alone: its own words, weighed, and never rewritten.

A passage that leans on something takes that along: the person or pet whom it is about, the question that it
answers, or the option that it picks. One that still says too little is left out.

A message is read for the summary, again as the lead-in to later ones, and for the note. So what depends only
on its text is `remembered`.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta, tzinfo
from itertools import groupby, islice
from typing import NamedTuple

from msgspec.structs import replace

from galpi.messages.message import Message
from galpi.messages.transcript import without_thinking
from galpi.summaries.lines import quoting
from galpi.summaries.records import Span, SummaryLine
from galpi.summaries.weights import FOREMOST, answer_weight, is_open, is_outcome, is_promise, weight_of
from galpi.text.memo import remembered
from galpi.text.own_words import own_sentences_of_burst
from galpi.text.patterns import Cues, lazy_pattern
from galpi.text.sentences import next_sentence_start
from galpi.text.size import utf8_size
from galpi.text.statements import mentions_other, mentions_self
from galpi.text.words import HANGUL, content_words, has_hangul, word_set

LEAD_IN = 6  # how many messages back a passage may find what it leans on
LONGEST_BURST = 8  # messages
SAME_SITTING = timedelta(hours=3)
# In bytes of UTF-8, of which a token has about four in Korean and in English.
USUAL_LINE = 170
LONGEST_LINE = 330
LONGEST_LEAD = 130
SHORTEST_QUESTION = 14
ANSWER_REACH = 1_200  # characters that are read at each end of an answer
LINES_PER_ANSWER = 2

_PLEASANTRY = lazy_pattern(
    r"(?:(?:hi|hey|hello|thanks|thank you|ok|okay|sure|great|wow|oh|certainly|absolutely|of course|sorry"
    r"|bye)\b(?:\W+[a-z]+){0,2}|(?:안녕|고마|고맙|감사|죄송|수고|알겠)\S*|[ㄱ-ㅣ\W]+)\W*",
    re.I,
)
_FRAMES_REQUEST = lazy_pattern(
    r".{0,70}:|(?:can|could) you (?:please )?help(?: me)?(?: \w+){0,3}\?|[#*]{2}.*", re.I
)
_ANSWER_FILLER = Cues(
    english=(
        r"^(?:here|to (?:proceed|assist)|let's|let me|if you|feel free|please|sure|certainly|absolutely"
        r"|thank|great|by following)\b"
        r"|anything else|(?:below|above|following)\b"
    ),
    korean=r"다음과 같|아래|언제든",
    flags=re.I,
)
_POINTS_BACK = Cues(
    english=(
        r"^\W*(?:\w+[,!] )?(?:yes|yeah|yep|no|nope|it|its|that|this(?= is| was| will|$)|those|these|they|he"
        r"|she|both)\b"
        r"|\b(?:with|do|take|use|for) (?:that|it|this)(?: one)?\W*$"
    ),
    korean=r"^\W*(?:\S{1,2} )?(?:[그이저][거건걸게]|거기|걔|그렇게|(?:[네응웅예넵]|ㅇㅇ)\b|맞아|아니)",
    flags=re.I,
)
_THIRD_PERSON = lazy_pattern(r"\b(?:he|she|him|his|her|hers)\b|^they\b", re.I)
_NEW_SUBJECT = lazy_pattern(r"(?:^|[.!?] )(?:\S{1,2} )?(?:글고|그나저나|그건 그렇고|맞다|참|암튼|아무튼)\b")
_PICKS_OPTION = Cues(
    english=r"\b(?:option|number) ([1-9])\b|#([1-9])\b|\bthe (first|second|third|fourth) (?:one|option)",
    korean=(
        r"(?<![\d,.])([1-9]) ?[번안](?=[이은으도]|\s+(?:땡|끌|좋|괜찮|할|갈|가자|하자)|\W*$)"
        r"|(첫|두|세|네) ?번째 ?(?:[거걸게건것안]|로)"
    ),
    flags=re.I,
)
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "첫": 1, "두": 2, "세": 3, "네": 4}
_FENCED = lazy_pattern(r"```.*?(?:```|\Z)", re.S)
_PROSE_LINE = lazy_pattern(r"^(?![\s#>*+|•`-]|\d+[.)] )[^\n|{}`=]+$", re.M)
_EMPTY_WORDS = word_set("sounds good great nice fine cool awesome sure yeah right proceed ahead go")


class _Sentence(NamedTuple):
    """A sentence, and where it stands."""

    text: str
    span: Span


def lines_in(messages: Sequence[Message], zone: tzinfo, after: int = 0) -> list[SummaryLine]:
    """Every passage that can stand alone, in order. The messages up to position `after` only lead in."""
    reader = _Reader(messages, zone, after)
    spoken = [message for message in messages if message.role in ("user", "assistant") and message.text]
    lines: list[SummaryLine] = []
    for burst in _bursts(spoken):
        lines += reader.read(burst)
    return lines


def opening_line(message: Message, zone: tzinfo) -> SummaryLine:
    """The start of a message, for a conversation in which nothing stands alone."""
    start = len(message.text) - len(without_thinking(message.text).lstrip())
    words = message.text[start : start + LONGEST_LEAD].partition("\n")[0]
    span = _clipped(_Sentence(words, (message.position, start, start + len(words))), LONGEST_LEAD).span
    return quoting([span], {message.position: message}, zone)


def _bursts(messages: Sequence[Message]) -> Iterator[list[Message]]:
    """Runs of messages that one speaker sent in one sitting."""
    for _, run in groupby(messages, lambda message: (message.role, message.name)):
        burst: list[Message] = []
        for message in run:
            if burst and (len(burst) == LONGEST_BURST or not _in_one_sitting(burst[-1], message)):
                yield burst
                burst = []
            burst.append(message)
        yield burst


def _in_one_sitting(earlier: Message, later: Message) -> bool:
    assert earlier.at
    assert later.at
    return abs(later.at - earlier.at) < SAME_SITTING


class _Reader:
    """Reads a conversation burst by burst, and keeps what a later passage may lean on."""

    def __init__(self, messages: Sequence[Message], zone: tzinfo, after: int) -> None:
        self._messages = {message.position: message for message in messages}
        self._zone = zone
        self._after = after  # the messages up to this position need no lines
        self._answer: Message | None = None  # the assistant's message just before
        self._said: list[_Sentence] = []  # by the user
        self._earlier: _Sentence | None = None  # the user's latest sentence that needed nothing
        self._request: _Sentence | None = None  # how the user's latest passage began

    def read(self, burst: Sequence[Message]) -> list[SummaryLine]:
        if burst[0].role == "assistant":
            self._answer = burst[-1]
            new = [message for message in burst if message.position > self._after]
            return [line for message in new for line in self._answer_lines(message)]
        lines = []
        for passage in _passages(_own_sentences(burst)):
            if line := self._user_line(passage):
                lines.append(line)
            self._answer = None
            self._said += passage
            self._request = passage[0]
        self._answer = None
        return lines

    def _user_line(self, passage: list[_Sentence]) -> SummaryLine | None:
        texts = [sentence.text for sentence in passage]
        text = " ".join(texts)
        leans = _points_back(text)
        is_thin = _is_thin(text)
        reply_to = None
        if picked := _picked_option(text):
            reply_to = _option_in(self._answer, picked) if self._answer else None
            leans = True
        elif self._answer and (leans or is_thin):
            reply_to = _question_in(self._answer)
        weight = weight_of(tuple(texts), reply_to.text if reply_to else None)

        about = self._other_before(passage) if _may_be_about_another(text) else None
        if not (reply_to or about or picked) and leans and (weight >= FOREMOST or is_open(text)):
            about = self._near(self._earlier, passage)
        if reply_to:
            is_thin = _is_thin(f"{reply_to.text} {text}")
        elif not about and leans and len(content_words(text)) < 6:
            return None
        if is_thin and weight < FOREMOST and not (about and weight > 1):
            return None
        if picked and reply_to:
            weight = max(weight, FOREMOST / 2)
        if not (leans or is_thin):
            self._earlier = passage[0]
        if passage[-1].span[0] <= self._after:
            return None
        leads = [_clipped(lead, LONGEST_LEAD) for lead in (reply_to, about) if lead]
        return self._line([*leads, *passage], weight, is_open(text))

    def _answer_lines(self, message: Message) -> list[SummaryLine]:
        """Its best few sentences of prose. List items and code mean nothing by themselves."""
        lines = []
        for start, end, weight in _best_of_answer(message.text):
            sentence = _Sentence(message.text[start:end], (message.position, start, end))
            promises = is_promise(sentence.text)
            # Korean reports what was done, or will be, without saying to what.
            needs_request = has_hangul(sentence.text) and (promises or is_outcome(sentence.text))
            request = self._near(self._request, [sentence]) if needs_request else None
            leads = [_clipped(request, LONGEST_LEAD)] if request else []
            lines.append(self._line([*leads, sentence], weight, promises))
        return lines

    def _other_before(self, passage: list[_Sentence]) -> _Sentence | None:
        """The sentence that names whom the user has just been talking about, if not themselves."""
        for sentence in reversed(self._said):
            if not self._near(sentence, passage):
                break
            if _names_another(sentence.text):
                return sentence
            if has_hangul(sentence.text) and not _may_be_about_another(sentence.text):
                break
        return None

    def _near(self, lead: _Sentence | None, passage: list[_Sentence]) -> _Sentence | None:
        """`lead`, if it was said shortly before the passage."""
        if not lead:
            return None
        earlier = self._messages[lead.span[0]]
        later = self._messages[passage[0].span[0]]
        is_near = later.position - earlier.position <= LEAD_IN and _in_one_sitting(earlier, later)
        return lead if is_near else None

    def _line(self, sentences: Sequence[_Sentence], weight: float, leaves_open: bool) -> SummaryLine:
        spans: list[Span] = []
        for position, start, end in (sentence.span for sentence in sentences):
            if spans and spans[-1][0] == position:
                _, first, gap = spans[-1]
                if not self._messages[position].text[gap:start].strip():
                    start = first
                    spans.pop()
            spans.append((position, start, end))
        return replace(quoting(spans, self._messages, self._zone), weight=round(weight, 3), open=leaves_open)


def _own_sentences(burst: Sequence[Message]) -> list[_Sentence]:
    """What the user says in their own voice. Pleasantries and words that only frame a request go."""
    sentences = [
        _clipped(_Sentence(found.text, (burst[found.message].position, found.start, found.end)), LONGEST_LINE)
        for found in own_sentences_of_burst([message.text for message in burst])
    ]
    sentences = [sentence for sentence in sentences if not _PLEASANTRY.fullmatch(sentence.text)]
    return [sentence for sentence in sentences if not _FRAMES_REQUEST.fullmatch(sentence.text)]


def _passages(sentences: Sequence[_Sentence]) -> list[list[_Sentence]]:
    """Neighbouring sentences, packed into lines. A line grows longer for one that needs those before it."""
    passages: list[list[_Sentence]] = []
    size = 0
    for sentence in sentences:
        size += utf8_size(sentence.text)
        leans = _points_back(sentence.text) or _is_thin(sentence.text)
        if passages and size <= (LONGEST_LINE if leans else USUAL_LINE):
            passages[-1].append(sentence)
        else:
            passages.append([sentence])
            size = utf8_size(sentence.text)
    return passages


@remembered
def _points_back(text: str) -> bool:
    return bool(_POINTS_BACK.search(text))


@remembered
def _is_thin(text: str) -> bool:
    """Whether it has too few words to say anything by itself."""
    if syllables := len(HANGUL.findall(text)):
        return syllables + 2 * len(re.findall("[A-Za-z0-9]+", text)) < (7 if mentions_self(text) else 12)
    if not text.isascii() and " " not in text:
        return len(text) < 6
    words = [word for word in content_words(text) if word.lower() not in _EMPTY_WORDS]
    return len(words) < (1 if mentions_self(text) else 3)


@remembered
def _names_another(text: str) -> bool:
    return mentions_other(_THIRD_PERSON.sub("", text))


@remembered
def _may_be_about_another(text: str) -> bool:
    """Whether it goes on about whoever was named before. Korean leaves such a subject out."""
    lacks_subject = not mentions_self(text) if has_hangul(text) else bool(_THIRD_PERSON.search(text))
    return lacks_subject and not (_names_another(text) or _NEW_SUBJECT.search(text))


def _stands_alone_in_answer(text: str) -> bool:
    if text.endswith((":", "?")) or _ANSWER_FILLER.search(text) or _points_back(text):
        return False
    return not _is_thin(text)


@remembered
def _best_of_answer(text: str) -> list[tuple[int, int, float]]:
    """The start, end and weight of its best sentences, in order. The summary and the note both ask."""
    spans = [(start, end) for start, end in _prose(text) if utf8_size(text[start:end]) <= LONGEST_LINE]
    weighed = [(start, end, answer_weight(text[start:end])) for start, end in spans]
    weighed.sort(key=lambda each: each[2], reverse=True)
    usable = (each for each in weighed if _stands_alone_in_answer(text[each[0] : each[1]]))
    return sorted(islice(usable, LINES_PER_ANSWER))


def _prose(text: str) -> Iterator[tuple[int, int]]:
    """The spans of sentences near an answer's ends, but for reasoning, code, tables, lists and headings."""
    begins = len(text) - len(without_thinking(text))
    if "```" in text:
        text = _FENCED.sub(lambda block: "\n" * len(block[0]), text)
    text = "\n" * begins + text[begins:]
    opening_end = begins + ANSWER_REACH
    ending_start = len(text) - ANSWER_REACH
    for line in _PROSE_LINE.finditer(text):
        start, line_end = line.span()
        if opening_end <= start and line_end <= ending_start:
            continue
        while start < line_end:
            end = next_sentence_start(text, start, line_end) or line_end
            if start < opening_end or start > ending_start:
                yield start, start + len(text[start:end].rstrip())
            start = end


def _question_in(answer: Message) -> _Sentence | None:
    """The question that the answer ends with, or nearly."""
    text = answer.text
    last = [
        _Sentence(text[start:end], (answer.position, start, end)) for start, end in list(_prose(text))[-2:]
    ]
    questions = [sentence for sentence in last if sentence.text.endswith(("?", "？"))]
    return questions[-1] if questions and utf8_size(questions[-1].text) >= SHORTEST_QUESTION else None


@remembered
def _picked_option(text: str) -> int:
    """The number of the option that the text picks, or 0."""
    picked = _PICKS_OPTION.search(text)
    if not picked:
        return 0
    name = next(filter(None, picked.groups()))
    return int(name) if name.isdigit() else _ORDINALS.get(name.lower(), 0)


def _option_in(answer: Message, number: int) -> _Sentence | None:
    """That item of the answer's numbered list."""
    pattern = rf"^[ #*]*(?:option )?{number}(?:[.):]|[번안][.:]?) .+"
    text = answer.text
    item = re.compile(pattern, re.I | re.M).search(text, len(text) - len(without_thinking(text)))
    if not item:
        return None
    words = item[0].lstrip("#* \n")
    return _Sentence(words, (answer.position, item.end() - len(words), item.end()))


def _clipped(sentence: _Sentence, size: int) -> _Sentence:
    """The sentence, cut at a space if it is longer than `size`."""
    if utf8_size(sentence.text) <= size:
        return sentence
    text = sentence.text[: len(sentence.text) * size // utf8_size(sentence.text)]
    text = text.rpartition(" ")[0] or text
    position, start, _ = sentence.span
    return _Sentence(text, (position, start, start + len(text)))
