"""Which statements a request names: "where I live", "my dog's name", "my previous address"."""

import re
from typing import NamedTuple

from galpi.facts.acts.rule import Rule
from galpi.facts.forgetting.echoes import has_word
from galpi.facts.forgetting.vocabulary import stems
from galpi.facts.records import FactRecord
from galpi.text.words import word_set


class Subject(NamedTuple):
    """Something that a request names by other words than the statement has."""

    asked: frozenset[str]  # as `stems` gives them
    stated: Rule


_MEDICINE = (
    r"\b(?:medic|meds\b|prescri|pills?\b|\d+ ?mg\b"
    r"|i(?:'m| am)? (?:on|take|taking) \w{3,}(?:ine|(?<!a)in|ol|il|am|um|one|ide)\b)"
    r"|복용|(?<![예계요절])약[을 ]"
)

SUBJECTS = {
    "home": Subject(
        word_set(
            "live living lived address location city home moved 살 사는 산다 사는지 사는곳 주소 "
            "거주지 집 동네"
        ),
        Rule(
            pattern=r"\b(?:liv(?:e|es|ed|ing) (?:in|at|on|near)|mov(?:ed|ing) (?:\w+ ){0,3}to|relocated"
            r"|resid\w+"
            r"|based in|settled in|(?<!mail )address|my (?:home|house|flat|apartment|place|city) is)\b"
            r"|\b(?:here|i'?m|i am|we'?re) in (?-i:[A-Z][a-z])|\b(?:ship|deliver)\w* (?:\w+ )?to \d+ [a-z]"
            r"|살아|살고|삽니|사는|산다|살았|이사|거주|(?<!메일 )주소|집[은이] |배송지|(?:우리|저희) 동네"
            r"|^여기는? \w{2,5}인데",
            matches=(
                "I live in Leeds",
                "We moved back to York",
                "It pours here in Cork",
                "나 부산 살아",
                "대전으로 이사했어",
                "배송지는 한밭대로 7",
            ),
            rejects=("I love live music", "My email address is on file", "I'm in trouble", "나 스무 살이야"),
        ),
    ),
    "job": Subject(
        word_set("job work occupation profession career employer company workplace 직업 일 직장 회사 일하"),
        Rule(
            pattern=r"\b(?:work(?:s|ed|ing)? (?:at|as|for|in)|job|employ\w+|my company"
            r"|(?:i'?m|i am) (?:also |now )?an? (?!bit|little|big|huge|fan|veg)\w+)\b"
            r"|직업|직장|회사|일[해하합]|근무|다녀|다니[고는던다거니면게기지]|다닙|입사|이직|[사자원가너](?:야|예요|이야|이에요"
            r"|입니다)",
            matches=("I work at Acme", "I'm a nurse", "저는 간호사예요", "한빛전자 다녀"),
            rejects=("I'm a bit tired", "I'm a vegan", "커피 좋아해"),
        ),
    ),
    "name": Subject(
        word_set("name called nickname 이름 성함 별명 닉네"),
        Rule(
            pattern=r"\b(?:name[ds]?|call(?:ed| me)|go by|nickname)\b"
            r"|\b(?:I'm|I am|(?:hi|hey|hello),? (?:it'?s|this is)) (?-i:[A-Z])\w+\W*$"
            r"|이름|별명|라고 (?:해|합|불러)",
            matches=("My name is Ada", "Call me Bo", "I'm Ada.", "민수라고 해"),
            rejects=("I'm tired", "I'll call you"),
        ),
    ),
    "age": Subject(
        word_set("age old 나이 살인지"),
        Rule(
            pattern=r"years? old|\bage\b|\b(?:i'?m|i am|turned) \d\d\b|(?:\d|스[물무]|서른|마흔"
            r"|쉰)\S* ?살|(?<![가-힣])나이(?![트키])|년생",
            matches=("I'm 34", "I am nine years old", "서른두 살이야"),
            rejects=("I have 34 books", "부산 살아"),
        ),
    ),
    "phone": Subject(
        word_set("phone mobile cell contact 전화번호 폰번호 연락처 휴대폰 핸드폰"),
        Rule(
            pattern=r"\b(?:my (?:\w+ )?(?:number|phone|cell|mobile)|(?:call|text|reach) me)\b.{0,12}\d{3}"
            r"|(?:(?:[내제] |전화|폰 ?)번호|연락처).{0,8}\d{3}",
            matches=("My number is 555-0142", "text me on 07700 900123", "제 번호 010-0000-0000"),
            rejects=("My phone is slow", "주문 번호는 1234예요"),
        ),
    ),
    "income": Subject(
        word_set("salary income pay wage earn earning make 연봉 월급 급여 소득 수입"),
        Rule(
            pattern=r"\b(?:salary|income|wages?|i (?:make|earn|get paid) (?:\w+ )?[$£€]?\d+[k,\d])"
            r"|연봉|월급|급여|소득",
            matches=("I make 85k a year", "My salary is low", "월급 300 받아"),
            rejects=("I make 2 loaves a week",),
        ),
    ),
    "allergy": Subject(
        word_set("allergy allergic 알레르기 알러지"),
        Rule(pattern=r"allerg|알레르기|알러지", matches=("I'm allergic to kiwi",), rejects=("I like kiwi",)),
    ),
    "medicine": Subject(
        word_set("medication medicine med pill prescription 약"),
        Rule(
            pattern=_MEDICINE,
            matches=("I take lithium", "혈압약 먹어"),
            rejects=("I have asthma", "약속이 있어"),
        ),
    ),
    "health": Subject(
        word_set("health medical condition diagnosis 건강 병력 병"),
        Rule(
            pattern=r"\b(?:diagnos|allerg|therap|surgery|diabet|asthma|depress|anxiety|adhd|cancer|pregnan)"
            rf"|진단|수술|알레르기|알러지|당뇨|혈압|천식|우울|임신|{_MEDICINE}",
            matches=("I take sertraline", "I have asthma", "혈압약 먹어"),
            rejects=("I take the bus", "약속이 있어"),
        ),
    ),
    "diet": Subject(
        word_set("diet dietary 식단 식성"),
        Rule(
            pattern=r"\b(?:vegan|vegetarian|pescatarian|keto|halal|kosher|diet|(?:don't|not|never) eat)\b"
            r"|비건|채식|[안못] 먹",
            matches=("I'm vegan", "고기 안 먹어"),
            rejects=("I eat at noon",),
        ),
    ),
    "pet": Subject(
        word_set("pet 반려동물"),
        Rule(
            pattern=r"\b(?:dog|cat|puppy|kitten|pet|rabbit|parrot|hamster)s?\b|강아지|고양이|반려",
            matches=("I have two cats", "강아지 키워"),
            rejects=("I like catalogues",),
        ),
    ),
}

