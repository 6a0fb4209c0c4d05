"""Chat Completions as bytes: reading a stream of events, and writing a stored answer again."""

import json
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress

import msgspec
from fastapi import Response

from galpi import Message, ModelError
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


def event(data: object) -> bytes:
    return b"data: " + msgspec.json.encode(data) + b"\n\n"


def replayed(answer: Message, request: Json) -> Response:
    """The stored answer, in the form that the request asked for. It used no tokens."""
    assert answer.at
    stream = request.get("stream")
    headers = {"Idempotent-Replayed": "true", "X-Message-Id": answer.id}
    message: Json = {"role": "assistant", "content": answer.text or None}
    for index, call in enumerate(answer.tool_calls):
        kind, field = ("custom", "input") if call.custom else ("function", "arguments")
        written = {"id": call.id, "type": kind, kind: {"name": call.name, field: call.arguments}}
        message.setdefault("tool_calls", []).append(written | {"index": index} if stream else written)
    reason = "tool_calls" if answer.tool_calls else "length" if answer.interrupted else "stop"
    completion = {
        "id": f"chatcmpl-{answer.id}",
        "object": "chat.completion.chunk" if stream else "chat.completion",
        "created": int(answer.at.timestamp()),
        "model": request.get("model", ""),
        "choices": [{"index": 0, "delta" if stream else "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
    }
    if stream:
        return Response(event(completion) + b"data: [DONE]\n\n", headers=headers, media_type=EVENT_STREAM)
    return Response(msgspec.json.encode(completion), headers=headers, media_type="application/json")
