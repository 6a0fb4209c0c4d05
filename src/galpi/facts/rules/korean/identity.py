"""Who and what the user is: "나는 X야", and "내 X는 Y야"."""

import re

from galpi.facts.rules.korean import words
from galpi.facts.rules.korean.nouns import (
    AGE,
    TOPIC,
    VAGUE,
    is_full_name,
    is_given_name,
    is_job,
    is_place,
    things,
)
from galpi.facts.rules.korean.telling import Telling
from galpi.facts.rules.korean.verbs import final_of
from galpi.facts.rules.statement import Found, retracted, stated
from galpi.facts.rules.topics import KIND_OF_NOUN, tool_kind, tool_used

_GREETING = "안녕|반가|반갑|하이"
_NOUN_AND_VALUE = re.compile(r"((?:(?:좋아하는|최애|사는|하는|쓰는) )?+.+?)(?:은|는|이|가|:) (.+)")
_EVASIVE = re.compile("비밀|별로|문제|중$")
_ATTRIBUTE = re.compile(
    r"생년월일|혈액형|mbti|엠비티아이|전공|취미|특기|모국어|종교|.*사이즈|최애"
    rf"|(?:좋아하는|최애) (?!여자|남자|사람|애|오빠).+|(?:우리 |저희 )?(?:{words.PET.pattern}) 이름"
)
# Endings that an answer to "where are you?" or "who is it?" would not have.
_INTRODUCING = ("입니", "이에요", "예요", "이예요", "에요", "인데", "이고", "고", "이라", "라서")
_NAMED = re.compile(r"(?:이름은 |.* 말고 |.*(?:를|날|절) )?([\w ]{1,20}?) ?(이?)라고?")


def is_called(said: Telling) -> Found:
    named = _NAMED.fullmatch(said.text)
    if not named or not (name := named[1].strip()) or name.count(" ") > 1 or VAGUE.match(name):
        return
    commands = re.search(r" |[하리가오보주]$", name)  # "기다리라고 해"
    introduces = said.explicit and said.form in ("해", "해요", "합니다") and not commands
    if said.verb == "하" and not (said.form.startswith(("해", "합")) and said.text.endswith("라고")):
        return
    if said.verb == "부르" or introduces or is_full_name(name.split()[-1]) or said.near(f"이름|{_GREETING}"):
        yield said.fills("name", name if final_of(name) or name.isascii() else name + named[2])


def is_not(said: Telling) -> Found:
    what = said.text if is_job(said.text) else re.sub(r"(?<=..)[이가]$", "", said.text)
    if is_job(what):
        yield retracted("job", what)
    elif words.DIET.fullmatch(what):
        yield retracted("diet", what)


def has_attribute(said: Telling) -> Found:
    if main := re.fullmatch(r"(?:.*[은는] )?(.+?)[이가]? (?:주력|메인)(?: 언어)?", said.text):
        for tool in filter(tool_kind, things(main[1])):
            yield tool_used(f"{tool} 주력", tool, switched=True)
    marked = _NOUN_AND_VALUE.fullmatch(said.text)
    pair = marked or (re.fullmatch(r"(\S+) (.+)", said.text) if said.form else None)
    if pair and pair[2].count(" ") < 5 and not _EVASIVE.search(pair[2]):
        label = re.sub(r"^(?:주력|메인|주|쓰는|사용하는) ", "", pair[1])
        value = pair[2].rpartition("아니라 ")[2]
        if said.form == "이예요" and label.endswith(" 이름"):  # 콩이 + 예요
            value += "이"
        yield from _attribute(said, label, value, marked=bool(marked))


def _attribute(said: Telling, label: str, value: str, *, marked: bool) -> Found:
    noun = label.lower()
    if noun in ("이름", "성함", "본명", "닉네임", "별명") and value.count(" ") < 2:
        yield said.fills("name", value)
    elif noun in ("직업", "직무", "하는 일", "본업"):
        yield said.fills("job", value)
    elif noun in ("집", "사는 곳", "사는 데", "거주지", "사는 동네") and is_place(value, marked=noun != "집"):
        yield said.fills("home", value)
    elif (noun == "직장" or (noun == "회사" and said.explicit)) and marked and " " not in value:
        yield said.fills("employer", value)
    elif noun == "고향":
        yield said.fills("origin", value)
    elif noun == "나이" and (AGE.match(value) or value.isdigit()):
        yield said.fills("age", value)
    elif noun in KIND_OF_NOUN:
        for tool in filter(tool_kind, things(value)):
            yield tool_used(f"{tool} 사용 ({noun})", tool, KIND_OF_NOUN[noun], switched=True)
    elif _ATTRIBUTE.fullmatch(noun) or (noun in ("키", "생일") and value[0].isdigit()):
        yield stated(f"{label}: {value}", f"about.{noun}", value, "replace")


def is_someone(said: Telling) -> Found:
    text = said.text.rpartition("아니라 ")[2].replace(",", "")
    about_me = said.explicit or said.form.startswith(_INTRODUCING) or said.near("이제|이젠|지금은")
    if not about_me or _has_its_own_subject(text):
        return
    if (city := text.removesuffix(" 사람")) in words.PLACES and (city != text or said.near("이사")):
        yield said.fills("home", city)
    of_oneself = said.explicit or said.form.startswith("입") or said.sentence.startswith(("이제 ", "이젠 "))
    if (age := AGE.search(text)) and (of_oneself or age[0] != text):
        yield said.fills("age", age[0])
        text = text.replace(age[0], "").strip()
    role, _, last = text.rpartition(" ")
    if (not role or is_job(role)) and _is_name(said, last, after_role=bool(role)):
        yield said.fills("name", last)
        text = role
    if is_job(text):
        yield said.fills("job", text)
    elif words.DIET.fullmatch(text):
        yield said.fills("diet", text)
    elif words.TRAIT.fullmatch(text) and (said.explicit or not re.search("엄마|아빠|남자|여자", text)):
        yield stated(text, "trait", text)
    elif text.endswith(" 출신") and said.explicit:
        yield stated(text, "origin", text, "replace")


def _has_its_own_subject(text: str) -> bool:
    if text.count(" ") > 5 or VAGUE.match(text) or re.search(r"(?:한테|에게|하고|려고) ", text):
        return True
    return bool(TOPIC.fullmatch(re.sub(r"\S+[하되]는 |\S*(?:아이|작가|고양이) ", "", text)))


def _is_name(said: Telling, word: str, *, after_role: bool) -> bool:
    greeted = said.near(_GREETING)
    if is_full_name(word):
        return said.explicit or greeted or after_role or said.form == "입니다" or "아니라" in said.text
    if is_given_name(word) and not is_job(word):
        return greeted
    return said.explicit and bool(re.fullmatch(r"[A-Z][a-z]+", word)) and not tool_kind(word)
