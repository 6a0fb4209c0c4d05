"""Where the user lives and works."""

import re

from galpi.facts.rules.korean import words
from galpi.facts.rules.korean.nouns import AGE, VAGUE, is_job, is_place, toward, without_particle
from galpi.facts.rules.korean.telling import Telling
from galpi.facts.rules.statement import Found, retracted, stated

_HOW = re.compile(r"(?:^| )(?:혼자서?|\S+[랑과와] (?:같이|함께|둘이)|\S+이?랑|\d+년(?:째|간)?|같이)(?= |$)")
_WITH_PET = re.compile(rf"(?:{words.PET.pattern})(?: \S+ ?마리)?(?=이?랑|[와과]|하고)")
_WORK = re.compile(r"(?:(?P<where>.+?)(?:에서|에) ?)?(?:(?P<what>.+?)(?P<particle>으로|로| 일을?|[을를])?)?")
_FIELD = re.compile(r"(?:개발|엔드|마케팅|디자인|기획|영업|회계|[빵꽃]집|가게|식당|카페|장사|사업|농사)$")
_MANNER = re.compile(r"재택|원격|주말|제대|억지|스스|교대|온라인|노트북")
_NO_WORKPLACE = re.compile(
    r"(?:헬스장?|학원|병원|교회|여행|지나|주 ?\d회|요가|필라테스|수영|운동|[으러고어아게히])$"
)
_A_WAY_TO_LIVE = re.compile(
    r"^.?$|\d|[게히이로서고며럼어아해을를은는만도씩째듯]$|대충|겨우|그럭저럭|간신|오래|살짝|그만|몇"
    r"|스[물무]|서른|마흔"
)
_A_COMPANY = re.compile(
    r"(?:전자|제약|식품|물산|은행|건설|화학|증권|보험|소프트|테크|랩스"
    r"|그룹|기업|회사|스타트업)$"
)
_CAREER = r"(?:회사|직장|직업|직무)[을를이가]?"


def lives(said: Telling) -> Found:
    if pet := _WITH_PET.search(said.text):
        yield said.unless_negated(stated(f"{pet[0]} 키움", "pet", pet[0].split()[0]))
    text = re.split(r"(?:살다가|떠나서?|말고|아니고) ", _HOW.sub("", said.text).strip())[-1]
    place = text if text in words.PLACES else re.sub(r"(?: ?쪽)?(?:에서|에는|엔|에|서)?$", "", text, count=1)
    # With no particle, "나 부평 살아" names a place and "나 열심히 살아" does not.
    plainly = (said.explicit or said.form.endswith(("요", "니다"))) and not _A_WAY_TO_LIVE.search(text)
    if is_place(place, marked=text.endswith(("에", "에서")) or plainly):
        yield said.fills("home", place)


def moved(said: Telling) -> Found:
    text = re.sub(r" ?이사를?$|^집을? ", "", said.text)
    place = toward(text)[1] or text
    to_city = said.verb == "옮기" and place in words.PLACES and not said.near("회사")
    if (said.verb == "이사하" or text != said.text or to_city) and is_place(place, marked=place != text):
        yield said.fills("home", place)


def works(said: Telling) -> Found:
    work = _WORK.fullmatch(re.sub(r"(?:^| )\d+년(?:째|간)", "", said.text).strip())
    where, what, particle = work.groups("") if work else ("", "", "")
    if said.verb in ("다니", "재직하") and not where:
        where, what = what, ""
    if has_role := _is_role(said, what, particle):
        yield said.fills("job", what)
    employed = has_role or (not what and said.verb not in ("하", "있"))
    if (
        employed
        and where
        and where.count(" ") < 5
        and where not in words.NOT_PLACES
        and not VAGUE.match(where)
    ):
        if has_role and where in words.PLACES:
            return
        visits = _NO_WORKPLACE.search(where) if said.verb == "다니" else where == "카페" and not has_role
        yield from () if visits else [said.fills("employer", where)]


def _is_role(said: Telling, what: str, particle: str) -> bool:
    if not what or what.endswith(("는", "은")) or what.count(" ") > 3 or VAGUE.match(what):
        return False
    if said.verb == "하":
        is_work = is_job(what) or "일" in particle or _FIELD.search(what)
        return bool(is_work) and said.form.startswith(("고 있", "해요", "합"))
    return particle.endswith("로") and (is_job(what) or (said.verb != "있" and not _MANNER.search(what)))


def changed_work(said: Telling) -> Found:
    text = re.sub(rf"^{_CAREER} | {_CAREER}$", "", said.text)
    target = toward(text)[1] or (
        re.sub(r"[이가]$", "", text) if said.verb == "되" and not is_job(text) else text
    )
    if not target or target.count(" ") > 2 or said.near("잘 ?[돼됐되]"):
        return
    hired = said.verb in ("이직하", "취직하", "취업하") or (said.verb == "옮기" and text != said.text)
    hired = hired or (said.verb == "옮기" and bool(_A_COMPANY.search(target)))
    if is_job(target):
        yield said.fills("job", target)
    elif (hired and target != text) or said.verb == "입사하":
        yield said.fills("employer", target)
    elif said.verb == "되" and AGE.fullmatch(target):
        yield said.fills("age", target)


def left(said: Telling) -> Found:
    what = without_particle(said.text.removesuffix("에서")).removeprefix("다니던 ")
    if said.negated:
        return
    if what in ("회사", "직장", "일") or (not what and said.verb == "퇴사하"):
        yield from (retracted("job"), retracted("employer"))
    elif what:
        yield from (retracted(slot, what.removesuffix(" 일")) for slot in ("job", "employer", "does"))


def lived_through(said: Telling) -> Found:
    if not said.negated and not said.text and not said.form.endswith("서"):
        when = re.search(
            r"(?:어제|오늘|그저께|엊그제|(?:지난|저번|이번) ?(?:주|달)|작년|올해)", said.sentence
        )
        yield stated(f"{when[0] + ' ' if when else ''}{said.verb[:-1]}함", "event", said.verb)
