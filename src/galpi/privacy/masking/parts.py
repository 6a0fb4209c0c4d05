"""Masks every field of a message that can hold a person's words."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from galpi.messages.cost import with_content
from galpi.messages.message import Block, File, Image, Message, Part, Text, ToolCall, is_signed
from galpi.privacy.masking.scrubber import Scrubber
from galpi.privacy.masking.structured import mask_string, mask_value
from galpi.privacy.masking.topics import NO_TOPIC, Topic, topic_left_open

_S = TypeVar("_S", bound=Struct)


def mask_message(scrubber: Scrubber, message: Message, topic: Topic = NO_TOPIC) -> Message:
    """The masked message; the same object if nothing was found."""
    content: str | tuple[Part, ...]
    if isinstance(message.content, str):
        content = mask_string(scrubber, message.content, topic)
        if content == message.content and not (message.metadata or message.extra or message.name):
            return message
    else:
        parts = _mask_parts(scrubber, message.content, topic)
        content = tuple(part for part in parts if part is not None) or ("" if message.content else ())
    metadata = mask_value(scrubber, message.metadata)
    extra = mask_value(scrubber, message.extra)
    if content != message.content:
        message = with_content(message, content)
    if message.name and (name := scrubber.text(message.name)) != message.name:
        message = replace(message, name=name, tokenizer="")  # it must be counted again
    return _with(message, metadata=metadata, extra=extra)


def _mask_parts(scrubber: Scrubber, parts: Sequence[Part], topic: Topic) -> Iterator[Part | None]:
    """One text may announce the value that the next one holds."""
    announced = NO_TOPIC
    for part in parts:
        yield _mask_part(scrubber, part, announced if announced.kind else topic)
        announced = topic_left_open(part.text) if isinstance(part, Text) else NO_TOPIC


def _mask_part(scrubber: Scrubber, part: Part, topic: Topic) -> Part | None:
    changes = {"extra": mask_value(scrubber, part.extra)}
    match part:
        case Text():
            changes["text"] = mask_string(scrubber, part.text, topic)
        case ToolCall():
            changes["arguments"] = mask_string(scrubber, part.arguments)
        case Image():
            changes["url"] = mask_string(scrubber, part.url)
        case File():
            changes["url"] = mask_string(scrubber, part.url)
            # A file's name joins its words with underscores, which elsewhere mark an identifier.
            changes["filename"] = "_".join(map(scrubber.text, scrubber.text(part.filename).split("_")))
        case Block():
            changes["data"] = mask_value(scrubber, part.data)
            if changes["data"] is not part.data and is_signed(part):
                return None  # the provider would refuse it once changed
    return _with(part, **changes)


def _with(struct: _S, **fields: Any) -> _S:
    changed = {name: value for name, value in fields.items() if value != getattr(struct, name)}
    return replace(struct, **changed) if changed else struct
