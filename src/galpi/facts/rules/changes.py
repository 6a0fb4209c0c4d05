"""News of a change, in words that the clause rules cannot parse. Missing it would leave a false fact."""

import re

from galpi.facts.rules.cues import Cues
from galpi.facts.rules.english.phrases import is_place
from galpi.facts.rules.korean import words
from galpi.facts.rules.korean.nouns import is_full_name
from galpi.facts.rules.statement import Found, Statement, any_of, retracted, stated
from galpi.facts.rules.topics import LANGUAGES, instruction, instruction_topic

_CUE = Cues(
    "move moved moving settled new home back as there more",
    "거기|사람 됐|[려라]왔|이사|정착|전입|주민|주소|떠나|떠났|개명|그만|원래대로|생활",
)
_IN_DOUBT = re.compile(
    r"[?∅]|\b(?:if|when|will|would|might|may(?= [a-z])|maybe|want|wish|hope|plan\w*|think\w*|consider\w*"
    r"|going to|about to|next|soon|tomorrow|almost|never|not|used to|years ago|said|says|trip|vacation|hotel"
    r"|he|she|they|his|her|their|you|your|for (?:the|a|now))\b|n't|'ll"
    r"|싶|예정|고민|계획|생각|려고|[할갈올] ?(?:까|거|것|지|때)|다음|내년|내일|예전|옛날|여행|출장"
    r"|(?:^| )[안못] |[했왔갔였]대|[다라]고|다며|더라|[하가오]면(?!서)|[다라]면",
    re.I,
)
_NAME = r"(?-i:([A-Z][\w-]+(?: [A-Z][\w-]+)*))"
_START = r"(?:^|[,.!:] )(?:(?:just|finally|so|and|well|btw) )*"
_WE = rf"{_START}(?:(?:i|we)(?:'m|'ve|'re| am| have| are)? )?(?:(?:just|finally|now|all|recently) )*"
_DWELLING = "(?:home|place|house|flat|apartment|condo)"
_NEW_HOME = re.compile(
    rf"{_WE}(?:(?:mov(?:ed|ing) house|(?:moved|settled) in(?:to)? (?:\w+ ){{1,2}}{_DWELLING}"
    rf"|bought an? {_DWELLING}(?=.* moved in))[^.!]*? in|made the move to|\w+ up and moved to"
    rf"|(?:my|our) new (?:address|{_DWELLING}) is in) {_NAME}"
    rf"|{_START}{_NAME} is (?:my |our )?(?:new home|home (?:now|these days))",
    re.I,
)
_NEW_EMPLOYER = re.compile(rf"\bas of [\w ,]{{3,20}}? i(?:'m| am) (?:at|with) {_NAME}", re.I)
_OLD_TOOL = re.compile(rf"{_START}no more {_NAME}(?: for me)?[.!]*$", re.I)
_OLD_LANGUAGE = re.compile(rf"(?:ok,? |please )?(?:go|switch) back to {any_of(LANGUAGES)}(?: \w+)?\W*", re.I)
_NO_LONGER_THERE = re.compile(
    r"(?:actually,? )?i (?:no longer|(?:do not|don'?t)(?=.* any ?more)) (?:(?P<lives>live)|work) there"
    r"(?: any ?more)?[.!]*"
    r"|(?:[나저] )?이[제젠]는? 거기(?:서|에)? 안 (?:(?P<lives_korean>살아)|다녀)요?[.!]*",
    re.I,
)
_MOVED_KOREAN = re.compile(
    r"이사를? ?(?:했|왔|갔|해서|와서|끝|완료)|정착했|전입(?:했| ?신고 ?했)|주민이[야에다]|주민입니다|사람 됐"
    r"|주소가? 바[뀌꼈]|떠나서.* 지내|때문에 \S+로 (?:내려|올라)왔"
    r"|생활을? (?:접고|끝내고|정리하고) \S+ (?:내려|올라|넘어)?왔"
)
_PLACE_KOREAN = re.compile(r"(\w+?)(?:에서|으로|[에로야]|이야|이에요|예요|입니다)?")
_NAME_KOREAN = re.compile(r"(?<![가-힣])([가-힣]{3})(?:으?로 개명했|이?야|이에요|예요|입니다)")


def changes(said: list[str], found: list[Statement]) -> list[Statement]:
    """What the sentences change, in the slots that `found` leaves alone."""
    text = " ".join(said)
    if len(text) > 200 or not _CUE(text):
        return []
    if left := next(filter(None, map(_NO_LONGER_THERE.fullmatch, said)), None):
        slot = "home" if left["lives"] or left["lives_korean"] else "employer"
        return [] if any(fact.slot == slot for fact in found) else [retracted(slot)]
    text = " ".join(sentence for sentence in said if not _IN_DOUBT.search(sentence))
    filled = {fact.slot for fact in found}
    return [fact for fact in (*_english(text), *_korean(text)) if fact.slot not in filled]


def _english(text: str) -> Found:
    if (home := _NEW_HOME.search(text)) and is_place(place := home[1] or home[2]):
        yield stated(f"Lives in {place}", "home", place, "replace")
    if employer := _NEW_EMPLOYER.search(text):
        yield stated(f"Works at {employer[1]}", "employer", employer[1], "replace")
    if old := _OLD_TOOL.search(text):
        yield retracted("uses", old[1])
    if _OLD_LANGUAGE.fullmatch(text):
        yield instruction(text.rstrip(".! "))


def _korean(text: str) -> Found:
    said = re.findall(r"\w+", text)
    if any(map(_is_another_subject, said)):
        return
    if _MOVED_KOREAN.search(text):
        nouns = (
            word if word in words.PLACES else noun[1]
            for word, following in zip(said, [*said[1:], ""], strict=True)
            if (noun := _PLACE_KOREAN.fullmatch(word)) and not _is_left(word, following)
        )
        if places := [noun for noun in nouns if noun in words.PLACES]:
            yield stated(f"사는 곳: {places[-1]}", "home", places[-1], "replace")
    if (
        re.search("개명(?:했|해서)", text)
        and (names := _NAME_KOREAN.findall(text))
        and is_full_name(names[-1])
    ):
        yield stated(f"이름: {names[-1]}", "name", names[-1], "replace")
    if len(said) < 5 and re.search("이[제젠] .*(?:그만|원래대로)", text) and instruction_topic(text):
        yield instruction(text.rstrip(".! "))


def _is_another_subject(word: str) -> bool:
    if word in words.ME or word in words.FILLERS or word in ("주소가", "이름은", "같이", "가족", "사람"):
        return False
    return bool(words.SOMEONE.fullmatch(word) or re.fullmatch(".+[이가은는도]|회사|사무실|가게", word))


def _is_left(word: str, following: str) -> bool:
    if word.endswith("에서"):
        return not following.startswith(("지내", "살아"))
    return following.startswith(("떠", "살다", "생활"))
