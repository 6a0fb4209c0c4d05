"""Working out what a request, or a list of facts, asks to have forgotten."""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from galpi.facts.forgetting.echoes import Clue, clue_for, has_word
from galpi.facts.forgetting.naming import SUBJECTS, Description, descriptions
from galpi.facts.forgetting.records import ForgetTarget, HiddenFact
from galpi.facts.forgetting.requests import Request, request_in
from galpi.facts.forgetting.unkept import unkept_statements
from galpi.facts.profile import Profile, merged
from galpi.facts.records import FactRecord
from galpi.messages.message import Message
from galpi.messages.turns import split_turns_backward, without_system
from galpi.session.records import NEVER
from galpi.session.session import UserSession
from galpi.text.words import content_words

CLOCK_SKEW = timedelta(minutes=5)  # how far the clocks of two writers may differ
_TURNS_BACK = 6  # in which "that" is looked for
_SHORT_ANSWER = 200  # characters
_CLAUSE_BREAK = re.compile(
    r"[.;] +|(?:,| and| but|, and|, but) (?=(?:i|we|my|live|work|have|am)\b)|(?<=[이하있살니]고),? (?!있"
    r"|싶)|(?<=인데),? ",
    re.IGNORECASE,
)

Facts = dict[str, FactRecord]


class Resolved(NamedTuple):
    """A target, and the ids of the facts that state it."""

    target: ForgetTarget
    facts: list[str]


def all_facts(session: UserSession) -> Facts:
    """The user's facts, hidden or not: what one request hides, the next must hide as well."""
    hidden = {id: record.fact for id, record in session.table(HiddenFact).items()}
    return {**session.table(FactRecord), **hidden}


def own_facts(session: UserSession, conversation: str, message: Message, speaker: str) -> Facts:
    """What the speaker said up to this message. Within its conversation, order decides."""
    until = _until(message)

    def is_earlier(fact: FactRecord) -> bool:
        if fact.conversation == conversation:
            return fact.position < message.position
        return until is None or fact.at <= until

    facts = all_facts(session).items()
    return {
        id: fact for id, fact in facts if fact.conversation and fact.speaker == speaker and is_earlier(fact)
    }


def target_of_facts(
    session: UserSession, facts: Mapping[str, FactRecord], speaker: str | None, keeping: str = ""
) -> ForgetTarget:
    """The messages that the facts came from, and whatever repeats them, but for the words of `keeping`."""
    clues = [_clue(fact, fact.text, keeping) for fact in facts.values()]
    return ForgetTarget(speaker, messages=_source_ids(session, facts.values()), clues=_telling(clues))


def resolve(session: UserSession, conversation: str, message: Message, request: Request) -> Resolved | None:
    """What a typed request means. None if it turns out to be only a figure of speech."""
    speaker = message.name or ""
    facts = own_facts(session, conversation, message, speaker)
    resolved: Resolved | None
    if request.scope == "everything":
        resolved = Resolved(ForgetTarget(speaker, everything=True), list(facts))
    elif request.scope == "conversation":
        resolved = _this_conversation(session, conversation, message, facts)
    elif request.scope == "named":
        resolved = _named(session, conversation, message, request.what, facts)
    elif request.scope == "topic":
        resolved = _topic(session, conversation, message, request.what, facts)
    elif own := _stated_before(session, message, request):  # "I live in York. Don't remember that."
        resolved = Resolved(ForgetTarget(speaker, messages=frozenset([message.id])), own)
    elif len(request.before.split()) > 2 and request.scope != "previous":
        resolved = None  # "I'm the king of Spain. Just kidding."
    elif len(request.before.split()) > 2 and clue_for(request.before).rare:  # "It's 7731. Forget that."
        resolved = Resolved(ForgetTarget(speaker, messages=frozenset([message.id])), [])
    else:
        resolved = _previous(session, conversation, message, request, facts)
    if resolved is None:
        return None
    return Resolved(replace(resolved.target, until=_until(message)), resolved.facts)


