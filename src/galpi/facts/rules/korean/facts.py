"""Korean clauses read in order. A dropped subject is the last one named, and at first the speaker."""

import re
from collections.abc import Callable

from galpi.facts.rules.korean import habits, identity, places, words
from galpi.facts.rules.korean.clauses import Clause, clauses
from galpi.facts.rules.korean.nouns import is_given_name, is_job
from galpi.facts.rules.korean.telling import Telling
from galpi.facts.rules.korean.verbs import BE
from galpi.facts.rules.statement import Found, Statement, Subject
from galpi.facts.rules.topics import tool_kind

# Each reader with its verbs. For a verb, the first reader that finds something counts.
_READERS: list[tuple[Callable[[Telling], Found], list[str]]] = [
    (places.lives, ["살", "거주하", "자취하"]),
    (places.moved, ["이사하", "오", "가", "옮기", "했"]),
    (places.works, ["일하", "근무하", "재직하", "다니", "하", "있"]),
    (places.changed_work, ["이직하", "입사하", "취직하", "취업하", "전직하", "승진하", "옮기", "되", "바꾸"]),
    (places.left, ["퇴사하", "그만두", "관두"]),
    (places.lived_through, ["이직하", "결혼하", "졸업하", "승진하"]),
    (habits.switched, ["갈아타", "바꾸", "옮기", "넘어오", "바뀌"]),
    (habits.dropped, ["버리", "끊"]),
    (habits.uses, ["쓰", "사용하", "애용하", "개발하"]),
    (habits.keeps, ["키우", "기르", "입양하", "있"]),
    (habits.suffers, ["있", "앓", "심하", BE]),
    (habits.likes, ["좋아하", "싫어하", "선호하", "즐기"]),
    (habits.avoids, ["먹", "마시"]),
    (habits.pursues, ["배우", "공부하", "전공하", "준비하", "운영하", "가르치"]),
    (habits.practises, ["하"]),
    (identity.is_called, ["하", "부르"]),
    (identity.is_not, ["아니"]),
    (identity.has_attribute, [BE]),
    (identity.is_someone, [BE]),
    (habits.works_with, ["하", "일하", "쓰", "사용하", "개발하", BE]),
]
_CALL_ME = re.compile(
    r"(라고?) ?(?:불러(?: ?(?:줘|주세요|줄래|주라|주면|주시면|도 돼)\S*)?|부르(?:면|세요|시면)\S*)"
    r"(?: [돼됩좋]\S*)?$"
)
_STUCK_SUBJECT = re.compile(r"(?<![가-힣])(나는|저는|[내제](?=이름|직업|취미|생일))(?=[가-힣])")
_FOR_A_WHILE = re.compile(r"(?:오늘|이번|지금|잠깐|잠시|하루|한 ?번)에?만|당분간")
_HEARSAY = re.compile(
    r"(?:[다라]고|[다라]며) (?:했|하더|하네|하던|하셨|말|그러|그랬|적|써|쓰)|[다라]더라|[다라]던데"
    r"|[야다요] [이그]러(?:고|더|면서|네|던)"
)


def facts(sentence: str, subject: Subject, *, nominal: bool = False) -> tuple[list[Statement], Subject]:
    """The sentence's statements, and whom the next sentence is about unless it says otherwise."""
    text = re.sub(r"[^\w)+#]+$|[ㄱ-ㅣ]+", "", sentence).strip()
    text, renamed = _CALL_ME.subn(r"\1 부릅니다", _STUCK_SUBJECT.sub(r"\1 ", text))
    found: list[Statement] = []
    parts = list(clauses(text, nominal=nominal))
    if "?" in sentence[-3:] and not renamed:
        parts = parts[:-1]
    if _HEARSAY.search(text) or _FOR_A_WHILE.search(text):
        return [], subject
    for clause in parts:
        subject, said = _about(clause, subject)
        if (
            subject != "other"
            and clause.verb
            and not words.ASKING.search(said)
            and (clause.verb != "부르" or renamed)
        ):
            found += _read(Telling(said, clause.verb, clause.form, clause.negated, subject == "me", text))
    return found, subject


def _read(said: Telling) -> list[Statement]:
    readings = (list(read(said)) for read, verbs in _READERS if said.verb in verbs)
    return next(filter(None, readings), [])


def _about(clause: Clause, subject: Subject) -> tuple[Subject, str]:
    kept: list[str] = []
    for index, word in enumerate(clause.words):
        bare = word.rstrip(",")
        if bare in words.ME or (bare in words.MY and not kept):
            subject, kept = "me", []
        elif _names_someone(clause, index, subject):
            subject = "other"
        elif bare not in words.FILLERS and not re.fullmatch(
            r"\d+(?:주|달|개월|년|월)(?:에|부터)|\S*[주달년]부터", bare
        ):
            kept.append(word)
    return subject, " ".join(kept).rstrip(",")


def _is_a_thing(noun: str) -> bool:
    return noun in ("나이", "언어", "도구", "종교", "주소") or bool(is_job(noun) or tool_kind(noun))


def _names_someone(clause: Clause, index: int, subject: Subject) -> bool:
    word = clause.words[index]
    if word in words.FILLERS:
        return False
    if word[-1] in "가는" and is_given_name(word[:-1]) and not (index or _is_a_thing(word[:-1])):  # "지수가"
        return True
    if word in words.NOT_SOMEONE or not words.SOMEONE.fullmatch(word):
        return False
    if clause.verb == BE and subject == "me" and index and clause.words[index - 1] not in words.MY:
        return index < len(clause.words) - 1 and word[-1] in "은는이가"  # "저는 두 아이 엄마예요"
    counted = habits.COUNTED.search(" ".join(clause.words))
    return not (
        words.KIN.match(word)
        and ((clause.verb == "키우" and word[-1] not in "은는가") or (clause.verb == "있" and counted))
    )
