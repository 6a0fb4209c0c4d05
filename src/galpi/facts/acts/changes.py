"""Plain, direct changes of name, home or job, and the plain statements that they end.

A statement has a topic only if it says nothing else, so that ending it loses nothing else.
"""

import re

from galpi.facts.acts.places import is_place
from galpi.facts.acts.rule import END, Rule

_OPENING = (
    r"^(?:(?:hi|hello|hey|oh|well|so|actually|btw|by the way|update|news|good news|big news|fyi"
    r"|guess what)\W+)*"
)
_PROPER = r"(?-i:[A-Z][\w'&-]*(?: [A-Z][\w'&-]*){0,3})"
_ROLE = r"an? [a-z-]+(?: (?!and|but|who|with|on|to|for|too)[a-z-]+){0,2}"
_I_HAVE = r"(?:i|we)(?:'ve| have)? (?:just |recently |finally |now )?"
_LATELY = (
    r"(?: (?:now|today|yesterday|recently|(?:last|this) (?:week|weekend|month)|a "
    r"(?:few days|week|month) ago))?"
)
_CLAUSE_END = rf"{_LATELY}(?:{END}|[,;] | and | for (?:work|a new job))"
_NOT_SURE = r"\?|\b(?:also|too|as well|second|side|part-time|if|years ago|in (?:19|20)\d\d|when i|then)\b"

_I = r"^(?:(?:아|참|근데|사실|안녕하세요)\W+)*(?:(?:나는?|난|저는?|전|제가|내가|우리|저희) )?"
_KOREAN_LATELY = (
    r"(?:(?:이제|지금은?|최근에?|얼마 전에?|어제|오늘|이번에|드디어|(?:지난|저번|이번) ?[주달]에?) )*"
)
_CITY = (
    r"(?:서울|부산|대구|인천|광주|대전|울산|세종|제주|수원|성남|분당|판교|용인|고양|일산|부천|안양|안산"
    r"|화성|평택|김포|파주|의정부"
    r"|춘천|원주|강릉|속초|청주|충주|천안|아산|전주|군산|익산|목포|여수|순천|포항|경주|구미|안동|창원|김해"
    r"|진주|거제|통영)(?:시|도)?"
)
_IS = r"(?:이야|야|이에요|예요|입니다|이고|임)"
_DID = r"(?:했어요?|했습니다|했다|했음|함|했거든요?|했는데|왔어요?|왔습니다|왔음)"
_COMPANY = r"\w*(?:전자|은행|증권|물산|건설|화학|제약|그룹|테크|소프트|회사|공사)"


class _HomeRule(Rule):
    """A move counts only if it names a known place: one also moves to a tool, a supplier or a department."""

    def search(self, sentence: str) -> re.Match[str] | None:
        found = super().search(sentence)
        move = found and re.search(rf"\bmoved(?: from ({_PROPER}))? to ({_PROPER})", sentence, re.IGNORECASE)
        return None if move and not any(name and is_place(name) for name in move.groups()) else found


