"""What examples and templates write where a secret would go."""

from galpi.privacy.masking.detectors.passage import pattern

_STAND_IN = pattern(
    r"(?i)[*x•.#_ -]*|<[^<>]*>|\[[^\[\]]*\]|\$?\{.*\}|\$\(.*"
    r"|(?-i:\$[A-Z_]+|\$[a-z_]+|\$[a-z]+[A-Z][A-Za-z]+)|%\w+%|%(?:\(\w+\))?s"
    r"|(?:[a-z]+[-_ ]){0,3}(?:your|insert|enter|replace|placeholder|redacted)[a-z_ -]*"
    r"|(?:[a-z]+[-_ ]){0,3}(?:my|new|old|the|user|db)?"
    r"(?:pass(?:word|wd|phrase)?|pwd|api[-_]?key|token)(?:[-_]here|[-_]hash)?"
    r"|[a-z_-]{0,12}(?:x{8,}|\*{4,})|null|none|nil|true|false|undefined|str|string|n/a|required|optional"
)


def is_stand_in(value: str) -> bool:
    return len(value) <= 200 and bool(_STAND_IN.fullmatch(value))
