"""Anthropic's Messages."""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any

from galpi import Conversation, Message, ModelError
from galpi.messages.formats import anthropic
from galpi.messages.message import Json
from galpi.server.proxy.protocols.base import AnswerStream, Protocol, system_messages

_TEXT_FIELDS = ("text", "thinking", "content", "partial_json")  # of a delta; these arrive in pieces


class _MessageStream(AnswerStream):
    def __init__(self) -> None:
        self._message: Json = {"role": "assistant", "type": "message", "model": ""}
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def take(self, event: Json) -> str:
        match event.get("type"):
            case "content_block_start":
                self._blocks[event["index"]] = dict(event["content_block"])
            case "content_block_delta":
                return self._take_delta(event["index"], event["delta"])
            case "message_delta":
                self._message["stop_reason"] = event["delta"].get("stop_reason")
                self.finished = self.finished or bool(self._message["stop_reason"])
            case "message_stop":
                self.finished = True
        return ""

    def _take_delta(self, index: int, delta: Json) -> str:
        block = self._blocks[index]
        for field, value in delta.items():
            if field in _TEXT_FIELDS:
                self._pieces[index, field].append(value or "")
            elif field == "citation":
                block["citations"] = [*(block.get("citations") or ()), value]
            elif field != "type":
                block[field] = value
        return str(delta.get("text", ""))

    def answer(self) -> Json:
        if not self.finished:
            raise ModelError("The model's stream ended before its answer did.")
        for (index, field), pieces in self._pieces.items():
            block = self._blocks[index]
            if field == "partial_json":
                with suppress(ValueError):  # it is empty, or the length limit cut it
                    block["input"] = json.loads("".join(pieces))
            else:
                block[field] = (block.get(field) or "") + "".join(pieces)
        return self._message | {"content": list(self._blocks.values())}


class Messages(Protocol):
    """`/v1/messages`."""

    path = "messages"
    format = "anthropic"
    replaced_fields = ("system",)
    user_field = "`metadata.user_id`"

    def user_in(self, fields: Json) -> object:
        metadata = fields.get("metadata")
        return metadata.get("user_id") if isinstance(metadata, dict) else None

    async def messages_in(self, fields: Json, chat: Conversation) -> list[Any]:
        return [*system_messages(fields.get("system")), *await super().messages_in(fields, chat)]

    def new_stream(self) -> AnswerStream:
        return _MessageStream()

    def is_answer(self, body: Json) -> bool:
        return body.get("role") == "assistant" and isinstance(body.get("content"), list)

    def response_for(self, answer: Message, model: str) -> Json:
        reason = "tool_use" if answer.tool_calls else "max_tokens" if answer.interrupted else "end_turn"
        return {
            "id": f"msg_{answer.id}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": anthropic.blocks_of(answer),
            "stop_reason": reason,
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }

    def events_for(self, response: Json) -> list[Json]:
        events: list[Json] = [
            {"type": "message_start", "message": response | {"content": [], "stop_reason": None}}
        ]
        for index, block in enumerate(response["content"]):
            start, deltas = _in_pieces(block)
            events.append({"type": "content_block_start", "index": index, "content_block": start})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        ending = {"stop_reason": response["stop_reason"], "stop_sequence": None}
        events.append({"type": "message_delta", "delta": ending, "usage": response["usage"]})
        return [*events, {"type": "message_stop"}]


def _in_pieces(block: Json) -> tuple[Json, list[Json]]:
    """The block as it starts, and its deltas. Clients show only what comes in those."""
    match block["type"]:
        case "text":
            return block | {"text": ""}, [{"type": "text_delta", "text": block["text"]}]
        case "tool_use":
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            return block | {"input": {}}, [delta]
    return block, []
