"""A search for a person or a program: one result for each message, with no budget."""

import numpy as np

from galpi.messages.message import Message, detached
from galpi.recall.index.index import Index
from galpi.recall.rank.scope import ScopeFilter
from galpi.recall.results import Found
from galpi.recall.text.passages import recallable_text
from galpi.session.session import UserSession


def best_passages(session: UserSession, index: Index, scores: dict[int, float]) -> list[Found]:
    """The passages at these rows, in the order given."""
    found = []
    for row, message in _messages_at(session, index, list(scores)).items():
        location = index.locate(row)
        text = recallable_text(message)[location.start :][: index.rows.length.item(row)]
        found.append(_found(location.conversation, message, text, scores[row]))
    return found


def latest_messages(session: UserSession, index: Index, allowed: ScopeFilter, limit: int) -> list[Found]:
    """The newest messages in scope, newest first, each with all its text."""
    rows = allowed.allows.nonzero()[0]
    rows = rows[index.links.message[rows] == rows]  # each message's first passage
    if 0 < limit < len(rows):  # only those that can be among the newest need sorting
        times = index.rows.time[rows]
        rows = rows[times >= np.partition(times, -limit)[-limit]]
    newest = sorted(rows.tolist(), key=index.locate, reverse=True)[:limit]
    return [
        _found(index.locate(row).conversation, message, recallable_text(message), 0.0)
        for row, message in _messages_at(session, index, newest).items()
    ]


def _messages_at(session: UserSession, index: Index, rows: list[int]) -> dict[int, Message]:
    places = {row: index.locate(row).place for row in rows}
    messages = session.log.pick(places.values())
    return {row: messages[place] for row, place in places.items() if place in messages}


def _found(conversation: str, message: Message, text: str, score: float) -> Found:
    return Found(conversation, message.id, message.role, message.at, text.strip(), score, detached(message))
