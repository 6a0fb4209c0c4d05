"""Format 1 kept images and files inside their messages. They move out once a turn has had to read them."""

from collections.abc import Collection
from functools import partial

from galpi.session.jobs import Effort
from galpi.session.log import Place
from galpi.session.media import holds_media
from galpi.session.records import ConversationRecord
from galpi.session.rewriting import restate
from galpi.session.session import Transaction, UserSession

_WORTH_MOVING = 16_000  # bytes in memory


class InlineMediaJob:
    """Stores those messages again, one a commit, so that the user's turns get the session in between."""

    name = "media"

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        return effort != "closing" and bool(_cached_with_media(session, conversations))

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        with session:
            places = _cached_with_media(session, conversations)
        for place in places:
            with session:
                session.update(partial(_store_again, place))


def _cached_with_media(session: UserSession, conversations: Collection[str]) -> list[Place]:
    log = session.log
    return [
        (conversation, message.position)
        for conversation in conversations
        if not session.conversation(conversation).attempts  # a rewrite would drop what waits for a retry
        for message in log.cached_above(conversation, _WORTH_MOVING)
        if holds_media(message)
    ]


def _store_again(place: Place, transaction: Transaction) -> None:
    conversation, position = place
    transaction.get(ConversationRecord, conversation)  # plan again if the message goes meanwhile
    if transaction.session.conversation(conversation).attempts:
        return
    for message in transaction.session.log.without_media.stream(conversation, position, position):
        if holds_media(message):
            restate(transaction, conversation, message)
