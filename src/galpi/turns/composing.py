"""From a session and a question to the frame of a context."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain, islice

from msgspec import Struct
from msgspec.structs import replace

from galpi.context.assembly import assemble
from galpi.context.context import ContextPrefix
from galpi.context.documents import Document, read_documents
from galpi.context.inputs import ContextInputs
from galpi.context.policy import Policy
from galpi.context.turns import KnownTurns
from galpi.engine import Engine
from galpi.errors import InputError
from galpi.facts.hiding import unforgotten
from galpi.messages.formats.tools import read_tools
from galpi.messages.limits import checked_count, checked_text
from galpi.messages.message import Json, Message
from galpi.messages.tokenizer import Tokenizer, tokenizer_for
from galpi.recall.results import Recalled
from galpi.session.session import UserSession

RECENT_MESSAGES = 6  # what recall may use to understand a follow-up


class ContextOptions(Struct, frozen=True):
    """What the caller asks of a context, apart from the question."""

    system: str | None
    tools: list[Json]
    documents: list[Document]
    budget: int
    policy: Policy
    tokenizer: Tokenizer
    now: datetime


def read_context_options(
    engine: Engine,
    system: str | None,
    tools: Iterable[object] | None,
    documents: Iterable[object] | None,
    budget: int | None,
    policy: Policy | None = None,
    now: datetime | None = None,
) -> ContextOptions:
    if not isinstance(policy, Policy | None):
        raise InputError(f"policy must be a Policy, such as Policy.window(), not {policy!r:.60}.")
    tokenizer = tokenizer_for(policy.tokenizer) if policy and policy.tokenizer else engine.tokenizer
    policy = policy or engine.policy
    return ContextOptions(
        None if system is None else checked_text(system, "system"),
        read_tools(tools),
        [] if documents is None else read_documents(documents, tokenizer),
        policy.budget if budget is None else checked_count(budget, "The budget", 1),
        policy,
        tokenizer,
        now or datetime.now(UTC),
    )


def compose(
    engine: Engine,
    session: UserSession,
    conversation: str,
    context_options: ContextOptions,
    running: Sequence[Message],
    superseded: Sequence[Message] = (),
) -> tuple[ContextPrefix, list[Message]]:
    """The frame up to the running turn's question, and the calls and results after it.

    `superseded` are the stored messages that `running` repeats or replaces, so they are not history.
    """
    record, policy = session.conversation(conversation), context_options.policy
    start = len(running) - 1
    while start and not running[start].opens_turn:
        start -= 1
    question, calls = running[start], list(running[start + 1 :])
    if not question.position:
        question = replace(question, position=record.next)
    skipped = {message.position for message in superseded}

    def history() -> Iterator[Message]:
        stored = session.log.newest_first(conversation)
        if record.muted.runs:
            stored = unforgotten(stored, record.muted)
        if not (skipped or start):
            return stored
        return chain(reversed(running[:start]), (m for m in stored if m.position not in skipped))

    as_stored = not (skipped or start) and context_options.tokenizer is engine.tokenizer
    known = session.log.slot(conversation, KnownTurns) if as_stored else KnownTurns()
    # Before any read: one may bring news of a deletion, and `known` must go with the messages it came from.
    turns = known.backward(history(), context_options.tokenizer, context_options.budget)
    pinned = [n for n in record.pins if n not in skipped]
    wanted = [*pinned, *(record.system if context_options.system is None else ())]
    picked = session.log.pick([(conversation, n) for n in wanted], keep=True).values() if wanted else ()
    kept = sorted(picked, key=lambda message: message.position)
    system = context_options.system
    if system is None:
        system = "\n\n".join(message.text for message in kept if message.position in record.system)
    inputs = ContextInputs(
        conversation=conversation,
        system=system if system.strip() else "",
        tools=context_options.tools,
        documents=context_options.documents,
        running=[question, *calls],
        turns=turns,
        history_messages=record.messages - len(superseded) + start,
        history_tokens=record.tokens - sum([message.tokens for message in superseded]),
        rewritten=record.rewrites > 0,
        pins=[m for m in kept if m.position in pinned and not (m.role == "system" and m.text in system)],
        recall_crosses=(crosses := engine.crosses(session)),
        notes=engine.worker.notes(session.user),
    )

    def recall(room: int, window_start: int) -> Recalled:
        return engine.retriever.recall(
            session,
            conversation,
            question.text,
            recent=list(islice(history(), RECENT_MESSAGES))[::-1],
            now=context_options.now.astimezone(engine.timezone),
            crosses=crosses,
            window_start=min([window_start, *skipped]),
            room=room,
            tokenizer=context_options.tokenizer,
        )

    inputs.recall = recall
    if policy.profile_share:
        inputs.profile = engine.facts.profile(session, conversation, question.text, crosses)
    if policy.summary_share and (summary := engine.summaries.for_context(session, conversation)):
        inputs.summary = None if any(summary.first <= n <= summary.last for n in skipped) else summary
    return assemble(inputs, policy, context_options.budget, context_options.tokenizer), calls
