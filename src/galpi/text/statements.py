"""Choosing, without a model, the user's own words that state a lasting fact."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from galpi.text.own_words import Sentence, own_sentences_of_burst
from galpi.text.patterns import Cues, lazy_pattern
from galpi.text.scorer import Scores, score_sentence
from galpi.text.sentences import split_sentences
from galpi.text.size import utf8_size
from galpi.text.words import has_hangul

# The score from which a passage is a statement. Korean drops subjects, so more of it looks personal.
_THRESHOLD = 0.72
_KOREAN_THRESHOLD = 0.76
_VITAL_THRESHOLD = 0.5
_CHANGE_THRESHOLD = 0.6  # lower, since a missed change leaves an outdated fact standing
_LONGEST = 150  # bytes of UTF-8, which is under 40 tokens in Korean and in English
_LONGEST_QUESTION = 100  # bytes
_QUESTION_REACH = 400  # characters at the end of the bot's message in which its question is sought

# Where a long sentence may be cut, the best places first.
_CLAUSE_BREAKS = (
    lazy_pattern(r"(?<=[,;]) (?=(?:and|but|so|which|because|since) )|(?<=;) | [-–—]+ |—|(?<=[ㅋㅎㅠㅜ~…]) "),
    lazy_pattern(
        r"(?<=,) (?=(?:[Ii]|my|we|can|could|do|what|how|any)\b)"
        r"|(?<=[는은인한던]데|지만|니까|거든|[어아에예해]요|니다) "
    ),
    lazy_pattern(r"(?<=,) | (?=(?:and|but|so|because) )|(?<=[가-힣][고서며]) "),
    lazy_pattern(r" (?=(?:[Ii]|im|my|that|when|while)\b)|(?<=[가-힣][어아야음함임지]) "),
)
_PAUSE = lazy_pattern(
    r"[,;!~—ㅋㅎㅠㅜ]+| [-–] | (?=(?:and|but|so|because) (?:i|my)\b"
    r"|(?:what|how) about\b|(?:너는|넌|당신은)\b)",
    re.I,
)
_SELF = Cues(
    english=r"\b(?:i|im|ive|my|we|our)\b",
    korean=r"\b(?:[나저][는도]?|[난전]|[내제]가?|우리|저희|울)\b",
    flags=re.I,
)
_OTHERS = Cues(
    english=(
        r"\b(?:he|she|friend|mom|mum|mother|dad|father|parent|sister|brother|wife|husband|partner|[bg]f"
        r"|\w+friend|son|daughter|kid|baby|grand[mpfs]\w+|aunt|uncle|cousin|niece|nephew|boss|coworker"
        r"|colleague|roommate|neighbou?r|dog|cat|puppy|kitten)s?\b"
    ),
    korean=(
        r"친구|[남여]친|애인|엄마|아빠|어머[니님]|아버[지님]|부모|할머니|할아버지|언니|오빠|누나|동생|남편"
        r"|아내|와이프|신랑|동기|지인|조카|사촌|삼촌|동료|선배|후배|팀장|룸메|강아지|고양이|냥이|주인공"
        r"|첫째|둘째|막내|손[자녀주]|\b(?:큰?아들|이모(?!티|지)|고모|사장|상사)"
        r"|\b(?:[애형딸걔]|아이|아기|애기|그 ?사람|그분)(?:[은는이가도랑]|들\S*)?\b"
    ),
    flags=re.I,
)
_POINTS_BACK = Cues(
    english=r"\b(?:he|she|they|his|her|him|their|them|it|its|there)\b",
    korean=r"\b(?:그[거건게녀것는들의]|걔|거기|이름[은이])",
    flags=re.I,
)
_UNFINISHED = lazy_pattern(r"(?:,|\b(?:and|but|because|cuz)|[는은인한]데요?|지만|니까|[가-힣][고서])$", re.I)
_ASKS = lazy_pattern(
    r"[?？]$|^(?:please )?(?:tell me|let me know) (?:about |of )?(?:any|your)\b|(?:알려|말씀해) ?주세요\W*$",
    re.I,
)

IsVital = Callable[[str, str], bool]  # of a text, and the question that it may answer


@dataclass(frozen=True)
class Statement:
    """Something lasting that the user said, in their own words."""

    text: str
    """Verbatim, but that " / " parts two messages and " … " stands for words left out."""
    question: str | None
    """The bot's question, if the text is an answer that needs it."""
    messages: tuple[int, ...]
    """The positions in the burst of the messages that it quotes."""
    main: int
    """The position of the message that mainly states it."""
    score: float
    """The probability that it is a lasting fact."""
    change: float
    """The probability that it announces a change of an earlier state."""


