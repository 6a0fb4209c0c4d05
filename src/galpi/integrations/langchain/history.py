"""A history for `RunnableWithMessageHistory`."""

from collections.abc import Sequence

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage, ToolMessage

from galpi.conversation import Conversation
from galpi.integrations.langchain.chain import RUNNING, ChainStep, current_step, track_chains
from galpi.integrations.past import answered, past, pieces
from galpi.messages.calls import last_unit, waiting_calls
from galpi.messages.formats import langchain
from galpi.messages.message import Message
from galpi.threads import in_thread

_DO_NOT_STORE = "galpi_history"  # a key of `response_metadata`


class GalpiChatMessageHistory(BaseChatMessageHistory):
    """A chain's history: `messages` is what fits `budget`, with the profile, pins and summary."""

    def __init__(self, chat: Conversation, *, budget: int | None = None) -> None:
        self._chat = chat
        self._budget = budget
        track_chains()

    @property
    def messages(self) -> list[BaseMessage]:  # type: ignore[override]
        """What fits the budget, with the profile, pins and summary. `chat.messages()` has it all."""
        step = current_step()
        if step is None:
            return _for_application(past(self._chat, self._budget))
        if step.name == RUNNING:
            # To store its turn, the chain cuts as many messages off its input as the history has by then.
            # That is not how many it was given, so it is told of none, and `add_messages` skips those.
            return []
        return _for_chain(past(self._chat, self._budget), step)

    async def aget_messages(self) -> list[BaseMessage]:
        return await in_thread(lambda: self.messages)

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        self._chat.add([message for message in messages if _DO_NOT_STORE not in message.response_metadata])

    def clear(self) -> None:
        self._chat.erase()


def _for_application(messages: list[Message]) -> list[BaseMessage]:
    """The history with no messages merged."""
    return [written for piece in pieces(messages) for written in _write(piece)]


def _for_chain(messages: list[Message], step: ChainStep) -> list[BaseMessage]:
    """The history for a prompt. Waiting calls are closed as interrupted, unless the input has results."""
    closed = _not_to_store(_write(answered(messages)))

    def reopen_calls(input: object, output: list[BaseMessage]) -> None:
        if _holds_results(input):
            calls = last_unit(messages)
            reopened = [*_write(messages[: -len(calls)]), *langchain.converted(calls)]
            output[: len(closed)] = _not_to_store(reopened)

    if waiting_calls(messages):
        step.on_end = reopen_calls
    return closed


def _write(messages: Sequence[Message]) -> list[BaseMessage]:
    return langchain.write("", messages, running=False)


def _not_to_store(messages: list[BaseMessage]) -> list[BaseMessage]:
    """Mark the messages, so that `add_messages` skips them."""
    for message in messages:
        message.response_metadata[_DO_NOT_STORE] = True
    return messages


def _holds_results(input: object) -> bool:
    """Whether there is a tool's result anywhere in a chain's input."""
    if isinstance(input, dict):
        return "tool_call_id" in input or _holds_results(list(input.values()))
    if isinstance(input, list | tuple):
        return any(map(_holds_results, input))
    return isinstance(input, ToolMessage)
