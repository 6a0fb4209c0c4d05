"""The job that reads each conversation for facts, in order and with no model."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from galpi.derived.quota import ModelCallQuota
from galpi.facts.bursts import MOST_MESSAGES, Burst, bursts_in
from galpi.facts.forgetting.hiding import note_request
from galpi.facts.forgetting.requests import request_in
from galpi.facts.index import facts_at
from galpi.facts.records import FactCursor, FactRecord, new_id
from galpi.messages.message import Message
from galpi.session.checkpoints.backlogs import backlog
from galpi.session.jobs import Effort
from galpi.session.records import ConversationRecord
from galpi.session.session import Transaction, UserSession

BATCH = 100  # messages to a commit; the user's turns wait while one is read
MOST_UNREAD = 120  # messages that state nothing, before the cursor is moved past them
MOST_READ_IN_A_TURN = 1_000  # messages; a longer backlog is left to the worker
MOST_QUIET = 16  # conversations that state nothing, before their cursors are moved
SCENE_MESSAGES = 60  # a role-play that nobody ends is taken to last this long
_MOST_SCENES = 8


class Findings:
    """The facts that called for a commit, until it is made, so that their burst is read only once."""

    def __init__(self) -> None:
        self.by_burst: dict[Hashable, list[FactRecord]] = {}

    @property
    def nbytes(self) -> int:
        return 1_000 * len(self.by_burst)


class _Progress:
    """What this process knows beyond the stored cursors."""

    def __init__(self) -> None:
        # How far it has read and found nothing to store: a conversation's rewrites, and a position.
        self.quiet: dict[str, tuple[int, int]] = {}
        # Its rewrites, cursor and end when it was last looked at, and whether that called for a commit.
        self.looked_at: dict[str, tuple[tuple[int, int, int], bool]] = {}

    @property
    def nbytes(self) -> int:
        return 200 * (len(self.quiet) + len(self.looked_at))

    def quiet_until(self, conversation: str, record: ConversationRecord) -> int:
        rewrites, position = self.quiet.get(conversation, (0, 0))
        return position if rewrites == record.rewrites else 0


class RuleFacts:
    """Stores the facts that the rules and the scorer find."""

    name = "facts"

    def __init__(self, on_read: Callable[[UserSession], None]) -> None:
        """`on_read` is called after each run, with the session locked."""
        self._on_read = on_read

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        return bool(_to_read(session, conversations, effort))

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        with session:
            unread = _to_read(session, conversations, effort)
        for conversation in unread:
            self.catch_up(session, conversation)
        with session:
            _behind(session)  # which empties the backlog, for a checkpoint
            session.slot(Findings).by_burst.clear()  # another process may have stored them
            self._on_read(session)

    def read_to(self, session: UserSession, conversation: str) -> int:
        """The last position whose turns the quota of model calls has counted."""
        cursor = _cursor(session, conversation)
        return max(cursor.by_rules, cursor.obeyed)

    def catch_up_if_near(self, session: UserSession, conversation: str, end: int) -> None:
        """Read now, if something before the position `end` is unread and there is not too much to read."""
        read = _cursor(session, conversation).by_rules
        is_near = _unread(session, conversation) <= MOST_READ_IN_A_TURN
        if read < end - 1 and is_near and _is_worth_a_commit(session, conversation):
            self.catch_up(session, conversation)

    def catch_up(self, session: UserSession, conversation: str) -> None:
        while True:
            with session:
                if not _is_behind(session, conversation):
                    return
                session.update(lambda transaction: _read_batch(transaction, conversation), current=True)


def _behind(session: UserSession) -> list[str]:
    """The conversations with messages beyond their stored cursors."""
    return backlog(session, RuleFacts.name, lambda id: _is_behind(session, id), FactCursor)


def _to_read(session: UserSession, conversations: Collection[str], effort: Effort) -> list[str]:
    """The conversations that are worth reading now, among them those that a dead process left."""
    behind = _behind(session)
    if effort == "flush":
        return sorted(behind)
    if len(behind) <= MOST_QUIET:
        return sorted(id for id in behind if _is_worth_a_commit(session, id))
    # So many that all cursors should move: else every new process would look at them all again.
    if effort == "background":
        return sorted(behind)
    short = (id for id in behind if _unread(session, id) <= MOST_UNREAD)  # closing must be quick
    written = [id for id in behind if id in conversations and _is_worth_a_commit(session, id)]
    return sorted({*written, *islice(short, MOST_QUIET)})


def _read_batch(transaction: Transaction, conversation: str) -> None:
    session = transaction.session
    if not _is_behind(session, conversation):  # it was read or erased since the caller looked
        return
    cursor = transaction.edit(FactCursor, conversation)
    record = session.conversation(conversation)
    transaction.exclusive()
    transaction.is_redoable = True

    bursts: dict[int, Burst] = {}  # by their first positions
    for position in cursor.edited:
        last = min(position + MOST_MESSAGES, cursor.by_rules)
        around = session.log.without_media.stream(conversation, position - MOST_MESSAGES, last)
        for burst in bursts_in(around, record.muted):
            if burst.messages[0].position <= position <= burst.messages[-1].position:
                bursts[burst.messages[0].position] = burst
    cursor.edited = ()

    # A burst may have grown since it was read, so it is read again.
    first = cursor.burst or cursor.by_rules + 1
    messages = list(islice(_from(session, conversation, first), BATCH))
    unread = [message for message in messages if message.position > cursor.by_rules]
    quiet = session.slot(_Progress).quiet_until(conversation, record)
    new = bursts_in(messages, record.muted)
    for burst in new:
        if burst.messages[-1].position > max(cursor.by_rules, quiet):
            bursts[burst.messages[0].position] = burst
    _store(transaction, conversation, cursor, bursts.values())
    for message in unread:  # those of an import, or of a process that ended before it could act on them
        if message.position > cursor.obeyed and message.position not in record.muted:
            note_request(transaction, conversation, message)

    if turns := [message for message in unread if message.opens_turn and message.position > cursor.obeyed]:
        transaction.edit(ModelCallQuota, "").turns += len(turns)
    is_open = bool(new) and new[-1].messages[-1] is messages[-1]
    cursor.burst = new[-1].messages[0].position if is_open else 0
    cursor.by_rules = (
        messages[-1].position if len(messages) == BATCH else max(cursor.by_rules, record.next - 1)
    )


def _from(session: UserSession, conversation: str, first: int) -> Iterator[Message]:
    """The messages from a position on, after the one before if that is the bot's: it may be a question."""
    for message in session.log.since(conversation, max(first - 1, 1)):
        if message.position >= first or message.role == "assistant":
            yield message


