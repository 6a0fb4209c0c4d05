"""Korean requests to forget."""

import re

from galpi.facts.rules.naming import SLOTS, named
from galpi.facts.rules.statement import Forget, plain

_DO = (
    r" ?(?:줘|줘요|주세요|주라|줄래요?|주실래요|주십시오|주시겠어요|줬으면 \S+|주면 좋겠\S+|달라고"
    r"|줄 수 있\S+)"
)
_COMMAND = re.compile(
    rf"(?P<what>.*?) ?(?:(?P<forget>(?:잊어|이저|잊어 ?버려|까먹어){_DO}|잊으세요|잊어 ?버리세요|잊어라"
    rf"|잊어 ?버려라|잊자|잊어도 돼요?)"
    r"|(?P<bare>잊어|잊어 ?버려)"
    rf"|(?P<keep>기억 ?(?:안 했으면|하지 않았으면|하지 말았으면) \S+|못 ?들은 ?척 ?해(?:{_DO})?"
    rf"|(?:기억|저장) ?(?:안 ?해도|안 ?하셔도|할 필요) (?:돼요?|됩니다|없어요?)"
    rf"|(?:기억|저장|기록)하지 ?(?:마|마세요|마라|말아(?:{_DO})?)|(?:못 ?들은|못 ?본|안 ?들은|없던|없었던"
    rf"|안 ?한) ?(?:걸|것으|거|일|말|얘기)로(?: ?(?:해(?:{_DO})?|하자|쳐(?:{_DO})?|하세요))?)"
    rf"|(?P<erase>(?:지워|지워 ?버려|삭제해|없애|초기화해|리셋해)(?:{_DO})?|삭제|초기화"
    rf"|(?<=기억에서 )빼(?:{_DO})?)"
    rf"|(?P<retract>무시해(?: ?줘| ?주세요)?|(?:취소|철회)(?:야|할게요?|요|해(?:{_DO})?)?))$"
)
_FILLER = (
    r"(?:아|어|음|아니|아니야|아냐|아니다|됐어|됐고|참|그냥|좀|제발|이제|근데|그리고|미안|잠깐|취소|역시|일단"
    r"|꼭)"
)
_SAID = r"(?:말한|말했던|한|했던|얘기한|알려준|알려 준|보낸|말씀드린)"
_THING = r"(?:거|것|건|걸|말|얘기|이야기|내용|정보|지시|규칙|요청|부탁)"
_LAST = re.compile(
    rf"(?:[그이] ?{_THING}|(?:내가 |제가 )?(?:방금|아까|지금|좀 전에?|마지막에?|위에)(?: 전에?)?"
    rf"(?: 내가| 제가)?(?: {_SAID})?(?: ?그? ?{_THING})?)[은는을를도]?"
)
_EVERY = r"(?:다|전부|모두|싹|모든|전체|몽땅|전부 다|싹 다)"
_ALL = re.compile(
    rf"(?:지금까지 )?(?:(?:나|저)에? ?(?:대한|관한|대해서?|관해서?|관련된?)"
    rf"(?: (?:알고 있는|아는|기억하는|기억하고 있는|저장된|저장한))?(?: 모든)?(?: ?(?:{_THING}|기억))?"
    rf"|(?:내|제) ?(?:모든 )?(?:정보|개인 ?정보|프로필|기억|데이터)|(?:모든 )?기억"
    rf"|기억(?:한|하는|하고 있는) {_THING}(?=.? {_EVERY})"
    rf"|(?:(?:내가|제가) {_SAID}|내|제) {_THING}(?=.? {_EVERY}))[은는을를도]?(?: {_EVERY})?"
)
_THIS_CHAT = re.compile(
    rf"(?:(?:지금까지|여태|이|우리|오늘)(?: {_SAID})? (?:{_THING}"
    rf"|대화(?: 내용)?)[은는을를]? ?)?{_EVERY}|(?:지금까지|이) 대화[는를]?"
)
_TAKEN_BACK = re.compile(
    rf"(?:{_FILLER} |사실 )*(?:(?:{_LAST.pattern}) )?"
    r"(?:농담|장난|거짓말|뻥)(?:이야|이었어요?|이에요|입니다|임)"
)
_ABOUT_ME = "(?:주소|이름|나이|직업|사는 곳|취미|알레르기|생일)"
_PERSONAL = rf"(?:[내제] {_ABOUT_ME}|(?:[내제] )?{_ABOUT_ME} (?:얘기|이야기))[은는을를]?"
_HABIT = re.compile(
    r"자꾸|자주|맨날|항상|계속|금방|가끔|잘 |매번|또 |쉽게|어떻게|왜|(?:^| )(?:난|나는|전|저는|[가-힣]+면) "
)
_PARTICLE = re.compile(
    r"(?<=..)(?:이?라는|이?라고|에서|이랑|[은는을를도에인])$|(?<=[집곳거것말])[은는을를도]$"
)


def request_in(clause: str, sentence: str) -> Forget | None:
    text = re.sub(r"[ㄱ-ㅣ]+|[^\w]+$", "", clause.strip()).strip(" .!~?")
    if _TAKEN_BACK.fullmatch(text) and clause == sentence and "?" not in clause:
        return Forget("last", tentative=True)
    text = text.replace("얘긴", "얘기는")
    command = _COMMAND.match(re.sub(r"(잊|지)(어|워) ?(?:주고|버리고) .*", r"\1\2줘", text))
    if command is None or ("?" in clause and not re.search(r"줄래|주실래|주시겠|줄 수", text)):
        return None
    what, in_memory = re.subn(r"(?:네 |너의? |니 )?(?:기억|메모리|프로필)에서(?: |$)", "", command["what"])
    what = re.sub(rf"(?:^| ){_FILLER}(?= |$)(?! 전)", "", what).strip()
    what = re.split(r"(?:[는인]데|니까|지만) ", what)[-1]
    # A bare 잊어버려 also says "I keep forgetting" and "he forgets".
    if command["bare"] and (
        _HABIT.search(sentence) or re.search(r"[을를]$|^(?!내가|제가)\S\S+[이가] ", what)
    ):
        return None
    of_memory = bool(in_memory or command["forget"] or command["bare"] or command["keep"])
    return _scoped(what, command, of_memory=of_memory, in_memory=bool(in_memory))


def _scoped(what: str, command: re.Match[str], *, of_memory: bool, in_memory: bool) -> Forget | None:
    told = re.search(rf"{_SAID} ?{_THING}|[다라]는 ?{_THING}|기억", what)
    if _ALL.fullmatch(what) and not command["retract"]:
        return None if "저장하" in (command["keep"] or "") else Forget("everything")
    if _THIS_CHAT.fullmatch(what):
        return Forget("conversation") if of_memory and not (command["bare"] and " " not in what) else None
    if not what or _LAST.fullmatch(what):
        meant = of_memory or told or (command["retract"] and what) or what.startswith("그") or "방금" in what
        return (
            Forget("last", tentative=not of_memory or bool(command["bare"] and not what)) if meant else None
        )
    what = re.sub(r"^([내제])(?=이름|주소|직업|나이)", r"\1 ", what)
    mine = re.match(r"(?:내|제|나|저|내가|제가) ", what)
    if command["erase"] and re.fullmatch(_PERSONAL, what):
        return named([_PARTICLE.sub("", word) for word in what.split()], tentative=True)
    if not (of_memory or (told and mine and re.search("말|기억", what))):
        return None
    said = [word if word in SLOTS else _PARTICLE.sub("", word) for word in plain(what).split()]
    return named(said, tentative=not (mine or told or in_memory))
