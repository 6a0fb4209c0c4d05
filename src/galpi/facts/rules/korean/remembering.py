"""Korean requests to remember."""

import re

from galpi.facts.rules.korean.instructions import trimmed

_KEEP = (
    r"(?:꼭 |좀 |잘 |제발 |절대 |반드시 )*(?:(?:기억|메모|명심|저장|기록)(?: ?좀)? ?"
    r"(?:해(?: ?(?:줘|주세요|주라|줄래|주실래|주시겠어|주십시오|주길 바\S+|주(?:시)?면 좋겠\S+"
    r"|[둬놔]|[두놓]\S+|라))?(?: ?줘| ?주세요)?"
    r"|하세요|하고 있어|부탁\S*)|알아 ?(?:둬|두\S+)(?: ?줘| ?주세요)?|(?:잊지|까먹지|잊어버리지) ?"
    r"(?:마|마라|마세요|말아\S*(?: 줘| 주세요)?))요?"
)
_KEEP_LAST = re.compile(rf"(?P<what>.*?)(?:^|[ ,]+|(?<=거))(?P<verb>{_KEEP})$")
_KEEP_NEXT = re.compile(rf"(?:(?:이거|이것도|이건|하나만?|아|참) )*(?P<verb>{_KEEP})[,: ]+(?P<what>.+)")
_POINTS_BACK = re.compile(
    r"(?:(?:[이그](?:거|것|건|걸|점| 점|것도|거도|것만)|방금 \S+(?: 거)?|앞으로도?|아|참|그리고|그러니까) ?)*"
)


def to_remember(sentence: str) -> str | None:
    """What the sentence asks to have remembered; "" if that is whatever was said just before."""
    if not re.search("기억|메모|명심|저장|기록|알아 ?[두둬]|잊|까먹", sentence):
        return None
    text = trimmed(sentence)
    request = _KEEP_LAST.match(text) or _KEEP_NEXT.match(text)
    if request is None or ("?" in sentence and not text.endswith(("줄래", "래요", "겠어요"))):
        return None
    what, verb = request["what"].strip(), request["verb"]
    if re.search("저장|기록", verb) and re.search(r"(?:으로|로|에)$|파일", what):
        return None
    if (
        verb.endswith(("기억해", "기억해요"))
        and not verb.startswith("꼭")
        and re.match(r"(?:난|나는|전|저는|아직|(?!내가|제가)\S+[이가]) ", what)
    ):
        return None
    return "" if _POINTS_BACK.fullmatch(what) else what
