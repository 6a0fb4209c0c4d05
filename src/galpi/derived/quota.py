"""One model call for five turns, shared between summaries, notes and facts."""

from galpi.session.records import Record
from galpi.session.session import UserSession

TURNS_PER_CALL = 5
FIRST_CALLS = 2  # on credit, so that a new user has a summary and facts before the tenth turn


class ModelCallQuota(Record):
    """A user's turns, and the model calls spent on them. A turn is counted when it is read for facts."""

    KIND = "ration"

    turns: int = 0
    summary_calls: int = 0  # those for notes too
    note_calls: int = 0
    fact_calls: int = 0


def summary_calls_left(session: UserSession, conversation: str, counted_to: int) -> int:
    """How many calls a summary may make now. The quota has counted turns up to position `counted_to`."""
    quota = _quota(session)
    turns = quota.turns + _uncounted_turns(session, conversation, counted_to)
    left = _earned(turns) - quota.summary_calls - quota.fact_calls
    if not quota.summary_calls and turns < FIRST_CALLS * TURNS_PER_CALL:
        return max(left, 1)
    return left


def fact_calls_left(session: UserSession, conversation: str, counted_to: int) -> int:
    """The same for facts. They can wait, so they never take more than half."""
    quota = _quota(session)
    earned = _earned(quota.turns + _uncounted_turns(session, conversation, counted_to))
    return min(earned // 2 - quota.fact_calls, earned - quota.summary_calls - quota.fact_calls)


def note_calls_left(session: UserSession) -> int:
    """The same for notes, which also take at most half."""
    quota = _quota(session)
    earned = _earned(quota.turns)
    return min(earned // 2 - quota.note_calls, earned - quota.summary_calls - quota.fact_calls)


def _quota(session: UserSession) -> ModelCallQuota:
    return session.table(ModelCallQuota).get("", ModelCallQuota())


def _earned(turns: int) -> int:
    return max(FIRST_CALLS, turns // TURNS_PER_CALL)


def _uncounted_turns(session: UserSession, conversation: str, counted_to: int) -> int:
    """An estimate, at two messages a turn."""
    record = session.conversation(conversation)
    messages = record.next - 1 - counted_to
    return min(messages // 2, record.turns)
