"""The facts that a new message is checked against."""

from collections.abc import Iterator, Sequence

from galpi.digest.facts.profile import merged
from galpi.digest.records import Said
from galpi.digest.rules.revisions import Held, revisions
from galpi.digest.rules.statement import Statement
from galpi.ledger.ledger import Ledger
from galpi.ledger.records import NEVER
from galpi.messages.message import Message

MOST_WATCHED = 100  # statements, so that reading a message does not slow down as the profile grows
_BASICS = ("home", "job", "employer", "diet", "instruction")
_UNWATCHED = ("note", "entity", "other", "event", "origin", "name", "key.")


class Standing:
    """The basics, and the newest of the others."""

    def __init__(self) -> None:
        self._tick = 0
        self.said: dict[str, Said] = {}
        self._facts: list[tuple[Said, Held]] = []
        self._held: dict[str, Held] = {}

    @property
    def nbytes(self) -> int:
        return 400 * len(self.said)

    @classmethod
    def of(cls, ledger: Ledger) -> "Standing":
        standing = ledger.attached(cls)
        if changed := ledger.state.changed_since(standing._tick, Said):
            table = ledger.table(Said)
            lost = any(standing.said[id].states for id in changed if id in standing.said and id not in table)
            standing._watch(
                table if lost else {id: table[id] for id in (*standing.said, *changed) if id in table}
            )
        standing._tick = ledger.state.tick
        return standing

    def after(self, new: dict[str, Said]) -> "Standing":
        """As it will be once these are stored."""
        standing = Standing()
        standing._held = self._held
        standing._watch(self.said | new)
        return standing

    def revised_by(
        self, conversation: str, message: Message, found: Sequence[Statement] = ()
    ) -> list[Statement]:
        """What the message does to the facts before it, beyond what the rules have `found`."""
        at, speaker = message.at or NEVER, message.name or ""
        facts = [fact for fact in self._facts if fact[0].at <= at and fact[0].speaker == speaker]
        for new in found:
            facts = [fact for fact in facts if not _settles(new, fact[0])]
        just_said = range(message.position - 2, message.position)
        latest = [
            held for said, held in facts if said.position in just_said and said.conversation == conversation
        ]
        return revisions(message.text, [held for _, held in facts], [] if found else latest)

    def outquoted(self, conversation: str, found: Sequence[Statement]) -> Iterator[str]:
        """The doubts that these push out: only a fact's latest two are quoted."""
        for new in (statement for statement in found if statement.effect == "doubt"):
            alike = (conversation, "doubt", new.slot, new.value)
            ids = [id for id, s in self.said.items() if (s.conversation, s.effect, s.slot, s.value) == alike]
            yield from sorted(ids, key=lambda id: self.said[id].position)[:-1]

    def _watch(self, statements: dict[str, Said]) -> None:
        watched = [item for item in statements.items() if not item[1].slot.startswith(_UNWATCHED)]
        watched.sort(key=lambda item: (item[1].slot.startswith(_BASICS), item[1].at))
        self.said = dict(watched[-MOST_WATCHED:])
        current = merged(item for item in self.said.items() if item[1].effect != "doubt").current()
        self._held = {id: self._held.get(id) or Held.of(s.slot, s.value) for id, s in current.items()}
        self._facts = [(said, self._held[id]) for id, said in current.items()]


def _settles(new: Statement, old: Said) -> bool:
    return new.slot == old.slot and (new.effect != "add" or new.value == old.value)
