"""Text that a visitor typed."""

from typing import Annotated

from fastapi import Depends, Form

from galpi.server.errors import Refusal


def _typed_text(text: Annotated[str, Form()] = "") -> str:
    if not text.strip():
        raise Refusal(400, "invalid_input", "Type something first.")
    return text.replace("\r\n", "\n")  # a browser sends each line break as CR LF


TypedText = Annotated[str, Depends(_typed_text)]