def repeats(fact: FactRecord, clues: Iterable[Clue]) -> bool:
    text = f"{fact.question}\n{fact.text}\n{fact.quote}"
    return any(clue.is_in(text, personal=True) for clue in clues)


def with_text(fact: FactRecord, text: str) -> FactRecord:
    """The fact with other words, and none of its old ones."""
    return replace(fact, text=text, question="", question_at=0, quote="", topic="", rewrites=False)


def remainder(fact: FactRecord, clues: Collection[Clue]) -> str:
    """What else a fact says: "I'm a nurse", of "I'm a nurse and I live in York". Empty if nothing."""
    text = fact.text
    for key in (re.escape(key) for clue in clues for key in clue.rare):
        text = re.sub(
            rf"(?i) from {key}(?= to )|{key}에서 (?=\S+로 )", "", text
        )  # "moved from Leeds to York"
    kept = [
        clause
        for clause in _CLAUSE_BREAK.split(text)
        if len(clause.split()) > 1
        and clue_for(clause).keys
        and not any(has_word(clause, key) for clue in clues for key in clue.keys)
    ]
    return " … ".join(kept) if clues and kept != [fact.text] else ""


def _until(message: Message) -> datetime | None:
    """A request that was just made reaches all that is stored, whatever another clock said."""
    said_at = message.at or NEVER
    return said_at if said_at < datetime.now(UTC) - CLOCK_SKEW else None


def _this_conversation(session: UserSession, conversation: str, message: Message, facts: Facts) -> Resolved:
    here = {id: fact for id, fact in facts.items() if fact.conversation == conversation}
    earlier = session.log.without_media.stream(conversation, last=message.position - 1)
    target = target_of_facts(session, here, message.name or "")
    return Resolved(replace(target, messages=frozenset(said.id for said in earlier)), list(here))


def _named(
    session: UserSession, conversation: str, message: Message, what: str, facts: Facts
) -> Resolved | None:
    """The facts that `what` names. Where those do not give it away, also what was said of it in passing."""
    profile = merged(facts.items())
    named: Facts = {}
    unkept: list[FactRecord] = []
    clues: list[Clue] = []
    words: tuple[str, ...] = ()
    for description in descriptions(what):
        fitting = _best_fitting(profile, description)
        own_words = clue_for(" ".join(["my", *description.words]))
        if description.words and not fitting:  # it may have been said, but not kept as a fact
            words = description.words
            clues.append(own_words)
        elif own_words.rare and not description.subjects:
            clues.append(own_words)
        keeping = ""
        if description.former and fitting and (len(fitting) > 1 or not description.words):
            latest = facts[fitting.pop()]
            older = [_clue(facts[id], facts[id].text) for id in fitting]
            keeping = remainder(latest, older) if repeats(latest, older) else latest.text
        stating = {id: facts[id] for id in sorted(profile.with_history(fitting))}
        found = [_clue(fact, _named_clauses(fact, description), keeping) for fact in stating.values()]
        if description.subjects and not description.former and not any(clue.rare for clue in found):
            in_passing = unkept_statements(session, conversation, message, description, _until(message))
            found += [_clue(statement, statement.text) for statement in in_passing]
            unkept += in_passing
        named |= stating
        clues += found
    if not (named or unkept or words):
        return None
    sources = _source_ids(session, [*named.values(), *unkept])
    target = ForgetTarget(message.name or "", messages=sources, words=words, clues=_telling(clues))
    return Resolved(target, list(named))


def _topic(
    session: UserSession, conversation: str, message: Message, what: str, facts: Facts
) -> Resolved | None:
    """A bare topic may only be dropped from the talk, unless it is a name or a rare word that a fact has."""
    resolved = _named(session, conversation, message, what, facts) if clue_for(f"my {what}").rare else None
    return resolved if resolved and resolved.facts else None


