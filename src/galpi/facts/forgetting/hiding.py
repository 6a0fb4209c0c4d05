"""The transactions that hide what a message asks to have forgotten, and that bring it back."""

from collections.abc import Collection, Iterable, Sequence
from hashlib import sha256

from msgspec.structs import replace

from galpi.facts.forgetting.records import ForgetTarget, HiddenFact, Hiding
from galpi.facts.forgetting.requests import Request, request_in
from galpi.facts.forgetting.sweep import positions_reached, reached_in_turn
from galpi.facts.forgetting.targets import (
    all_facts,
    own_facts,
    remainder,
    repeats,
    resolve,
    target_of_facts,
    with_text,
)
from galpi.facts.profile import merged
from galpi.facts.records import FactCursor, FactRecord
from galpi.facts.removal import facts_outlive, goes_with, is_by_forgetting
from galpi.messages.message import Message
from galpi.session import muting
from galpi.session.log import Place
from galpi.session.lookup import forks_of, turn_around
from galpi.session.records import NEVER
from galpi.session.session import Removal, Transaction, UserSession

FACTS_AT_ONCE = 300  # with the request; any more go when their conversations are swept


def hiding_id(message: Message) -> str:
    """The same for a fork's copy, and another once the message is edited."""
    return _short_hash(message.id, (message.edited_at or NEVER).timestamp())


def note_request(transaction: Transaction, conversation: str, message: Message) -> None:
    """If the message asks to forget, and that is not known yet, leave it to be carried out."""
    id = hiding_id(message)
    if request_in(message) and not transaction.session.ever_stored(Hiding, id):
        transaction.exclusive()
        transaction.put(id, Hiding("asked", conversation, message.position, message.id))


def begin(transaction: Transaction, id: str) -> None:
    """Work out what a noted request means, and hide that in its own conversation."""
    session = transaction.session
    hiding = transaction.get(Hiding, id)
    if not hiding or hiding.state != "asked":
        return
    conversation = hiding.conversation
    turn = turn_around(session, conversation, hiding.position)
    message = next((said for said in turn if said.id == hiding.message), None)
    request = request_in(message) if message else None
    resolved = None
    if message and request and _is_meant(session, conversation, turn, request):
        resolved = resolve(session, conversation, message, request)
    if not (message and request and resolved):
        transaction.remove(Hiding, id)
        return
    target = resolved.target
    # The request's own turn goes too, unless the talk goes on from it: "Forget that. What's the time?"
    if not (request.says_more or request.may_be_a_task):
        target = replace(target, messages=target.messages | {message.id})
    _start(transaction, id, conversation, turn, target, resolved.facts)


def _is_meant(session: UserSession, conversation: str, turn: Sequence[Message], request: Request) -> bool:
    """Not if it was said to a person, in an imported chat. In a role-play, only if it names something."""
    if any(said.role == "assistant" and said.name and said.source_id for said in turn):
        return False
    cursor = session.record(FactCursor, conversation) or FactCursor()
    return request.scope == "named" or not cursor.in_scene(turn[0].position)


def hide_for(
    transaction: Transaction,
    conversation: str,
    message: Message,
    ids: Collection[str],
    places: Collection[Place],
) -> None:
    """Hide given facts and messages on behalf of a message. If that is not stored, nothing can lift it."""
    session = transaction.session
    turn = turn_around(session, conversation, message.position)
    is_stored = any(said.id == message.id for said in turn)
    if is_stored:
        speaker = turn[0].name or ""
    else:
        turn = [message]
        speaker = next((fact.speaker for id, fact in all_facts(session).items() if id in ids), "")
    own = own_facts(session, conversation, replace(message, position=turn[-1].position + 1), speaker)
    meant = [
        id
        for id, fact in own.items()
        if id in ids or any((fact.conversation, position) in places for position in fact.sources)
    ]
    facts = {id: own[id] for id in sorted(merged(own.items()).with_history(meant))}
    if not (facts or places):
        return
    target = target_of_facts(session, facts, speaker)
    target = replace(
        target,
        messages=target.messages | {said.id for said in session.log.without_media.pick(places).values()},
    )
    id = hiding_id(message)
    if not transaction.get(Hiding, id):
        transaction.put(id, Hiding("asked", conversation, message.position if is_stored else 0, message.id))
    _start(transaction, id, conversation, turn, target, facts)


