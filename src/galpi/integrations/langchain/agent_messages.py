"""Which of an agent's messages galpi has been given. A bookmark for that travels in the agent's state."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile, takewhile
from typing import Any, TypedDict

from langchain_core.messages import AnyMessage, BaseMessage

from galpi.conversation import Conversation
from galpi.errors import InputError

# Their keys in the agent's state.
BOOKMARK = "galpi_note"
RUN_START = "galpi_run"


class Bookmark(TypedDict):
    """How far into the agent's messages galpi has come."""

    question: str | None  # the id of the running turn's question
    last: str | None  # the id of the last message given
    digest: int  # of that message as it was then


class RunStart(TypedDict):
    """The ids of the last messages that the agent held when a run began."""

    now: str | None
    before: str | None  # in the run before


def run_start(messages: Sequence[AnyMessage], previous: RunStart | None) -> RunStart:
    last = next((message.id for message in reversed(messages) if _is_dialogue(message)), None)
    if previous and previous["now"] == last:  # the same question again
        return previous
    return {"now": last, "before": previous["now"] if previous else None}


def bookmark_at(question: str | None, last: BaseMessage) -> Bookmark:
    content = ascii((str(last.text), getattr(last, "tool_calls", None)))
    return {"question": question, "last": last.id, "digest": zlib.crc32(content.encode())}


def _is_dialogue(message: AnyMessage) -> bool:
    """Neither a system message nor the summary that `SummarizationMiddleware` writes as the user's."""
    return message.type != "system" and message.additional_kwargs.get("lc_source") != "summarization"


def _without_failed_question(dialogue: list[AnyMessage], start: RunStart | None) -> list[AnyMessage]:
    """A checkpoint keeps the question of a run that failed before any answer, but a conversation does not."""
    if not (start and start["before"]):
        return dialogue
    asked = list(takewhile(lambda message: message.type == "human", _from_end(dialogue, start["now"])))
    failed = {message.id for message in dropwhile(lambda message: message.id != start["before"], asked)}
    return [message for message in dialogue if message.id not in failed] if failed else dialogue


def _from_end(dialogue: list[AnyMessage], last: str | None) -> Iterator[AnyMessage]:
    return dropwhile(lambda message: message.id != last, reversed(dialogue))


def _is_stored(chat: Conversation, id: str | None) -> bool:
    try:
        chat.message(id or "")
    except InputError:
        return False
    return True


class AgentMessages:
    """An agent's messages, divided by turn and by whether galpi has them."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        messages: Sequence[AnyMessage] = state["messages"]
        bookmark: Bookmark | None = state.get(BOOKMARK)
        self.bookmark = bookmark
        self.system = [str(message.text) for message in messages if message.type == "system"]
        dialogue = _without_failed_question(list(filter(_is_dialogue, messages)), state.get(RUN_START))
        backward = range(len(dialogue) - 1, -1, -1)
        seen = next((n + 1 for n in backward if bookmark and dialogue[n].id == bookmark["last"]), 0)
        start = next((n for n in backward if dialogue[n].type == "human"), 0)

        # Whether an earlier model call has begun the running turn.
        self.continues = bool(
            bookmark and dialogue and (start < seen or dialogue[start].id == bookmark["question"])
        )
        while not self.continues and start > seen and dialogue[start - 1].type == "human":
            start -= 1  # a new question may be several messages
        self.earlier = dialogue[:start]
        self.running = dialogue[start:]

        if bookmark and self.continues:
            self.question = bookmark["question"]
        else:
            self.question = dialogue[start].id if dialogue else None

        if seen:
            self.unseen = dialogue[seen:]
        else:  # where trimming took the bookmarked message, all before the running turn is taken as given
            self.unseen = [] if self.continues else self.running

        # Other middleware may rewrite a message: a person edits a call, or a filter redacts an answer.
        self.rewritten: AnyMessage | None = None
        if bookmark and seen:
            last = dialogue[seen - 1]
            if bookmark_at(bookmark["question"], last)["digest"] != bookmark["digest"]:
                self.rewritten = last

    def store(self, chat: Conversation, *, running: bool) -> None:
        """Store what came outside a model call: up to the running turn, or with it."""
        if self.rewritten and not getattr(self.rewritten, "tool_calls", None):
            for message in chat.messages(limit=1):
                if message.source_id == self.rewritten.id:
                    chat.edit(message, str(self.rewritten.text))
        new = self.unseen if running else self.unseen[: -len(self.running)]
        if self.bookmark and new and new[0].type == "tool" and not _is_stored(chat, self.bookmark["last"]):
            new = list(dropwhile(lambda message: message.type != "human", new))  # their turn was deleted
        # A run that failed has stored some, perhaps with partial text, and has left no bookmark of it.
        stored = {message.source_id for message in chat.messages(limit=len(new) + 1)} if new else set()
        new = [message for message in new if message.id not in stored]
        if new:
            chat.add(new)
