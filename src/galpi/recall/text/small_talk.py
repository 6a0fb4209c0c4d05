"""Turns that need no memory: greetings, thanks and agreement."""

import re
from functools import cache

from galpi.recall.text.terms import plain
from galpi.text.memo import remembered
from galpi.text.words import COMMON_WORDS, word_set

_PLEASANTRIES = word_set("""
    ah alright amazing appreciate appreciated awesome brilliant bye cheers cool excellent fine good goodbye
    goodnight got gotcha great hello helped helpful helps hey hi k kk later lol lovely nah nice no nope noted
    np oh ok okay perfect right sense sorry sounds sure thank thanks thx ty understood welcome wonderful wow
    yay yeah yep yes yup see
""")
_FILLERS = COMMON_WORDS | word_set("""
    afternoon again day evening everything help lot makes many morning night now please problem really soon
    today tomorrow well worries
""")
_QUESTION_WORDS = word_set("what when where which who why how did was")
_OTHER_PLEASANTRIES = (
    r"(?:고마[워웠]|고맙|감사[합해했드]|땡큐|안녕|반[가갑]|수고[하했]|알[겠았]|괜찮[아습네]|미안|죄송"
    r"|좋[아네습군았])[가-힣]{0,5}"
    r"|(?:[네넵넹예응어음아오와헐]|그래|그렇[군구]나?|맞아|아니[야오]?|아뇨|오케이|오키|감사"
    r"|수고|하이|바이|굿|대박|최고[야예]?|정말|진짜|너무|많이|그럼|오늘도|덕분[에이]|좋은"
    r"|아침(?:이에|입니다)?|하루|[되보]내?세|도움이?|[됐되][었어습][가-힣]{0,3}"
    r"|잘|[자가]|또|봐|내일|다음에"
    r"|[하호히흐]{2}|요){1,6}|[\u1100-\u11ff]+|(?:h[ae]){2,}h?|hm+"
    r"|ありがとう\w{0,6}|こんにちは|おはよう\w{0,5}|はい|了解\w{0,4}|谢谢你?|你好|好的|再见"
)
# Questions and wishes that only greet.
_HOW_ARE_YOU = (
    r"\b(?:how(?: are| r| have)? (?:you|u|ya)(?: been| doing)?"
    r"|how(?: s|s| is| are| was) (?:it going|things|life"
    r"|everything|your (?:day|weekend))|(?:what s|whats) (?:up|new)|(?:are )?you (?:there|around)"
    r"|(?:hope|did) (?:you|u)(?: re| are)? (?:sle(?:pt|ep)|doing|ha(?:d|ve|ving) an?)"
    r" (?:well|ok|good|great|nice)(?: (?:day|night|weekend))?"
    r"|hope (?:you|u|all)(?: re| are| s| is) (?:well|ok|good))\b"
    r"|(?<![가-힣])(?:잘 ?(?:지[내냈]|잤|있었)|^뭐 ?[해하](?=[요니냐]?$)"
    r"|밥은? ?먹었|식사는? ?하셨|별일 ?없|오랜만)[가-힣]{0,4}"
)
_WORD = re.compile(r"[^\W_]+")
_LONGEST_SMALL_TALK = 80


@remembered
def is_small_talk(text: str) -> bool:
    """Whether the text only greets, thanks or agrees."""
    if len(text) > _LONGEST_SMALL_TALK:
        return False
    spaced = " ".join(_WORD.findall(plain(text).lower()))
    words = _pattern(_HOW_ARE_YOU).sub("hi", spaced).split()
    has_question_word = not _QUESTION_WORDS.isdisjoint(words)
    first = next((word for word in words if word not in _PLEASANTRIES and word != "so"), "")
    if has_question_word and (first in _QUESTION_WORDS or "?" in text):
        return False
    rest = [word for word in words if word not in _FILLERS]
    if not rest:
        return not words or ("?" not in text and not has_question_word)
    return all(word in _PLEASANTRIES or _pattern(_OTHER_PLEASANTRIES).fullmatch(word) for word in rest)


_pattern = cache(re.compile)
