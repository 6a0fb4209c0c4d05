"""Gathering what a context is built from, out of a user's session."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, islice

from msgspec.structs import replace

from galpi.context.budgeting import build_prefix
from galpi.context.compaction import ToolLoop
from galpi.context.context import ContextPrefix
from galpi.context.dating import NO_QUESTION, Calendar
from galpi.context.inputs import ContextInputs
from galpi.context.quotes import with_tags_escaped
from galpi.context.trace import Reason, StoredTrace
from galpi.context.turns import KnownTurns, PastTurn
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

    sources = _Sources(engine, session, conversation, options, running, superseded, now)
    inputs = sources.inputs(loop)
    prefix = build_prefix(inputs, options.policy, options.budget, options.tokenizer)
    _note_rendering(prefix.stored_trace, options, sources.record, sources.now)
    if sources.record.media:
        prefix.messages = session.log.with_media(conversation, prefix.messages, keep=True)
    return prefix, list(inputs.running[1:])


class _Sources:
    """Where the parts of one context come from. The builder calls back for those that depend on its room."""

    def __init__(
        self,
        engine: Engine,
        session: UserSession,
        conversation: str,
        options: ContextOptions,
        running: Sequence[Message],
        superseded: Sequence[Message],
        now: datetime,
    ) -> None:
        self._engine = engine
        self._session = session
        self._conversation = conversation
        self._options = options
        self.record = session.conversation(conversation)
        self.now = local_time(now, engine.timezone)
        self._superseded = superseded
        self._skipped = {message.position for message in superseded}
        self._speaks_first = not running
        running = running or [NO_QUESTION]
        start = last_turn_start(running)
        self._before_question = running[:start]  # a turn of tool calls, which this question closes
        self._question = running[start]
        self._calls = running[start + 1 :]
        self._asked = "" if self._speaks_first else self._question.text

    def inputs(self, loop: ToolLoop | None) -> ContextInputs:
        """All that the policy allows the context to hold."""
        options = self._options
        record = self.record
        turns = self._turns()  # before any read, which may bring news of a deletion
        system, pins = self._system_and_pins()
        question = with_tags_escaped(self._question)
        inputs = ContextInputs(
            conversation=self._conversation,
            system=system,
            tools=options.tools,
            documents=options.documents,
            running=[replace(question, position=question.position or record.next), *self._calls],
            loop=loop,
            target=options.target,
            stretches=options.stretches,
            turns=turns,
            history_messages=record.messages - len(self._superseded) + len(self._before_question),
            history_tokens=record.tokens - sum([message.tokens for message in self._superseded]),
            offset_scale=self._engine.tokenizer.per_token_of(options.tokenizer),
            rewritten=record.rewrites > 0,
            pins=pins,
            notes=self._engine.worker.notes(self._session.user),
        )
        self._offer_memory(inputs)
        return inputs

    def _offer_memory(self, inputs: ContextInputs) -> None:
        """Fill in the dates, recall, profile, summary and notes."""
        engine = self._engine
        options = self._options
        policy = options.policy
        if policy.dates:
            inputs.calendar = Calendar(self.now, options.tokenizer)
        if policy.recall_share:
            crosses = engine.crosses(self._session)  # after the read of pins, which may bring news of consent
            inputs.recall_crosses = crosses
            inputs.asks = asks(self._asked)
            inputs.recall = partial(self._recall, crosses)
            if inputs.calendar:
                inputs.due = partial(self._due, crosses, inputs.calendar)
        if policy.profile_share:
            inputs.profile = engine.facts.profile(
                self._session, self._conversation, self._asked, options.tokenizer, self.now
            )
        offer_summaries(engine, self._session, inputs, options, now=self.now, skipped=self._skipped)

    @property
    def _is_stored_history(self) -> bool:
        """Whether the messages before the question are just those that are stored."""
        return not (self._skipped or self._before_question)

    def _history(self) -> Iterator[Message]:
        """The messages before the question, newest first."""
        stored = self._session.log.newest_first(self._conversation)
        if self.record.muted.runs:
            stored = unforgotten(stored, self.record.muted)
        if self._is_stored_history:
            return stored
        kept = (message for message in stored if message.position not in self._skipped)
        return chain(reversed(self._before_question), kept)

    def _turns(self) -> Iterator[PastTurn]:
        """The history as turns. Those that are known go with the cached messages that they came from."""
        options = self._options
        if self._is_stored_history:
            known = self._session.log.slot(self._conversation, KnownTurns)
        else:
            known = KnownTurns()
        return known.backward(self._history(), options.tokenizer, options.budget, options.kept_reasoning)

    def _system_and_pins(self) -> tuple[str, list[Message]]:
        """The system text, which is the stored one unless the caller gave any, and the pinned messages."""
        record = self.record
        system = self._options.system
        pinned = [n for n in record.pins if n not in self._skipped and n not in record.muted]
        wanted = [*pinned, *record.system] if system is None else pinned
        pins: list[Message] = []
        if wanted:
            found = self._session.log.pick([(self._conversation, n) for n in wanted], keep=True)
            messages = sorted(found.values(), key=lambda message: message.position)
            if system is None:
                system = "\n\n".join(m.text for m in messages if m.position in record.system)
            pins = [m for m in messages if m.position in pinned]
            pins = [m for m in pins if not (m.role == "system" and m.text in system)]
        return system if system and system.strip() else "", pins

    def _recall(self, crosses: bool, offer: Offer) -> Recalled:
        return self._engine.retriever.recall(
            self._session,
            self._conversation,
            self._asked,
            recent=list(islice(self._history(), RECENT_MESSAGES))[::-1],
            now=self.now,
            crosses=crosses,
            offer=replace(offer, window_start=self._window_start(offer)),
            tokenizer=self._options.tokenizer,
        )

    def _due(self, crosses: bool, calendar: Calendar, offer: Offer, only_asked: bool) -> Due:
        last = next((message for message in self._history() if message.role != "system"), None)
        returning = self._speaks_first or last is None or calendar.follows_silence(last)
        return what_is_due(
            self._session,
            Scope(self._conversation, crosses, self._window_start(offer)),
            self._asked,
            sent=offer.sent,
            returning=returning and not only_asked,
            now=self.now,
            room=offer.room,
            tokenizer=self._options.tokenizer,
        )

    def _window_start(self, offer: Offer) -> int:
        """Nothing from here on is recalled: it is in the window, or this turn supersedes it."""
        return min([offer.window_start, *self._skipped])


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