@dataclass(frozen=True)
class Passage:
    """Neighbouring sentences or clauses that are read as one, and the question that they may answer."""

    parts: Sequence[Sentence]
    question: str | None


def statements_in(
    burst: Sequence[str], question: str | None = None, is_vital: IsVital = lambda text, question: False
) -> list[Statement]:
    """The statements in a user's consecutive messages, in order. `question` is the bot's message before.

    A passage that `is_vital` needs only to be more likely a fact, or a change, than not.
    """
    chosen = []
    for passage in passages_in(burst, question):
        text = quote(passage.parts, burst)
        vital = not text.endswith("?") and is_vital(text, passage.question or "")
        threshold = _VITAL_THRESHOLD if vital else _threshold(text)
        statement = _scored(passage, text, threshold)
        change = statement.change if vital else min(statement.score, statement.change)
        if statement.score >= threshold or change >= _CHANGE_THRESHOLD:
            chosen.append(statement)
    return chosen


def passages_in(burst: Sequence[str], question: str | None = None) -> list[Passage]:
    """All of the user's own words in the burst, cut and joined into passages that can stand alone."""
    asked = _last_question(question or "")
    groups: list[list[Sentence]] = []
    for sentence in own_sentences_of_burst(burst, question):
        if sentence.text.endswith(":"):
            continue  # it only announces what follows
        for clause in _clauses(sentence):
            _place(clause, groups, burst)
    passages = [Passage(group, None) for group in groups]
    if asked and groups and not _stands_alone(groups[0]):
        passages[0] = Passage(groups[0], asked)
    return passages


def quote(parts: Sequence[Sentence], burst: Sequence[str]) -> str:
    """The parts as one text, with marks between messages and for words left out."""
    text = parts[0].text
    for before, part in pairwise(parts):
        if part.message != before.message:
            text += " / "
        else:
            between = burst[part.message][before.end : part.start]
            text += " … " if any(map(str.isalnum, between)) else between.replace("\n", " ")
        text += part.text
    return text


def mentions_self(text: str) -> bool:
    """Whether the text has a word of the first person."""
    return bool(_SELF.search(text))


def mentions_other(text: str) -> bool:
    """Whether the text names another person or a pet, as "my sister" and "친구" do."""
    return bool(_OTHERS.search(text))


def _last_question(message: str) -> str | None:
    """The last question near the end of the bot's message, if it is short enough to quote."""
    for sentence in reversed(split_sentences(message[-_QUESTION_REACH:].rstrip())[-3:]):
        if _ASKS.search(sentence):
            return sentence.strip() if utf8_size(sentence) <= _LONGEST_QUESTION else None
    return None


def _stands_alone(parts: Sequence[Sentence]) -> bool:
    """Whether a reply names its own subject and says enough of it, unlike "네 땅콩이요" or "Yes, I do"."""
    text = " ".join(part.text for part in parts)
    return utf8_size(text) > _LONGEST // 2 or (mentions_self(text) and utf8_size(text) > _LONGEST // 4)


