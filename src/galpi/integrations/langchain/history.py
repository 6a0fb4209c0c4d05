"""A history for `RunnableWithMessageHistory`."""

import inspect
from collections.abc import Sequence
from typing import Any

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage, ToolMessage

from galpi.conversation import Conversation
from galpi.integrations.past import answered, past, pieces
from galpi.messages.calls import last_unit, waiting_calls
from galpi.messages.formats import langchain
from galpi.threads import in_thread


class GalpiChatMessageHistory(BaseChatMessageHistory):
    """A chain's history: `messages` is what fits `budget`, with the profile, pins and summary."""

    def __init__(self, chat: Conversation, *, budget: int | None = None) -> None:
        self._chat, self._budget = chat, budget

    @property
    def messages(self) -> list[BaseMessage]:  # type: ignore[override]
        """What fits the budget, with the profile, pins and summary. `chat.messages()` has it all."""
        return self._before(_chain_input())

    async def aget_messages(self) -> list[BaseMessage]:
        given = _chain_input()
        return await in_thread(lambda: self._before(given))

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        self._chat.add(messages)

    def clear(self) -> None:
        self._chat.erase()

    def _before(self, given: object) -> list[BaseMessage]:
        messages = past(self._chat, self._budget)
        if given is None:
            return [m for piece in pieces(messages) for m in langchain.write("", piece, running=False)]
        if waiting_calls(messages) and _holds_results(given):
            calls = last_unit(messages)
            return [*langchain.write("", messages[: -len(calls)], running=False), *langchain.converted(calls)]
        return langchain.write("", answered(messages), running=False)


def _chain_input() -> Any:
    """The input of the chain that is reading its history, if one is.

    Calls must stay open before their results and be closed before a question. A provider refuses
    either mistake, and a chain has no way to tell its history which comes next.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name not in ("_enter_history", "_aenter_history"):
        frame = frame.f_back
    return frame.f_locals.get("value") if frame else None


def _holds_results(given: object) -> bool:
    if isinstance(given, dict):
        return "tool_call_id" in given or _holds_results(list(given.values()))
    return (
        any(map(_holds_results, given)) if isinstance(given, list | tuple) else isinstance(given, ToolMessage)
    )