def _start(
    transaction: Transaction,
    id: str,
    conversation: str,
    turn: Sequence[Message],
    target: ForgetTarget,
    facts: Collection[str],
) -> None:
    """Hide the facts, those that repeat them, and what the target reaches up to the end of this turn."""
    session = transaction.session
    transaction.exclusive()
    earlier = own_facts(session, conversation, turn[0], target.speaker or "")
    repeating = [id for id, fact in earlier.items() if target.clues and repeats(fact, target.clues)]
    hiding = transaction.edit(Hiding, id)
    hiding.state = "sweeping"
    hiding.target = target
    hiding.facts = tuple(dict.fromkeys([*hiding.facts, *facts, *repeating]))
    # Those that were asked for go first, since they cross conversations even while nothing else does.
    known = all_facts(session)
    asked_first = sorted(hiding.facts, key=lambda fact: fact in known and not known[fact].asked)
    _hide_facts(transaction, id, asked_first[:FACTS_AT_ONCE])

    last = turn[-1].position
    positions = positions_reached(session, conversation, replace(target, until=None), turn[0].position - 1)
    if target.everything and turn[0].id not in target.messages:  # the turn stays, but for what it repeats
        target = _target_of(session, hiding)
    positions += [said.position for said in reached_in_turn(turn, conversation, target)]
    muting.hide(transaction, conversation, positions, id)
    _hide_facts_of(transaction, id, {conversation: last}, spared=turn[0].id)


def extend(transaction: Transaction, conversation: str, turn: Sequence[Message]) -> None:
    """The rest of a turn may come in commits of its own. Hide it as if it had come with the request."""
    session = transaction.session
    positions = [message.position for message in turn]
    for id, hidden in session.conversation(conversation).hidden.items():
        hiding = session.table(Hiding).get(id)
        if not (turn and hiding and hiding.state != "lifting"):
            continue
        if positions[0] in hidden:
            muting.hide(transaction, conversation, positions, id)
        elif hiding.conversation == conversation and hiding.position in positions:
            echoes = reached_in_turn(turn, conversation, _target_of(session, hiding))
            muting.hide(transaction, conversation, [message.position for message in echoes], id)


def _target_of(session: UserSession, hiding: Hiding) -> ForgetTarget:
    """What repeats the facts that it hides."""
    known = all_facts(session)
    return target_of_facts(session, {id: known[id] for id in hiding.facts if id in known}, None)


def sweep(transaction: Transaction, id: str, conversations: Iterable[str], last: int | None = None) -> None:
    """Hide what the hiding reaches in those that it has not swept.

    With `last`, only up to that position, and the conversation is marked so that its later turns are spared.
    """
    session = transaction.session
    hiding = transaction.get(Hiding, id)
    if not (hiding and hiding.target):
        return
    transaction.exclusive()
    swept = {}
    for conversation in conversations:
        record = session.conversation(conversation)
        if id in record.hidden:
            continue
        swept[conversation] = record.next - 1 if last is None else last
        positions = positions_reached(session, conversation, hiding.target, swept[conversation])
        if positions or last is not None:
            muting.hide(transaction, conversation, positions, id)
    _hide_facts_of(transaction, id, swept)


def finish(transaction: Transaction, id: str) -> None:
    """All conversations are swept, so the words that were looked for need not be kept."""
    hiding = transaction.get(Hiding, id)
    if hiding and hiding.state == "sweeping":
        _hide_facts(transaction, id, hiding.facts)  # some outlive their conversations
        transaction.put(id, replace(transaction.edit(Hiding, id), state="done", target=None))
        transaction.exclusive()
        transaction.purge = True


