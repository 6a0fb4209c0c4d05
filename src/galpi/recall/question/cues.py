"""What a question asks for, and from that how much of the past it needs."""

import re
from enum import IntEnum
from functools import cache

from galpi.recall.text.small_talk import is_small_talk
from galpi.text.memo import remembered
from galpi.text.sentences import split_sentences
from galpi.text.words import ascii_words

_PAST_TENSE = "[았었였했셨샀갔왔봤됐났졌렸겼웠줬랬댔던]"
_BIEUP = "".join(map(chr, range(0xAC00 + 17, 0xD7A4, 28)))  # "합니까" asks, where "하니까" gives a reason
# What makes a question or a request of a sentence that has no question mark.
_ASKS = {
    "asks": (
        r"(?<=^ )(?:(?:ok|okay|so|hey|hi|oh|and|also|btw|wait|um|now|yo) )*"
        r"(?:what|when|where|which|who|why|how|can|could|would|should|do|does|did|is|are|was|were|any|have i"
        r"|list|tell|show|give|find|help|plan|pick|need|order|book|send|add|count|total|make|write|draft|check)"
        r"|whats|whens|wheres|whos|(?:can|could|would) (?:you|u)|(?:should|did|do|can) (?:i|we)"
        r"|(?:remind|tell|help) me|suggest|recommend|summari[sz]e|recap|please|pls|plz|looking for"
        r"|i (?:need|want|wonder|forgot)|wondering|like to know"
        r"|(?:any|some) (?:\w+ )?(?:suggestions|recommendations|ideas|recs)",
        r"[？؟]|뭐|뭘|뭔|무슨|어디|언제|며칠|누[구가]|몇|얼마|어[떤떻때느케]|추천|부탁|궁금|[니좀]\W*$"
        rf"|(?:[{_BIEUP}]니까|(?<!니)까|[냐줘]|[가-힣]좀|[해아어려러]봐|[까나가지]요|[였었았했댔][지나]|줄래"
        r"|[세시][요오]|합시다|바랍니다)(?![가-힣])",
    )
}
# In quick chat, which has no stops, a question may start anywhere in the line. Not so in "It shows who I am."
_ASKS_IF_UNPUNCTUATED = {
    "asks": (
        r"(?:what|when|where|which|who|why|how)(?: \w+)? (?:was|were|is|are|did|do|does|should|can|am|have)"
        r"|how (?:many|much|long)|suggest\w+|recommend\w+|recs|ideas",
        "(?!)",
    )
}
# Each cue: by whole English words, and by any part of a word in other languages.
_CUES = {
    "time": (
        "when|first|how long|(?:what|which) (?:year|month|date|day|time)|how many (?:day|week|month|year)s",
        "언제|며칠|요일|いつ|什么时候",
    ),
    "amount": ("how (?:many|much|long|often|old)|number|price|cost|percentage", "얼마|몇|번호|いくら|多少"),
    "advice": (
        r"suggest\w*|recommend\w*|should (?:i|we)|(?:i|we) should|can you|could you|help me"
        r"|how (?:can|do|should|would) i|advice|tips|recs|ideas?|what to"
        r"|(?:what|which|where|any)\w* (?:\w+ ){0,3}(?:best|good)|must try"
        r"|do you think|what if|(?:how|if) (?:i|we) (?:can|could)",
        r"추천|세요|십시오|줘|까요|[가-힣]까(?<!니까)|좋(?:아|습니까|을)"
        r"|[아어여사해꿔]야 ?[돼되하할겠]|[뭐뭘] ?[가-힣]{1,3}(?<![였었했])지|[도면] ?(?:돼|됩|되)",
    ),
    "past": ("did|was|were|have i|has|had", _PAST_TENSE),
    "reply": (
        r"you(?: ve| had| have)? (?:earlier|told|gave|wrote|made|\w{3,}ed)|did you|remind me"
        r"|your (?:answer|advice|suggestion|recommendation)s?"
        r"|(?:previous|last|earlier) (?:chat|conversation)s?",
        r"셨|[라다]고 ?했|해 ?[준줬]|려 ?[준줬]|추천[한했]|(?<![가-힣])(?:[네니너]가|너[는네]?|넌) ",
    ),
    "self": (
        "i|im|ive|me|my|mine|we|weve|our|us",
        r"(?<![가-힣])(?:[나난내저전제울]|[나저][는도랑]|[내제]가|우리|저희|[나저]한테)(?![가-힣])|私|僕|我"
        r"|\b(?:я|мне|меня|мо[йяиею]\w*|أنا)\b",
    ),
    "may omit self": ("(?!)", "[가-힣ぁ-ヿ一-鿿]"),  # these languages leave "I" unsaid
    "own words": (r"(?:did|have|had) i|i (?:said|told|mentioned)", r"(?<![가-힣])[내제]가 "),
}
# These count only in a clause that asks.
_ASKED_CUES = {
    "asks of self": (r"i|im|ive|my|mine|we|weve|our|about me", _CUES["self"][1]),
    "asks of you": (r"you(?! (?:know|have|happen|recall) )|your|ur|did u", r"(?<![가-힣])(?:너[도는]|넌) "),
    "asks of the past": _CUES["past"],
    "recollects": (
        r"(?:did|have|had|was|were) (?:i|we|my|our)|(?:gave|told|sent|\w{2,}[^e ]ed) me"
        r"|(?:i|we)(?: ?ve| have| had)? (?:\w{2,}[^e ]ed|said|told|[bt][hr]?ought|went"
        r"|got|had|made|met|spent|paid|read)"
        r"|remember|remind me|you (?:said|told|gave|mentioned|suggested|recommended)"
        r"|(?:all|every|list)(?: of)?(?: the)?(?: \w+)? (?:my|i)|so far|last time|add up|in total",
        rf"{_PAST_TENSE}(?:[지죠나어던더는었]|습니까|[ ?])|[더던]라|기억|저번|지난|그동안|지금까지|뭐뭐|전부"
        r"|(?<![가-힣])다 (?:말|알려)|覚えて|记得",
    ),
}

