"""Sentences that end a fact and give no new value.

Ending a true fact loses it, so the whole clause must say that and nothing else. "I left the dog with a
sitter" and "도커 죽었어" are why no verb counts on its own.
"""

import re
from functools import cache

from galpi.facts.rules.cues import Cues
from galpi.facts.rules.english.facts import expanded, without_filler
from galpi.facts.rules.english.phrases import LONG_SINCE
from galpi.facts.rules.statement import Found, retracted
from galpi.facts.rules.topics import tool_kind

_CUE = Cues(
    """moved lived worked anymore more longer last former redundant sacked go notice resigned jobs given gave
    ditched sold died passed outgrew outgrown""",
    "사[표직]|[잘짤]렸|해고|퇴직|때려|그만|관[두뒀둔]|[쓴산] 지|처분|해지|팔[았고]|무지개|하늘나라|알[레러]",
)
_X = r"(?P<what>(?-i:[A-Z]\w*(?: [A-Z]\w*){1,2})|[\w+#-]+)"  # one word or a name: not "Docker builds"
_I = r"(?:i|we) (?:have )?(?:just |finally |recently )?"
_WHEN = rf"(?:{LONG_SINCE}| yesterday| today| this morning| on \w+day)?"
_ANY_MORE = "any ?(?:more|longer)"
_KOREAN_X = r"(?P<what>[\w+#]+?)"
_KOREAN_START = (
    r"(?:(?:[나저]는?|난|전|우리|이[제젠]|결국|드디어|어제|오늘|작년에?|지난 ?[주달]에?|얼마 전에) )*"
)
_DONE = r"(?:어요?|습니다|다|음)"
_SINCE = r" 지 (?:벌써 )?(?:오래|꽤|한참|좀|반년|\S+ ?(?:년|달|개월))(?: ?(?:됐|됨|넘었|이|야|째)\S*)?"
_PURSUITS = ("uses", "does", "diet", "job", "taste")
_ENDINGS = (
    (("home",), rf"{_I}moved (?:out of|away from) {_X}{_WHEN}"),
    (("home",), rf"{_I}(?:not|haven't) lived in {_X} (?:since \w+|(?:in|for) (?:years|months|ages))"),
    (("employer",), rf"i am not (?:at|with) {_X} {_ANY_MORE}"),
    (("employer",), rf"(?:\w+ )?was my last day at {_X}"),
    (("employer",), rf"{_X} (?:let me go|laid me off|fired me){_WHEN}"),
    (
        ("employer",),
        rf"{_I}(?:(?:got|was|been) (?:made redundant|let go|sacked)|handed in my (?:notice|resignation)"
        rf"|resigned){_WHEN}|i am between jobs(?: now| at the moment)?",
    ),
    (("job",), rf"as a former {_X}(?: i .*)?"),
    (("job",), rf"not an? {_X} {_ANY_MORE}"),
    (_PURSUITS, rf"(?:{_I})?(?:g[ai]ven? up on|ditched) {_X}{_WHEN}"),
    (("car", "uses"), rf"(?:{_I})?sold (?:my|our|the) {_X}{_WHEN}"),
    (("pet",), rf"(?:my|our) {_X} (?:died|passed away){_WHEN}"),
    (("allergy",), rf"(?:turns out )?{_I}outgr[eo]wn? (?:my|the) {_X} allergy"),
    (
        ("employer",),
        rf"{_KOREAN_START}(?:사(?:표|직서)를? ?(?:냈|내고 나왔)"
        r"|(?:회사|직장)(?:에서 [잘짤]렸|[을를]? 때려(?:쳤|치웠))"
        rf"|(?:권고 ?사직|해고) ?(?:당했|됐)|(?:희망|명예|정년) ?퇴직 ?했){_DONE}",
    ),
    (
        _PURSUITS,
        rf"{_KOREAN_START}{_KOREAN_X}(?: 일)?[은는을를]? "
        rf"(?:때려(?:쳤|치웠){_DONE}|(?:그만둔|관둔|안 쓴){_SINCE})",
    ),
    (("home",), rf"{_KOREAN_START}{_KOREAN_X}(?:에서?)? 안 산{_SINCE}"),
    (
        ("uses",),
        rf"{_KOREAN_START}(?P<tool>[\w+#]+?)[은는을를]? "
        rf"(?:(?:팔았|처분했|해지했){_DONE}|(?:팔|처분하)고 .*[샀꿨탔]{_DONE})",
    ),
    (
        ("pet",),
        rf"{_KOREAN_START}{_KOREAN_X}[이가]? {_KOREAN_START}(?:무지개 ?다리를? 건넜|하늘나라로? 갔){_DONE}",
    ),
    (
        ("allergy",),
        rf"{_KOREAN_START}{_KOREAN_X} ?알[레러][르지]기?[은는가]? (?:다 |이제 )?(?:나았|없어졌){_DONE}",
    ),
)


def endings(sentence: str) -> Found:
    if "?" in sentence or not _CUE(sentence):
        return
    clause = without_filler(expanded(sentence)).partition(", ")[0].rstrip(".!~…ㅋㅎㅠㅜ ")
    for slots, pattern in _compiled():
        if (said := pattern.fullmatch(clause)) and (said.lastgroup != "tool" or tool_kind(said["tool"])):
            yield from (retracted(slot, said[said.lastgroup] if said.lastgroup else "") for slot in slots)


@cache
def _compiled() -> list[tuple[tuple[str, ...], re.Pattern[str]]]:
    return [(slots, re.compile(pattern, re.I)) for slots, pattern in _ENDINGS]
