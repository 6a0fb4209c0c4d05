"""An export in the format that was asked for."""

import msgspec

from galpi.engine import Engine
from galpi.errors import InputError
from galpi.messages.message import Json
from galpi.transfer.exports.collecting import collect
from galpi.transfer.exports.markdown import as_markdown
from galpi.transfer.exports.openai import as_openai_lines

FORMATS = ("json", "markdown", "openai")


def exported(engine: Engine, user: str, format: str) -> Json | str:
    if format not in FORMATS:
        raise InputError(f"There is no export format {format!r:.40}. Choose from {', '.join(FORMATS)}.")
    export = collect(engine, user)
    if format == "json":
        return msgspec.json.decode(msgspec.json.encode(export), type=Json)
    return as_markdown(export, engine.timezone) if format == "markdown" else as_openai_lines(export)
