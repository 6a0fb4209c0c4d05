"""When a context shows what is due: the user asks, or comes back."""

from datetime import date, datetime

from galpi.messages.tokenizer import Tokenizer
from galpi.recall.events.due import Due
from galpi.recall.events.reading import has_own_subject, periods_asked
from galpi.recall.results import Scope
from galpi.recall.retriever import has_history
from galpi.recall.text.small_talk import is_small_talk
from galpi.session.session import UserSession

_ASKED_SHARE = 0.75  # of the room; recall has the rest
_NAMED_SHARE = 0.3  # beside a question that names the days, but has a subject of its own
_LEAST_NAMED_TOKENS = 250
_UNASKED_SHARE = 0.2  # beside a question about something else


def what_is_due(
    session: UserSession,
    scope: Scope,
    question: str,
    *,
    returning: bool,
    now: datetime,
    room: int,
    tokenizer: Tokenizer,
    sent: str,
) -> Due:
    """The events that this turn should show, in at most `room` tokens. `sent` is quoted already."""
    if not has_history(session, scope):
        return Due()
    is_greeting = is_small_talk(question)
    periods = [] if is_greeting else periods_asked(question, now.date())
    if not (periods or returning):
        return Due()

    from galpi.recall.events.agenda import Agenda  # it needs numpy

    agenda = Agenda(session, scope, now, tokenizer)
    due = agenda.asked(periods, _room_if_asked(question, now.date(), room), sent) if periods else Due()
    if returning and not due.lines:
        return agenda.on_return(room if is_greeting else int(room * _UNASKED_SHARE), sent)
    return due


def _room_if_asked(question: str, today: date, room: int) -> int:
    most = int(room * _ASKED_SHARE)
    if has_own_subject(question, today):
        return min(most, max(int(room * _NAMED_SHARE), _LEAST_NAMED_TOKENS))
    return most
