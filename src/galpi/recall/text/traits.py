"""What kind of thing a passage says, whatever the question. Each trait is one bit."""

import re
from functools import cache

from galpi.recall.text.small_talk import is_small_talk
from galpi.recall.text.terms import Words, plain
from galpi.text.follow_ups import is_follow_up
from galpi.text.scorer import Scores, score_sentence
from galpi.text.sentences import split_sentences
from galpi.text.words import ascii_words, word_set

PERSON = 1 << 0  # said by the user or by a named speaker
MODEL = 1 << 1  # said by an assistant with no person's name
OPENS = 1 << 2  # the first passage of its message
LENGTHY = 1 << 3  # part of a message that is longer than a line of chat
ASKS = 1 << 4
DATED = 1 << 5
NUMBER = 1 << 6
TERSE = 1 << 7  # too few words to make sense without a question or a burst that it belongs to
EVENT = 1 << 8
CHANGE = 1 << 9
HABIT = 1 << 10  # a taste, a habit or a limit
RULE = 1 << 11  # an instruction that is meant to last
FILLER = 1 << 12  # a greeting, thanks or laughter
POINTS_BACK = 1 << 13  # short, and about an "it" or "그거" that was named before

_MOST_TERSE_WORDS = 3
_MOST_POINTING_WORDS = 5
_MOST_SENTENCES_SCORED = 6

_ENGLISH = {
    DATED: """yesterday today tonight tomorrow ago last next recently week weeks weekend month months year
        years monday tuesday wednesday thursday friday saturday sunday january february march april june july
        august september october november december since""",
    NUMBER: "two three four five six seven eight nine ten twelve twenty dozen hundred thousand twice",
    EVENT: """got went bought started joined took had made met finished tried visited attended found signed
        won lost did saw decided received adopted ordered""",
    CHANGE: """now actually instead anymore longer changed switched moved updated upgraded increased decreased
        reduced raised extended rescheduled postponed cancelled canceled correction adjusted replaced renamed
        quit meant scratch""",
    HABIT: """always never prefer prefers preference favorite favourite fave allergic allergy intolerant
        vegan vegetarian hate avoid dislike""",
}
# Each choice starts with a plain character, which lets a search skip ahead: it is ten times faster.
_KOREAN = {
    DATED: r"어제|오늘|내일|모레|그저께|지난|저번|이번|다음 ?[주달]|작년|올해|내년|요일|욜|주말"
    r"|담주|담달|그제|월(?<=\d.)|일(?<=\d.)|시(?<=\d.)",
    EVENT: r"[았었였했샀갔왔봤됐났졌렸겼웠줬][어습다는거고]",
    CHANGE: r"이제|바[꿨꾸꿀꿔뀌뀐]|변경|옮[겼기겨길]|이[사직]|올[렸릴]|내[렸릴]|늘[렸릴]|줄[였일]|대신|말고"
    r"|취소|미[뤘뤄]|정정|아니라|잘못|그만[뒀두]|올라[갔가]|내려[갔가]|넘어[갔가]|연장|해지|교체|전환",
    HABIT: r"항상|절대|앞으로|무조건|반드시|언제나|매일|꼭 |지 ?마|진 ?마|말아|싫|좋아[하해]|선호"
    r"|알레르기|알러지|채식|비건|평소|평일|원래|전혀|질색|원칙|규칙|편이|체질"
    r"|못(?<![가-힣].) |안 [돼되된됩먹]",
}
_TRAIT_OF_WORD = {word: trait for trait, words in _ENGLISH.items() for word in word_set(words)}
_TRAIT_WORDS = frozenset(_TRAIT_OF_WORD)
_DIGIT = re.compile("[0-9]")
_RULE = re.compile(
    r"(?:^|[.!] |please )(?:always|never)\b|from now on"
    r"|\bi(?:'d| \w+)? prefer|\ballerg|\bi(?:'m| am) (?:a )?veg"
    r"|(?:항상|절대|앞으로|무조건|반드시|언제나|꼭 )[^.?!]{0,60}(?:세요|줘|[돼된됩])|알레르기|알러지"
)


def traits_of(passage: str, words: Words) -> int:
    """The traits that the text alone shows."""
    lowered = plain(passage).lower()
    traits = sum({_TRAIT_OF_WORD[word] for word in _TRAIT_WORDS.intersection(ascii_words(lowered))})
    if not lowered.isascii():
        traits |= sum([trait for trait, cues in _korean() if cues.search(lowered)])
    if (traits & HABIT or "from now on" in lowered) and _RULE.search(lowered):
        traits |= RULE
    if "?" in lowered:
        traits |= ASKS
    if _DIGIT.search(lowered):
        traits |= NUMBER
    word_count = len(words.korean) + len(words.stems) + sum(map(len, words.unspaced)) // 2
    if word_count <= _MOST_TERSE_WORDS:
        traits |= TERSE
    if is_follow_up(lowered, word_count, most_words=_MOST_POINTING_WORDS):
        traits |= POINTS_BACK
    if word_count <= _MOST_POINTING_WORDS and is_small_talk(lowered):
        traits |= FILLER
    return traits


def traits_of_result(passage: str, words: Words) -> int:
    """Those of a tool's result. One such as `{ok: true}` is filler."""
    if _DIGIT.search(passage):
        return NUMBER
    return FILLER if sum(map(len, words)) <= 2 else 0


def statement_scores(passage: str) -> Scores:
    """How likely any sentence of a person's passage is to state a lasting fact, and a change."""
    sentences = [sentence for sentence in split_sentences(passage) if sentence.strip()]
    scores = [score_sentence(sentence) for sentence in sentences[:_MOST_SENTENCES_SCORED]]
    return Scores(max([s.fact for s in scores], default=0.0), max([s.change for s in scores], default=0.0))


@cache
def _korean() -> list[tuple[int, re.Pattern[str]]]:
    return [(trait, re.compile(pattern)) for trait, pattern in _KOREAN.items()]
