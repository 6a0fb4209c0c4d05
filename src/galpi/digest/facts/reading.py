"""A conversation's user messages put to the rules. Importing this loads them all, which takes a while."""

from datetime import tzinfo
from itertools import islice

from galpi.digest.facts.standing import Standing
from galpi.digest.facts.storing import store
from galpi.digest.records import Progress, Said
from galpi.digest.rules.corrections import correction_in
from galpi.digest.rules.reader import statements
from galpi.digest.rules.sentences import scene_change
from galpi.ledger.change import Change
from galpi.ledger.ledger import Ledger
from galpi.messages.message import Message

SCENE_MESSAGES = 60  # a role-play that nobody ends is taken to last this long


def is_telling(ledger: Ledger, conversation: str, message: Message) -> bool:
    """Whether reading it may store anything, whatever came before it."""
    text = message.text
    if correction_in(text) or scene_change(text) or statements(text, lambda: "something"):
        return True
    return bool(Standing.of(ledger).revised_by(conversation, message))


class Reading:
    """Within one commit."""

    def __init__(self, change: Change, conversation: str, zone: tzinfo) -> None:
        self._change, self._conversation, self._zone = change, conversation, zone
        self._standing = Standing.of(change.ledger)

    def read(self, message: Message) -> None:
        change, conversation = self._change, self._conversation
        if self._is_make_believe(message):
            return
        quotes = 0

        def previous() -> str:
            nonlocal quotes
            before = change.ledger.log.stream(conversation, last=message.position - 1, backward=True)
            said = next((m for m in islice(before, 8) if m.role == "user"), None)
            if not said or said.position in change.ledger.head(conversation).muted:
                return ""
            quotes = said.position
            return said.text

        found = statements(message.text, previous)
        if found := self._standing.revised_by(conversation, message, found) + found:
            for id in self._standing.outquoted(conversation, found):
                change.remove(Said, id)
            stored = store(change, conversation, message, found, "rules", self._zone, quotes)
            self._standing = self._standing.after(stored)

    def _is_make_believe(self, message: Message) -> bool:
        progress, position = self._change.edit(Progress, self._conversation), message.position
        if (scene := scene_change(message.text)) == "begins":
            progress.scenes = (*progress.scenes[-7:], (position, position + SCENE_MESSAGES))
        elif scene == "ends":
            progress.scenes = tuple((first, min(last, position)) for first, last in progress.scenes)
        return progress.in_scene(position)
