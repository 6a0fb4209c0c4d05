"""OpenAI's Chat Completions."""

from typing import Any

from galpi import Message
from galpi.messages.formats.fields import without
from galpi.messages.message import Json
from galpi.models.chunks import StreamedAnswer
from galpi.server.proxy.protocols.base import AnswerStream, Protocol, listed


class _ChatStream(AnswerStream):
    def __init__(self) -> None:
        self._answer = StreamedAnswer()

    def take(self, event: Json) -> str:
        text = self._answer.take(event)
        self.finished = self._answer.finish_reason is not None
        return text

    def take_done(self) -> None:
        self._answer.finish_reason = self._answer.finish_reason or "stop"  # some servers give no reason
        self.finished = True

    def answer(self) -> Json:
        return self._answer.choice()


class ChatCompletions(Protocol):
    """`/v1/chat/completions`."""

    path = "chat/completions"
    format = "chat"
    ends_with_done = True

    def tools_in(self, fields: Json) -> list[Any]:
        return listed(fields, "tools") or listed(fields, "functions")

    def upstream_request(self, context: Json, fields: Json) -> Json:
        if not fields.get("tools"):  # the older `functions` go on as they came
            context = without(context, "tools")
        return super().upstream_request(context, fields)

    def new_stream(self) -> AnswerStream:
        return _ChatStream()

    def is_answer(self, body: Json) -> bool:
        return bool(body.get("choices"))

    def failure_event(self, problem: Json) -> Json:
        return {"error": problem}

    def response_for(self, answer: Message, model: str) -> Json:
        assert answer.at
        message: Json = {"role": "assistant", "content": answer.text or None}
        for call in answer.tool_calls:
            kind = "custom" if call.custom else "function"
            field = "input" if call.custom else "arguments"
            written = {"id": call.id, "type": kind, kind: {"name": call.name, field: call.arguments}}
            message.setdefault("tool_calls", []).append(written)
        reason = "tool_calls" if answer.tool_calls else "length" if answer.interrupted else "stop"
        return {
            "id": f"chatcmpl-{answer.id}",
            "object": "chat.completion",
            "created": int(answer.at.timestamp()),
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
        }

    def events_for(self, response: Json) -> list[Json]:
        [choice] = response["choices"]
        delta = dict(choice["message"])
        if "tool_calls" in delta:
            delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(delta["tool_calls"])]
        choices = [without(choice, "message") | {"delta": delta}]
        return [response | {"object": "chat.completion.chunk", "choices": choices}]
