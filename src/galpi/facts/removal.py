"""Taking facts back, with their history and the turns that they came from."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import islice

from galpi.facts.profile import merged
from galpi.facts.records import FactRecord
from galpi.facts.rules.statement import Forget, plain
from galpi.messages.message import Message
from galpi.session import rewriting
from galpi.session.lookup import turn_around
from galpi.session.records import NEVER, ConversationRecord
from galpi.session.session import Transaction, UserSession
from galpi.text.sentences import split_sentences
from galpi.text.words import content_words, mentions

LOOK_BACK = 12  # messages in which "that" is looked for
_ADDRESSES_THE_USER = re.compile(r"\byour?\b|님|[사하계이으][시신]|[너넌네] ", re.I)


def forget_facts(transaction: Transaction, ids: Collection[str], *, with_echoes: bool = True) -> None:
    """Remove these facts, their history and their repeats, and mute the turns that they came from."""
    session = transaction.session
    transaction.exclusive()
    transaction.purge = True
    profile = merged(session.table(FactRecord).items())
    gone = {id: profile.records[id] for id in profile.with_history(ids)}
    values = {(fact.slot, fact.value) for fact in gone.values()}
    sources: dict[tuple[str, int], list[str]] = defaultdict(list)
    for fact in gone.values():
        sources[fact.conversation, fact.position] += [fact.value] if fact.value else []
    for id, fact in profile.records.items():
        beside = sources.get((fact.conversation, fact.position), ()) if fact.conversation else ()
        if (
            id in gone
            or (fact.slot, fact.value) in values
            or any(mentions(plain(fact.text), v) for v in beside)
        ):
            transaction.remove(FactRecord, id)
            gone[id] = fact
    mute_sources(transaction, list(gone.values()), with_echoes=with_echoes)


def mute_sources(transaction: Transaction, facts: list[FactRecord], *, with_echoes: bool = True) -> None:
    """Keep out of contexts the turns that these facts came from, and the answers that repeat them."""
    session = transaction.session
    for conversation in {fact.conversation for fact in facts} - {""}:
        own = [fact for fact in facts if fact.conversation == conversation]
        _mute_turns(transaction, conversation, {position for fact in own for position in fact.sources})
    for conversation in list(session.table(ConversationRecord)) if with_echoes else ():
        if echoes := _echoes(session, conversation, facts):
            rewriting.mute(transaction, conversation, echoes)


def obey(transaction: Transaction, conversation: str, message: Message, request: Forget) -> bool:
    """Carry out a request in a message. Returns whether its own turn is forgotten too."""
    session = transaction.session
    asked_at = message.at or NEVER
    earlier = {
        id: fact
        for id, fact in session.table(FactRecord).items()
        if fact.at <= asked_at and (fact.conversation != conversation or fact.position <= message.position)
    }
    positions: list[int] = []
    if request.scope == "this":
        ids: list[str] = []
    elif request.scope == "last":
        ids, positions = _last_said(session, conversation, message, earlier, request.tentative)
    elif request.scope == "named":
        ids = [id for id, fact in earlier.items() if _is_named(fact, request)]
        if request.words and not request.tentative:
            before = session.log.stream(conversation, last=message.position - 1, backward=True)
            said_here = (m for m in before if m.role == "user")
            positions = [m.position for m in said_here if _holds_all(m.text, request.words)]
    else:
        places = (
            [conversation] if request.scope == "conversation" else list(session.table(ConversationRecord))
        )
        ids = [
            id for id, fact in earlier.items() if request.scope == "everything" or fact.conversation in places
        ]
        for place in places:
            last = message.position if place == conversation else session.conversation(place).next
            said_before = (m for m in session.log.stream(place, last=last) if (m.at or NEVER) <= asked_at)
            rewriting.mute(transaction, place, [m.position for m in said_before if m.role != "system"])
    if request.tentative and not ids:
        return False
    forget_facts(transaction, ids, with_echoes=request.scope != "everything")  # then all are muted already
    # A request may repeat what it is about. "Forget that. What's the time?" does not, and goes on.
    whole_turn = request.scope != "last" or not request.after
    _mute_turns(transaction, conversation, [*positions, message.position] if whole_turn else positions)
    return whole_turn


def _last_said(
    session: UserSession, conversation: str, request: Message, facts: dict[str, FactRecord], tentative: bool
) -> tuple[list[str], list[int]]:
    """The facts that "that" means, and the position of the message that it means."""
    here = {id: fact for id, fact in facts.items() if fact.conversation == conversation}
    answer = ""
    for message in islice(
        session.log.stream(conversation, last=request.position - 1, backward=True), LOOK_BACK
    ):
        if message.role == "assistant":
            answer += " " + plain(message.text[:2000])
        elif message.role == "user":
            ids = [id for id, fact in here.items() if fact.position == message.position]
            if (
                not ids and not tentative and "?" in message.text
            ):  # "Where do I live?" "In Tampa." "Forget that."
                ids = [id for id, fact in facts.items() if fact.value and mentions(answer, fact.value)]
                ids = ids if len(answer) < 200 else []
            if ids or content_words(message.text[:200]):
                return ids, [message.position]
    return [], []


def _is_named(fact: FactRecord, request: Forget) -> bool:
    """Whether a request to forget means this fact."""
    text = f"{fact.text} {fact.value} {fact.slot}"
    in_slot = any(fact.slot == slot or fact.slot.startswith(slot + ".") for slot in request.slots)
    if not request.words:
        return in_slot
    if in_slot:
        return any(_holds_all(text, [word]) for word in request.words)
    matched = [word for word in request.words if _holds_all(text, [word])]
    if request.tentative:
        return 2 * len(matched) > len(request.words)
    return 2 * len(matched) >= len(request.words)


def _holds_all(text: str, words: Iterable[str]) -> bool:
    text = plain(text)
    return all(mentions(text, word.removesuffix("s") if len(word) > 3 else word) for word in words)


def _mute_turns(transaction: Transaction, conversation: str, positions: Iterable[int]) -> None:
    turns = (turn_around(transaction.session, conversation, position) for position in positions)
    rewriting.mute(transaction, conversation, {message.position for turn in turns for message in turn})


def _echoes(session: UserSession, conversation: str, facts: list[FactRecord]) -> list[int]:
    """Later answers that repeat one of the facts, and so would bring it back."""
    values = {fact.value for fact in facts if len(fact.value) > 1 and not fact.value.isdigit()}
    own = [fact for fact in facts if fact.conversation == conversation and fact.value in values]
    since = min((fact.at for fact in facts), default=NEVER)
    own_values = {fact.value for fact in own}
    if not values or (session.conversation(conversation).updated < since and not own):
        return []
    first = min((fact.sources[0] for fact in own), default=0)
    openings = {value.split()[0] for value in values}

    def repeats(answer: Message) -> bool:
        if not any(map(answer.text.casefold().__contains__, openings)):
            return False
        if answer.position >= first and any(mentions(plain(answer.text), value) for value in own_values):
            return True
        return (answer.at or NEVER) >= since and _tells(answer.text, values)

    return [m.position for m in session.log.stream(conversation) if m.role == "assistant" and repeats(m)]


def _tells(answer: str, values: set[str]) -> bool:
    """As in "You live in Tampa". A long answer that addresses nobody may only be on the same subject."""
    sentences = split_sentences(answer)
    told = (plain(text) for text in sentences if len(answer) < 80 or _ADDRESSES_THE_USER.search(text))
    return any(mentions(text, value) for text in told for value in values)
