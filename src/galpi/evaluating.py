"""An application's own questions, scored by whether the text that they need reaches the model."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import Any

import msgspec
from msgspec import Struct

from galpi.context.policy import Policy
from galpi.conversation import Conversation
from galpi.errors import BudgetError, InputError
from galpi.memory import Memory
from galpi.messages.transcript import as_text

_USER = "evaluated"
_NOT_A_WORD = re.compile(r"\W+")


class Question(Struct):
    """A question, and what must be in its context."""

    question: str
    expect: str | list[str] = []  # texts from the history
    evidence: list[str | int] = []  # the ids of messages, each of which is expected whole
    asked_at: str | None = None
    conversation: str | int | None = None  # where it is asked; by default, in the latest


class PastConversation(Struct):
    """A conversation that is written out in the file."""

    messages: list[Any]
    id: str | int | None = None
    at: str | None = None


class Suite(Struct):
    """The file that `galpi eval` reads: one user's history, and questions about it."""

    questions: list[Question]
    conversations: list[PastConversation] = []
    messages: list[Any] = []  # short for one conversation
    history: str | None = None  # the path of a file to import, from this file's folder
    speaker: str | None = None  # the user's name, if that file is a group chat
    system: str | None = None


class Miss(Struct):
    """Expected texts that a question's context lacked."""

    question: str
    missing: list[str]


class Score(Struct):
    """How the questions fared under one preset and budget."""

    policy: str
    budget: int
    reached: float  # the share of each question's expected texts that was sent, averaged
    tokens: int  # of a context, on average
    misses: list[Miss]


def read_suite(path: Path) -> Suite:
    """Read and check the file. `history` comes back as a full path."""
    try:
        suite = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Suite)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a JSON file of questions and a history: {error}.") from None
    if not suite.questions:
        raise InputError(f"{path} has no questions.")
    for number, question in enumerate(suite.questions, 1):
        if not question.question.strip():
            raise InputError(f"Question {number} of {path} is empty.")
    if not (suite.conversations or suite.messages or suite.history):
        raise InputError(f'{path} has no history. Give "conversations", "messages" or "history".')
    if suite.history:
        suite.history = str(path.parent / suite.history)
    return suite


def evaluate(suite: Suite, name: str, policy: Policy, embedder: str | None = None) -> Score:
    """Store the history afresh under a policy, with consent, and build each question's context."""
    shares = []
    tokens = []
    misses = []
    with Memory(":memory:", policy=policy, embedder=embedder, long_term=True) as memory:
        chats = _store_history(memory, suite)
        memory.flush()
        for question, expected in zip(suite.questions, _expected_texts(suite, chats), strict=True):
            chat = chats[0]
            if question.conversation is not None:
                chat = memory.conversation(question.conversation, user=_USER)
            sent, size = _sent_for(chat, question, suite.system)
            missing = [text for text in expected if _comparable(text) not in sent]
            shares.append(1 - len(missing) / len(expected))
            tokens.append(size)
            if missing:
                misses.append(Miss(question.question, missing))
    return Score(name, policy.budget, mean(shares), round(mean(tokens)), misses)


def _store_history(memory: Memory, suite: Suite) -> list[Conversation]:
    """Returns the conversations, latest first."""
    user = memory.user(_USER)
    if suite.history:
        report = user.import_(suite.history, speaker=suite.speaker, index=False)
        if report.failed:
            raise InputError(f"Part of the history cannot be read: {report.failed[0]}.")
    for number, past in enumerate([*suite.conversations, PastConversation(suite.messages)], 1):
        if past.messages:
            chat = memory.conversation(f"conversation-{number}" if past.id is None else past.id, user=_USER)
            chat.add(past.messages, at=_time(past.at))
    chats = [memory.conversation(info.id, user=_USER) for info in user.conversations()]
    if not chats:
        raise InputError("The history has no messages.")
    return chats


def _expected_texts(suite: Suite, chats: Sequence[Conversation]) -> list[list[str]]:
    """What each question needs. A text that was never said is a mistake in the file, not a miss."""
    messages = [message for chat in chats for message in chat.messages()]
    by_id = {message.source_id: as_text(message) for message in messages}
    history = " ".join(_comparable(as_text(message)) for message in messages)
    expected = []
    for number, question in enumerate(suite.questions, 1):
        texts = [question.expect] if isinstance(question.expect, str) else list(question.expect)
        for id in map(str, question.evidence):
            if id not in by_id:
                raise InputError(f"Question {number} names the message {id!r}, which the history lacks.")
            texts.append(by_id[id])
        if not texts or not all(map(_comparable, texts)):
            raise InputError(f'Question {number} needs "expect": the words that must reach the model.')
        for text in texts:
            if _comparable(text) not in history:
                raise InputError(f"Question {number} expects {text!r:.80}, which no stored message holds.")
        expected.append(texts)
    return expected


def _sent_for(chat: Conversation, question: Question, system: str | None) -> tuple[str, int]:
    """A question's context as comparable text, less the question itself, and its tokens."""
    try:
        context = chat.context(question.question, system=system, at=_time(question.asked_at))
    except BudgetError:
        return "", 0
    sent = " ".join(_comparable(as_text(message)) for message in context.unwritten)
    return sent.removesuffix(_comparable(question.question)), context.tokens


def _comparable(text: str) -> str:
    """Letter case, spacing and punctuation do not count."""
    return _NOT_A_WORD.sub("", unicodedata.normalize("NFKC", text).casefold())


def _time(text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"{text!r:.40} is not an ISO date, such as 2026-03-04 or 2026-03-04T09:30."
        ) from None
    return time if time.tzinfo else time.astimezone(UTC)
