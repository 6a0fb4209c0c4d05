"""Questions about an earlier conversation, such as "Where were we?" and "그거 어떻게 됐어요?"."""

import re
from datetime import date
from functools import cache
from typing import NamedTuple

from galpi.text.dates import Period, mentions_time, periods_in
from galpi.text.words import content_words, word_keys

_LONGEST_QUESTION = 240  # characters
_MOST_SUBJECT_WORDS = 3

_TALK = (
    r"(?:talk|spoke|speak|discuss|chat|conversation|cover|sa(?:y|id)|t(?:ell|old)|ask|mention|contact|call)"
)
_KOREAN_TALK = "(?:얘기|이야기|대화|상담|문의|연락|통화|말씀|말[하했한]|물[어었]|여[쭤쭈]|부탁|요청|달라고)"
_CUES = {
    # It names the conversation before this one.
    "latest": (
        r"\bwhere (?:were|was) (?:we|i)\W*$|\bwhere were we\b|\b(?:left|leave) (?:off|things|it)\b"
        r"|\bwhere did we (?:get|stop)|(?<!was the )(?<!s the )\blast time\b|\bthe other day\b"
        r"|\bcatch me up\b|\bwe last \w+|\b(?:last|previous|earlier|latest|recent|prior) (?:chat"
        r"|conversation|session|talk|discussion|call)"
        r"|(?:지난|저|요전) ?번(?! ?[주달해](?![문소제결]))|접때|어디까지 ?(?:\S+ )?\S*[했였왔었]"
        rf"|(?:하던|하다 ?만|전에 ?\S*) ?{_KOREAN_TALK}|(?:지난|이전|마지막\S*) ?{_KOREAN_TALK}|前回|上次"
    ),
    # It asks what was talked about.
    "talk": (
        rf"\b(?:did|were|have|had|was) (?:we|i) (?:\w+ )?(?:{_TALK}|decid|agree|work(?:ing)? on)"
        rf"|\b(?:we|i) (?:were |was |had )?{_TALK}\w*(?:ed|ing)\b|\bour (?:chat|conversation)"
        rf"|{_KOREAN_TALK}\S* ?(?:\S+ )?\S*(?:[했었였눴렸][지더죠었나어는습]|[던한] ?[거건게것])"
        rf"|[하했]던 ?[거건게것]|(?:무슨|뭔|어떤) ?{_KOREAN_TALK}|부탁한|요청한|문의한"
    ),
    # It goes on with something that it takes as known.
    "sequel": (
        r"\bany (?:news|updates?|progress|luck|word)\b|\bwhat (?:happened|came) (?:with|to|of)\b"
        r"|\bhow(?:'d| did) .{1,30}(?:go|turn out)\b|\b(?:status of|update on)\b"
        r"|\bstill (?:open|pending)\b|(?:^\W*|\b(?:let'?s|we|to) )(?:continue|carry on|resume"
        r"|pick (?:\w+ )?up)\b|\bwhat(?:'s| is| was) (?:next|left)\b|\bget (?:sorted|resolved|fixed)"
        r"|(?:어[떻떡]게|어찌|어케) ?(?:[됐됬됨된]|되[었고어]|돼 ?가)"
        r"|소식\S* ?[없있왔]|결론\S* ?[냈났]|진행 ?상황"
        r"|(?:처리|해결) ?[됐되]|이어서|이어 ?[가갈하]|마저|계속 ?(?:하[자죠]|해[요줘]?\W*$|할까|합시)"
        r"|그때 그"
    ),
    # It points at something. That counts only if it names no subject.
    "pointer": (
        r"\b(?:it|that|those|them|thing|back|my case)\b.*\?|\brecap\b"
        r"|(?<![가-힣])그 ?(?:[거건게일]|문제)|했더라|했었지"
    ),
}
# What such questions are made of, whatever their subject.
_FRAME_KEYS = word_keys("""
    asking saying telling hear anything case 있었 있잖 되고 되어 건은 건이 일은 문제 하기로 됐어요
    last time talk talked talking spoke speak discuss chat chatting conversation session cover said say
    told ask asked mention left leave off stop pick up continue carry resume catch news update progress
    luck word happened go turn out end status still open pending next remind remember recap previous
    earlier latest recent other day decide decided agree work working thing things back where's how'd
    sorted resolved fixed yet now ago 지난번 저번 접때 요전 이전 전에 마지막 얘기 이야기 대화 상담 문의
    연락 말씀 말한 말했던 부탁 요청 어디까지 하던 했던 했지 했더라 했었지 했죠 됐어 됐지 됐죠 됐나 됐습
    됐음 되었 어찌 어케 소식 결론 진행 상황 처리 해결 이어서 마저 계속 하자 합시다 하죠 그때 아까 기억
    혹시 참 맞다 아 뭐였지 나눴지 일로 다시 이제
""")


class LookBack(NamedTuple):
    """Which earlier conversation a question asks about. With no period or subject, it is the latest."""

    periods: list[Period]
    words: str  # those that name its subject
    names_latest: bool

    @property
    def subject(self) -> frozenset[str]:
        return word_keys(self.words)


def look_back_in(question: str, today: date, *, opens_conversation: bool) -> LookBack | None:
    """None if it asks about no earlier conversation. Once this one is under way, "it" lies in this one."""
    if len(question) > _LONGEST_QUESTION:
        return None
    text = question.lower().replace("’", "'")
    if not (opens_conversation or mentions_time(text) or _patterns()["latest"].search(text)):
        return None  # most messages, which are spared the other patterns
    cues = {name for name, pattern in _patterns().items() if pattern.search(text)}
    if not cues:
        return None
    periods, undated = periods_in(text, today)
    if "latest" not in cues and not periods and not opens_conversation:
        return None
    words = [word for word in content_words(undated) if word_keys(word) - _FRAME_KEYS]
    if cues == {"pointer"} and (words or periods):
        return None
    if cues <= {"talk", "pointer"} and not periods and len(words) > _MOST_SUBJECT_WORDS:
        return None  # it asks for a detail, which recall finds in whichever conversation has it
    return LookBack(periods, " ".join(words), "latest" in cues)


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {name: re.compile(pattern) for name, pattern in _CUES.items()}