def _best_fitting(profile: Profile, description: Description) -> list[str]:
    """The ids of the facts that fit best, in the order said."""
    fits = {id: description.fit(fact.text, fact) for id, fact in profile.records.items()}
    best = max(fits.values(), default=0)
    return [id for id, fit in fits.items() if fit and fit == best]


def _named_clauses(fact: FactRecord, description: Description) -> str:
    """Of "I'm a nurse and I live in York", a request for the home means only the second half."""
    return ". ".join(filter(description.fit, _CLAUSE_BREAK.split(fact.text))) or fact.text


def _previous(
    session: UserSession, conversation: str, message: Message, request: Request, facts: Facts
) -> Resolved | None:
    """What "that" means: the speaker's last message that said anything."""
    turn = _previous_turn(session, conversation, message)
    if not turn:
        return None
    said = turn[0]
    stated = [
        id
        for id, fact in facts.items()
        if fact.conversation == conversation and said.position in fact.sources
    ]
    asks = "?" in said.text
    if request.scope == "dismissal" and (asks or request.says_more):
        return None
    if (
        request.scope == "previous"
        and asks
        and request.says_more
        and request.what.lower() in ("that", "this", "그건")
    ):
        return None  # "Which fruit?" "Forget that, I'll buy a cake."
    if request.scope == "previous":
        answer = " ".join(reply.text for reply in turn if reply.role == "assistant")
        if asks and not stated and len(answer) < _SHORT_ANSWER:  # "Where do I live?" "In Tampa."
            stated = [id for id, fact in facts.items() if _clue(fact, fact.text).is_in(answer, personal=True)]
        stated = sorted(merged(facts.items()).with_history(stated))
    elif not stated:
        return None
    target = target_of_facts(session, {id: facts[id] for id in stated}, message.name or "")
    if request.scope != "previous":  # it was never so, and leaves what was said before as it stood
        target = replace(target, clues=())
    return Resolved(replace(target, messages=target.messages | {said.id}), stated)


def _previous_turn(session: UserSession, conversation: str, message: Message) -> list[Message]:
    earlier = without_system(
        session.log.without_media.stream(conversation, last=message.position - 1, backward=True)
    )
    for turn in islice(split_turns_backward(earlier), _TURNS_BACK):
        said = turn[0]
        if said.role != "user" or (said.name or "") != (message.name or ""):
            continue
        request = request_in(said)
        if request and not request.says_more:
            return []  # asking twice reaches no further back
        if content_words(said.text[:200]) or clue_for(said.text[:200]).keys:
            return turn
    return []


def _stated_before(session: UserSession, message: Message, request: Request) -> list[str]:
    """The ids of the facts that the message states before it says "forget that"."""
    if not request.before or request.scope == "dismissal":
        return []
    stated = {id: fact for id, fact in all_facts(session).items() if fact.message == message.id}
    return [id for id, fact in stated.items() if _clue(fact, fact.text).is_in(request.before, personal=True)]


def _clue(fact: FactRecord, text: str, keeping: str = "") -> Clue:
    if fact.question and not clue_for(text).keys:  # "Are you pregnant?" "Yes."
        text = fact.question
    names = fact.topic in ("home", "name") or any(
        SUBJECTS[topic].stated.search(text) for topic in ("home", "name")
    )
    since = fact.at - CLOCK_SKEW if fact.at > NEVER else NEVER
    return clue_for(text, keeping=keeping, names=names, since=since, conversation=fact.conversation)


def _telling(clues: Iterable[Clue]) -> tuple[Clue, ...]:
    return tuple(clue for clue in clues if clue.keys)


def _source_ids(session: UserSession, facts: Iterable[FactRecord]) -> frozenset[str]:
    """The user's messages that the facts have words from."""
    places = {
        (fact.conversation, position) for fact in facts if fact.conversation for position in fact.sources
    }
    return frozenset(
        message.id for message in session.log.without_media.pick(places).values() if message.role == "user"
    )
