"""A request that ends with the start of the answer: a prefill, or a chat client's "Continue"."""

from typing import Any

from msgspec import Struct

from galpi import BudgetError, Conversation, Message
from galpi.messages.cost import CONTEXT_FRAME, cost, with_content
from galpi.messages.message import Block, Json, Text, content_of
from galpi.messages.reading import read_messages
from galpi.turns.request import ContextOptions

_FLAGS = ("prefix", "partial")  # by which DeepSeek, Mistral and Moonshot know a prefill


class Prefill(Struct, frozen=True):
    """The start of the answer. Its `text` is empty if the client gave none."""

    text: str = ""
    message: Json = {}  # as it goes upstream, which may be masked
    tokens: int = 0

    @classmethod
    def of(cls, text: str, masked: str, clients: Json, options: ContextOptions) -> "Prefill":
        """`clients` is the message that held the text."""
        flags = {name: clients[name] for name in _FLAGS if name in clients}
        message = {"role": "assistant", "content": masked, **flags}
        return cls(text, message, cost(Message("assistant", masked), options.tokenizer))

    def budget_left(self, options: ContextOptions) -> int | None:
        """The budget for the context before it. None if no budget was set."""
        if options.stretches:
            return None
        if self.tokens + CONTEXT_FRAME > options.budget:
            raise BudgetError(self.tokens + CONTEXT_FRAME, options.budget, "the start of the answer")
        return options.budget - self.tokens


def split_prefill(messages: list[Any]) -> tuple[list[Any], str]:
    """The messages up to the question, and the answer's text so far."""
    if not (messages and isinstance(messages[-1], dict) and messages[-1].get("role") == "assistant"):
        return messages, ""
    [answer] = read_messages(messages[-1:])
    return (messages, "") if answer.tool_calls else (messages[:-1], answer.text)


async def continues_last_answer(chat: Conversation, prefill: str) -> bool:
    last = await chat.amessages(limit=1) if prefill else []
    return any(answer.role == "assistant" and answer.text.strip() == prefill.strip() for answer in last)


def after_prefill(prefill: str, answer: object) -> list[Message]:
    """The model's answer as the client will hold it, with the prefill before its text."""
    first, *rest = read_messages(answer, "assistant")
    return [_with_text(first, prefill + first.text), *rest]


def without_prefill(prefill: str, stored: Message) -> Message:
    """A stored answer as the model gave it."""
    return _with_text(stored, stored.text.removeprefix(prefill))


def _with_text(answer: Message, text: str) -> Message:
    reasoning = [part for part in answer.parts if isinstance(part, Block)]
    return with_content(answer, content_of([*reasoning, Text(text), *answer.tool_calls]))
