"""What the user uses, keeps, likes and does."""

import re

from galpi.facts.rules.korean import words
from galpi.facts.rules.korean.nouns import TOPIC, things, toward, without_particle
from galpi.facts.rules.korean.telling import Telling
from galpi.facts.rules.korean.verbs import BE
from galpi.facts.rules.statement import Found, retracted, stated
from galpi.facts.rules.topics import KIND_OF_NOUN, tool_kind, tool_used

COUNTED = re.compile(r"마리|[한두세네] ?명|하나|둘|셋|살")
_NO_PURSUIT = re.compile(r"[게히서에]$|저녁|점심|아침|밥|출근|퇴근|외출|내일|오늘|이별")
_DOING = {"배우": "배우는 중", "전공하": "전공", "가르치": "가르침"}


def uses(said: Telling) -> Found:
    text = re.sub(r"^(?:\S+(?:에서는?|에선|할 때는?|할 땐|용으로는?) )+", "", said.text)
    old, _, text = text.replace(" 대신 ", " 말고 ").rpartition(" 말고 ")
    topic = TOPIC.fullmatch(text)
    kind = KIND_OF_NOUN.get(topic[1].lower().removesuffix("로")) if topic else None
    if topic and (kind or not tool_kind(topic[1])):
        text = topic[2]
    if said.verb == "개발하":
        text = re.sub(r"으?로$", "", text)
    habitual = said.explicit or text != said.text or said.near("주로|평소|보통|요즘|매일|이제|이젠")
    if said.form in ("써", "사용해", "쓰고", "사용하고") and not habitual:  # as likely a command
        return
    if old:
        yield retracted("uses", old)
    for tool in things(text):
        product = re.fullmatch(r"[A-Z][\w .+#-]*", tool, re.A) and said.verb != "개발하"
        if kind or tool_kind(tool) or product:
            only = bool(kind) or said.near("이제|이젠|지금은|요[즘새][은는].*만 ")
            yield said.unless_negated(tool_used(f"{tool} 사용", tool, kind, switched=only))


def works_with(said: Telling) -> Found:
    """Any habit that names a well-known tool: "개발은 보통 인텔리제이에서 해요"."""
    if said.verb == BE:
        tools = re.findall(r"(\S+) (?:유저|사용자)$", said.text)
    elif said.form.startswith("고 있") or said.form.endswith(("요", "니다")) or said.explicit:
        tools = [
            re.sub(r"(?:에서|으로|로|이랑|랑|[을를])?,?$", "", word, count=1) for word in said.text.split()
        ]
    else:
        return
    yield from (said.unless_negated(tool_used(f"{tool} 사용", tool)) for tool in tools if tool_kind(tool))


def switched(said: Telling) -> Found:
    topic, _, rest = said.text.partition(" ")
    noun = without_particle(topic).lower().rstrip("이가")
    old, new = toward(rest if noun in KIND_OF_NOUN or noun == "이름" else said.text)
    if not new or said.negated:
        return
    if noun == "이름" and said.explicit:
        yield said.fills("name", new)
    elif tool_kind(new) or noun in KIND_OF_NOUN or (said.verb == "갈아타" and tool_kind(old)):
        yield from [retracted("uses", old)] if old else ()
        yield tool_used(f"{new} 사용", new, KIND_OF_NOUN.get(noun), switched=True)


def dropped(said: Telling) -> Found:
    if tool_kind(tool := without_particle(said.text)) and not said.negated:
        yield retracted("uses", tool)


def keeps(said: Telling) -> Found:
    pet = words.PET.search(said.text)
    if not (kept := pet or words.KIN.search(said.text)) or said.text.count(" ") > 5:
        return
    if said.verb != "있" or (COUNTED.search(said.text) and not re.search(r"에서?\b|[고어아]$", said.text)):
        text = f"{without_particle(said.text)} {'있음' if said.verb == '있' else '키움'}"
        yield said.unless_negated(stated(text, "pet" if pet else "family", kept[0]))


def suffers(said: Telling) -> Found:
    if allergy := re.fullmatch(r"(.+?)(?:에|에는)? ?(?:알레르기|알러지)[가도]?", said.text):
        yield from (stated(f"{thing} 알레르기", "allergy", thing) for thing in things(allergy[1]))
    elif words.ILLNESS.search(said.text) and said.text.count(" ") < 2 and (said.verb != BE or said.explicit):
        illness = re.sub(r"[이가을를도]$", "", said.text)
        yield stated(f"{illness} 있음", "health", illness)


def likes(said: Telling) -> Found:
    feeling = "좋아함" if (said.verb != "싫어하") != said.negated else "싫어함"
    of_someone = re.search(r"사람|애를?$|[나날]를?$|걔|오빠|누나|선배|친구", said.text)
    if (said.explicit or said.form.endswith(("요", "니다"))) and not of_someone:
        for thing in things(said.text.removesuffix(" 별로")):
            yield stated(f"{thing} {feeling}", "taste", thing)


def avoids(said: Telling) -> Found:
    passing = said.near("오늘|지금|아직|요즘|밥|아침|점심|저녁|약")
    if said.negated and not passing and (said.explicit or said.near("못")):
        how = ("못 " if said.near("못") else "안 ") + ("먹음" if said.verb == "먹" else "마심")
        yield from (stated(f"{thing} {how}", "avoids", thing) for thing in things(said.text))


def pursues(said: Telling) -> Found:
    doing = _DOING.get(said.verb, f"{said.verb[:-1]} 중")
    if said.form in ("고 있", "중") or said.verb == "전공하" or (said.explicit and said.verb != "준비하"):
        for thing in things(said.text):
            if not _NO_PURSUIT.search(thing):
                yield said.unless_negated(stated(f"{thing} {doing}", "does", thing))


def practises(said: Telling) -> Found:
    if words.DIET.fullmatch(said.text) and said.text.count(" ") < 2:
        yield said.fills("diet", said.text)
    elif hobby := re.fullmatch(r"취미로 (.+)", said.text):
        for thing in things(hobby[1]):
            yield said.unless_negated(stated(f"취미: {thing}", "about.취미", thing))
