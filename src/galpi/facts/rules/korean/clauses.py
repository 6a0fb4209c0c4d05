"""Korean sentences cut into clauses, each ending in its verb."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from galpi.facts.rules.korean import words
from galpi.facts.rules.korean.verbs import BE, final_of, split_verb
from galpi.facts.rules.korean.wordings import plainly

_OTHER_ENDING = re.compile(
    r".+(?:[는은한던]데|지만|니까|[어아해와돼라]서|거든|니다|[어아해네데래게까]요|[었았했겠]어|[었았했]고"
    r"|줘)$"
)
_NOUNS = re.compile(
    r".*(?:분야|광고|참고|최고|냉장고|창고|(?<![가-힣])사고|교통사고|재고|중고|장고|게임|모임|책임|타임"
    r"|프레임|네임|올해|[김남동진]해|포함)$"
)
_NOT_ASSERTED = re.compile(r"싶|나서|계[시세셔신]|있(?:었|던|을|으면|대|다고|다면|냐|나|니$)|말[고까]|싶")
_UNREAL = re.compile(r".*[다라]면,?$|만약|만일|예를|예전|옛날|한때|나중에|언젠가|꿈[은이]|장래")
_ONGOING = {
    "거주": "거주하",
    "재직": "재직하",
    "근무": "근무하",
    "사용": "사용하",
    "공부": "공부하",
    "준비": "준비하",
    "운영": "운영하",
    "자취": "자취하",
}
# "일한 지 5년 됐어요" says that one still works.
_STILL = {
    "일한": "일해요",
    "산": "살아요",
    "다닌": "다녀요",
    "키운": "키워요",
    "쓴": "써요",
    "이사 온": "이사했어요",
    "이사한": "이사했어요",
}
_FOR_YEARS = re.compile(rf"(?<![가-힣])({'|'.join(_STILL)}) ?지 \S+(?: \S+)? ?(?:됐|되었|넘었)\S*")


class Clause(NamedTuple):
    words: list[str]  # those before the verb
    verb: str  # its stem; "" if it is not one that states facts
    form: str
    negated: bool = False


def clauses(sentence: str, *, nominal: bool = False) -> Iterator[Clause]:
    """`nominal` also accepts "…인 거" and "…는 거", as in a request to remember."""
    sentence = _FOR_YEARS.sub(lambda match: _STILL[match[1]], plainly(sentence))
    tokens = re.sub(r"(?<=[가-힣])중(?=이|입|인|$)|(?<=고)있", lambda m: f" {m[0]}", sentence).split()
    before: list[str] = []
    skip = 0
    for index, token in enumerate(tokens):
        if skip:
            skip -= 1
            continue
        if _UNREAL.match(token):
            return
        word, following = token.rstrip(","), tokens[index + 1 : index + 3]
        clause, skip = _ending_at(word, before, following, nominal) if word else (None, 0)
        if clause is None and word and _OTHER_ENDING.match(word):
            clause = Clause([*before, word], "", "")
        elif (
            clause is None
            and word
            and (not following or (word != token and before and _is_topic(before[-1])))
        ):
            nominal_end = len(before) in (1, 2) and not re.search(
                "(?:[어아해지네다까자게래대나니냐는은]|[인한건은는]가)$", word
            )
            clause = Clause([*before, word], BE if nominal_end else "", "")  # "내 직업은 소방관"
        if clause is None:
            before.append(token)
        else:
            yield clause
            before = []


def _is_topic(word: str) -> bool:
    return word in ("이름은", "직업은", "나이는", "취미는", "나는", "저는")


def _ending_at(
    word: str, before: list[str], following: list[str], nominal: bool
) -> tuple[Clause | None, int]:
    """The clause that this word ends, if any, and how many helping words after it belong to it."""
    after = following[0].rstrip(",") if following else ""
    helper = split_verb(after) if after else None
    ongoing = after == "중" or (helper is not None and helper[:2] == ("중", BE))
    if word in _ONGOING and ongoing:
        return _clause(before, "", _ONGOING[word], "중"), 1
    split = None if _NOUNS.match(word) or word in words.PLACES else split_verb(word)
    if split is None:
        return None, 0
    stuck, verb, form = split
    if verb == BE and not _copula_fits(stuck, form, after):
        return None, 0
    if _NOT_ASSERTED.match(after):
        return Clause([*before, word], "", ""), 1
    if form.endswith("고") and helper and helper[:2] == ("", "있"):
        return _clause(before, stuck, verb, "고 있"), 1
    if form.endswith("지") and after.startswith(("않", "못")):
        return _clause([*before, "안"], stuck, verb, form), 1
    if form.endswith(("는", "란")) or form == "인":
        if (
            ongoing
            or (nominal and after in ("거", "것", "걸", "점", "것도", "거도", "것을"))
            or after.startswith("편")
        ):
            return _clause(before, stuck, verb, "고 있"), 1
        lives_or_works = verb in (
            "살",
            "거주하",
            "재직하",
            "운영하",
            "공부하",
            "다니",
            "일하",
            "근무하",
            "키우",
        ) and _describes_me(following)
        return (_clause(before, stuck, verb, form) if lives_or_works else None), 0
    if stuck and form == "하고":  # "피그마하고 노션"
        return None, 0
    return _clause(before, stuck, verb, form), 0


def _copula_fits(noun: str, form: str, after: str) -> bool:
    if (
        not noun
        or noun + form == "그리고"
        or after.startswith(("있", "싶"))
        or (form[0] not in "이입인임" and final_of(noun))
    ):
        return False
    # These are also how verbs end: "먹어야 해", "간다고", "하려고".
    return not (
        form in ("야", "고")
        and re.search(r"[어아해돼와봐써다라냐려하되]$", noun)
        and not noun.endswith("니어")
    ) and not (form == "야" and after.startswith(("해", "돼", "할", "되")))


def _describes_me(following: list[str]) -> bool:
    """Whether "부산에 사는" leads to "(30대) 간호사입니다", rather than to "친구가"."""
    if following[:1] and following[0].startswith(("곳", "데", "동네")):
        return False
    for word in following:
        split = split_verb(word.rstrip(",") or ",")
        if split and split[1] == BE:
            return not words.SOMEONE.fullmatch(split[0]) or split[0] == "사람"
    return False


def _clause(before: list[str], stuck: str, verb: str, form: str) -> Clause:
    said = [*before, stuck] if stuck else list(before)
    negated = bool(said) and said[-1] in ("안", "못")
    return Clause(said[:-1] if negated else said, verb, form, negated)
