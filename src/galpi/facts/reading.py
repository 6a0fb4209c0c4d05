"""A conversation's user messages put to the rules. Importing this loads them all, which takes a while."""

from datetime import tzinfo
from itertools import islice

from galpi.facts.records import FactCursor
from galpi.facts.rules.corrections import correction_in
from galpi.facts.rules.reader import statements
from galpi.facts.rules.sentences import scene_change
from galpi.facts.storing import store
from galpi.messages.message import Message
from galpi.session.session import Transaction

SCENE_MESSAGES = 60  # a role-play that nobody ends is taken to last this long


def is_telling(text: str) -> bool:
    """Whether reading it may store anything, whatever came before it."""
    return bool(correction_in(text) or scene_change(text) or statements(text, lambda: "something"))


def read(transaction: Transaction, conversation: str, message: Message, zone: tzinfo) -> None:
    if _is_make_believe(transaction.edit(FactCursor, conversation), message):
        return
    quotes = 0

    def previous() -> str:
        nonlocal quotes
        before = transaction.session.log.stream(conversation, last=message.position - 1, backward=True)
        earlier = next((m for m in islice(before, 8) if m.role == "user"), None)
        if not earlier or earlier.position in transaction.session.conversation(conversation).muted:
            return ""
        quotes = earlier.position
        return earlier.text

    found = statements(message.text, previous)
    store(transaction, conversation, message, found, "rules", zone, quotes)


def _is_make_believe(cursor: FactCursor, message: Message) -> bool:
    position = message.position
    if (scene := scene_change(message.text)) == "begins":
        cursor.scenes = (*cursor.scenes[-7:], (position, position + SCENE_MESSAGES))
    elif scene == "ends":
        cursor.scenes = tuple((first, min(last, position)) for first, last in cursor.scenes)
    return cursor.in_scene(position)