def _store(transaction: Transaction, conversation: str, cursor: FactCursor, bursts: Iterable[Burst]) -> None:
    """Make the stored facts of these bursts what they state now. One that is unchanged keeps its id."""
    session = transaction.session
    for burst in bursts:
        found = _facts_in(session, conversation, cursor, burst, keep=False)
        for message in burst.messages:
            stored = facts_at(session, conversation, message.position)
            earlier = {id: fact for id, fact in stored.items() if fact.by == "rules"}
            if message.position <= cursor.obeyed and any(not fact.asked for fact in earlier.values()):
                found += _upgraded(conversation, message, found)
            for id, fact in earlier.items():
                same = [new for new in found if replace(new, order=fact.order) == fact]
                if fact.asked and fact.position <= cursor.obeyed:  # remembered in format 1, so it stays
                    same = [new for new in found if new.asked and new.position == fact.position]
                elif not same:
                    transaction.remove(FactRecord, id)
                found = [new for new in found if new not in same]
        for fact in found:
            transaction.put(new_id(), fact)


def _upgraded(conversation: str, message: Message, found: list[FactRecord]) -> list[FactRecord]:
    """The user's words for a fact of format 1 that the scorer passes over, so that no upgrade loses it."""
    from galpi.facts.reading import likeliest_fact

    if any(message.position in fact.sources for fact in found):
        return []
    fact = likeliest_fact(message, conversation)
    return [fact] if fact else []


