"""From a query to its candidates and their scores."""

from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.rows import Array, message_addresses
from galpi.recall.question.cues import Need, need_of
from galpi.recall.question.query import Query
from galpi.recall.rank import weights
from galpi.recall.rank.best import best_first, best_of
from galpi.recall.rank.candidates import candidates_for, in_periods, rough_scores
from galpi.recall.rank.matches import Matches, matches_for
from galpi.recall.rank.meaning import Meaning, meaning_signals
from galpi.recall.rank.scope import ScopeFilter
from galpi.recall.rank.signals import Signals, joint_signals, named_signals, statement_signals, word_signals
from galpi.recall.results import Offer

_SEARCH_DEPTH = 8  # passages scored for each result
_SEARCH_WORDS = 4.0
_NO_ROWS = np.zeros(0, np.intp)


class ScoredRows(NamedTuple):
    """Passages with their scores, and what those were made from."""

    rows: Array  # each conversation's together, in the order said
    scores: Array  # log-odds of being needed
    table: Array  # how far each holds the query's terms and words: see `Matches.table`
    signals: Signals


class Ranking(NamedTuple):
    """The candidates for a context, and how much of them it wants."""

    scored: ScoredRows
    need: Need
    room: int


def rank(
    index: Index, query: Query, allowed: ScopeFilter, meaning: Meaning | None, offer: Offer, *, opens: bool
) -> Ranking:
    """Match the query, judge what it needs, widen the best matches to candidates and score those in full."""
    matches = matches_for(index, query, allowed)
    rough = rough_scores(index, query, matches)
    names_past = bool(query.periods) or matches.names_anyone
    need = need_of(query.cues, names_past=names_past, known=matches.known, opens=opens)
    room = offer.room + offer.spare if need == Need.PAST else offer.room
    by_meaning = meaning.seeds if meaning else _NO_ROWS
    rows = candidates_for(index, query, matches, rough, allowed, need, room, by_meaning)
    return Ranking(_score(index, rows, query, matches, meaning), need, room)


def direct_hits(
    index: Index, query: Query, allowed: ScopeFilter, meaning: Meaning | None, limit: int
) -> dict[int, float]:
    """What a search lists: by row, the score of the best passage of each message that matches by itself."""
    matches = matches_for(index, query, allowed)
    rough = rough_scores(index, query, matches)
    direct = rough.rows[rough.telling]
    depth = _SEARCH_DEPTH * (limit + 20)
    rows = best_of(index, direct, rough.scores[rough.telling], depth)
    if query.periods:
        dated = np.concatenate(in_periods(index, query, matches, rough, allowed, depth))
        dated = dated[named_signals(index, dated, query, matches)["said in the period"]]
        rows = np.append(rows, np.intersect1d(dated, direct) if len(direct) else dated)
    scored = _score(index, np.union1d(rows, meaning.seeds if meaning else _NO_ROWS), query, matches, meaning)
    # A search is for its words, more than for what a model would be glad to know.
    values = scored.scores + _SEARCH_WORDS * scored.signals.get("words", np.zeros(0))
    scores = dict(zip(scored.rows.tolist(), values.round(5).tolist(), strict=True))
    best: dict[int, int] = {}  # by message
    for row in best_first(index, scores):
        if len(best) >= limit:
            break
        best.setdefault(index.links.message.item(row), row)
    return {row: scores[row] for row in best.values()}


def _score(index: Index, rows: Array, query: Query, matches: Matches, meaning: Meaning | None) -> ScoredRows:
    """Score these rows, which are ascending, by the weighted sum of their signals."""
    if not len(rows):
        return ScoredRows(rows, np.zeros(0), np.zeros((0, 0)), {})
    rows = rows[
        message_addresses(index.rows.conversation[rows], index.rows.position[rows]).argsort(kind="stable")
    ]
    table = matches.table(rows, index.size)
    signals = word_signals(index, rows, matches, table)
    signals |= named_signals(index, rows, query, matches)
    signals |= statement_signals(index, rows, query.cues)
    signals |= joint_signals(signals)
    scores = _weighted_sum(signals, weights.WITHOUT_VECTORS)
    if meaning:
        signals |= meaning_signals(index, rows, meaning, scores)
        scores = _weighted_sum(signals, weights.WITH_VECTORS)
    # Rounded, so that equals tie whatever the order of their rows.
    return ScoredRows(rows, scores.round(5), table, signals)


def _weighted_sum(signals: Signals, weight: dict[str, float]) -> Array:
    total: Array = np.array([weight[name] for name in signals]).dot(np.array(list(signals.values()), float))
    return total
