"""JSON and server-sent events as bytes."""

import json
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress

import msgspec

from galpi import ModelError
from galpi.messages.limits import MAX_MESSAGE_BYTES, plain_data
from galpi.messages.message import Json

EVENT_STREAM = "text/event-stream"
_decode = msgspec.json.Decoder(Json).decode


async def lines_of(pieces: AsyncIterable[bytes]) -> AsyncIterator[list[bytes]]:
    """The whole lines that each piece completes, with their line ends."""
    rest = bytearray()
    async for piece in pieces:
        if end := piece.rfind(b"\n") + 1:
            yield (bytes(rest) + piece[:end]).splitlines(keepends=True)
            rest.clear()
        rest += piece[end:]
        if len(rest) > MAX_MESSAGE_BYTES:
            raise ModelError("The upstream sent a line that is too long to be an event.")
    if rest:
        yield [bytes(rest) + b"\n\n"]


def chunk_in(line: bytes) -> Json | None:
    return answer_in(data) if (data := _data_in(line)) else None


def is_done(line: bytes) -> bool:
    return _data_in(line) == b"[DONE]"


def _data_in(line: bytes) -> bytes:
    return line[5:].strip() if line.startswith(b"data:") else b""


def answer_in(data: bytes) -> Json:
    if (found := json_object(data)) is None:
        raise ModelError("The upstream's answer is not a JSON object.")
    return found


def json_object(data: bytes) -> Json | None:
    with suppress(ValueError, RecursionError):
        try:
            return _decode(data)
        except msgspec.DecodeError:  # perhaps half an emoji, which JavaScript writes when it cuts a string
            return found if isinstance(found := plain_data(json.loads(data)), dict) else None
    return None


def event(data: Json) -> bytes:
    """One server-sent event. Where the data has a type, that is its name too."""
    kind = data.get("type")
    name = f"event: {kind}\n".encode() if isinstance(kind, str) and kind.isprintable() else b""
    return name + b"data: " + msgspec.json.encode(data) + b"\n\n"
