"""Taking facts back, with their history and the turns that they came from."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import islice

from galpi.digest.facts.profile import merged
from galpi.digest.records import Said
from galpi.digest.rules.statement import Forget, plain
from galpi.digest.words import content_words, mentions
from galpi.ledger import rewriting
from galpi.ledger.change import Change
from galpi.ledger.ledger import Ledger
from galpi.ledger.lookup import turn_around
from galpi.ledger.records import NEVER, Head
from galpi.messages.message import Message

LOOK_BACK = 12  # messages in which "that" is looked for
_ADDRESSES_THE_USER = re.compile(r"\byour?\b|님|[사하계이으][시신]|[너넌네] ", re.I)


def forget_facts(change: Change, ids: Collection[str], *, with_echoes: bool = True) -> None:
    ledger = change.ledger
    change.exclusive()
    change.purge = True
    profile = merged(ledger.table(Said).items())
    gone = {id: profile.said[id] for id in profile.with_history(ids)}
    values = {(said.slot, said.value) for said in gone.values()}
    sources: dict[tuple[str, int], list[str]] = defaultdict(list)
    for said in gone.values():
        sources[said.conversation, said.position] += [said.value] if said.value else []
    for id, said in profile.said.items():
        beside = sources.get((said.conversation, said.position), ()) if said.conversation else ()
        if (
            id in gone
            or (said.slot, said.value) in values
            or any(mentions(plain(said.text), v) for v in beside)
        ):
            change.remove(Said, id)
            gone[id] = said
    mute_sources(change, list(gone.values()), with_echoes=with_echoes)


def mute_sources(change: Change, facts: list[Said], *, with_echoes: bool = True) -> None:
    ledger = change.ledger
    for conversation in {said.conversation for said in facts} - {""}:
        own = [said for said in facts if said.conversation == conversation]
        _mute_turns(change, conversation, {position for said in own for position in said.sources})
    for conversation in list(ledger.table(Head)) if with_echoes else ():
        if echoes := _echoes(ledger, conversation, facts):
            rewriting.mute(change, conversation, echoes)


def obey(change: Change, conversation: str, message: Message, request: Forget) -> bool:
    """Carry out a request in a message. Returns whether its own turn is forgotten too."""
    ledger, asked_at = change.ledger, message.at or NEVER
    earlier = {
        id: said
        for id, said in ledger.table(Said).items()
        if said.at <= asked_at and (said.conversation != conversation or said.position <= message.position)
    }
    positions: list[int] = []
    if request.scope == "this":
        ids: list[str] = []
    elif request.scope == "last":
        ids, positions = _last_said(ledger, conversation, message, earlier, request.tentative)
    elif request.scope == "named":
        ids = [id for id, said in earlier.items() if _is_named(said, request)]
        if request.words and not request.tentative:
            before = ledger.log.stream(conversation, last=message.position - 1, backward=True)
            said_here = (m for m in before if m.role == "user")
            positions = [m.position for m in said_here if _holds_all(m.text, request.words)]
    else:
        places = [conversation] if request.scope == "conversation" else list(ledger.table(Head))
        ids = [
            id for id, said in earlier.items() if request.scope == "everything" or said.conversation in places
        ]
        for place in places:
            last = message.position if place == conversation else ledger.head(place).next
            said_before = (m for m in ledger.log.stream(place, last=last) if (m.at or NEVER) <= asked_at)
            rewriting.mute(change, place, [m.position for m in said_before if m.role != "system"])
    if request.tentative and not ids:
        return False
    forget_facts(change, ids, with_echoes=request.scope != "everything")  # then all are muted already
    # A request may repeat what it is about. "Forget that. What's the time?" does not, and goes on.
    whole_turn = request.scope != "last" or not request.after
    _mute_turns(change, conversation, [*positions, message.position] if whole_turn else positions)
    return whole_turn


def _last_said(
    ledger: Ledger, conversation: str, request: Message, facts: dict[str, Said], tentative: bool
) -> tuple[list[str], list[int]]:
    """The facts that "that" means, and the position of the message that it means."""
    here = {id: said for id, said in facts.items() if said.conversation == conversation}
    answer = ""
    for message in islice(
        ledger.log.stream(conversation, last=request.position - 1, backward=True), LOOK_BACK
    ):
        if message.role == "assistant":
            answer += " " + plain(message.text[:2000])
        elif message.role == "user":
            ids = [id for id, said in here.items() if said.position == message.position]
            if (
                not ids and not tentative and "?" in message.text
            ):  # "Where do I live?" "In Tampa." "Forget that."
                ids = [id for id, said in facts.items() if said.value and mentions(answer, said.value)]
                ids = ids if len(answer) < 200 else []
            if ids or content_words(message.text[:200]):
                return ids, [message.position]
    return [], []


def _is_named(said: Said, request: Forget) -> bool:
    text = f"{said.text} {said.value} {said.slot}"
    in_slot = any(said.slot == slot or said.slot.startswith(slot + ".") for slot in request.slots)
    if not request.words:
        return in_slot
    if in_slot:
        return any(_holds_all(text, [word]) for word in request.words)
    return 2 * sum(_holds_all(text, [word]) for word in request.words) > len(request.words) - (
        not request.tentative
    )


def _holds_all(text: str, words: Iterable[str]) -> bool:
    said = plain(text)
    return all(mentions(said, word.removesuffix("s") if len(word) > 3 else word) for word in words)


def _mute_turns(change: Change, conversation: str, positions: Iterable[int]) -> None:
    turns = (turn_around(change.ledger, conversation, position) for position in positions)
    rewriting.mute(change, conversation, {message.position for turn in turns for message in turn})


def _echoes(ledger: Ledger, conversation: str, facts: list[Said]) -> list[int]:
    """Later answers that repeat one of the facts, and so would bring it back."""
    values = {said.value for said in facts if len(said.value) > 1 and not said.value.isdigit()}
    own = [said for said in facts if said.conversation == conversation and said.value in values]
    since, own_values = min((said.at for said in facts), default=NEVER), {said.value for said in own}
    if not values or (ledger.head(conversation).updated < since and not own):
        return []
    first = min((said.sources[0] for said in own), default=0)
    openings = {value.split()[0] for value in values}

    def repeats(answer: Message) -> bool:
        if not any(map(answer.text.casefold().__contains__, openings)):
            return False
        if answer.position >= first and any(mentions(plain(answer.text), value) for value in own_values):
            return True
        return (answer.at or NEVER) >= since and _tells(answer.text, values)

    return [m.position for m in ledger.log.stream(conversation) if m.role == "assistant" and repeats(m)]


def _tells(answer: str, values: set[str]) -> bool:
    """As in "You live in Tampa". A long answer that addresses nobody may only be on the same subject."""
    sentences = re.split(r"[.!?]\s|\n", answer)
    told = (plain(said) for said in sentences if len(answer) < 80 or _ADDRESSES_THE_USER.search(said))
    return any(mentions(said, value) for said in told for value in values)
