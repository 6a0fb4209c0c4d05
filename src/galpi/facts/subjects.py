"""What a statement or a question is about, as far as everyday words tell.

A subject only decides what is sent with what. It never ends a fact, so a wrong one costs a few tokens.
"""

import re
from collections import defaultdict
from functools import cache

from galpi.text.patterns import Cues
from galpi.text.words import ascii_words

# English words match whole, or with an "s". Korean ones match the start of a word.
_WORDS = {
    "name": "name surname nickname 이름 성함 별명 개명 불러",
    "age": "age birthday born 나이 생일 생신 년생 살이 살입 스무 서른 마흔",
    "home": """live lived living moved moving relocated apartment address hometown neighborhood resident
        based city weather 살아 살고 사는 삽니 살았 이사 거주 동네 자취 원룸
        기숙사 주소 고향 주민 날씨""",
    "job": """job work worked working career employer company profession hired promoted retired fired
        resigned freelance freelancer internship 직업 회사 직장 일해 일하 근무 이직 퇴사 입사 취업 취직
        출근 알바 승진 은퇴 프리랜서 백수""",
    "study": """student studying university college degree major graduated school
        학생 대학 전공 졸업 학교 휴학 복학 자퇴 학년""",
    "allergy": "allergy allergies allergic intolerant intolerance celiac coeliac 알레르기 알러지 불내증",
    "health": """diagnosed diagnosis medication medicine prescribed diabetes diabetic asthma pregnant surgery
        injury injured chronic disease disorder wheelchair dose mg
        cancer hiv epilepsy adhd autism autistic bipolar
        진단 복용 처방 당뇨 천식 임신 수술 지병 고혈압 혈압 디스크 질환 약을 우울증""",
    "diet": """vegetarian vegan pescatarian meat halal kosher keto gluten dairy diet dietary
        채식 비건 고기 육식 다이어트 식단 밀가루 유제품""",
    "drink": "coffee caffeine decaf alcohol sober beer wine 커피 카페인 디카페인 술을 술은 금주 맥주 소주",
    "smoking": "smoke smoking smoker cigarette vape 담배 금연 흡연",
    "partner": """wife husband spouse girlfriend boyfriend partner fiance fiancee married engaged divorced
        dating breakup 아내 와이프 남편 여자친구 남자친구 여친 남친 애인 결혼 이혼 헤어졌 헤어지 연애 솔로
        커플 이별 사귀 약혼""",
    "family": """son daughter kid child children baby mom mum mother dad father parent sister brother
        아들 딸이 딸은 딸아이 애가 아이가 아기 엄마 아빠 어머니 아버지 부모 동생 언니 누나 오빠""",
    "pet": "pet dog cat puppy kitten 반려 강아지 고양이 냥이",
    "transport": "car drive commute bike bicycle 자동차 차를 운전 통근 출퇴근 자전거",
    "exercise": "gym workout exercise running yoga pilates swimming 운동 헬스 요가 필라테스 수영 러닝 달리기",
    "device": "phone iphone android laptop macbook editor 핸드폰 휴대폰 아이폰 갤럭시 노트북 맥북 에디터",
    "limit": "refuse never cannot avoid 절대 못 질색",
}
# A question on these needs what is known of the user's diet and allergies.
_MEALS = """eat food dinner lunch breakfast snack recipe restaurant meal cook dessert
    먹을 먹지 음식 메뉴 요리 저녁 점심 간식 맛집 식당 레시피"""
# Words that say that something has given way, whatever the subject.
REPLACES = Cues(
    english=(
        r"\b(?:switched|instead|no longer|any ?more|quit|stopped|gave up|sold|cancell?ed|broke up"
        r"|passed away|died)\b"
    ),
    korean=r"바꿨|바꿈|갈아탔|끊[었음]|그만[뒀둠]|관뒀|팔았|취소했|더 ?이상|헤어졌|돌아가셨|무지개 ?다리",
    flags=re.IGNORECASE,
)
# Words that set the present against an earlier state, without saying which.
NOWADAYS = Cues(
    english=r"\b(?:now|nowadays|these days)\b",
    korean=r"(?<![가-힣])(?:이[제젠]|지금은|요즘[은엔])",
    flags=re.IGNORECASE,
)
# To miss one of these does more harm than to keep a doubtful one.
_VITAL = frozenset({"allergy", "health", "diet", "smoking"})
_REFUSES = Cues(
    english=r"\bi (?:refuse|never)\b",
    korean=r"절대 ?[안못]|질색",
    flags=re.IGNORECASE,
)
# Who the user is. A bare "I have a dog" has too few words for a high score.
_IDENTITY = frozenset({"name", "partner", "family", "pet"})
_MOST_BARE_WORDS = 5
_INTRODUCES = Cues(english=r"\b[Ii](?:['’]?m| am) [A-Z][a-z]", korean=r"라고 (?:합니다|해요?)\W*$")


def subjects_of(text: str) -> frozenset[str]:
    """The subjects that the text has a word of."""
    subjects = _subjects_by_word()
    words = ascii_words(text)
    words += [word[:-1] for word in words if word.endswith("s")]
    if not text.isascii():
        words += _korean_words().findall(text)
    return frozenset(subject for word in subjects.keys() & words for subject in subjects[word])


def is_vital(text: str, question: str) -> bool:
    """Whether it is on health or identity, refuses or ends something, or answers a personal question."""
    if subjects_of(question) - {"meal", "limit"}:
        return True
    subjects = subjects_of(text)
    if subjects & _VITAL or (subjects & _IDENTITY and len(text.split()) <= _MOST_BARE_WORDS):
        return True
    return any(cues.search(text) for cues in (_INTRODUCES, _REFUSES, REPLACES))


def subjects_asked(question: str) -> frozenset[str]:
    """The subjects that bear on a question."""
    subjects = subjects_of(question) - {"limit"}
    return subjects | {"diet", "allergy"} if "meal" in subjects else subjects


@cache
def _subjects_by_word() -> dict[str, list[str]]:
    subjects = defaultdict(list)
    for subject, words in {**_WORDS, "meal": _MEALS}.items():
        for word in words.split():
            subjects[word].append(subject)
    return dict(subjects)


@cache
def _korean_words() -> re.Pattern[str]:
    words = sorted((word for word in _subjects_by_word() if not word.isascii()), key=len, reverse=True)
    return re.compile(f"(?<![가-힣])(?:{'|'.join(words)})")