def on_removal(transaction: Transaction, removal: Removal) -> None:
    """Hidden facts go with their sources. A hiding is lifted when its message is taken back."""
    session = transaction.session
    if is_by_forgetting(removal):
        return
    if not facts_outlive(session, removal):
        for id, hidden in session.table(HiddenFact).items():
            if goes_with(hidden.fact, removal):
                transaction.remove(HiddenFact, id)
                transaction.remove(FactRecord, id)  # this very transaction may have brought it back
    for id in session.table(Hiding):
        hiding = transaction.get(Hiding, id)
        is_here = hiding and hiding.position and hiding.conversation == removal.conversation
        if hiding and is_here and removal.covers(hiding.position):
            _take_back(transaction, id, hiding, removal)


def _take_back(transaction: Transaction, id: str, hiding: Hiding, removal: Removal) -> None:
    if holder := _other_holder(transaction, hiding):
        transaction.put(id, replace(hiding, conversation=holder))
    elif removal.cause in ("expired", "erased"):  # nobody took the request back
        transaction.put(id, replace(hiding, position=0))
    else:
        transaction.put(id, replace(hiding, state="lifting", target=None, position=0))
        for fact in hiding.facts:
            _restore_fact(transaction, id, fact)
        for fact in hiding.remainders:
            transaction.remove(FactRecord, fact)
            transaction.remove(HiddenFact, fact)


def _other_holder(transaction: Transaction, hiding: Hiding) -> str | None:
    """A fork that still has the request, as after an undo in the original."""
    session = transaction.session
    going = {removal.conversation for removal in transaction.removals if removal.covers(hiding.position)}
    forks = [fork for fork in forks_of(session, hiding.conversation) if fork not in going]
    copies = session.log.without_media.pick((fork, hiding.position) for fork in forks)
    return next((fork for (fork, _), copy in copies.items() if copy.id == hiding.message), None)


def _restore_fact(transaction: Transaction, hiding: str, id: str) -> None:
    hidden = transaction.get(HiddenFact, id)
    if hidden is None:
        return
    if others := tuple(other for other in hidden.hidings if other != hiding):
        transaction.put(id, replace(hidden, hidings=others))
    else:
        transaction.remove(HiddenFact, id)
        transaction.put(id, hidden.fact)


def _hide_facts_of(transaction: Transaction, id: str, swept: dict[str, int], spared: str = "") -> None:
    """Hide the facts that these conversations have yielded, each up to a position, since the request."""
    hiding = transaction.edit(Hiding, id)
    target = hiding.target
    if target is None:  # another process has finished while this plan read, so it will be made again
        return
    listed = set(hiding.facts)

    def is_reached(fact: FactRecord) -> bool:
        if fact.speaker != target.speaker or (target.until and fact.at > target.until):
            return False
        return (target.everything and fact.message != spared) or repeats(fact, target.clues)

    found = [
        fact_id
        for fact_id, fact in all_facts(transaction.session).items()
        if fact.position <= swept.get(fact.conversation, -1)
        and fact_id not in hiding.remainders
        and (fact_id in listed or is_reached(fact))
    ]
    hiding.facts = tuple(dict.fromkeys([*hiding.facts, *found]))
    _hide_facts(transaction, id, found)


def _hide_facts(transaction: Transaction, hiding_id: str, ids: Iterable[str]) -> None:
    hiding = transaction.edit(Hiding, hiding_id)
    for id in ids:
        if hidden := transaction.get(HiddenFact, id):
            if hiding_id not in hidden.hidings:
                transaction.put(id, replace(hidden, hidings=(*hidden.hidings, hiding_id)))
        elif fact := transaction.get(FactRecord, id):
            transaction.remove(FactRecord, id)
            transaction.put(id, HiddenFact(fact, (hiding_id,)))
            if hiding.target and (rest := remainder(fact, hiding.target.clues)):
                rest_id = _short_hash(id, hiding_id)
                transaction.put(rest_id, with_text(fact, rest))
                hiding.remainders += (rest_id,)


def _short_hash(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:12]
