"""Tags around remembered text, which that text can neither close nor forge."""

import re
from typing import Literal, get_args

# Words that are no tags in common markup or code, so that escaping them spoils nothing.
Mark = Literal["remembered", "recalled", "retrieved", "today", "dated", "from_application"]

# White space and invisible characters, which a model reads past.
_GAP = r"[\s\u00ad\u200b-\u200f\u2060\ufeff]*+"
_OPENING = re.compile(rf"[<＜﹤](?={_GAP}[/／]?{_GAP}(?:{'|'.join(get_args(Mark))})\b)", re.IGNORECASE)


def escape_tags(text: str) -> str:
    """The text with anything that looks like one of these tags made harmless. It is safe to repeat."""
    return _OPENING.sub("&lt;", text) if "<" in text or "＜" in text or "﹤" in text else text


def quoted(mark: Mark, text: str) -> str:
    """The text, escaped, between an opening and a closing tag."""
    return f"<{mark}>\n{escape_tags(text)}\n</{mark}>"
