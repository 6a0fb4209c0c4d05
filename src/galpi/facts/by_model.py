"""The job that has a model add, rewrite and end facts."""

from collections.abc import Callable, Collection
from datetime import tzinfo
from itertools import islice

from galpi.derived.quota import ModelCallQuota, fact_calls_left
from galpi.derived.snapshot import SourceSnapshot
from galpi.facts.bursts import bursts_in
from galpi.facts.by_rules import RuleFacts
from galpi.facts.index import facts_of
from galpi.facts.lines import ProfileLine
from galpi.facts.operations import Update, update_in
from galpi.facts.profile import plain
from galpi.facts.prompt import Guidance, Said, prompt_for
from galpi.facts.records import FactCursor, FactRecord
from galpi.facts.superseded import supersede
from galpi.facts.views import Audience, Views, audience_of
from galpi.models.model import Model
from galpi.session.changes import ChangeFeed
from galpi.session.jobs import Effort, WaitsForModel
from galpi.session.records import NEVER, ConversationRecord
from galpi.session.session import Transaction, UserSession

BATCH_TOKENS = 4_000  # of new messages, in one call
MOST_READ = 600  # messages looked through for one call
MOST_KNOWN = 100  # facts shown in one call
LEAST_MESSAGES = 10  # worth a call that nobody is waiting for
LATEST_CONVERSATIONS = 8  # read along with those just written to, so that short ones are not left out
SURE_SCORE = 0.95  # a statement that stands although the model passed over its message
_TOKENS_PER_LINE = 5


class _Latest:
    """The conversations that changed last."""

    nbytes = 100 * LATEST_CONVERSATIONS

    def __init__(self) -> None:
        self._changes = ChangeFeed(ConversationRecord)
        self._ids: list[str] = []

    def of(self, session: UserSession) -> list[str]:
        latest_first = dict.fromkeys([*self._changes.take(session), *self._ids])
        self._ids = list(islice(latest_first, LATEST_CONVERSATIONS))
        return self._ids


class _Batch:
    """The messages for one call, from conversations that may all see the same facts."""

    def __init__(self, audience: Audience) -> None:
        self.audience = audience
        self.said: list[Said] = []
        self.spans: dict[SourceSnapshot, tuple[int, int]] = {}  # the first and last positions read
        self._tokens = 0
        self._messages = 0

    @property
    def is_full(self) -> bool:
        return self._tokens >= BATCH_TOKENS or self._messages >= MOST_READ

    def read(self, session: UserSession, conversation: str) -> None:
        """Add the conversation's next messages, as far as the rules have read and there is room."""
        snapshot = SourceSnapshot.take(session, conversation)
        cursor = _cursor(session, conversation)
        record = session.conversation(conversation)
        first = cursor.by_model + 1
        last = min(cursor.by_rules, max(first, record.floor) + MOST_READ)
        if last < first:
            return
        for burst in bursts_in(session.log.without_media.stream(conversation, first - 1, last), record.muted):
            if self.is_full:
                last = burst.messages[0].position - 1
                break
            for message in burst.messages:
                if (
                    message.position >= first
                    and message.text.strip()
                    and not cursor.in_scene(message.position)
                ):
                    said = Said(
                        conversation, message, burst.question if message is burst.messages[0] else None
                    )
                    self.said.append(said)
                    self._tokens += session.tokenizer.count(said.question + said.text) + _TOKENS_PER_LINE
        self._messages += last - max(first, record.floor) + 1
        self.spans[snapshot] = (first, last)


