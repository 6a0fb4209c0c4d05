"""The few hundred passages that are worth scoring in full."""

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.links import WITHIN_TWO
from galpi.recall.index.rows import ALL_TRAITS, Array
from galpi.recall.question.query import Query
from galpi.recall.rank.best import best_of
from galpi.recall.rank.matches import Matches
from galpi.recall.rank.scope import ScopeFilter
from galpi.recall.text.traits import CHANGE, OPENS, PERSON

_SEEDS = 80
_CHANGES = 16
TOLD_WITHIN = 14 * 86_400.0  # seconds; people tell of a thing for some days after it

_PRIOR_FOR_REPLY = (ALL_TRAITS & OPENS > 0) * 0.25
_PRIOR = _PRIOR_FOR_REPLY + (ALL_TRAITS & PERSON > 0) * 0.35
_STATES_CHANGE = ALL_TRAITS & (CHANGE | PERSON) == CHANGE | PERSON


def seeds_for(index: Index, query: Query, matches: Matches, allowed: ScopeFilter) -> list[Array]:
    """Groups of rows: the best matches by a rough score, and the best of the speaker and periods named."""
    rows = matches.rows
    if len(rows) <= _SEEDS and not query.periods and not matches.speaker:
        return [rows] if matches.telling else []
    traits = index.rows.traits[rows].astype(np.intp)
    rough = matches.scores + _prior(index, rows, traits, query, matches)
    seeds = [best_of(index, rows, rough, _SEEDS)] if matches.telling else []
    if seeds and len(rows) > _SEEDS:
        changes = _STATES_CHANGE.take(traits).nonzero()[0]
        seeds.append(best_of(index, rows[changes], rough[changes], _CHANGES))
    if matches.speaker and len(rows) < _SEEDS:
        spoken = allowed.spoken_by(matches.speaker)
        seeds.append(best_of(index, spoken, np.bitwise_count(index.rows.traits[spoken]), _SEEDS))
    for since, until in query.periods:
        time = index.rows.time[: index.size]
        told = (time >= since) & (time < until + TOLD_WITHIN)
        if len(dated := (told & allowed.allows).nonzero()[0]):
            timely = _prior(index, dated, index.rows.traits[dated], query, matches) + (time[dated] < until)
            matching = told[rows].nonzero()[0]
            seeds.append(best_of(index, dated, timely, _SEEDS))
            seeds.append(best_of(index, rows[matching], rough[matching], _SEEDS // 2))
    return seeds


def candidates_from(index: Index, groups: list[Array], query: Query, allowed: ScopeFilter) -> Array:
    """The seeds, the messages around them, and the user's standing wishes, which questions seldom name."""
    marked = np.zeros(index.size, bool)
    if seeded := any(map(len, groups)):
        seeds = np.concatenate(groups)
        marked[seeds] = marked[index.links.around(seeds)[WITHIN_TWO]] = True
    if "past" not in query.cues and (seeded or "advice" in query.cues):
        marked[allowed.rules_and_habits] = True
    marked &= allowed.allows
    return marked.nonzero()[0]


def _prior(index: Index, rows: Array, traits: Array, query: Query, matches: Matches) -> Array:
    """A rough score from who said each passage and whether it opens its message."""
    prior: Array = (_PRIOR_FOR_REPLY if "reply" in query.cues else _PRIOR).take(traits)
    return prior + (index.rows.speaker[rows] == matches.speaker) * 0.3 if matches.speaker else prior
