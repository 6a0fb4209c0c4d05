"""Pydantic AI's messages to galpi's, and back. Of reasoning, only `reasoning_content` outlasts its run."""

import dataclasses
import zlib
from collections.abc import Iterator, Sequence
from typing import TypeGuard

from msgspec.structs import replace
from pydantic_ai import messages as ai

from galpi.messages.calls import arguments_of
from galpi.messages.formats import chat
from galpi.messages.limits import clean_text
from galpi.messages.media import media_type_of
from galpi.messages.message import Block, File, Image, Message, Part, Text, ToolCall, content_of
from galpi.messages.repair import repaired, with_name_in_text

REASONING = "reasoning_content"  # the id of a `ThinkingPart` that came in that field
Result = ai.ToolReturnPart | ai.RetryPromptPart


def is_result(part: object) -> TypeGuard[Result]:
    return isinstance(part, Result) and part.tool_name is not None


def separated(messages: Sequence[ai.ModelMessage], prompt: object) -> list[ai.ModelMessage]:
    """With the run's own prompt in a request of its own, where it came with deferred results."""
    found: list[ai.ModelMessage] = []
    for message in messages:
        if isinstance(message, ai.ModelRequest) and any(map(is_result, message.parts)):
            last = message.parts[-1]
            if isinstance(last, ai.UserPromptPart) and last.content == prompt:
                found += [dataclasses.replace(message, parts=part) for part in (message.parts[:-1], [last])]
                continue
        found.append(message)
    return found


def is_question(message: ai.ModelMessage) -> bool:
    """A prompt that stands beside results may be a tool's content, so it is not taken for the user's."""
    prompted = any(isinstance(part, ai.UserPromptPart) for part in message.parts)
    return prompted and not any(map(is_result, message.parts))


def read(messages: Sequence[ai.ModelMessage]) -> list[Message]:
    """Without the framework's own prompts, nor an answer that it rejected."""
    found: list[Message] = []
    for message in messages:
        if isinstance(message, ai.ModelRequest):
            found += _read_request(message)
        elif (answer := _read_response(message)).content:
            if found and found[-1].role == "assistant" and not found[-1].tool_calls:
                found.pop()
            found.append(answer)
    return found


def _read_request(request: ai.ModelRequest) -> list[Message]:
    found: list[Message] = []
    for part in request.parts:
        if is_result(part):
            found.append(_read_result(part))
        elif isinstance(part, ai.UserPromptPart):
            content = part.content
            parts = tuple(_read_content([content] if isinstance(content, str) else content))
            if found and found[-1].role == "tool":
                found[-1] = replace(found[-1], content=found[-1].parts + parts)
            else:
                found.append(Message("user", content_of([*parts])))
    return found


def _read_result(part: Result) -> Message:
    if isinstance(part, ai.RetryPromptPart):
        parts: list[Part] = [Text(clean_text(part.model_response()))]
    else:
        parts = list(_read_content([part.model_response_str(), *part.files]))
    failed = isinstance(part, ai.RetryPromptPart) or part.outcome != "success"
    return Message(
        "tool", content_of(parts), name=part.tool_name, tool_call_id=part.tool_call_id, is_error=failed
    )


def _read_content(items: Sequence[ai.UserContent]) -> Iterator[Part]:
    for item in items:
        if isinstance(item, str | ai.TextContent):
            yield Text(clean_text(item if isinstance(item, str) else item.content))
        elif isinstance(item, ai.BinaryContent):
            yield Image(item.data_uri) if item.is_image else File(item.data_uri)
        elif isinstance(item, ai.FileUrl):
            yield Image(item.url) if isinstance(item, ai.ImageUrl) else File(item.url)
        elif isinstance(item, ai.UploadedFile):
            yield File(file_id=item.file_id)


def _read_response(response: ai.ModelResponse) -> Message:
    parts: list[Part] = []
    for part in response.parts:
        if isinstance(part, ai.TextPart) and part.content:
            parts.append(Text(clean_text(part.content)))
        elif isinstance(part, ai.ToolCallPart):
            parts.append(ToolCall(part.tool_call_id, part.tool_name, clean_text(part.args_as_json_str())))
        elif isinstance(part, ai.FilePart):
            parts += _read_content([part.content])
    thoughts = [p.content for p in response.parts if isinstance(p, ai.ThinkingPart) and p.id == REASONING]
    if parts and thoughts:
        parts.insert(0, Block("chat", {REASONING: clean_text("".join(thoughts))}))
    return Message("assistant", content_of(parts), interrupted=response.finish_reason == "length")