def _clauses(sentence: Sentence) -> Iterator[Sentence]:
    """The sentence, or its pieces if it is too long to quote. Each cut is the best one near the middle."""
    text = sentence.text
    if utf8_size(text) > _LONGEST:
        for pattern in _CLAUSE_BREAKS:
            breaks = [found for found in pattern.finditer(text, 12) if found.end() < len(text) - 8]
            if breaks:
                cut = min(breaks, key=lambda found: abs(found.start() - len(text) // 2))
                yield from _clauses(sentence.piece(0, cut.start()))
                yield from _clauses(sentence.piece(cut.end(), len(text)))
                return
    if utf8_size(text) <= 2 * _LONGEST:
        yield sentence


def _place(part: Sentence, groups: list[list[Sentence]], burst: Sequence[str]) -> None:
    """Add the part to the last group if it needs what that says, and otherwise start a group with it."""
    group = groups[-1] if groups else []
    is_sent_apart = bool(group) and _is_sent_apart(group[-1], part, burst)
    subject = _borrowed_subject(part, group, is_sent_apart)
    fits = sum(utf8_size(member.text) + 1 for member in [*group, part]) <= _LONGEST
    if group and fits and (subject or _continues(part, group[-1], is_sent_apart)):
        group.append(part)
    else:
        groups.append([subject, part] if subject else [part])


def _is_sent_apart(before: Sentence, part: Sentence, burst: Sequence[str]) -> bool:
    """Whether they are two messages, or two bare lines, as when a client has joined a burst into one."""
    if part.message != before.message:
        return True
    return "\n" in burst[part.message][before.end : part.start] and not before.text.endswith((".", "!", "?"))


def _borrowed_subject(part: Sentence, group: Sequence[Sentence], is_sent_apart: bool) -> Sentence | None:
    """The earlier part that names who this one may be about, if alone it would read as about the user."""
    if not group or mentions_self(part.text) or mentions_other(part.text) or part.text.endswith("?"):
        return None
    may_drop_subject = has_hangul(part.text) or is_sent_apart
    if not may_drop_subject:
        return None
    return next((member for member in reversed(group) if mentions_other(member.text)), None)


def _continues(part: Sentence, before: Sentence, is_sent_apart: bool) -> bool:
    """Whether the part goes on with the one before it."""
    if part.text.endswith("?"):
        return False
    if _UNFINISHED.search(before.text):
        return True
    if is_sent_apart and not mentions_self(part.text):
        return True
    is_about_user = mentions_self(before.text) and not before.text.endswith("?")
    is_fragment = part.text.endswith(".") and len(part.text.rstrip(" .").split()) <= 2
    return bool(is_about_user and (is_fragment or _POINTS_BACK.search(part.text)))


def _scored(passage: Passage, text: str, threshold: float) -> Statement:
    """The passage as a statement. It scores as its best reading: whole, by parts, or as an answer."""
    parts = list(passage.parts)
    scores = [_best_reading(part.text) for part in parts]
    main = parts[scores.index(max(scores))]
    if len(parts) > 1:
        scores.append(score_sentence(text))
    question = None
    if passage.question:
        as_answer = score_sentence(text, passage.question)
        is_enough_alone = max(scores).fact >= threshold and mentions_self(text)
        if as_answer.fact >= threshold and not is_enough_alone:
            question = passage.question
            scores.append(as_answer)
    return Statement(
        text=text,
        question=question,
        messages=tuple(dict.fromkeys(part.message for part in parts)),
        main=main.message,
        score=max(score.fact for score in scores),
        change=max(score.change for score in scores),
    )


def _best_reading(sentence: str) -> Scores:
    """The sentence's scores, or those of a clause about the user: "I'm 77, can you believe it?"."""
    clauses = [clause for clause in _PAUSE.split(sentence) if clause != sentence and mentions_self(clause)]
    return max(map(score_sentence, [sentence, *clauses]))


def _threshold(text: str) -> float:
    return _KOREAN_THRESHOLD if has_hangul(text) else _THRESHOLD
