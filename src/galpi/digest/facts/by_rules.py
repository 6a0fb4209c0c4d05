"""The job that reads each user message with the rules, in order."""

from collections.abc import Collection
from datetime import tzinfo
from itertools import islice

from galpi.digest.facts.forgetting import obey
from galpi.digest.facts.storing import store
from galpi.digest.records import Progress, Ration
from galpi.digest.rules.cues import may_ask_to_forget
from galpi.digest.rules.statement import Forget
from galpi.ledger import rewriting
from galpi.ledger.change import Change
from galpi.ledger.jobs import Effort
from galpi.ledger.ledger import Ledger
from galpi.ledger.records import Head
from galpi.messages.message import Message

BATCH = 200  # messages to a commit; the user's turns wait while one is read
MOST_UNREAD = 120  # messages that state nothing, before the cursor is moved past them


class _Quiet:
    """How far past the stored cursors this process has read, and found nothing to store."""

    def __init__(self) -> None:
        self.marks: dict[str, tuple[int, int]] = {}  # a conversation's rewrites, and a position

    @property
    def nbytes(self) -> int:
        return 200 * len(self.marks)

    def until(self, conversation: str, head: Head) -> int:
        rewrites, position = self.marks.get(conversation, (0, 0))
        return position if rewrites == head.rewrites else 0


def forget_request(message: Message) -> Forget | None:
    """Cheap enough for every turn: the rules are not even loaded until a message has one of their verbs."""
    if message.role != "user" or not may_ask_to_forget(message.text):
        return None
    from galpi.digest.rules import forgetting

    return forgetting.forget_request(message.text)


class RuleFacts:
    name = "facts"

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone

    def pending(self, ledger: Ledger, conversations: Collection[str], effort: Effort) -> bool:
        behind = (conversation for conversation in conversations if _is_behind(ledger, conversation))
        return any(effort == "flush" or _is_worth_a_commit(ledger, conversation) for conversation in behind)

    def run(self, ledger: Ledger, conversations: Collection[str], effort: Effort) -> None:
        for conversation in sorted(conversations):
            self.catch_up(ledger, conversation)

    def catch_up(self, ledger: Ledger, conversation: str, *, obeying: bool = True) -> None:
        """Without `obeying`, it stops before the first request to forget."""
        while True:
            with ledger:
                if not _is_behind(ledger, conversation):
                    return
                stop = ledger.update(lambda change: self._read(change, conversation), current=True)
                if stop and not obeying:
                    return
                if stop:
                    self._forget(ledger, conversation, *stop)

    def _forget(self, ledger: Ledger, conversation: str, message: Message, request: Forget) -> None:
        from galpi.digest.rules.reader import statements

        if request.scope in ("named", "everything"):
            for other in set(ledger.table(Head)) - {conversation}:
                self.catch_up(ledger, other, obeying=False)

        def plan(change: Change) -> None:
            progress = change.edit(Progress, conversation)
            if progress.by_rules < message.position:
                progress.by_rules = message.position
                change.edit(Ration, "").turns += 1
                if ledger.log.pick([(conversation, message.position)]):
                    progress.forgetting = obey(change, conversation, message, request)
                    store(change, conversation, message, statements(request.after), "rules", self._zone)

        ledger.update(plan)

    def _read(self, change: Change, conversation: str) -> tuple[Message, Forget] | None:
        """Read a batch. A request to forget ends it, since that needs all before it to be stored."""
        from galpi.digest.facts.reading import read

        ledger, progress = change.ledger, change.edit(Progress, conversation)
        head = ledger.head(conversation)
        change.exclusive()
        muted, late, quiet = head.muted, [], ledger.attached(_Quiet).until(conversation, head)
        for message in ledger.log.pick((conversation, n) for n in progress.edited if n not in muted).values():
            if message.role == "user":
                read(change, conversation, message, self._zone)
        progress.edited = ()
        batch = list(islice(ledger.log.since(conversation, progress.by_rules + 1), BATCH))
        stop = None
        for message in batch:
            if message.role == "user" and message.position > quiet and message.position not in muted:
                if request := forget_request(message):
                    stop = message, request
                    break
                read(change, conversation, message, self._zone)
            if message.opens_turn:
                progress.forgetting = False
                change.edit(Ration, "").turns += 1
            elif progress.forgetting and message.role != "system":
                late.append(message.position)
            progress.by_rules = message.position
        if not stop and len(batch) < BATCH:
            progress.by_rules = max(progress.by_rules, head.next - 1)
        if late:
            rewriting.mute(change, conversation, late)
        return stop


def _is_behind(ledger: Ledger, conversation: str) -> bool:
    head, progress = ledger.head(conversation), ledger.table(Progress).get(conversation, Progress())
    return head.exists and (progress.by_rules < head.next - 1 or bool(progress.edited))


def _is_worth_a_commit(ledger: Ledger, conversation: str) -> bool:
    """Most turns state nothing, and moving the cursor past each would double the writes."""
    from galpi.digest.facts.reading import is_telling

    head, progress = ledger.head(conversation), ledger.table(Progress).get(conversation, Progress())
    if progress.edited or progress.forgetting or head.next - progress.by_rules > MOST_UNREAD:
        return True
    quiet = ledger.attached(_Quiet)
    read = max(progress.by_rules, quiet.until(conversation, head))
    for message in ledger.log.since(conversation, read + 1):
        if message.role == "user" and (forget_request(message) or is_telling(message.text)):
            return True
        quiet.marks[conversation] = head.rewrites, message.position
    return False