# Such a statement is about somebody else: "where I live" does not mean where my sister does.
OF_ANOTHER = Rule(
    pattern=r"^\W*(?:(?:and|but|also) )?(?:he|she|they|his|her|their|(?:my|our) (?:\w+ )?(?:mum|mom"
    r"|mother|dad"
    r"|father|parent|sister|brother|son|daughter|kid|friend|boss|wife|husband|partner|dog"
    r"|cat)s?)\b(?! and i\b)"
    r"|\b(?:dog|cat|son|daughter) (?:called|named)"
    r"|^(?!.*\b(?:live|work)\b).*\b(?:my \w+|s?he) (?:lives|works) (?:in|at|as|for)\b"
    r"|(?:엄마|아빠|부모님|언니|누나|오빠|형|동생|친구|아들|딸|남편|아내|강아지|고양이)(?:[은는이가의](?!랑)"
    r"| 이름| 키)",
    matches=(
        "My sister lives in Paris",
        "I hear that he works at Acme",
        "My dog's name is Max",
        "동생은 대구 살아",
    ),
    rejects=("I live with my sister", "Lives in York", "My wife and I live in York", "동생이랑 대구 살아"),
)
FORMER = Rule(
    pattern=r"\b(?:previous|(?<!how )old|former|prior|last|used to|lived|worked)\b|예전|이전|옛날?|살던"
    r"|다니던|(?<!\w)전 (?=직|회|주|집)",
    matches=("my previous address", "where I used to live", "예전 주소"),
    rejects=("how old I am", "내 주소"),
)
_EMPTY_WORDS = word_set("""
    anything bit detail everything fact former gave info information mentioned part previous prior regarding
    said shared stuff tell thing told used wrote earlier before last number current
    곳 데 말 얘기 이야기 정보 내용 부분 아까 방금 전에 말한 말했던 한 했던 알려준 대한 관한 대해 대해서
    관련 관련된 어디 전부 모두 모든 무슨 예전 이전 옛날 번호 있 하는지
""")
_INSTRUCTION_WORDS = word_set("instruction rule preference 지시 지시사항 규칙 지침")


class Description(NamedTuple):
    """What a request says of the statements that it means."""

    subjects: tuple[str, ...]
    words: tuple[str, ...]
    instructions: bool  # whether it means standing instructions
    former: bool  # whether it spares the latest

    def mentions(self, text: str) -> list[re.Match[str]]:
        """Where the text first speaks of each of its subjects."""
        found = (SUBJECTS[subject].stated.search(text) for subject in self.subjects)
        return [mention for mention in found if mention]

    def fit(self, statement: str, fact: FactRecord | None = None) -> int:
        """How well the statement fits, with what else its fact knows of it. 0 if not at all."""
        has_subject = bool(self.mentions(statement))
        if fact:
            labels = {word.text for word in stems(f"{fact.question} {fact.key} {fact.topic}")}
            has_subject = has_subject or any(SUBJECTS[subject].asked & labels for subject in self.subjects)
            has_subject = has_subject or (self.instructions and fact.instruction)
            statement = f"{statement} {fact.question}"
        if not self.words:
            is_of_another = "pet" not in self.subjects and OF_ANOTHER.search(statement)
            return 1 if has_subject and not is_of_another else 0
        shared = sum(has_word(statement, word) for word in self.words)
        if 2 * shared < len(self.words):
            return 0
        return shared + 1 if has_subject else shared


def descriptions(what: str) -> list[Description]:
    """One for each thing named, as in "my name and where I live"."""
    parts = re.split(r" and |(?<=..)(?:이랑|랑|하고) ", what)
    return [_description(part) for part in parts]


def _description(what: str) -> Description:
    what = re.sub(r"(?i)what i do(?: for (?:a living|work))?$", "my job", what)
    what = re.sub(r"^[내제](?=이름|주소|직업|나이)|(?<=[거것건곳말])[은는을를도]", "", what)
    former = bool(FORMER.search(what))
    said = [word.text for word in stems(re.sub(r"(?i)(?<!how )\bold\b", "", what))]
    subjects = [name for name, subject in SUBJECTS.items() if subject.asked.intersection(said)]
    general = _EMPTY_WORDS.union(_INSTRUCTION_WORDS, *(SUBJECTS[name].asked for name in subjects))
    words = [word for word in said if word not in general]
    return Description(tuple(subjects), tuple(words), bool(_INSTRUCTION_WORDS.intersection(said)), former)
