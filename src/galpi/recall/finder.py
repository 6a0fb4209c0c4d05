"""One look-up, from the question through the index to the stored messages."""

import re
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from galpi.messages.message import Message, detached
from galpi.messages.tokenizer import Tokenizer
from galpi.privacy.masking import Mask
from galpi.recall.embedding.embedder import Embedder
from galpi.recall.embedding.vectors import LiveVectors
from galpi.recall.excerpts import Line
from galpi.recall.index.index import Index
from galpi.recall.index.live import LiveIndex
from galpi.recall.index.rows import Array
from galpi.recall.packing import packed
from galpi.recall.question.query import Query, query_for
from galpi.recall.question.small_talk import is_small_talk
from galpi.recall.rank.meaning import Meaning, meaning_for
from galpi.recall.rank.ranking import direct_hits, scored
from galpi.recall.rank.scope import Filter, LatestFilter
from galpi.recall.rank.shortlist import worth_packing
from galpi.recall.results import Found, Recalled, Scope
from galpi.recall.text.terms import name_key
from galpi.session.session import UserSession

_DEPTHS = (1, 4)
_EVERYTHING = Scope("", True, 0)
_CAPITALISED = re.compile(r"\b([A-Z][a-z]+)(['’]s)?\b")


class Finder:
    def __init__(self, embedder: Embedder | None, mask: Mask | None) -> None:
        self._embedder, self._mask = embedder, mask

    def recall(
        self,
        session: UserSession,
        scope: Scope,
        question: str,
        recent: Sequence[Message],
        now: datetime,
        room: int,
        tokenizer: Tokenizer,
    ) -> Recalled:
        if is_small_talk(question):
            return Recalled()
        query = query_for(question, recent, now)
        index, asked, fault = self._prepare(session, query, scope)
        live = session.slot(LiveIndex)
        allowed = session.slot(LatestFilter).of(index, replace(scope, closed=live.isolated))
        found = scored(index, query, allowed, _meaning(session, index, asked, allowed))
        for depth in _DEPTHS:
            shortlist = worth_packing(index, query, found, room, depth)
            rows = [*shortlist.story, *[row for _, row, _ in shortlist.others]]
            lines = live.excerpts.lines(session, index, rows, tokenizer, now.tzinfo)
            recalled = packed(shortlist, _not_sent(session, scope, rows, lines), room)
            # Repeats and forks' copies are shown once, which can leave room for more.
            if recalled.tokens > room // 2 or len(recalled.hits) >= len(rows) / 2:
                break
        if fault:
            return replace(recalled, notes=[f"The embedder {fault}; recall went by words alone."])
        return recalled

    def search(self, session: UserSession, words: str, now: datetime, limit: int) -> list[Found]:
        query = query_for(words, [], now, related=False)
        index, asked, _ = self._prepare(session, query, _EVERYTHING)
        allowed = session.slot(LatestFilter).of(index, _EVERYTHING)
        scores = direct_hits(index, query, allowed, _meaning(session, index, asked, allowed), limit)
        places = {row: index.moment(row)[1:3] for row in scores}
        messages = session.log.pick(places.values())
        return [
            _found(index, row, scores[row], detached(messages[place]))
            for row, place in places.items()
            if place in messages
        ]

    def _prepare(self, session: UserSession, query: Query, scope: Scope) -> tuple[Index, Array | None, str]:
        """The index; and the query's vector, or why there is none."""
        while True:
            state = session.state
            prepared = self._follow(session, query, scope)
            if session.state is state:  # else the user was erased meanwhile, and the attachments are new
                return prepared

    def _follow(self, session: UserSession, query: Query, scope: Scope) -> tuple[Index, Array | None, str]:
        live = session.slot(LiveIndex)
        if self._embedder is None and live.covers(session, scope.conversation, scope.window_start):
            return live.index, None, ""  # new messages are indexed together, when they leave the window
        index = live.follow(session)
        if self._embedder is None or index.size == 1:
            return index, None, ""
        text = _in_first_person(query.text, index)
        try:
            with session.unlocked():
                asked = self._embedder.question(self._mask.text(text) if self._mask else text)
                model = self._embedder.name
        except Exception as error:  # the caller's function may raise anything
            return _index(session), None, f"failed with {type(error).__name__}"  # its text could quote a user
        if asked is None:
            return _index(session), None, "cannot read the question's language"
        vectors = session.slot(LiveVectors)
        index = vectors.follow(session, session.slot(LiveIndex), model)
        if vectors.placed.vectors.shape[1] not in (0, len(asked)):
            return index, None, "has the name of another model, whose vectors differ in length"
        return index, asked, ""


def _index(session: UserSession) -> Index:
    return session.slot(LiveIndex).follow(session)


def _not_sent(session: UserSession, scope: Scope, rows: list[int], lines: dict[int, Line]) -> dict[int, Line]:
    """The lines, but for other forks' copies of what the context holds already."""
    if not scope.crosses:
        return lines
    here, record = scope.conversation, session.conversation(scope.conversation)
    lines = {row: lines[row] for row in rows if row in lines}
    suspects = {
        (here, position)
        for line in lines.values()
        if (scope.window_start <= (position := line.message.position) < record.next or position in scope.pins)
        and (record.ancestors or session.conversation(line.conversation).ancestors)
    }
    if not suspects:
        return lines
    sent = {message.id for message in session.log.pick(suspects).values()}
    return {row: line for row, line in lines.items() if line.message.id not in sent}


def _found(index: Index, row: int, score: float, message: Message) -> Found:
    _, conversation, _, start = index.moment(row)
    text = message.text[start : start + index.rows.length.item(row)].strip()
    return Found(conversation, message.id, message.role, message.at, text, score, message)


def _meaning(session: UserSession, index: Index, asked: Array | None, allowed: Filter) -> Meaning | None:
    return None if asked is None else meaning_for(index, *session.slot(LiveVectors).placed, asked, allowed)


def _in_first_person(question: str, index: Index) -> str:
    """Speakers say "I" of themselves, and their names would draw the vector towards greetings."""

    def pronoun(word: re.Match[str]) -> str:
        return word[0] if name_key(word[1]) not in index.speakers else "my" if word[2] else "I"

    return _CAPITALISED.sub(pronoun, question) if index.speakers else question
