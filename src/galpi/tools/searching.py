"""The tool `search_memory`."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from galpi.errors import InputError
from galpi.messages.message import Message
from galpi.messages.transcript import opening_words
from galpi.recall.results import Found, Offer, Scope
from galpi.tools.reach import Reach, with_speaker

MOST_FACTS = 5
LISTED_CHARACTERS = 200  # of each message in a period's list
_TOKENS_A_LINE = 40  # about
_SHRINKING = 0.7


class _Passage(NamedTuple):
    """What is shown of one message."""

    conversation: str
    message: Message
    text: str  # with its speaker
    score: float = 0


def search(reach: Reach, room: int, query: str = "", since: str = "", until: str = "") -> str:
    """The facts and passages that match, or with no query the end of that period, in `room` tokens."""
    if not (query or since or until):
        raise InputError("Give a query, or dates, or both.")
    zone = reach.engine.timezone
    scope = Scope(
        reach.conversation,
        reach.crosses,
        window_start=reach.session.conversation(reach.conversation).next,
        since=_read_bound(since, "since", zone),
        until=_read_bound(until, "until", zone),
    )
    if scope.since and scope.until and scope.since >= scope.until:
        raise InputError("since must not be after until.")
    if not query:
        return _fitted(reach, room, lambda tokens: _period_lines(reach, scope, tokens))
    facts = _fact_lines(reach, scope, query)
    return _fitted(reach, room, lambda tokens: _match_lines(reach, scope, query, facts, tokens))


def _fitted(reach: Reach, room: int, lines_for: Callable[[int], list[str]]) -> str:
    """Ask for less until it fits. To drop lines instead could leave a statement without its correction."""
    asked = room
    while (asked := int(asked * _SHRINKING)) > 0:
        text = "\n".join(lines_for(asked))
        if reach.tokenizer.count(text) <= room:
            return text or "Nothing was found. Try other words, or other dates."
    return "The budget leaves no room for what was found."


def _match_lines(reach: Reach, scope: Scope, query: str, facts: list[str], tokens: int) -> list[str]:
    retriever = reach.engine.retriever
    now = datetime.now(reach.engine.timezone)
    recalled = retriever.recall(
        reach.session,
        scope.conversation,
        query,
        recent=[],
        now=now,
        crosses=scope.crosses,
        offer=Offer(room=tokens, window_start=scope.window_start),
        tokenizer=reach.tokenizer,
        since=scope.since,
        until=scope.until,
    )
    passages = [_Passage(hit.conversation, hit.message, hit.text, hit.score) for hit in recalled.hits]
    if not passages:  # recall passes over small talk and pins, but a search must not
        found = retriever.search(reach.session, query, now, tokens // _TOKENS_A_LINE, scope)
        passages = [_passage(one, one.text) for one in found]
    return facts[: tokens // _TOKENS_A_LINE] + _lines(reach, passages)


def _fact_lines(reach: Reach, scope: Scope, query: str) -> list[str]:
    """Facts that the application or a model wrote. Those that quote the user are found as messages."""
    if not (reach.conversation or reach.crosses):  # the application's facts have no conversation either
        return []
    service = reach.engine.facts
    visible = {fact.id for fact in service.visible(reach.session, reach.conversation) if fact.by != "rules"}
    lines = []
    for fact in service.find(reach.session, history=False, about=query) if visible else ():
        in_period = (scope.since or fact.at) <= fact.at and (scope.until is None or fact.at < scope.until)
        if fact.id in visible and in_period:
            lines.append(reach.labelled(fact.id, fact.at, f"fact, by the {fact.by}: {fact.text}"))
    return lines[:MOST_FACTS]


def _period_lines(reach: Reach, scope: Scope, tokens: int) -> list[str]:
    length = min(LISTED_CHARACTERS, tokens)
    most = max(tokens // _TOKENS_A_LINE, 1)
    found = reach.engine.retriever.search(reach.session, "", datetime.now(UTC), most + 1, scope)
    passages = [_passage(one, opening_words(one.text, length)) for one in found[:most]]
    more = ["Earlier messages were left out. Give a query, or a shorter period."] if found[most:] else []
    return more + _lines(reach, passages)


def _passage(found: Found, text: str) -> _Passage:
    return _Passage(found.conversation, found.message, with_speaker(found.message, text), found.score)


def _lines(reach: Reach, passages: list[_Passage]) -> list[str]:
    """Neighbours stay together. The best of those runs come first, and equal ones in the order said."""
    allowed = [passage for passage in passages if reach.allows(passage.conversation, passage.message)]
    runs: list[list[_Passage]] = []
    for passage in sorted(allowed, key=lambda passage: (passage.conversation, passage.message.position)):
        if not (runs and _follows(passage, runs[-1][-1])):
            runs.append([])
        runs[-1].append(passage)
    runs.sort(key=lambda run: (-max(passage.score for passage in run), run[0].message.at))
    return [reach.line(one.conversation, one.message, one.text) for run in runs for one in run]


def _follows(passage: _Passage, last: _Passage) -> bool:
    return passage.conversation == last.conversation and passage.message.position <= last.message.position + 1


def _read_bound(text: str, name: str, zone: tzinfo) -> datetime | None:
    """A day or a moment, in the Memory's time zone unless it has its own. `until` includes its day."""
    if not text:
        return None
    try:
        if len(text) > len("YYYY-MM-DD"):
            moment = datetime.fromisoformat(text)
        else:
            day = date.fromisoformat(text)
            moment = datetime.combine(day + timedelta(days=1) if name == "until" else day, time())
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{name} must be a date such as 2026-03-02, not {text!r:.40}.") from None
