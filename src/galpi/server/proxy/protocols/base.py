"""What the relay asks of a protocol."""

from abc import ABC, abstractmethod
from typing import Any

from galpi import Conversation, InputError, Message
from galpi.messages.formats.request import with_options
from galpi.messages.message import Json
from galpi.messages.model_traits import traits_of


class AnswerStream(ABC):
    """Puts an answer together from a stream's events."""

    finished = False  # from the first event that tells the client that the answer has ended

    @abstractmethod
    def take(self, event: Json) -> str:
        """Add one event. Returns the text that it brings."""

    def take_done(self) -> None:  # noqa: B027
        """Note a `[DONE]` line."""

    @abstractmethod
    def answer(self) -> Json:
        """The whole answer. Raises `ModelError` if the stream ended before it did."""


class Protocol(ABC):
    """One wire protocol. The defaults are what OpenAI's two have in common."""

    path: str  # under the base URL
    format: str  # for `Context.to`
    history_field = "messages"
    replaced_fields: tuple[str, ...] = ()  # others that the context stands in for
    user_field = "`user`"
    ends_with_done = False

    def user_in(self, fields: Json) -> object:
        return fields.get("safety_identifier") if fields.get("user") is None else fields["user"]

    async def messages_in(self, fields: Json, chat: Conversation) -> list[Any]:
        """The request's system text and messages, as `Conversation.turn_for` takes them."""
        return listed(fields, self.history_field, required=True)

    def tools_in(self, fields: Json) -> list[Any]:
        return listed(fields, "tools")

    def upstream_request(self, context: Json, fields: Json) -> Json:
        """The context, written in this format, with the client's other fields."""
        replaced = ("documents", *self.replaced_fields)
        options = {name: value for name, value in fields.items() if name not in replaced}
        return with_options(context, options, traits_of(fields.get("model")))

    @abstractmethod
    def new_stream(self) -> AnswerStream: ...

    @abstractmethod
    def is_answer(self, body: Json) -> bool:
        """Whether a whole response holds an answer. Some servers report a failure with status 200."""

    def is_failure(self, event: Json) -> bool:
        return bool(event.get("error")) or event.get("type") == "error"

    def failure_event(self, problem: Json) -> Json:
        """The event that ends a stream with an error of galpi's."""
        return {"type": "error", "error": problem}

    @abstractmethod
    def response_for(self, answer: Message, model: str) -> Json:
        """A stored answer as a whole response. It used no tokens."""

    @abstractmethod
    def events_for(self, response: Json) -> list[Json]:
        """What `response_for` gave, as a stream."""


def listed(fields: Json, name: str, *, required: bool = False) -> list[Any]:
    value = fields.get(name)
    if value is None and not required:
        return []
    if not isinstance(value, list):
        raise InputError(f"`{name}` must be a list.")
    return value


def system_messages(content: object) -> list[Json]:
    return [{"role": "system", "content": content}] if content else []
