"""What users say in their own voice: no code, tables, quoted speech, pasted text or make-believe."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from galpi.text.memo import remembered
from galpi.text.patterns import Cues, lazy_pattern
from galpi.text.sentences import next_sentence_start

_LONGEST_MESSAGE = 2000  # characters; a longer one is taken for a document
_LONGEST_PREFACE = 800  # characters; the first paragraph of a document may be the user's
_LONGEST_ANNOUNCEMENT = 100  # characters; a longer request most likely holds its text
_REQUEST_REACH = 120  # characters at the end of the bot's message in which it may ask for a text
_BLANK = "\0"  # stands in for each character of quoted speech

_NOT_PROSE = lazy_pattern(
    r"""
    (```|~~~\w*\n|\"{3}|'{3}) (?s:.*?) (?:```|~~~|\1|\Z)          # fenced text
    | ^(?:[ ]*>[^<\n] | [ ]{4} | \t | [ ]*(?://|\#|/\*)) .*       # a quotation, code or a comment
    | ^.*(?:\|.*\||\t.*\t).*                                     # a table's row
    | ^[ ]*(?:\(?[A-Ea-e][.)][ ]|[①-⑩]|\(?[가나다라]\)) .*         # a quiz's option
    | (?:\(?\b[Aa]\)[ ].*\b[Bb]\)|①.*②) .*                        # options on one line
    | ^.*(?:[{}]|\);|\w[ ]=[ ]["'\[]).*                           # a line of code or JSON
    """,
    re.MULTILINE | re.VERBOSE,
)
_QUOTED = lazy_pattern(
    r""""[^"]*"|“[^“”]*”|‘[^‘]{1,300}?’(?![a-z])|「[^「」]*」|『[^『』]*』|«[^«»]*»|`[^`]*`"""
    r"""|(?<!\w)'\S(?:[^'\n]|(?<=[a-zA-Z])'(?=[a-z])){1,300}'(?![a-z])"""
)
# What tells speech from a title or a name, which stay in their sentence.
_SPEECH = lazy_pattern(
    r"(?i:\b(?:i|my|we|our|forget|remember|always|never))(?:'\w+| [a-z])|\b(?:my|me)\b(?!-)"
    r"|\w{3}\. \w|\n|.{80}"
    r"|\b(?:[나저]는?|[난전내제]가?|우리) |잊어|기억해|(?:니다|[예에어아해]요|이야|줘)\W*$"
)
_ABBREVIATION = lazy_pattern(r"\b(?:Dr|Mrs?|Ms|Prof|St|Mt|Jr|Sr|vs|e\.g|i\.e|[A-Z]\.[A-Z]|Ph\.D)\. $")

