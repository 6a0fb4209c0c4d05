"""Korean noun phrases: their particles, and whether one names a place, a job or a person."""

import re

from galpi.facts.rules.korean import words
from galpi.facts.rules.korean.verbs import final_of
from galpi.facts.rules.topics import tool_kind

TOPIC = re.compile(r"(.+?)(?:은|는|이|(?<!요)가|도) (.+)")
VAGUE = re.compile(
    r"(?:[이그저요](?:거|것|게|건|걸|런|렇게|쪽)?|너|널|니가|네가|나를?|날|둘|거|것|게|건|걸|때|수)"
    r"(?:[은는이가을를도만])?(?: |$)"
)
AGE = re.compile(
    r"(?:만 )?(?:\d\d? ?(?:살|세)|[1-9]0대(?: [초중후]반)?|\d{2,4}년생"
    r"|(?:스물|스무|서른|마흔|쉰|예순)(?: ?(?:하나|한|둘|두|셋|세|넷|네|다섯|여섯|일곱|여덟|아홉))?(?: ?살)?)"
)
_AND = re.compile(r"(?:(?<=[\w+#])(?:이랑|랑|하고|와|(?<![사학치내외안문이])과)|,| 그리고| 및) +| ?[/·] ?")


def things(text: str) -> list[str]:
    """The nouns of a list, without their particles."""
    items = (without_particle(item.strip()) for item in _AND.split(text + " "))
    return [item for item in items if item and item.count(" ") < 3 and not VAGUE.match(item)]


def without_particle(noun: str) -> str:
    noun = re.sub(r"(?<=..)(?:만|밖에)$|(?<=[A-Za-z0-9+#])[은는이가을를도]$|(?<=.)[를는]$", "", noun)
    closed = len(noun) > 1 and noun[-1] in "을은" and final_of(noun[:-1]) and noun[-2:] != "가을"
    return noun[:-1] if closed else noun


def toward(text: str) -> tuple[str, str]:
    """The two nouns of "A에서 B로"; the first may be missing."""
    move = re.fullmatch(r"(?:(.+?)(?:에서|쓰다가?) )?(.+?)(?:으로|로|에)", text)
    return ((move[1] or "").strip(), move[2]) if move else ("", "")


def is_place(name: str, *, marked: bool) -> bool:
    """`marked`: a particle such as 에 says that it is one."""
    parts = name.lower().split()
    if not 0 < len(parts) <= 3 or parts[-1] in words.NOT_PLACES or VAGUE.match(name) or tool_kind(name):
        return False
    known = parts[0] in words.PLACES or re.fullmatch(r".{2,}[시구동군읍도역]|[a-z]+", parts[0])
    return bool(known or (marked and len(parts) == 1 and parts[0] != "근처"))


def is_job(phrase: str) -> bool:
    noun = phrase.rpartition(" ")[2]
    return bool(words.JOB.fullmatch(noun)) and not words.NOT_JOBS.fullmatch(noun) and noun not in words.PLACES


def is_given_name(word: str) -> bool:
    return len(word) == 2 and set(word) <= words.NAME_SYLLABLES and word not in words.PLACES


def is_full_name(word: str) -> bool:
    shaped = len(word) == 3 and word[0] in words.SURNAMES and set(word[1:]) <= words.NAME_SYLLABLES
    return shaped and word not in words.PLACES and not is_job(word) and not words.TRAIT.fullmatch(word)
