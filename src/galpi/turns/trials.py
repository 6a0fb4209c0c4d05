"""What a question would be sent, had its conversation run at another budget or under another policy."""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

from msgspec.structs import replace

from galpi.context.policy import Policy
from galpi.context.trace import Trace
from galpi.engine import Engine
from galpi.session.session import UserSession
from galpi.summaries.records import Summaries
from galpi.summaries.rehearsal import MOST_REHEARSED, rehearsed
from galpi.turns.previews import compose_for_question
from galpi.turns.request import ContextOptions, read_context_options, read_question

# How a trial falls short of really running with its settings.
Difference = Literal["picked_summary", "partial_summary", "long_system_text", "no_facts"]


class TrialResult(NamedTuple):
    """A trial's trace, which has its messages."""

    trace: Trace
    is_rehearsed: bool  # whether the summary was made for it, in place of the stored one
    differences: list[Difference]


def try_question(
    engine: Engine,
    session: UserSession,
    conversation: str,
    question: str,
    *,
    system: str | None,
    budget: int | None,
    policy: Policy | None,
) -> TrialResult:
    """Unlike a preview, it does not lean on a summary that was made for other settings."""
    options = read_context_options(
        engine, system=system, tools=None, documents=None, budget=budget, policy=policy
    )
    session.refresh(conversation)
    engine.forgetting.settle(session, conversation)
    ran_at = session.conversation(conversation).budget or engine.policy.budget
    is_rehearsed = options.policy.summary_share > 0 and (policy is not None or options.budget != ran_at)
    if is_rehearsed:
        summaries = rehearsed(session, conversation, options.policy, options.budget, engine.timezone)
        options = replace(options, summaries=summaries)

    asked = read_question(question)
    prefix, calls = compose_for_question(engine, session, conversation, options, asked, datetime.now(UTC))
    trace = prefix.completed(calls).trace
    return TrialResult(trace, is_rehearsed, _differences(engine, session, conversation, options, trace))


def _differences(
    engine: Engine, session: UserSession, conversation: str, options: ContextOptions, trace: Trace
) -> list[Difference]:
    found: list[Difference] = []
    if options.summaries and options.summaries.last:
        stored = session.record(Summaries, conversation) or Summaries()
        if engine.digest_model or stored.written.lines:
            found.append("picked_summary")
        if session.conversation(conversation).next - 1 > MOST_REHEARSED:
            found.append("partial_summary")
        system_tokens = sum(entry.tokens for entry in trace.entries if entry.part == "system")
        if not options.stretches and system_tokens > options.budget // 10:
            found.append("long_system_text")
    if options.policy.profile_share and not engine.policy.profile_share:
        found.append("no_facts")
    return found
