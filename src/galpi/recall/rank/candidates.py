"""The few hundred passages that are worth scoring in full."""

from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.links import AFTER_3, BEFORE_3, WITHIN_THREE, WITHIN_TWO
from galpi.recall.index.rows import Array, places_of
from galpi.recall.question.cues import Need
from galpi.recall.question.query import Query
from galpi.recall.rank.best import best_of, scaled
from galpi.recall.rank.matches import Matches
from galpi.recall.rank.scope import ScopeFilter
from galpi.recall.text.traits import CHANGE, LENGTHY, OPENS, PERSON

TOLD_WITHIN = 14 * 86_400.0  # seconds; people tell of a thing for some days after it
_LEAST_SEEDS = 32
_TOKENS_PER_SEED = 30  # of room
_CHANGES = 16
_BEST_SEEDS = 12  # around these, short lines are candidates further out
_SMALL_HISTORY = 3  # times the room; all of such a history is scored


class RoughScores(NamedTuple):
    """The rows that match at all, with a score that takes no look at their surroundings."""

    rows: Array
    scores: Array
    telling: Array  # whether the row has more than a chance syllable or a distant relation


def rough_scores(index: Index, query: Query, matches: Matches) -> RoughScores:
    marked = np.zeros(index.size, bool)
    marked[matches.rows] = True
    rows = marked.nonzero()[0]
    places = places_of(rows, index.size)[matches.rows].astype(np.intp) - 1
    weights = matches.weights[matches.columns]
    by_all = np.bincount(places, weights * matches.strengths**2, len(rows))
    scores = scaled(by_all / (index.rows.tokens[rows] + 150.0)) + _prior(index, rows, query, matches)
    telling = np.bincount(places, matches.telling, len(rows)) > 0
    return RoughScores(rows, scores.round(6), telling)


def candidates_for(
    index: Index,
    query: Query,
    matches: Matches,
    rough: RoughScores,
    allowed: ScopeFilter,
    need: Need,
    room: int,
    by_meaning: Array,
) -> Array:
    """The best matches and the messages around them. If the turn needs more, the user's statements too."""
    if need > Need.MATCHES and allowed.fits_in(_SMALL_HISTORY * room):
        return allowed.allows.nonzero()[0]
    count = _LEAST_SEEDS if need == Need.MATCHES else _LEAST_SEEDS + room // _TOKENS_PER_SEED
    marked = np.zeros(index.size, bool)
    groups = [by_meaning, *in_periods(index, query, matches, rough, allowed, count)]
    if need > Need.MATCHES or rough.telling.any():
        is_change = index.rows.traits[rough.rows] & (CHANGE | PERSON) == CHANGE | PERSON
        groups.append(best_of(index, rough.rows, rough.scores, count))
        groups.append(best_of(index, rough.rows[is_change], rough.scores[is_change], _CHANGES))
        marked[_further_out(index, best_of(index, rough.rows, rough.scores, _BEST_SEEDS))] = True
    seeds = np.concatenate(groups)
    marked[seeds] = True
    marked[index.links.around(seeds)[WITHIN_TWO]] = True
    if need > Need.MATCHES:
        marked[allowed.statements(count)] = True
    marked &= allowed.allows
    return marked.nonzero()[0]


def in_periods(
    index: Index, query: Query, matches: Matches, rough: RoughScores, allowed: ScopeFilter, count: int
) -> list[Array]:
    """Groups of rows from the periods that the query names: the likeliest, and the best matches."""
    groups = []
    for since, until in query.periods:
        time = index.rows.time[: index.size]
        told = (time >= since) & (time < until + TOLD_WITHIN)
        dated = (told & allowed.allows).nonzero()[0]
        timely = _prior(index, dated, query, matches) + np.where(time[dated] < until, 1.0, 0.0)
        matching = told[rough.rows]
        groups.append(best_of(index, dated, timely, count))
        groups.append(best_of(index, rough.rows[matching], rough.scores[matching], count // 2))
    return groups


def _further_out(index: Index, seeds: Array) -> Array:
    """The short messages within six of the seeds: in quick chat, a subject lasts for many lines."""
    around = index.links.around(seeds)
    rows = index.links.around(around[[BEFORE_3, AFTER_3]].ravel())[WITHIN_THREE].ravel()
    short: Array = rows[index.rows.traits[rows] & LENGTHY == 0]
    return short


def _prior(index: Index, rows: Array, query: Query, matches: Matches) -> Array:
    """A rough score from who said each passage, whether it opens its message and whether it states a fact."""
    counted = OPENS if "reply" in query.cues else OPENS | PERSON
    traits_held = np.bitwise_count(index.rows.traits[rows] & counted)
    prior: Array = traits_held * 0.25 + index.rows.fact[rows] * 0.002
    if matches.speaker:
        prior += np.where(index.rows.speaker[rows] == matches.speaker, 0.3, 0.0)
    return prior
