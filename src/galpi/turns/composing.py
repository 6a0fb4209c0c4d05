"""Gathering what a context is built from, out of a user's session."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain, islice

from msgspec.structs import replace

from galpi.context.budgeting import build_prefix
from galpi.context.compaction import ToolLoop
from galpi.context.context import ContextPrefix
from galpi.context.dating import NO_QUESTION, Calendar
from galpi.context.inputs import ContextInputs
from galpi.context.quotes import with_tags_escaped
from galpi.context.trace import Reason, StoredTrace
from galpi.context.turns import KnownTurns
from galpi.engine import Engine
from galpi.facts.forgetting.window import unforgotten
from galpi.messages.message import Message
from galpi.messages.tokenizer import DEFAULT_TOKENIZER
from galpi.messages.turns import last_turn_start
from galpi.recall.events.due import Due
from galpi.recall.events.occasion import what_is_due
from galpi.recall.question.cues import asks
from galpi.recall.results import Offer, Recalled, Scope
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession
from galpi.text.periods import local_time
from galpi.turns.request import ContextOptions
from galpi.turns.summaries import offer_summaries

RECENT_MESSAGES = 6  # what recall may use to understand a follow-up
_WINDOW = (Reason.OPENING, Reason.RECENT_SHORTENED, Reason.RECENT)


def compose(
    engine: Engine,
    session: UserSession,
    conversation: str,
    options: ContextOptions,
    running: Sequence[Message],
    *,
    superseded: Sequence[Message],
    now: datetime,
    loop: ToolLoop | None = None,
) -> tuple[ContextPrefix, list[Message]]:
    """Build the context up to the running turn's question. Returns it, and the calls and results after it.

    `superseded` are the stored messages that `running` repeats or replaces, so they are not history.
    With no `running` turn, the context is for a bot that speaks first.
    `loop` is that of the turn's previous prefix, if it had one.
    """
    may_loop = options.tools or (running and running[-1].role != "user")
    if may_loop and options.policy.profile_share:
        # A tool loop may push out a turn so recent that the worker has not yet found its instructions.
        end = superseded[0].position if superseded else session.conversation(conversation).next
        engine.facts.rules.catch_up_if_near(session, conversation, end)
    engine.forgetting.settle(session, conversation)
    record = session.conversation(conversation)
    policy = options.policy
    skipped = {message.position for message in superseded}

    now = local_time(now, engine.timezone)
    speaks_first = not running
    running = running or [NO_QUESTION]
    start = last_turn_start(running)
    before_question = running[:start]  # a turn of tool calls, which this question closes
    question = running[start]
    calls = list(running[start + 1 :])
    asked = "" if speaks_first else question.text
    question = with_tags_escaped(question)
    if not question.position:
        question = replace(question, position=record.next)
    is_stored_history = not (skipped or before_question)

    def history() -> Iterator[Message]:
        """The messages before the question, newest first."""
        stored = session.log.newest_first(conversation)
        if record.muted.runs:
            stored = unforgotten(stored, record.muted)
        if is_stored_history:
            return stored
        return chain(reversed(before_question), (m for m in stored if m.position not in skipped))

    known = session.log.slot(conversation, KnownTurns) if is_stored_history else KnownTurns()
    # Before any read: one may bring news of a deletion, and `known` must go with the messages it came from.
    turns = known.backward(history(), options.tokenizer, options.budget, options.kept_reasoning)
    system, pins = _system_and_pins(session, conversation, options.system, skipped)
    crosses = engine.crosses(session)  # after that read, which may bring news of consent
    inputs = ContextInputs(
        conversation=conversation,
        system=system,
        tools=options.tools,
        documents=options.documents,
        running=[question, *calls],
        loop=loop,
        target=options.target,
        stretches=options.stretches,
        turns=turns,
        history_messages=record.messages - len(superseded) + len(before_question),
        history_tokens=record.tokens - sum([message.tokens for message in superseded]),
        offset_scale=engine.tokenizer.per_token_of(options.tokenizer),
        rewritten=record.rewrites > 0,
        pins=pins,
        asks=bool(policy.recall_share) and asks(asked),
        recall_crosses=crosses,
        notes=engine.worker.notes(session.user),
    )

    def window_start(offer: Offer) -> int:
        """Nothing from here on is recalled: it is in the window, or this turn supersedes it."""
        return min([offer.window_start, *skipped])

    def recall(offer: Offer) -> Recalled:
        return engine.retriever.recall(
            session,
            conversation,
            asked,
            recent=list(islice(history(), RECENT_MESSAGES))[::-1],
            now=now,
            crosses=crosses,
            offer=replace(offer, window_start=window_start(offer)),
            tokenizer=options.tokenizer,
        )

    inputs.recall = recall
    if policy.dates:
        calendar = Calendar(now, options.tokenizer)

        def due(offer: Offer, only_asked: bool) -> Due:
            last = next((message for message in history() if message.role != "system"), None)
            returning = speaks_first or last is None or calendar.follows_silence(last)
            return what_is_due(
                session,
                Scope(conversation, crosses, window_start(offer)),
                asked,
                sent=offer.sent,
                returning=returning and not only_asked,
                now=now,
                room=offer.room,
                tokenizer=options.tokenizer,
            )

        inputs.calendar = calendar
        inputs.due = due
    if policy.profile_share:
        inputs.profile = engine.facts.profile(session, conversation, asked, options.tokenizer, now)
    offer_summaries(engine, session, inputs, options, now=now, skipped=skipped)
    prefix = build_prefix(inputs, policy, options.budget, options.tokenizer)
    _note_rendering(prefix.stored_trace, options, record, now)
    prefix.messages = session.log.with_media(conversation, prefix.messages, keep=True)
    return prefix, calls


def _note_rendering(
    trace: StoredTrace, options: ContextOptions, record: ConversationRecord, now: datetime
) -> None:
    """Record in the trace the settings that `turns.rebuilding` needs to write this context again."""
    rendering = trace.rendering
    assert rendering
    rendering.built_at = time.time()
    offset = now.utcoffset() or timedelta()
    rendering.zone = getattr(now.tzinfo, "key", None) or int(offset.total_seconds())
    if options.tokenizer.name != DEFAULT_TOKENIZER:
        rendering.tokenizer = options.tokenizer.name
    rendering.model = options.target.model.name
    rendering.kept_reasoning = options.kept_reasoning
    if options.system is None and record.system:
        rendering.system = record.system
    if record.muted.runs:
        window_start = min((row.first for row in trace.rows if row.reason in _WINDOW), default=record.next)
        rendering.muted = tuple(run for run in record.muted.runs if run[1] >= window_start - 1)


def _system_and_pins(
    session: UserSession, conversation: str, system: str | None, skipped: set[int]
) -> tuple[str, list[Message]]:
    """The system text, which is the stored one unless the caller gave any, and the pinned messages."""
    record = session.conversation(conversation)
    pinned = [
        position for position in record.pins if position not in skipped and position not in record.muted
    ]
    wanted = [*pinned, *record.system] if system is None else pinned
    found = session.log.pick([(conversation, n) for n in wanted], keep=True).values() if wanted else ()
    messages = sorted(found, key=lambda message: message.position)
    if system is None:
        system = "\n\n".join(message.text for message in messages if message.position in record.system)
    pins = [m for m in messages if m.position in pinned and not (m.role == "system" and m.text in system)]
    return system if system.strip() else "", pins
