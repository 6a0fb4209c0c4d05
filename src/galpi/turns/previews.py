"""Contexts that are built outside a turn: they take no lease, and store nothing."""

from collections.abc import Sequence
from datetime import UTC, datetime

from galpi.context.context import Context, ContextPrefix
from galpi.engine import Engine
from galpi.messages.message import Message
from galpi.session.session import UserSession
from galpi.turns.composing import compose
from galpi.turns.matching import matches_stored
from galpi.turns.request import ContextOptions
from galpi.turns.state import state_for_question


def compose_for_question(
    engine: Engine,
    session: UserSession,
    conversation: str,
    options: ContextOptions,
    asked: list[Message],
    now: datetime,
) -> tuple[ContextPrefix, list[Message]]:
    """What `compose` would give a turn that began with these messages. The session must be up to date."""
    if engine.masking.before_model:
        asked = engine.masking.messages(asked, next(session.log.newest_first(conversation), None))
    state = state_for_question(session, conversation, asked)
    return compose(engine, session, conversation, options, state.messages, superseded=state.stored, now=now)


def context_within_turn(
    engine: Engine, session: UserSession, conversation: str, options: ContextOptions, running: list[Message]
) -> Context:
    """The context for a question and its calls so far, of which a framework may have stored some."""
    session.refresh(conversation)
    stored = session.log.last_turn(conversation)
    is_answered = bool(stored) and stored[-1].role == "assistant" and not stored[-1].tool_calls
    if (is_answered and len(running) == 1) or not matches_stored(stored[:1], running[:1]):
        stored = []
    running = _with_stored_counts(running, stored)
    if engine.masking.before_model:
        latest = session.log.newest_first(conversation)
        previous = next((m for m in latest if not stored or m.position < stored[0].position), None)
        running = engine.masking.messages(running, previous)
    prefix, calls = compose(
        engine, session, conversation, options, running, superseded=stored, now=datetime.now(UTC)
    )
    return prefix.completed(calls)


def _with_stored_counts(running: Sequence[Message], stored: Sequence[Message]) -> list[Message]:
    """The stored copy of each message that is unchanged, since that has its tokens counted."""
    same = [old if old.content == new.content else new for old, new in zip(stored, running, strict=False)]
    return same + list(running[len(same) :])
