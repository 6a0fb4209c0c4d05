"""A history for `RunnableWithMessageHistory`."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import groupby

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage, ToolMessage

from galpi.conversation import Conversation
from galpi.integrations.langchain.chain import RUNNING, ChainStep, current_step, track_chains
from galpi.integrations.past import answered, past, pieces
from galpi.messages.calls import last_unit, waiting_calls
from galpi.messages.formats import langchain
from galpi.messages.message import Message
from galpi.threads import in_thread

# Keys of a message's `response_metadata`, which tell `add_messages` what to store.
_DO_NOT_STORE = "galpi_history"
_ORIGINAL = "galpi_original"  # where the context changed the content: it as "shown", and as "stored"

_MARGIN = 64  # stored messages that may be newer than those of a context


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
            return _for_application(past(self._chat, self._budget), self._chat)
        if step.name == RUNNING:
            # To store its turn, the chain cuts as many messages off its input as the history has by then.
            # That is not how many it was given, so it is told of none, and `add_messages` skips those.
            return []
        return _for_chain(past(self._chat, self._budget), step)

    async def aget_messages(self) -> list[BaseMessage]:
        return await in_thread(lambda: self.messages)

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        """Messages that this history gave out are stored as they were said, without the quoted memory."""
        try:
            self._chat.add([_as_said(m) for m in messages if _DO_NOT_STORE not in m.response_metadata])
        except Exception as error:
            if step := current_step():
                step.failure = error
            raise

    def clear(self) -> None:
        self._chat.erase()


def _for_application(messages: list[Message], chat: Conversation) -> list[BaseMessage]:
    """The history with no messages merged, and marked so that it can be stored again."""
    positions = [message.position for message in messages if message.nonce]
    span = max(positions, default=0) - min(positions, default=0)
    stored = {message.id: message for message in chat.messages(limit=span + _MARGIN)}

    history = []
    for is_made_up, run in groupby(messages, _is_made_up):
        for piece in pieces(list(run)):
            shown = _write(piece)
            originals = _write([stored.get(message.id, message) for message in piece])
            if is_made_up:
                _not_to_store(shown)
            elif len(shown) == len(originals):
                _note_originals(shown, originals)
            history += shown
    return history


def _is_made_up(message: Message) -> bool:
    """Whether nobody said it, and it is there only to carry the quoted memory or to alternate roles."""
    return not message.nonce and message.role != "tool"


def _note_originals(shown: list[BaseMessage], originals: list[BaseMessage]) -> None:
    for message, original in zip(shown, originals, strict=True):
        if message.content != original.content:
            message.response_metadata[_ORIGINAL] = {
                "shown": deepcopy(message.content),
                "stored": original.content,
            }


def _as_said(message: BaseMessage) -> BaseMessage:
    """Undo what the context did to a message's content, but not what the application has done since."""
    original = message.response_metadata.get(_ORIGINAL)
    if original is None:
        return message
    content = message.content
    if content == original["shown"]:
        content = original["stored"]
    elif all(isinstance(text, str) for text in (content, original["shown"], original["stored"])):
        quoted_memory = original["shown"].removesuffix(original["stored"])
        content = str(content).removeprefix(quoted_memory)
    return message.model_copy(update={"content": content})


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
