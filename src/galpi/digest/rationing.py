"""One model call for five turns, shared between summaries and facts."""

from galpi.digest.records import ModelCallQuota, Progress
from galpi.session.session import UserSession

TURNS_PER_CALL = 5
FIRST_CALLS = 2  # on credit, so that a new user has a summary and facts before the tenth turn


def summary_calls_left(session: UserSession, conversation: str) -> int:
    ration, turns = _standing(session, conversation)
    left = max(FIRST_CALLS, turns // TURNS_PER_CALL) - ration.summary_calls - ration.fact_calls
    return left if ration.summary_calls or turns >= FIRST_CALLS * TURNS_PER_CALL else max(left, 1)


def fact_calls_left(session: UserSession, conversation: str) -> int:
    """Facts can wait, so they never take more than half."""
    ration, turns = _standing(session, conversation)
    earned = max(FIRST_CALLS, turns // TURNS_PER_CALL)
    return min(earned // 2 - ration.fact_calls, earned - ration.summary_calls - ration.fact_calls)


def _standing(session: UserSession, conversation: str) -> tuple[ModelCallQuota, int]:
    """The ration, and its turns with those that the rules have yet to count."""
    ration, record = (
        session.table(ModelCallQuota).get("", ModelCallQuota()),
        session.conversation(conversation),
    )
    unread = record.next - 1 - session.table(Progress).get(conversation, Progress()).by_rules
    return ration, ration.turns + min(unread // 2, record.turns)
