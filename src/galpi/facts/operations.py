"""A model's reply, checked against the user's words. An operation whose quote is not there is dropped."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from galpi.facts.profile import plain
from galpi.facts.prompt import Said
from galpi.facts.records import FactRecord, new_id
from galpi.session.records import NEVER
from galpi.text.own_words import own_sentences
from galpi.text.words import word_keys

LONGEST_TEXT = 400
_RELIABLE_SHARE = 0.8  # of a reply's operations that must check out
_MESSAGES_IN_VIEW = 8  # "I loved it" may be about something named this many messages earlier
_FIRST_ORDER = 1_000  # a model's facts follow those that the rules found in the same message
_OBJECT = re.compile(r'\{(?:[^{}"]|"(?:[^"\\\n]|\\.)*+")*+\}')


class _Operation(Struct):
    """One line of the reply."""

    op: Literal["add", "rewrite", "end", "done"]
    id: str | None = None
    old: list[str] | str | None = None
    message: str | int | None = None
    quote: str = ""
    text: str | None = None
    field: str | None = None
    instruction: bool | None = None


class Update(NamedTuple):
    """The facts to store, by id."""

    facts: dict[str, FactRecord]
    # Whether the reply is whole and nearly all of it checks out. If not, it may only pick the user's words.
    is_reliable: bool


def update_in(
    reply: str, known: Mapping[str, FactRecord], said: Sequence[Said], fields: Collection[str]
) -> Update:
    """What the reply does. `known` and `said` are what the model was shown, in the same order."""
    objects = _OBJECT.findall(reply.rpartition("</think>")[2])
    operations = [operation for text in objects if (operation := _decoded(text))]
    cited = [(op, source) for op in operations if op.op != "done" and (source := _source(op, said))]
    is_whole = bool(operations) and operations[-1].op == "done"
    is_reliable = is_whole and len(cited) >= _RELIABLE_SHARE * (len(objects) - 1)

    ids = {f"f{number}": id for number, id in enumerate(known, 1)}
    facts: dict[str, FactRecord] = {}
    for operation, source in cited:
        fact = _fact(operation, source, fields, _FIRST_ORDER + len(facts))
        if not (fact.key or (is_reliable and _shares_a_word(fact.text, source, said))):
            fact.text = fact.quote
        if is_reliable and operation.op != "add":
            names = [operation.old] if isinstance(operation.old, str) else operation.old or []
            old = {ids[name]: known.get(ids[name]) or facts[ids[name]] for name in names if name in ids}
            _end(fact, old)
        if fact.ends or not fact.only_ends:
            id = new_id()
            facts[id] = fact
            if operation.id:
                ids.setdefault(operation.id, id)
    return Update(facts, is_reliable)


def _decoded(text: str) -> _Operation | None:
    try:
        return msgspec.json.decode(text, type=_Operation)
    except (msgspec.DecodeError, UnicodeError):
        return None


def _source(operation: _Operation, said: Sequence[Said]) -> Said | None:
    """The message that has the quote: the one named, or else the only one."""
    quote = plain(operation.quote)
    if not quote:
        return None
    number = str(operation.message).removeprefix("m")
    named = said[int(number) - 1 : int(number)] if re.fullmatch("[0-9]{1,6}", number) else []
    if named and quote in plain(named[0].text):
        return named[0]
    holders = [each for each in said if quote in plain(each.text)]
    return holders[0] if len(holders) == 1 else None


def _fact(operation: _Operation, source: Said, fields: Collection[str], order: int) -> FactRecord:
    message = source.message
    quote = operation.quote.strip()[:LONGEST_TEXT]
    text = (operation.text or "").strip()
    key = operation.field if operation.field and operation.field in fields and text else ""
    if not (plain(text) and len(text) <= LONGEST_TEXT) or operation.op == "end":
        text = quote
    # A pasted text must not get to instruct the bot for good.
    instructs = operation.instruction and plain(quote) in plain(" ".join(own_sentences(message.text)))
    return FactRecord(
        text=f"{key}: {text}" if key else text,
        quote=quote,
        by="model",
        key=key,
        instruction=bool(instructs),
        only_ends=operation.op == "end",
        at=message.at or NEVER,
        conversation=source.conversation,
        position=message.position,
        order=order,
        message=message.id,
        speaker=message.name or "",
        question_at=source.after.position if source.after and source.question else 0,
    )


def _shares_a_word(text: str, source: Said, said: Sequence[Said]) -> bool:
    """Whether the model's wording has anything to do with the message that it cites, or the talk before."""
    earlier = [
        f"{each.question} {each.text}"
        for each in said
        if each.conversation == source.conversation and each.message.position <= source.message.position
    ]
    return not word_keys(text).isdisjoint(word_keys(" ".join(earlier[-_MESSAGES_IN_VIEW:])))


def _end(fact: FactRecord, old: Mapping[str, FactRecord]) -> None:
    """Have the fact end those of the old ones that are its own speaker's."""
    ended = {id: each for id, each in old.items() if each.conversation and each.speaker == fact.speaker}
    fact.ends = tuple(ended)
    fact.rewrites = bool(ended) and not fact.only_ends
    fact.change = 1.0 if ended else 0.0
