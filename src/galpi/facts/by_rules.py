"""The job that reads each user message with the rules, in order."""

from collections.abc import Collection
from datetime import tzinfo
from itertools import islice

from galpi.derived.quota import ModelCallQuota
from galpi.facts.records import FactCursor
from galpi.facts.removal import obey
from galpi.facts.rules.cues import may_ask_to_forget
from galpi.facts.rules.statement import Forget
from galpi.facts.storing import store
from galpi.messages.message import Message
from galpi.session import rewriting
from galpi.session.jobs import Effort
from galpi.session.records import ConversationRecord
from galpi.session.session import Transaction, UserSession

BATCH = 200  # messages to a commit; the user's turns wait while one is read
MOST_UNREAD = 120  # messages that state nothing, before the cursor is moved past them


class _ReadAhead:
    """How far past the stored cursors this process has read, and found nothing to store."""

    def __init__(self) -> None:
        self.marks: dict[str, tuple[int, int]] = {}  # a conversation's rewrites, and a position

    @property
    def nbytes(self) -> int:
        return 200 * len(self.marks)

    def until(self, conversation: str, record: ConversationRecord) -> int:
        rewrites, position = self.marks.get(conversation, (0, 0))
        return position if rewrites == record.rewrites else 0


def forget_request(message: Message) -> Forget | None:
    """Cheap enough for every turn: the rules are not even loaded until a message has one of their verbs."""
    if message.role != "user" or not may_ask_to_forget(message.text):
        return None
    from galpi.facts.rules import forgetting

    return forgetting.forget_request(message.text)


class RuleFacts:
    """Stores the facts that the rules find, and carries out requests to forget."""

    name = "facts"

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        behind = (conversation for conversation in conversations if _is_behind(session, conversation))
        return any(effort == "flush" or _is_worth_a_commit(session, conversation) for conversation in behind)

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        for conversation in sorted(conversations):
            self.catch_up(session, conversation)

    def read_to(self, session: UserSession, conversation: str) -> int:
        """The last position that the rules have read."""
        return session.table(FactCursor).get(conversation, FactCursor()).by_rules

    def catch_up(self, session: UserSession, conversation: str, *, obeying: bool = True) -> None:
        """Without `obeying`, it stops before the first request to forget."""
        while True:
            with session:
                if not _is_behind(session, conversation):
                    return
                stop = session.update(lambda transaction: self._read(transaction, conversation), current=True)
                if stop and not obeying:
                    return
                if stop:
                    self._forget(session, conversation, *stop)

    def _forget(self, session: UserSession, conversation: str, message: Message, request: Forget) -> None:
        from galpi.facts.rules.reader import statements

        if request.scope in ("named", "everything"):
            for other in set(session.table(ConversationRecord)) - {conversation}:
                self.catch_up(session, other, obeying=False)

        def plan(transaction: Transaction) -> None:
            cursor = transaction.edit(FactCursor, conversation)
            if cursor.by_rules < message.position:
                cursor.by_rules = message.position
                transaction.edit(ModelCallQuota, "").turns += 1
                if session.log.pick([(conversation, message.position)]):
                    cursor.forgetting = obey(transaction, conversation, message, request)
                    store(transaction, conversation, message, statements(request.after), "rules", self._zone)

        session.update(plan)

    def _read(self, transaction: Transaction, conversation: str) -> tuple[Message, Forget] | None:
        """Read a batch. A request to forget ends it, since that needs all before it to be stored."""
        from galpi.facts.reading import read

        session = transaction.session
        cursor = transaction.edit(FactCursor, conversation)
        record = session.conversation(conversation)
        transaction.exclusive()
        muted = record.muted
        late = []  # the rest of a turn that is being forgotten
        quiet = session.slot(_ReadAhead).until(conversation, record)
        for message in session.log.pick((conversation, n) for n in cursor.edited if n not in muted).values():
            if message.role == "user":
                read(transaction, conversation, message, self._zone)
        cursor.edited = ()
        batch = list(islice(session.log.since(conversation, cursor.by_rules + 1), BATCH))
        stop = None
        for message in batch:
            if message.role == "user" and message.position > quiet and message.position not in muted:
                if request := forget_request(message):
                    stop = message, request
                    break
                read(transaction, conversation, message, self._zone)
            if message.opens_turn:
                cursor.forgetting = False
                transaction.edit(ModelCallQuota, "").turns += 1
            elif cursor.forgetting and message.role != "system":
                late.append(message.position)
            cursor.by_rules = message.position
        if not stop and len(batch) < BATCH:
            cursor.by_rules = max(cursor.by_rules, record.next - 1)
        if late:
            rewriting.mute(transaction, conversation, late)
        return stop


def _is_behind(session: UserSession, conversation: str) -> bool:
    record = session.conversation(conversation)
    cursor = session.table(FactCursor).get(conversation, FactCursor())
    return record.exists and (cursor.by_rules < record.next - 1 or bool(cursor.edited))


def _is_worth_a_commit(session: UserSession, conversation: str) -> bool:
    """Most turns state nothing, and moving the cursor past each would double the writes."""
    from galpi.facts.reading import is_telling

    record = session.conversation(conversation)
    cursor = session.table(FactCursor).get(conversation, FactCursor())
    if cursor.edited or cursor.forgetting or record.next - cursor.by_rules > MOST_UNREAD:
        return True
    quiet = session.slot(_ReadAhead)
    read = max(cursor.by_rules, quiet.until(conversation, record))
    for message in session.log.since(conversation, read + 1):
        if message.role == "user" and (forget_request(message) or is_telling(message.text)):
            return True
        quiet.marks[conversation] = record.rewrites, message.position
    return False