def as_sent(request: ai.ModelRequest, sent: Sequence[Message]) -> ai.ModelRequest:
    """The request itself, unless `sent`, its results in a context, were cut or masked."""
    if [message.content for message in sent] == [message.content for message in _read_request(request)]:
        return request
    results = zip(filter(is_result, request.parts), sent, strict=True)
    parts = [ai.ToolReturnPart(old.tool_name or "", new.text, old.tool_call_id) for old, new in results]
    others = [part for part in request.parts if not (is_result(part) or isinstance(part, ai.UserPromptPart))]
    return dataclasses.replace(request, parts=[*parts, *others])


class Writer:
    """Writes the history and the question that go before a running turn."""

    def __init__(self, running: Sequence[ai.ModelMessage], reasoning_for: str | None, fills_in: bool) -> None:
        """`reasoning_for` names the provider, if it wants each earlier answer's reasoning.

        With `fills_in`, an answer that has none gets an empty one.
        """
        self._reasoning_for = reasoning_for
        self._fills_in = fills_in
        parts = [part for message in running for part in message.parts]
        self._running_ids = {part.tool_call_id for part in parts if isinstance(part, ai.ToolCallPart)}
        # The run's own files are sent as they were given: a stored link does not say what kind it is.
        self._files = {
            _reference(stored): item
            for part in parts
            if isinstance(part, ai.UserPromptPart) and not isinstance(part.content, str)
            for item in part.content
            for stored in _read_content([item])
            if isinstance(stored, Image | File)
        }

    def write(self, messages: Sequence[Message]) -> list[ai.ModelMessage]:
        written: list[ai.ModelMessage] = []
        names: dict[str | None, str] = {}
        for message in repaired(messages, self._carries, plain_ids=True):
            if message.role == "assistant":
                names = {call.id: call.name for call in message.tool_calls}
                text = [ai.TextPart(message.text)] if message.text else []
                calls = [
                    ai.ToolCallPart(c.name, arguments_of(c), self._unused_id(c.id))
                    for c in message.tool_calls
                ]
                written.append(ai.ModelResponse([*self._reasoning(message), *text, *calls]))
            elif message.role == "tool":
                id = message.tool_call_id or ""
                written.append(
                    ai.ModelRequest(
                        [ai.ToolReturnPart(names[id], self._content(message), self._unused_id(id))]
                    )
                )
            else:
                written.append(
                    ai.ModelRequest([ai.UserPromptPart(self._content(with_name_in_text(message)))])
                )
        return written

    def _reasoning(self, answer: Message) -> list[ai.ThinkingPart]:
        text = chat.reasoning_fields(answer).get(REASONING, "" if self._fills_in else None)
        if self._reasoning_for is None or not isinstance(text, str):
            return []
        return [ai.ThinkingPart(text, id=REASONING, provider_name=self._reasoning_for)]

    def _unused_id(self, id: str) -> str:
        """A past call's id, changed if a call of the running turn has it."""
        return f"past_{zlib.crc32(id.encode()):x}" if id in self._running_ids else id

    def _carries(self, part: Image | File | Block, role: str) -> bool:
        if isinstance(part, Block):
            return REASONING in part.data
        if role == "assistant":
            return False
        return _reference(part) in self._files or bool(
            part.url if isinstance(part, Image) else media_type_of(part.url)
        )

    def _content(self, message: Message) -> str | list[ai.UserContent]:
        if isinstance(message.content, str):
            return message.content
        return [self._item(part) for part in message.content if isinstance(part, Text | Image | File)]

    def _item(self, part: Text | Image | File) -> ai.UserContent:
        if isinstance(part, Text):
            return part.text
        if _reference(part) in self._files:
            return self._files[_reference(part)]
        return ai.BinaryContent.from_data_uri(part.url) if media_type_of(part.url) else ai.ImageUrl(part.url)


def _reference(part: Image | File) -> str:
    return part.url or part.file_id
