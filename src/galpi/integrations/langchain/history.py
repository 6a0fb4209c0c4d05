"""A history for `RunnableWithMessageHistory`."""

from collections.abc import Sequence

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage, ToolMessage

from galpi.conversation import Conversation
from galpi.integrations.langchain.chain import Moment, reader
from galpi.integrations.past import answered, past, pieces
from galpi.messages.calls import last_unit, waiting_calls
from galpi.messages.formats import langchain
from galpi.messages.message import Message
from galpi.threads import in_thread

_LENT = "galpi_history"


class GalpiChatMessageHistory(BaseChatMessageHistory):
    """A chain's history: `messages` is what fits `budget`, with the profile, pins and summary."""

    def __init__(self, chat: Conversation, *, budget: int | None = None) -> None:
        self._chat, self._budget = chat, budget

    @property
    def messages(self) -> list[BaseMessage]:  # type: ignore[override]
        """What fits the budget, with the profile, pins and summary. `chat.messages()` has it all."""
        return self._read(*reader())

    async def aget_messages(self) -> list[BaseMessage]:
        moment, given = reader()
        return await in_thread(lambda: self._read(moment, given))

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        self._chat.add([message for message in messages if _LENT not in message.response_metadata])

    def clear(self) -> None:
        self._chat.erase()

    def _read(self, moment: Moment, given: object) -> list[BaseMessage]:
        # A chain that is storing cuts as many messages off its input as the history has by then. That is
        # not how many it was given, so it is told of none, and `add_messages` knows them by their mark.
        if moment == "storing":
            return []
        messages = past(self._chat, self._budget)
        if moment == "outside":
            return [m for piece in pieces(messages) for m in langchain.write("", piece, running=False)]
        lent = _before(given, messages)
        for message in lent:
            message.response_metadata[_LENT] = True
        return lent


def _before(given: object, messages: list[Message]) -> list[BaseMessage]:
    """Calls must stay open before their results, and be closed before a question."""
    if waiting_calls(messages) and _holds_results(given):
        calls = last_unit(messages)
        return [*langchain.write("", messages[: -len(calls)], running=False), *langchain.converted(calls)]
    return langchain.write("", answered(messages), running=False)


def _holds_results(given: object) -> bool:
    if isinstance(given, dict):
        return "tool_call_id" in given or _holds_results(list(given.values()))
    return (
        any(map(_holds_results, given)) if isinstance(given, list | tuple) else isinstance(given, ToolMessage)
    )