class ModelFacts(WaitsForModel):
    """Shows a model the new turns and the related facts, as far as the quota of calls allows."""

    name = "model facts"

    def __init__(
        self,
        rules: RuleFacts,
        model: Model,
        guidance: Guidance,
        zone: tzinfo,
        crosses: Callable[[UserSession], bool],
    ) -> None:
        self._rules = rules
        self._model = model
        self._guidance = guidance
        self._zone = zone
        self._crosses = crosses

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        return bool(self._due(session, conversations, effort))

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        while True:
            with session:
                due = self._due(session, conversations, effort)
            if not (due and self._call(session, due)):
                return

    def _due(self, session: UserSession, conversations: Collection[str], effort: Effort) -> list[str]:
        """Conversations that may be read in one call and are worth it, oldest first."""
        if effort == "closing":
            return []
        groups: dict[Audience, list[str]] = {}
        unread = [
            id for id in {*conversations, *session.slot(_Latest).of(session)} if _unread(session, id) > 0
        ]
        for id in sorted(unread, key=lambda id: (session.conversation(id).updated, id)):
            groups.setdefault(audience_of(session, id, self._crosses(session)), []).append(id)
        for group in groups.values():
            is_enough = effort == "flush" or sum(_unread(session, id) for id in group) >= LEAST_MESSAGES
            if is_enough and fact_calls_left(session, group[-1], self._rules.read_to(session, group[-1])) > 0:
                return group
        return []

    def _call(self, session: UserSession, conversations: list[str]) -> bool:
        """Have one batch read, and say whether that got anywhere."""
        with session:
            batch = _Batch(audience_of(session, conversations[0], self._crosses(session)))
        for conversation in conversations:
            self._rules.catch_up(session, conversation)
            with session:
                if audience_of(session, conversation, self._crosses(session)) == batch.audience:
                    batch.read(session, conversation)
            if batch.is_full:
                break
        with session:
            known = self._related(session, batch) if batch.said else {}
        update = Update({}, is_reliable=False)
        if batch.said:
            reply = self._model(prompt_for(list(known.values()), batch.said, self._guidance, self._zone))
            update = update_in(reply.text, known, batch.said, self._guidance.fields)
        with session:
            return bool(batch.spans) and session.update(
                lambda transaction: _store(transaction, batch, known, update)
            )

    def _related(self, session: UserSession, batch: _Batch) -> dict[str, FactRecord]:
        """The current facts that the new messages may bear on, then the main ones. In the order said."""
        view = session.slot(Views).for_audience(session, batch.audience, session.tokenizer, self._zone)
        latest = max(said.message.at or NEVER for said in batch.said)

        def is_known(line: ProfileLine) -> bool:
            fact = line.fact
            if fact.only_ends or not view.holds(line, lambda newer: newer.fact.at <= latest):
                return False
            is_read = fact.position <= _cursor(session, fact.conversation).by_model
            return not fact.conversation or (fact.at <= latest and (is_read or not _is_provisional(fact)))

        relevant = [
            line
            for said in batch.said
            for line in islice(filter(is_known, view.links.relevant(said.text)), 2)
        ]
        main = list(islice(filter(is_known, view.ranked), MOST_KNOWN))
        lines = list(dict.fromkeys([*main[: MOST_KNOWN // 2], *relevant, *main]))[:MOST_KNOWN]
        return {line.id: line.fact for line in sorted(lines, key=lambda line: view.order[line.id])}


def _store(transaction: Transaction, batch: _Batch, known: dict[str, FactRecord], update: Update) -> bool:
    """Store the update, unless something that the model was shown has changed or gone meanwhile."""
    if any(snapshot.epoch != transaction.session.epoch for snapshot in batch.spans):
        return False  # the user was erased, and even counting the call would bring them back
    if batch.said:
        transaction.edit(ModelCallQuota, "").fact_calls += 1
    for snapshot, (first, last) in batch.spans.items():
        cursor = transaction.get(FactCursor, snapshot.conversation)
        if not (cursor and cursor.by_model == first - 1 and snapshot.unchanged(transaction, first - 1, last)):
            return False
    if any(transaction.get(FactRecord, id) is None for id in known):
        return False

    facts = dict(update.facts)
    for snapshot, (first, last) in batch.spans.items():
        transaction.edit(FactCursor, snapshot.conversation).by_model = last
        for id, statement in facts_of(transaction.session, snapshot.conversation).items():
            if statement.by == "rules" and first <= statement.position <= last:
                _reconcile(transaction, id, statement, facts, update.is_reliable)
    for id, fact in facts.items():
        transaction.put(id, fact)
    return True


def _reconcile(
    transaction: Transaction, id: str, statement: FactRecord, facts: dict[str, FactRecord], is_reliable: bool
) -> None:
    """Where the rules and the model found the same, keep one. It may take some out of `facts`."""
    nearby = {
        new_id: fact
        for new_id, fact in facts.items()
        if fact.conversation == statement.conversation and fact.position in statement.sources
    }
    words = plain(statement.text)
    same = {i: fact for i, fact in nearby.items() if plain(fact.quote) in words or words in plain(fact.quote)}
    if not (is_reliable and _is_provisional(statement)):
        is_ended = {old for fact in facts.values() for old in fact.ends}
        for new_id, fact in same.items():
            if not (fact.ends or fact.key or new_id in is_ended):
                del facts[new_id]
        return
    for fact in same.values():
        fact.ends_topics = statement.ends_topics
        fact.topic = statement.topic if len(same) == 1 and not fact.only_ends else ""
    is_sure = statement.score >= SURE_SCORE or statement.topic or statement.ends_topics
    if same or (facts and (nearby or not is_sure)):
        supersede(transaction, id, statement)


def _is_provisional(fact: FactRecord) -> bool:
    """Whether the scorer chose it, so that it stands only until a model has read its message."""
    return fact.by == "rules" and not (fact.asked or fact.instruction)


def _cursor(session: UserSession, conversation: str) -> FactCursor:
    return session.record(FactCursor, conversation) or FactCursor()


def _unread(session: UserSession, conversation: str) -> int:
    record = session.conversation(conversation)
    return record.next - 1 - _cursor(session, conversation).by_model if record.exists else 0
