"""Quick looks for telling words. Most text has none, and need not meet the slow patterns."""

import re

_LETTERS = bytes(ord(chr(n).lower()) if n < 128 and chr(n).isalpha() else 32 for n in range(256))


class Cues:
    """Whole English words, and a pattern for Korean. A set is several times faster than a pattern."""

    def __init__(self, english: str, korean: str = "") -> None:
        self._english, self._korean = frozenset(english.encode().split()), korean and re.compile(korean)

    def __call__(self, text: str) -> bool:
        if not self._english.isdisjoint(text.encode("ascii", "replace").translate(_LETTERS).split()):
            return True
        return bool(self._korean and not text.isascii() and self._korean.search(text))


_FORGETTING = Cues(
    """forget forgte foget unlearn delete erase remove wipe clear drop purge reset scratch strike disregard
    ignore pretend cancel undo retract remembering remembered saved stored retain record kidding joking
    joke jk lie lied nevermind""",
    "잊[어으자]|이저|까먹어|기[억록]|저장|들은|못 ?본|없었?던|안 ?한|지워|삭제|없애|초기화|리셋|무시|취소"
    "|철회|농담|장난|거짓말|뻥",
)
_COMMON = Cues("remember save store keep kept act true back mind said told")
_COMMON_MEANT = re.compile(
    r"(?:n.?t|you to|need to)\s+(?:remember|save|store|keep|want|true|have)|act\s+like|(?:that|it)\s+back"
    r"|mind\s+that"
)


def may_ask_to_forget(text: str) -> bool:
    """Every turn pays for this, so it stands apart from the rules, which are slow to load."""
    return _FORGETTING(text := text[:2000]) or (_COMMON(text) and bool(_COMMON_MEANT.search(text.lower())))
