"""Marks around remembered text, which that text can neither close nor forge."""

import re
from typing import Literal, get_args

# Words that are no tags in common markup or code, so that defusing them spoils nothing.
Mark = Literal["remembered", "recalled", "retrieved"]

_GAP = r"[\s\u00ad\u200b-\u200f\u2060\ufeff]*+"
_OPENING = re.compile(rf"[<＜﹤](?={_GAP}[/／]?{_GAP}(?:{'|'.join(get_args(Mark))})\b)", re.IGNORECASE)


def escape_tags(text: str) -> str:
    """The text with anything that looks like a mark made harmless. Doing it twice changes nothing."""
    return _OPENING.sub("&lt;", text) if "<" in text or "＜" in text or "﹤" in text else text


def quoted(mark: Mark, text: str) -> str:
    return f"<{mark}>\n{escape_tags(text)}\n</{mark}>"
