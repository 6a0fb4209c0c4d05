"""Pages of a conversation's stored messages."""

from collections.abc import Callable
from datetime import datetime
from itertools import islice

from galpi.messages.limits import checked_time
from galpi.messages.message import Message
from galpi.messages.reading import role_named
from galpi.session.lookup import messages_by_id, position_in
from galpi.session.session import UserSession
from galpi.stores.contract import LAST_POSITION

Matcher = Callable[[Message], bool]


def matcher(role: str | None, name: str | None, since: datetime | None, until: datetime | None) -> Matcher:
    """Check the filters of `Conversation.messages`, and return them as one test."""
    role = None if role is None else role_named(role)
    since = None if since is None else checked_time(since, "since")
    until = None if until is None else checked_time(until, "until")

    def matches(message: Message) -> bool:
        assert message.at
        in_time = (since is None or since <= message.at) and (until is None or message.at < until)
        return in_time and role in (None, message.role) and name in (None, message.name)

    return matches


def page(
    session: UserSession,
    conversation: str,
    wanted: Matcher,
    after: str | None,
    before: str | None,
    limit: int | None,
) -> list[Message]:
    """Oldest first. `limit` takes the newest, or with `after` the oldest."""
    first = 0 if after is None else _position(session, conversation, after) + 1
    last = last_before(session, conversation, before)
    span = session.log.stream(conversation, first, last, backward=not first)
    found = list(islice(filter(wanted, span), limit))
    return found if first else found[::-1]


def last_before(session: UserSession, conversation: str, id: str | None) -> int:
    """With no id, the last position there can be: the last turn may be swapped before it is read."""
    return LAST_POSITION if id is None else _position(session, conversation, id) - 1


def _position(session: UserSession, conversation: str, id: str) -> int:
    """The message need not exist any more, so that paging survives a deletion."""
    return position_in(id) or messages_by_id(session, conversation, [id])[0].position
