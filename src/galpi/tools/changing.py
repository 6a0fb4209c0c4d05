"""The tools `remember` and `forget`."""

from galpi.errors import InputError
from galpi.messages.message import Message
from galpi.session.session import UserSession
from galpi.tools.reach import Reach, not_found


def remember(reach: Reach, text: str) -> str:
    """The model may be repeating a tool's result, so this never makes a standing instruction."""
    # With the running turn, which may hold a secret that only the words around it give away.
    turn = [*reach.running, Message("assistant", text)]
    previous = next(reach.session.log.newest_first(reach.conversation), None)
    masked = reach.engine.masking.messages(turn, previous, user=reach.session.user)[-1]
    fact = reach.engine.facts.remember_for_model(reach.session, reach.conversation, masked.text)
    return f"Remembered, with the id {fact.id}."


def forget(reach: Reach, id: str) -> str:
    """Hide a fact or a message on behalf of the turn that asks, so that undoing that turn restores it."""
    facts = {fact.id: fact for fact in reach.engine.facts.visible(reach.session, reach.conversation)}
    if id in facts and facts[id].by == "application":
        raise InputError("The application set that fact, and only it can remove it.")
    located = reach.locate(id)
    if id not in facts and located is None:
        raise not_found(id)
    ids = [] if located else [id]
    places = [(located[0], located[1].position)] if located else []

    def hide(session: UserSession, question: Message | None) -> None:
        reach.engine.forgetting.hide(session, reach.conversation, question, ids, places)

    if reach.turn:
        reach.turn.after_commit.append(hide)
        return "It is forgotten from the end of this turn. Do not use it or repeat it."
    stored = reach.session.log.without_media.last_turn(reach.conversation)
    is_open = bool(stored) and (stored[-1].role == "tool" or bool(stored[-1].tool_calls))
    hide(reach.session, stored[0] if is_open else None)
    return "It is forgotten. Do not use it or repeat it."