_TEXT = (
    r"(?:e-?mail|mail|letter|message|text|dm|post|bio|profile|review|essay|draft|paragraph|passage|sentence"
    r"|article|transcript|note|comment|excerpt|r[eé]sum[eé]|cv|intro(?:duction)?|lyrics|quote|tweet|chat)s?"
)
_KOREAN_TEXT = (
    "(?:이?메일|문자|카톡|메[시세]지|편지|디엠|글|문장|문단|지문|대사|가사|후기|리뷰|댓글"
    "|자기소개서?|자소서|예문)"
)
# A request to work on a text, which may stand before it or after it.
_WORKS_ON_TEXT = Cues(
    english=(
        r"\b(?:translate|proofread|rephrase|rewrite|reword|paraphrase|summari[sz]e|polish)"
        r"(?: (?:this|these|it|the (?:following|above|below)|(?:in)?to)\b|:)"
        r"|\b(?:answer|reply to|respond to|fix|correct|check|edit|improve|shorten|read) "
        rf"(?:this|the following|the above) (?:\w+ )?{_TEXT}\b"
        r"|\b(?:fix|correct|check) (?:the|my) (?:grammar|spelling|typos|wording|english)"
        r"|\bhow (?:do|would) (?:you|i) say\b|\bwhat (?:should|do) i (?:reply|answer|write back)"
    ),
    korean=(
        r"번역(?:해 ?[줘주봐]| ?좀| ?부탁)|영작해|(?:영어|일본어|중국어)로 ?(?:하면|뭐|어떻게|바꿔|옮겨)"
        r"|맞춤법 ?(?:좀|검사|봐|고쳐|확인)|(?:교정해|첨삭해|다듬어|요약해) ?[줘주]|뭐라고? 답(?:장|하|해)"
    ),
)
# What follows is someone else's text.
_INTRODUCES_TEXT = Cues(
    english=(
        rf"\b(?:(?:here'?s|here is|this is|below is) (?:a|an|the|his|her|their|(?:my|a|the) \w+'s) "
        rf"(?:\w+ )?{_TEXT}\b"
        rf"|(?:got|received|found|the following) (?:this )?{_TEXT}(?: from|\W*$)"
        rf"|(?:got|received|found) this {_TEXT}\b"
        r"|(?:sent|texted|wrote|emailed|messaged|posted|forwarded)(?: me| us)? (?:this|the following)"
        r"(?! (?:morning|week|year|month|evening|afternoon))\b"
        rf"|(?:{_TEXT}|says?|said|wrote|writes|reads?|asks?|following|follows|below|this|example|story"
        r"|prompt|character) ?:(?![/)(]))"
        r"|^(?:from|to|subject|보낸 ?사람|받는 ?사람|제목) ?:|^-+ ?(?:forwarded|original) message"
    ),
    korean=(
        rf"(?:보낸|받은|보내 ?준|올린|다음|아래) {_KOREAN_TEXT}|\b[이그] {_KOREAN_TEXT}\S* .*[줘주까봐]"
        rf"|{_KOREAN_TEXT}\S* ?:|(?:이렇게|이런 \S+) (?:보냈|왔|받았|썼)"
    ),
)
_ANNOUNCES_TEXT = lazy_pattern(
    r"\b(?:answer|(?:reply|respond) to|fix|check|edit|read|translate|proofread|rewrite|summari[sz]e) "
    rf"(?:(?:this|an?|the following) (?:\w+ )?{_TEXT}|this|something)"
    r"(?: (?:i got|for me|please|from .{{1,30}}))*\W*$"
    rf"|{_KOREAN_TEXT}\S* (?:하나 |좀 )*(?:답장|번역|요약|교정|첨삭|봐)[^.!?]*(?:줘|줄래|주세요|부탁\w*)\W*$"
)
_ASKS_FOR_TEXT = Cues(
    english=(
        r"\bpaste (?:it|them|that|the|your|here)\b"
        rf"|(?:^|please |you |just )(?:send|share|show)(?: me)? (?:the|that|his|her|their) {_TEXT}\b"
    ),
    korean=rf"붙여 ?(?:넣어 ?)?[주줘]|{_KOREAN_TEXT}\S* (?:내용\S* )?(?:보내|보여) ?[주줘]",
)
_SALUTATION = lazy_pattern(
    r"^(?:dear .{1,40}|(?:hi|hello|hey)\b.{0,30},"
    r"|.{1,20}(?:님께|귀하|에게),?) *$",
    re.I | re.M,
)
_SIGN_OFF = lazy_pattern(
    r"^(?:(?:\w+ )?(?:regards|wishes)|sincerely|best|cheers|thanks|thank you|yours\b.*|love),? *\n+.{1,40}$"
    r"|^.{1,20} (?:드림|올림|배상)\W*$",
    re.I | re.M,
)
# A standing instruction or a request to remember, which hands over no text even if it speaks of one.
_STANDING = lazy_pattern(
    r"from now on|always|whenever|every time|going forward|remember|keep in mind|^(?:please |a |side )?note\b"
    r"|앞으로|항상|때마다|기억해"
)

_SCENE_BEGINS = Cues(
    english=(
        r"\blet'?s (?:do (?:an? |some )?)?(?:role[- ]?play|pretend|rp\b|mock |act out|play pretend)"
        r"|^(?:please |can we |can you )?role[- ]?play\b|\bstay in character\b"
        r"|\bpretend (?:that )?(?:you|we)"
        r"|\byou(?:'ll| will)? (?:be|play) (?:the|a|an|my)\b.{0,60}\bi(?:'ll| will|'m| am)? "
        r"(?:be|play|the|a)\b"
    ),
    korean=(
        r"(?:역할 ?극|역할 ?놀이|상황극|롤 ?플레[이잉])\S* (?:\S+ )?"
        r"(?:하자|해 ?[보볼줘주요]|할[래까게]|시작)"
        r"|(?:역할극|상황극)하자"
    ),
)
_SCENE_ENDS = Cues(
    english=(
        r"\b(?:stop|end|enough|done|quit|exit|no more)\b[^.!?]{0,20}\b(?:role[- ]?play|pretend|scene)"
        r"|\b(?:out of|break(?:ing)?) character|\booc\b|back to (?:reality|real life)"
        r"|role[- ]?play\w* (?:is )?over"
    ),
    korean=r"(?:[할황] ?극|놀이|플레[이잉])[은는을 ]{0,2}(?:이제 )?(?:그만|끝|종료|여기까지)|현실로 돌아",
)
_SUPPOSES = Cues(
    english=(
        r"^(?:(?:ok|okay|now|so|just|please|let'?s|let us),? )*"
        r"(?:imagine|pretend|suppose|assume|hypothetically|say (?:that )?i\b|what if|act as)"
        r"|\bin (?:this|my|the|our) (?:story|novel|scenario|dream|script),? i\b|\bmy character(?:'s| is)\b"
        r"|\bwrite\b[^.!?]{0,30}\b(?:story|poem|monologue|dialogue|song)\b"
    ),
    korean=(
        r"가정(?:해 ?[보봐]|하[고자면])|상상해 ?[보봐]|[다라]고? (?:치[고자면]|쳐\b)|^(?:만약|꿈에서)"
        r"|캐릭터 ?(?:소개|설정)"
    ),
)
_TAKES_BACK = Cues(
    english=r"\b(?:just kidding|jk|(?:only|just) joking)\b",
    korean=r"(?:농담|장난|거짓말|뻥|구라)(?:이야|이에요|임|이고|이었|입니다|야)",
)


