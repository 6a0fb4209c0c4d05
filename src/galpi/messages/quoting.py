"""Tags around remembered text, which that text can neither close nor forge."""

import re
from typing import Literal, get_args

from galpi.text.plain import PlainText

# Words that are no tags in common markup or code, so that escaping them spoils nothing.
Mark = Literal["remembered", "recalled", "retrieved", "today", "dated", "from_application"]

_NAME = rf"\s*+/?\s*+(?:{'|'.join(get_args(Mark))})\b"
_OPENING = re.compile(rf"<(?={_NAME})", re.IGNORECASE)
# A model reads past invisible characters and look-alikes, so a bracket near any of those gets a second look.
_DISGUISED = re.compile(r"[＜﹤]|<(?=[\s/]*+[A-Za-z_]{0,16}+[^\x00-\x7f가-힣])")
_LOOKED_AHEAD = 200
_LONGEST_MARK = max(map(len, get_args(Mark)))
_ESCAPED = "&lt;"


def escape_tags(text: str) -> str:
    """The text with anything that looks like one of these tags made harmless. It is safe to repeat."""
    if "<" not in text and "＜" not in text and "﹤" not in text:
        return text
    text = _OPENING.sub(_ESCAPED, text)
    return text if text.isascii() else _DISGUISED.sub(_escaped_if_tag, text)


def escape_brackets(text: str) -> str:
    """The text with every opening bracket escaped, whatever follows it."""
    return re.sub("[<＜﹤]", _ESCAPED, text)


def _escaped_if_tag(bracket: re.Match[str]) -> str:
    following = bracket.string[bracket.end() : bracket.end() + _LOOKED_AHEAD]
    visible = PlainText(following).text
    is_padded = len(following) == _LOOKED_AHEAD and len(visible.lstrip(" \t\r\n/")) < _LONGEST_MARK
    return _ESCAPED if is_padded or _OPENING.match("<" + visible) else bracket[0]


def quoted(mark: Mark, text: str) -> str:
    """The text, escaped, between an opening and a closing tag."""
    return f"<{mark}>\n{escape_tags(text)}\n</{mark}>"
