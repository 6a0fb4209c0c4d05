"""Offering a context the conversation's summary, and the notes on the user's other conversations."""

from datetime import datetime
from functools import partial

from galpi.context.inputs import ContextInputs
from galpi.context.trace import NO_CONSENT
from galpi.engine import Engine
from galpi.session.records import ConversationRecord
from galpi.session.session import UserSession
from galpi.summaries.earlier import EarlierConversations
from galpi.summaries.outdated import Changes
from galpi.summaries.records import Summaries
from galpi.turns.request import ContextOptions

_SEARCH_HITS = 4


def offer_summaries(
    engine: Engine,
    session: UserSession,
    inputs: ContextInputs,
    options: ContextOptions,
    *,
    now: datetime,
    skipped: set[int],
) -> None:
    """Fill in those parts of `inputs`. `skipped` are the positions that the running turn replaces."""
    policy = options.policy
    conversation = inputs.conversation
    if not (policy.summary_share or policy.recall_share):
        return
    stored = options.summaries or session.record(Summaries, conversation)
    changes = Changes(
        ended=engine.facts.outdated(session, conversation),
        changed_in=partial(engine.facts.changed_in, session, conversation),
        of=inputs.profile.changes_of if inputs.profile else lambda _: (),
        conversation=conversation,
        summarised_to=stored.last if stored else 0,
    )
    if stored and stored.last and policy.summary_share:
        summary = engine.summaries.for_context(session, conversation, stored, options.tokenizer, changes)
        if not any(summary.first <= n <= summary.last for n in skipped):
            inputs.summary = summary

    if not (policy.recall_share and _has_others(session, conversation)):
        return
    if not inputs.recall_crosses:
        inputs.notes = [*inputs.notes, NO_CONSENT]
        return
    now = now.astimezone(engine.timezone)

    def search(words: str) -> list[str]:
        return [found.conversation for found in engine.retriever.search(session, words, now, _SEARCH_HITS)]

    earlier = EarlierConversations(session, conversation, now, options.tokenizer, changes)
    inputs.latest_notes = earlier.latest_notes
    inputs.last_time = partial(earlier.asked_about, inputs.running[0].text, search)


def _has_others(session: UserSession, conversation: str) -> bool:
    if session.is_partial:
        return True
    records = reversed(session.table(ConversationRecord).items())
    return any(record.messages and id != conversation for id, record in records)