class Sentence(NamedTuple):
    """A sentence of a burst, and where it stands in its message."""

    text: str
    message: int
    start: int
    end: int

    def piece(self, start: int, end: int) -> "Sentence":
        """The part between two positions in its text."""
        return Sentence(self.text[start:end], self.message, self.start + start, self.start + end)


def own_sentences(text: str) -> list[str]:
    """The sentences of one message that are the user's own."""
    return [sentence.text for sentence in own_sentences_of_burst([text])]


def own_sentences_of_burst(burst: Sequence[str], question: str | None = None) -> list[Sentence]:
    """The user's own sentences in consecutive messages, which follow the bot's `question`.

    A request to work on a text, or to suppose something, reaches to the end of the burst.
    """
    if question and _asks_for_text(question[-_REQUEST_REACH:]):
        return []
    return [Sentence(burst[n][start:end], n, start, end) for n, start, end in _own_spans(*burst)]


@remembered
def _asks_for_text(ending: str) -> bool:
    return bool(_ASKS_FOR_TEXT.search(_folded(ending)))


@remembered
def _own_spans(*burst: str) -> list[tuple[int, int, int]]:
    """The message, start and end of each. The profile, the summary and the note all ask."""
    return [(sentence.message, sentence.start, sentence.end) for sentence in _own_among(burst)]


def _own_among(burst: Sequence[str]) -> list[Sentence]:
    sentences = [sentence for index, text in enumerate(burst) for sentence in _prose(text, index)]
    own: list[Sentence] = []
    for sentence in sentences:
        folded = _folded(sentence.text)
        if _SUPPOSES.search(folded) or _SCENE_BEGINS.search(folded):
            break
        if _TAKES_BACK.search(folded):
            del own[-1:]
            continue
        works_on_text = _WORKS_ON_TEXT.search(folded)
        handover = works_on_text or _INTRODUCES_TEXT.search(folded)
        if handover and not _STANDING.search(folded, 0, handover.end()):
            text_came_first = works_on_text and not _is_followed(sentence, burst) and ":" not in folded
            return [] if text_came_first else own
        own.append(sentence)
    return own


def announces_text(text: str) -> bool:
    """Whether the message asks for work on a text that it does not hold, so that the text comes next."""
    folded = _folded(text).strip()
    if len(folded) > _LONGEST_ANNOUNCEMENT or "\n" in folded or _STANDING.search(folded):
        return False
    if _QUOTED.search(folded) or ":" in folded.rstrip(":"):
        return False
    return bool(_ANNOUNCES_TEXT.search(folded))


def scene_change(text: str) -> Literal["begins", "ends"] | None:
    """Whether the message starts or stops a role-play."""
    folded = _folded(text[:_LONGEST_MESSAGE])
    if _SCENE_ENDS.search(folded):
        return "ends"
    return "begins" if _SCENE_BEGINS.search(folded) else None


def _is_followed(sentence: Sentence, burst: Sequence[str]) -> bool:
    """Whether the burst goes on after the sentence."""
    return sentence.message < len(burst) - 1 or sentence.end < len(burst[sentence.message].rstrip())


def _folded(text: str) -> str:
    return text.lower().replace("’", "'")


def _prose(text: str, message: int) -> Iterator[Sentence]:
    """The sentences that are not laid out as code, a table or a letter, and quote no speech."""
    text = _before_letter(_before_document(text))
    masked = _NOT_PROSE.sub(lambda block: "\n" * len(block[0]), text)
    masked = _QUOTED.sub(_masked_quote, masked)
    for start, end in _sentence_spans(masked):
        sentence = masked[start:end]
        if _BLANK not in sentence and any(map(str.isalnum, sentence)):
            start = end - len(sentence.lstrip(" \t-*•"))
            words = text[start:end].rstrip()
            yield Sentence(words, message, start, start + len(words))


def _before_document(text: str) -> str:
    if len(text) <= _LONGEST_MESSAGE:
        return text
    return text[: text.find("\n", 0, _LONGEST_PREFACE) + 1]


def _before_letter(text: str) -> str:
    if "\n" not in text or not _SIGN_OFF.search(text):
        return text
    salutation = _SALUTATION.search(text)
    return text[: salutation.start()] if salutation else ""


def _masked_quote(quote: re.Match[str]) -> str:
    """Blanks for speech. A title only loses its stops, so that it ends no sentence."""
    inner = quote[0][1:-1]
    if not _SPEECH.search(inner):
        return "x" * len(quote[0])
    closing = "." if inner.endswith((".", "!", "?")) else _BLANK
    return closing.rjust(len(quote[0]), _BLANK)


def _sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    end = 0
    while end < len(text):
        end = next_sentence_start(text, end, len(text)) or len(text)
        if end == len(text) or not _ABBREVIATION.search(text, max(start, end - 7), end):
            yield start, start + len(text[start:end].rstrip())
            start = end