def _facts_in(
    session: UserSession, conversation: str, cursor: FactCursor, burst: Burst, *, keep: bool
) -> list[FactRecord]:
    """What the burst states, if it is no make-believe. A role-play's start or end is noted in the cursor.

    With `keep`, the next call for the same burst gets the facts without reading it.
    """
    # The rules and the scorer's weights take a while to load, so `import galpi` leaves them.
    from galpi.facts.reading import facts_in
    from galpi.text.own_words import scene_change

    for message in burst.messages:
        position = message.position
        scene = scene_change(message.text)
        if scene == "begins" and all(first != position for first, _ in cursor.scenes):
            cursor.scenes = (*cursor.scenes, (position, position + SCENE_MESSAGES))[-_MOST_SCENES:]
        elif scene == "ends":
            cursor.scenes = tuple((first, min(last, position)) for first, last in cursor.scenes)
    real = [message for message in burst.messages if not cursor.in_scene(message.position)]
    if not real:
        return []

    def previous() -> Message | None:
        before = session.log.without_media.stream(conversation, last=real[0].position - 1, backward=True)
        found = next((m for m in islice(before, MOST_MESSAGES) if m.role == "user"), None)
        if not found or found.name != real[0].name or cursor.in_scene(found.position):
            return None
        return None if found.position in session.conversation(conversation).muted else found

    findings = session.slot(Findings).by_burst
    positions = tuple(message.position for message in (burst.question, *real) if message)
    key = (conversation, session.conversation(conversation).rewrites, positions)
    found = findings.pop(key, None) or facts_in(Burst(real, burst.question), conversation, previous)
    if keep and found:
        findings[key] = found
    return found


def _cursor(session: UserSession, conversation: str) -> FactCursor:
    return session.record(FactCursor, conversation) or FactCursor()


def _unread(session: UserSession, conversation: str) -> int:
    """How many messages lie beyond the stored cursor."""
    return session.conversation(conversation).next - 1 - _cursor(session, conversation).by_rules


def _is_behind(session: UserSession, conversation: str) -> bool:
    record = session.conversation(conversation)
    cursor = _cursor(session, conversation)
    return record.exists and (cursor.by_rules < record.next - 1 or bool(cursor.edited))


def _is_worth_a_commit(session: UserSession, conversation: str) -> bool:
    """Most turns state nothing, and moving the cursor past each would double the writes."""
    record = session.conversation(conversation)
    cursor = _cursor(session, conversation)
    if cursor.edited or cursor.burst or cursor.by_rules < cursor.obeyed:
        return True
    if _unread(session, conversation) > MOST_UNREAD:
        return True
    progress = session.slot(_Progress)
    state = (record.rewrites, cursor.by_rules, record.next)
    looked_at, is_worth = progress.looked_at.get(conversation, (None, False))
    if looked_at != state:
        is_worth = _states_something(session, conversation, cursor)
        progress.looked_at[conversation] = state, is_worth
    return is_worth


def _states_something(session: UserSession, conversation: str, cursor: FactCursor) -> bool:
    """Whether the unread messages hold a fact, a request to forget, or a role-play's start or end."""
    record = session.conversation(conversation)
    progress = session.slot(_Progress)
    read = max(cursor.by_rules, progress.quiet_until(conversation, record))
    messages = list(_from(session, conversation, read + 1))
    if any(map(request_in, messages)):
        return True
    trial = replace(cursor)
    for burst in bursts_in(messages, record.muted):
        if _facts_in(session, conversation, trial, burst, keep=True) or trial != cursor:
            return True
    answered = [message.position for message in messages if message.role == "assistant"]
    if answered:  # a burst after the last answer may yet grow
        progress.quiet[conversation] = record.rewrites, answered[-1]
    return False