_CLAUSE_BREAK = re.compile(r"[,;:] | [-–—] ")

_LONGEST = 600  # characters
_SEVERAL_WORDS = 5
_KNOWN = 0.55
_KNOWN_IF_TACIT = 0.1


class Need(IntEnum):
    """How much of the past a turn needs. Small talk needs none, and is not looked up at all."""

    MATCHES = 1  # a remark, or a question on something new: only what clearly bears on it
    BACKGROUND = 2  # a request that the user's circumstances bear on: also what they have said of themselves
    PAST = 3  # a question about the past: all that fits


def cues_in(text: str) -> frozenset[str]:
    """The names of the cues that a question has. "asks" is one too."""
    cues = _found(_CUES, text)
    if len(text.split()) >= _SEVERAL_WORDS:
        cues.append("several words")
    asking = list(filter(_is_asking, split_sentences(text)))
    if asking:
        cues += ["asks", *_found(_ASKED_CUES, " ".join(map(_asking_part, asking)))]
    return frozenset(cues)


def asks(question: str) -> bool:
    """Whether a turn asks for something. Of a long one, only the end is read."""
    return any(map(_is_asking, split_sentences(question[-_LONGEST:]))) and not is_small_talk(question)


@remembered
def _is_asking(sentence: str) -> bool:
    """Whether the sentence asks or requests something."""
    if "?" in sentence or _found(_ASKS, sentence):
        return True
    return not sentence.endswith((".", "!")) and bool(_found(_ASKS_IF_UNPUNCTUATED, sentence))


def _asking_part(sentence: str) -> str:
    """The clauses that ask. "I quit my job, how should I budget?" only tells of the past."""
    clauses = _CLAUSE_BREAK.split(sentence)
    return " ".join(filter(_is_asking, clauses)) or sentence


def need_of(cues: frozenset[str], *, names_past: bool, known: float, opens: bool) -> Need:
    """Judge a turn by its cues, and by three things that the caller knows.

    `names_past`: it names a time, or one of the speakers. `known`: the share of its terms
    that the history has. `opens`: it is the conversation's first, so the model has nothing else to go by.
    """
    is_known = known >= (_KNOWN_IF_TACIT if "may omit self" in cues else _KNOWN) and "follow-up" not in cues
    if "asks" not in cues:
        sets_a_scene = opens and "several words" in cues and cues & {"self", "advice"}
        return Need.BACKGROUND if sets_a_scene else Need.MATCHES
    if "recollects" in cues:
        return Need.PAST
    if "advice" in cues:
        return Need.BACKGROUND
    if "asks of self" in cues:
        return Need.PAST
    if "asks of you" in cues and "reply" not in cues:  # "What is your favourite film?" needs no memory
        return Need.BACKGROUND if "self" in cues else Need.MATCHES
    if names_past or ("asks of the past" in cues and is_known):
        return Need.PAST
    return Need.BACKGROUND if is_known or "self" in cues else Need.MATCHES


def _found(cues: dict[str, tuple[str, str]], text: str) -> list[str]:
    words = f" {' '.join(ascii_words(text))} "
    is_english = text.isascii()
    return [
        name
        for name, (english, others) in cues.items()
        if _whole_words(english).search(words) or (not is_english and _anywhere(others).search(text))
    ]


@cache
def _whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(f" (?:{pattern}) ")


_anywhere = cache(re.compile)