PLAIN = {
    "name": Rule(
        pattern=rf"{_OPENING}(?:my name(?: is|'s)|(?:please |you can |just )?call me) {_PROPER}"
        rf"(?: now| from now on)?{END}"
        rf"|{_I}(?:제|내) 이름은 \w{{2,5}}?{_IS}{END}",
        matches=("Hi, my name is Marisol.", "Call me Kim", "제 이름은 지민이에요"),
        rejects=(
            "My name is Lena and I bake.",
            "이름은 초코야",
            "전 모바일이라 파일이 안 열려요",
            "Call me later",
        ),
    ),
    "home": _HomeRule(
        pattern=rf"{_OPENING}(?:(?:i|we) (?:now |currently )?live in|{_I_HAVE}"
        rf"(?:moved|relocated) to) {_PROPER}{_LATELY}{END}"
        rf"|{_I}{_KOREAN_LATELY}{_CITY}(?:에서?)? ?(?:살아요?|삽니다|살고 ?있\w+){END}"
        rf"|{_I}{_KOREAN_LATELY}{_CITY}으?로 이사 ?{_DID}{END}",
        matches=(
            "I live in New York.",
            "I moved to Leeds last week.",
            "대구에 살아요",
            "나 부산으로 이사했어",
        ),
        rejects=(
            "I live in a small flat.",
            "I moved to Notion.",
            "I live in Leeds with my dog.",
            "친구는 대구 살아",
            "나 혼자 살아",
        ),
    ),
    "employer": Rule(
        pattern=rf"{_OPENING}i (?:now |currently )?work (?:at|for) {_PROPER}(?: now)?{END}"
        rf"|{_I}{_KOREAN_LATELY}(?:{_COMPANY}(?:에|에서)? ?(?:다녀요?|다닙니다|일해요?)"
        rf"|\w+으?로 이직 ?{_DID}){END}",
        matches=("I work at Acme.", "나 한빛전자 다녀", "저 누리소프트로 이직했어요"),
        rejects=("I work for free", "요즘 정형외과 다녀"),
    ),
    "job": Rule(
        pattern=rf"{_OPENING}(?:i (?:now |currently )?work as|my job is) {_ROLE}(?: now)?{END}"
        rf"|{_I}(?:(?:제|내) )?직업은 \w+{_IS}{END}",
        matches=("I work as a nurse.", "제 직업은 약사예요"),
        rejects=("I work as a nurse and love it.", "I'm also a yoga instructor."),
    ),
}

# By the topic that each ends.
CHANGES = {
    "name": Rule(
        pattern=rf"{_OPENING}(?:{_I_HAVE}(?:legally )?changed my name to {_PROPER}|my name is now {_PROPER}"
        rf"|my name is {_PROPER} now|i go by {_PROPER} now){_CLAUSE_END}"
        rf"|{_I}{_KOREAN_LATELY}\w+으?로 개명 ?{_DID}",
        unless=_NOT_SURE,
        matches=("I changed my name to Robin.", "나 서윤으로 개명했어"),
        rejects=("My dog's name is now Rex.", "동생이 서윤으로 개명했어"),
    ),
    "home": _HomeRule(
        pattern=rf"{_OPENING}(?:{_I_HAVE}(?:moved|relocated)(?: from {_PROPER})? to {_PROPER}"
        rf"(?: from {_PROPER})?"
        rf"|(?:i|we) now live in {_PROPER}|(?:i|we) live in {_PROPER} now){_CLAUSE_END}"
        rf"|{_I}{_KOREAN_LATELY}(?:{_CITY}에서 )?{_CITY}으?로 이사 ?{_DID}|{_I}"
        rf"(?:이제는?|이젠|지금은) {_CITY}(?:에서?)? ?살아",
        unless=_NOT_SURE,
        matches=(
            "I moved to Daejeon.",
            "We live in York now, near the river.",
            "나 지난주에 대전으로 이사했어",
        ),
        rejects=(
            "I moved to Linux.",
            "We moved to Stripe.",
            "I moved to Leeds when I was six.",
            "아파트로 이사했어",
            "친구가 대전으로 이사했어",
        ),
    ),
    "employer": Rule(
        pattern=rf"{_OPENING}(?:i now work (?:at|for) {_PROPER}|i work (?:at|for) {_PROPER} now"
        rf"|{_I_HAVE}(?:quit my job|changed jobs|(?:got|started) a new job at {_PROPER})){_CLAUSE_END}"
        rf"|{_I}{_KOREAN_LATELY}(?:\w+으?로 이직|(?:회사 )?퇴사) ?{_DID}",
        unless=_NOT_SURE,
        matches=("I work at Globex now.", "I quit my job last week.", "나 퇴사했어"),
        rejects=("I also work at Globex now.", "I nearly quit my job.", "팀장님 퇴사했어"),
    ),
    "job": Rule(
        pattern=rf"{_OPENING}(?:i now work as {_ROLE}|i work as {_ROLE} now"
        rf"|{_I_HAVE}changed careers?){_CLAUSE_END}"
        rf"|{_I}{_KOREAN_LATELY}\w+으?로 전직 ?{_DID}",
        unless=_NOT_SURE,
        matches=("I now work as a teacher.", "저 개발자로 전직했어요"),
        rejects=("I now work as a tutor too.",),
    ),
}
