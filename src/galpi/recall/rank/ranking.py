"""From a query to the passages worth reading, best first."""

from collections.abc import Mapping
from functools import lru_cache, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.rows import ALL_TRAITS, Array
from galpi.recall.question.query import Query
from galpi.recall.rank import weights
from galpi.recall.rank.best import best_first, best_of, highest
from galpi.recall.rank.candidates import candidates_from, seeds_for
from galpi.recall.rank.corrections import corrections_of
from galpi.recall.rank.matches import Matches, matches_for
from galpi.recall.rank.meaning import Meaning, meaning_signals
from galpi.recall.rank.scope import Filter
from galpi.recall.rank.signals import Signals, named_signals, trait_signals, word_signals

# A passage with less of the candidates' odds is not worth its tokens. One tied to a match counts double.
_LEAST_SHARE = 1 / 250
_TIES = ("words", "answers a match", "goes on from a match", "draws a matching reply")
_MOST_PASSAGES = 24  # or one for every so many tokens of room
_TOKENS_PER_PASSAGE = 36
_SEARCH_DEPTH = 8  # passages scored for each result
_SPARE_TOKENS = 30  # read beyond the room, since token counts are estimates until then
_THRIFT = 0.8  # 1 would rank by value per token alone


class Shortlist(NamedTuple):
    """Somewhat more passages than fit, by row."""

    story: dict[int, float]  # scores; each may correct the next, which must not be shown without it
    others: list[tuple[float, int, float]]  # value per token, row and score


class Scored(NamedTuple):
    rows: Array
    scores: Array
    matches: Matches
    signals: Signals  # all but those of the traits


def scored(index: Index, query: Query, allowed: Filter, meaning: Meaning | None = None) -> Scored:
    matches = matches_for(index, query, allowed)
    seeds = seeds_for(index, query, matches, allowed)
    if meaning:
        seeds.append(meaning.seeds)
    return _score(index, candidates_from(index, seeds, query, allowed), query, matches, meaning)


def direct_hits(
    index: Index, query: Query, allowed: Filter, meaning: Meaning | None, limit: int
) -> dict[int, float]:
    """What a search lists: by row, the score of the best passage of each message that matches by itself."""
    matches = matches_for(index, query, allowed)
    direct = matches.masks_of(matches.rows) & matches.telling > 0
    rows = best_of(index, matches.rows[direct], matches.scores[direct], _SEARCH_DEPTH * (limit + 20))
    if query.periods:
        dated = np.concatenate([rows[:0], *seeds_for(index, query, matches, allowed)])
        dated = dated[named_signals(index, dated, query, matches)["said in the period"]]
        rows = np.append(rows, dated[matches.masks_of(dated) & matches.telling > 0] if len(rows) else dated)
    rows = np.bincount(np.append(rows, meaning.seeds) if meaning else rows).nonzero()[0]
    scores = dict(
        zip(rows.tolist(), _score(index, rows, query, matches, meaning).scores.tolist(), strict=True)
    )
    best: dict[int, int] = {}  # by message
    for row in best_first(index, scores):
        if len(best) >= limit:
            break
        best.setdefault(index.links.message.item(row), row)
    return {row: scores[row] for row in best.values()}


def _score(index: Index, rows: Array, query: Query, matches: Matches, meaning: Meaning | None) -> Scored:
    if not len(rows):
        return Scored(rows, np.zeros(0), matches, {})
    signals = word_signals(index, rows, matches) | named_signals(index, rows, query, matches)
    traits = index.rows.traits[rows]
    scores = _sum(signals, weights.WITHOUT_VECTORS) + _trait_scores(query.cues, False).take(traits)
    if meaning and (embedded := meaning.scales[rows] > 0).any():
        signals |= meaning_signals(index, rows, meaning, scores)
        informed = _sum(signals, weights.WITH_VECTORS) + _trait_scores(query.cues, True).take(traits)
        # A passage that still waits for its vector keeps its standing by words.
        level = np.logaddexp.reduce(scores[embedded]) - np.logaddexp.reduce(informed[embedded])
        scores = np.where(embedded, informed + level, scores)
    # Rounded, so that equals tie whatever the order of their rows.
    return Scored(rows, scores.round(5), matches, signals)


def worth_packing(index: Index, query: Query, found: Scored, room: int, depth: int = 1) -> Shortlist:
    """Enough of the plausible passages to fill the room `depth` times."""
    rows, scores, matches, _ = found
    if not len(rows):
        return Shortlist({}, [])
    told = [] if query.periods else corrections_of(index, rows, scores, matches)
    story = {row: scores.item(rows.searchsorted(row)) for row in told}
    tokens = index.rows.tokens[rows].astype(float)
    values = scores - _THRIFT * np.log(tokens + 8.0)
    places = (_plausible(found) & (tokens < 1.5 * room)).nonzero()[0]
    if len(places) > (most := depth * max(_MOST_PASSAGES, room // _TOKENS_PER_PASSAGE)):
        places = rows.searchsorted(best_of(index, rows[places], values[places], most))
    columns = [column[places].tolist() for column in (values, rows, scores, tokens)]
    others: list[tuple[float, int, float]] = []
    left = depth * room + _SPARE_TOKENS
    for value, row, score, size in sorted(zip(*columns, strict=True), reverse=True):
        if left <= 0 and value < others[-1][0]:
            break
        if row not in story:
            others.append((value, row, score))
            left -= size
    return Shortlist(story, others)


def _plausible(found: Scored) -> Array:
    odds = np.exp(found.scores - highest(found.scores))
    tied = "meaning" in found.signals or reduce(add, map(found.signals.__getitem__, _TIES)) > 0
    bar = _LEAST_SHARE * np.add.reduce(odds)
    plausible: Array = (odds > bar) | (tied & (odds > bar / 2))
    return plausible


def _sum(signals: Signals, weight: Mapping[str, float]) -> Array:
    total: Array = np.array([weight[name] for name in signals]).dot(np.array(list(signals.values()), float))
    return total


@lru_cache(maxsize=128)
def _trait_scores(cues: frozenset[str], with_vectors: bool) -> Array:
    """The score of every combination of traits, so that a query pays one look-up for them all."""
    signals = trait_signals(ALL_TRAITS, cues)
    return _sum(signals, weights.WITH_VECTORS if with_vectors else weights.WITHOUT_VECTORS)
