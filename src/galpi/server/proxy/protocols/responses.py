"""OpenAI's Responses."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from galpi import Conversation, InputError, Message, ModelError
from galpi.messages.formats import responses
from galpi.messages.message import Block, Json, Text, ToolCall
from galpi.server.proxy.protocols.base import AnswerStream, Protocol, listed, system_messages

_ENDINGS = ("response.completed", "response.incomplete")


class _ResponseStream(AnswerStream):
    def __init__(self) -> None:
        self._items: list[Json] = []
        self._response: Json = {}

    def take(self, event: Json) -> str:
        kind = event.get("type")
        if kind == "response.output_item.done":
            self._items.append(event["item"])
        elif kind in _ENDINGS:
            self._response = event["response"]
            self.finished = True
        return str(event["delta"]) if kind in ("response.output_text.delta", "response.refusal.delta") else ""

    def answer(self) -> Json:
        if not self.finished:
            raise ModelError("The model's stream ended before its answer did.")
        output = self._response.get("output") or self._items  # some servers do not repeat the items
        return self._response | {"object": "response", "output": output}


class Responses(Protocol):
    """`/v1/responses`. galpi holds the history, so the upstream is not asked to add its own."""

    path = "responses"
    format = "responses"
    history_field = "input"
    replaced_fields = ("instructions", "previous_response_id", "conversation")

    async def messages_in(self, fields: Json, chat: Conversation) -> list[Any]:
        if fields.get("background"):
            raise InputError("`background` cannot be used, since the answer would not come through galpi.")
        leading_tools = _leading_tools(fields)
        items = [item for item in _input(fields) if item not in leading_tools]
        if any(_is_a(item, "item_reference") for item in items):
            items = list(_resolved(items, await chat.amessages(limit=2 * len(items))))
        # With its type, an answer's text is read as one message with the calls that follow it.
        typed = [{"type": "message"} | item if _has_role(item, "assistant") else item for item in items]
        return [*system_messages(fields.get("instructions")), *typed]

    def tools_in(self, fields: Json) -> list[Any]:
        added = [tool for item in _leading_tools(fields) for tool in listed(item, "tools")]
        return [*listed(fields, "tools"), *added]

    def upstream_request(self, context: Json, fields: Json) -> Json:
        if leading := _leading_tools(fields):
            context.pop("tools", None)
            context["input"][:0] = leading
        return super().upstream_request(context, fields)

    def new_stream(self) -> AnswerStream:
        return _ResponseStream()

    def is_answer(self, body: Json) -> bool:
        return body.get("object") == "response" and body.get("status") != "failed" and not body.get("error")

    def is_failure(self, event: Json) -> bool:
        return super().is_failure(event) or event.get("type") == "response.failed"

    def failure_event(self, problem: Json) -> Json:
        """The documented event has the code and message at its top, and the SDKs look in `error`."""
        return problem | {"type": "error", "param": None, "sequence_number": 0, "error": problem}

    def response_for(self, answer: Message, model: str) -> Json:
        assert answer.at
        return {
            "id": f"resp_{answer.id}",
            "object": "response",
            "created_at": int(answer.at.timestamp()),
            "model": model,
            "status": "incomplete" if answer.interrupted else "completed",
            "output": [{"id": f"item_{answer.id}_{n}"} | item for n, item in enumerate(_items_of(answer))],
            "usage": {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0},
        }

    def events_for(self, response: Json) -> list[Json]:
        started = response | {"status": "in_progress", "output": []}
        events: list[Json] = [{"type": "response.created", "response": started}]
        for index, item in enumerate(response["output"]):
            events += [event | {"output_index": index} for event in _item_events(item)]
        events.append({"type": f"response.{response['status']}", "response": response})
        return [event | {"sequence_number": number} for number, event in enumerate(events)]


def _input(fields: Json) -> list[Any]:
    if isinstance(fields.get("input"), str):
        return [{"role": "user", "content": fields["input"]}]
    return listed(fields, "input", required=True)


def _leading_tools(fields: Json) -> list[Json]:
    """The `additional_tools` items before the first question. They belong to no turn."""
    before = takewhile(lambda item: not _has_role(item, "user"), _input(fields))
    return [item for item in before if _is_a(item, "additional_tools")]


def _is_a(item: object, kind: str) -> bool:
    return isinstance(item, dict) and item.get("type") == kind


def _has_role(item: object, role: str) -> bool:
    return isinstance(item, dict) and item.get("role") == role


def _resolved(items: list[Any], stored: Sequence[Message]) -> Iterator[Any]:
    """The items, with stored ones in the place of references. The Vercel AI SDK sends answers so."""
    by_id: dict[str, list[Json]] = {}
    for message in stored:
        for item in _items_of(message) if message.role == "assistant" else ():
            by_id.setdefault(str(item.get("id")), []).append(item)
    for item in items:
        yield from by_id.get(str(item.get("id")), [item]) if _is_a(item, "item_reference") else [item]


def _items_of(answer: Message) -> Iterator[Json]:
    """An answer's output items, with the ids that they came with."""
    for part in answer.parts:
        if isinstance(part, Block) and part.format == "responses":
            yield part.data
        elif isinstance(part, ToolCall):
            yield responses.call_item(part, keep_id=True)
        elif isinstance(part, Text):
            own = part.extra.get("responses", {})
            fields = {key: own[key] for key in responses.ITEM_FIELDS if key in own}
            text = {"type": "output_text", "text": part.text, "annotations": own.get("annotations", [])}
            yield {"type": "message", "role": "assistant", "status": "completed", "content": [text]} | fields


def _item_events(item: Json) -> Iterator[Json]:
    if item["type"] == "message":
        [part] = item["content"]
        place = {"item_id": item["id"], "content_index": 0}
        yield {"type": "response.output_item.added", "item": item | {"content": []}}
        yield {"type": "response.content_part.added", "part": part | {"text": ""}} | place
        yield {"type": "response.output_text.delta", "delta": part["text"], "logprobs": []} | place
        yield {"type": "response.output_text.done", "text": part["text"], "logprobs": []} | place
        yield {"type": "response.content_part.done", "part": part} | place
    else:
        yield {"type": "response.output_item.added", "item": item}
    yield {"type": "response.output_item.done", "item": {"status": "completed"} | item}
