"""The turns that are running in this process, which the memory tools read before they are stored."""

from collections.abc import Callable
from typing import Protocol
from weakref import WeakValueDictionary

from galpi.engine import Engine
from galpi.messages.message import Message
from galpi.session.leases import Lease
from galpi.session.session import UserSession
from galpi.turns.request import TurnRequest
from galpi.turns.state import TurnState

AfterCommit = Callable[[UserSession, Message], object]  # gets the stored turn's first message


class RunningTurn(Protocol):
    """What others may see of a `TurnRun`."""

    engine: Engine
    request: TurnRequest
    lease: Lease
    state: TurnState
    after_commit: list[AfterCommit]


_turns: WeakValueDictionary[tuple[int, str, str], RunningTurn] = WeakValueDictionary()


def note_running(turn: RunningTurn) -> None:
    _turns[id(turn.engine), turn.request.user, turn.request.conversation] = turn


def running_turn(engine: Engine, user: str, conversation: str) -> RunningTurn | None:
    """The turn that holds this conversation now, if it runs on this engine."""
    turn = _turns.get((id(engine), user, conversation))
    return None if turn is None or turn.lease.ended else turn


def note_running_secrets(engine: Engine, session: UserSession) -> None:
    """Have masking remember what the user's running turns give away, before their commits would."""
    if not engine.masking.mask:
        return
    for reference in _turns.valuerefs():
        turn = reference()
        if turn and turn.request.user == session.user and turn.engine is engine and not turn.lease.ended:
            previous = next(session.log.newest_first(turn.request.conversation), None)
            engine.masking.messages(turn.state.unstored, previous, user=session.user)
