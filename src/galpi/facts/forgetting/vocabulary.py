"""A statement's words without their endings, and how much each of them gives away."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from galpi.text.patterns import lazy_pattern
from galpi.text.words import COMMON_WORDS, is_hangul, word_set

# A tokenizer numbers its words by how often they are used, which saves shipping a frequency list.
_EVERYDAY_RANK = 20_000  # "coffee" and "bank" lie below, "nurse" above
_RARE_RANK = 60_000
_UNLISTED = 1_000_000
_RARE_SYLLABLES = 3
_RARE_DIGITS = 3

_FILLERS = COMMON_WORDS | word_set("""
    actually again already anymore btw ever fyi hello hey hi just know mind note now oh ok okay please quite
    really remember still thanks well yeah yes
    나 난 내 내가 나는 나도 저 전 제 제가 저는 저도 우리 저희 너 그 이 그거 그건 이거 근데 그리고 그래서 좀
    더 또 다 잘 안 못 수 것 거 건 게 때 네 응 아 참 사실 진짜 정말 너무 완전 그냥 이제 꼭 기억 참고 때문 줘
    주세요 여기
""")
# Words that frame a statement, and so are never what it gives away.
_FRAMES = word_set("""
    address age ago allergic allergy always based born call called current currently daily day diagnosed drink
    eat enjoy evening every favorite favourite get go got hate job keep last like live lived living love
    month morning move moved name named need never new next night number often old own prefer recently since
    sometimes start started take taking time today tomorrow use usually want week weekend work working year
    yesterday monday tuesday wednesday thursday friday saturday sunday january february march april may june
    july august september october november december one two three four five
    이름 주소 직업 나이 번호 알레르기 알러지 이사 거주 근무 복용 진단 사용 시작 요즘 지금 현재 최근 오늘
    어제 내일 매일 매주 아침 점심 저녁 밤 주말 평일 항상 자주 가끔 작년 올해 내년 지난달 지난주 다음 이번
    하루 살 년 일 중 집 취미 제일 이번주 다음주 이번달 월요일 화요일 수요일 목요일 금요일 토요일 일요일
    앞으로 예전 원래 배송지 연락처
""")
_EVERYDAY_KOREAN = word_set("""
    가게 가격 가족 강아지 건강 게임 결혼 계획 고민 고양이 공부 과일 교육 기분 날씨 남자 남편 노래 누나 답변
    대학 대화 도시 동네 동생 마음 문제 물 방법 밥 병원 부모님 사람 사진 생각 생일 생활 선물 수업 스트레스
    시간 시험 식당 아내 아들 아빠 아이 아파트 약 언니 엄마 여자 여행 영어 영화 오빠 요리 운동 은행 음식
    음악 이야기 일정 정보 준비 직장 질문 책 친구 커피 컴퓨터 학교 학생 회사 회의
""")

_WORD = lazy_pattern(r"[가-힣]+|[^\W_가-힣ㄱ-ㅣ]+")
_KOREAN_NOUN_ENDING = lazy_pattern(
    r"(?:(?<=..)(?:이?(?:라고|라는|라서|거든요?|랑)|이?[야고]|이에요|[예에]요|입니다|인데요?|이요|이다|임|인"
    r"|[이였]었?어요?|에서는?|으로|에는|한테|부터|까지|마다|[은는이가을를에의도로와과]"
    r"|(?:하|해|했|합니|한다|받았|살아|살고|[가와]서)\w*)|(?<=.)[은는을를에])$"
)
_KOREAN_VERB = lazy_pattern(
    r"^(살|먹|있|없|좋아|싫어|다니|다녀|키우|키워|마시|마셔|일하|일해|사는|산다|삽니)"
    r"(?:[아어고는다며서요음지해하했았었습다]\w*)?$"
)
_KOREAN_VERB_ENDING = lazy_pattern(
    r"(?:요|니다|데|[었았했겠됐]\w*|[아어해와가워줘래]서|[으하되]면|지만|니까|[다라]는|다고|잖아|[는하]게"
    r"|[던는운한]"
    r"|[할갈을될]거)$"
)


class Word(NamedTuple):
    """A word of a statement. Only a name keeps its capital."""

    text: str
    can_be_key: bool


def stems(statement: str) -> list[Word]:
    """The statement's words, each once, without fillers and endings."""
    found: dict[str, Word] = {}
    for match in _WORD.finditer(statement):
        before = statement[: match.start()].rstrip()
        if is_hangul(match[0]):
            is_last = bool(before) and not _WORD.search(statement, match.end())
            word = _korean(match[0], is_last=is_last)
        else:
            word = _english(match[0], opens_sentence=not before or before[-1] in ".!?")
        if match[0].lower() not in _FILLERS and word.text not in _FILLERS:
            found.setdefault(word.text, word)
    if any(word.can_be_key for word in found.values()):
        return list(found.values())
    return [Word(text, text.lower() not in _FRAMES and not _KOREAN_VERB.match(text)) for text in found]


def is_everyday(word: str) -> bool:
    if is_hangul(word):
        return word in _EVERYDAY_KOREAN or len(word) == 1
    if word[0].isdigit():
        return len(word) < 2
    return word.islower() and _rank(word) < _EVERYDAY_RANK


def is_rare(word: str, *, among_many: bool = False) -> bool:
    """Whether it is a name, a long number, or a word that few texts have.

    `among_many` asks for more: a long sentence has several unusual words that are not its point.
    """
    if is_hangul(word):
        least = _RARE_SYLLABLES + 1 if among_many else _RARE_SYLLABLES
        return len(word) >= least and not is_everyday(word)
    if word[0].isdigit():
        is_year = re.fullmatch(r"(?:19|20)\d\d", word)
        return len(word) >= _RARE_DIGITS and not is_year and not word.endswith("00")
    if word[0].isupper():
        return len(word) > 1
    if word.endswith(("ed", "ing", "ly")):  # a verb's form is seldom used, but names nothing
        return False
    return _rank(word) >= (_UNLISTED if among_many else _RARE_RANK)


def _english(word: str, *, opens_sentence: bool) -> Word:
    lower = word.lower()
    if word[0].isupper() and not opens_sentence and lower not in _FRAMES:
        return Word(word, can_be_key=len(word) > 1)
    singular = re.sub(r"(?<=[a-z]{3})(?<![siu])s$", "", re.sub(r"(?<=..)ies$", "y", lower))
    is_frame = lower in _FRAMES or singular in _FRAMES
    if is_frame or _rank(singular) <= max(_rank(lower), _RARE_RANK):  # but not "diabete"
        return Word(singular, can_be_key=not is_frame)
    return Word(lower, can_be_key=True)


def _korean(word: str, *, is_last: bool) -> Word:
    if verb := _KOREAN_VERB.match(word):
        return Word(verb[1], can_be_key=False)
    if word in _FRAMES or word in _EVERYDAY_KOREAN:
        return Word(word, can_be_key=word not in _FRAMES)
    noun = _KOREAN_NOUN_ENDING.sub("", word)
    is_verb = (noun == word and is_last) or (len(noun) > 2 and _KOREAN_VERB_ENDING.search(noun))
    return Word(noun, can_be_key=not is_verb and noun not in _FRAMES)


def _rank(word: str) -> int:
    """Its place among the commonest words. One that is not among them counts as rare."""
    tokens = _encoder()(" " + word)
    return tokens[0] if len(tokens) == 1 else _UNLISTED


@cache
def _encoder() -> Callable[[str], list[int]]:
    import splintr

    encode: Callable[[str], list[int]] = splintr.Tokenizer.from_pretrained("o200k_base").encode_ordinary
    return encode
