"""From a query to its candidates and their scores."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.rows import ALL_TRAITS, Array
from galpi.recall.question.query import Query
from galpi.recall.rank import weights
from galpi.recall.rank.best import best_first, best_of
from galpi.recall.rank.candidates import candidates_from, seeds_for
from galpi.recall.rank.matches import Matches, matches_for
from galpi.recall.rank.meaning import Meaning, meaning_signals
from galpi.recall.rank.scope import ScopeFilter
from galpi.recall.rank.signals import Signals, named_signals, trait_signals, word_signals

_SEARCH_DEPTH = 8  # passages scored for each result


class ScoredRows(NamedTuple):
    """The candidates for a query, with their scores and what those were made from."""

    rows: Array  # ascending
    scores: Array  # log-odds of being needed
    matches: Matches
    signals: Signals  # all but those of the traits


def score_candidates(
    index: Index, query: Query, allowed: ScopeFilter, meaning: Meaning | None = None
) -> ScoredRows:
    """Match the query's terms, widen the best matches to candidates, and score those in full."""
    matches = matches_for(index, query, allowed)
    seeds = seeds_for(index, query, matches, allowed)
    if meaning:
        seeds.append(meaning.seeds)
    return _score(index, candidates_from(index, seeds, query, allowed), query, matches, meaning)


def direct_hits(
    index: Index, query: Query, allowed: ScopeFilter, meaning: Meaning | None, limit: int
) -> dict[int, float]:
    """What a search lists: by row, the score of the best passage of each message that matches by itself."""
    matches = matches_for(index, query, allowed)
    direct = matches.masks[1:] & matches.telling > 0
    rows = best_of(index, matches.rows[direct], matches.scores[direct], _SEARCH_DEPTH * (limit + 20))
    if query.periods:
        dated = np.concatenate([rows[:0], *seeds_for(index, query, matches, allowed)])
        dated = dated[named_signals(index, dated, query, matches)["said in the period"]]
        rows = np.append(rows, dated[matches.masks_of(dated) & matches.telling > 0] if len(rows) else dated)
    listed = sorted({*rows.tolist(), *(meaning.seeds.tolist() if meaning else ())})
    scored = _score(index, np.array(listed, np.intp), query, matches, meaning)
    scores = dict(zip(listed, scored.scores.tolist(), strict=True))
    best: dict[int, int] = {}  # by message
    for row in best_first(index, scores):
        if len(best) >= limit:
            break
        best.setdefault(index.links.message.item(row), row)
    return {row: scores[row] for row in best.values()}


def _score(index: Index, rows: Array, query: Query, matches: Matches, meaning: Meaning | None) -> ScoredRows:
    """Score these rows by the weighted sum of their signals."""
    if not len(rows):
        return ScoredRows(rows, np.zeros(0), matches, {})
    signals = word_signals(index, rows, matches) | named_signals(index, rows, query, matches)
    traits = index.rows.traits[rows]
    scores = _weighted_sum(signals, weights.WITHOUT_VECTORS) + _trait_scores(query.cues, False).take(traits)
    if meaning and (embedded := meaning.scales[rows] > 0).any():
        signals |= meaning_signals(index, rows, meaning, scores)
        trait_scores = _trait_scores(query.cues, True).take(traits)
        with_vectors = _weighted_sum(signals, weights.WITH_VECTORS) + trait_scores
        # A passage that still waits for its vector keeps its standing by words.
        level = np.logaddexp.reduce(scores[embedded]) - np.logaddexp.reduce(with_vectors[embedded])
        scores = np.where(embedded, with_vectors + level, scores)
    # Rounded, so that equals tie whatever the order of their rows.
    return ScoredRows(rows, scores.round(5), matches, signals)


def _weighted_sum(signals: Signals, weight: Mapping[str, float]) -> Array:
    total: Array = np.array([weight[name] for name in signals]).dot(np.array(list(signals.values()), float))
    return total


@lru_cache(maxsize=128)
def _trait_scores(cues: frozenset[str], with_vectors: bool) -> Array:
    """The score of every combination of traits, so that a query pays one look-up for them all."""
    signals = trait_signals(ALL_TRAITS, cues)
    return _weighted_sum(signals, weights.WITH_VECTORS if with_vectors else weights.WITHOUT_VECTORS)
