"""The passages that share terms with a query."""

from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index, Postings
from galpi.recall.index.rows import Array, places_of
from galpi.recall.question.query import Query, Term
from galpi.recall.rank.best import highest
from galpi.recall.rank.scope import PERSON_VOTES, ScopeFilter

# A row's tally is one 64-bit number: a bit for each term that it holds, and above those their weight.
_MAX_TERMS = 48
_TERM_BITS = (1 << _MAX_TERMS) - 1
_BITS = 1 << np.arange(_MAX_TERMS)
_STEPS = 40  # in a weight of 1; 15 bits then hold 48 terms of the rarity of one in 20 million
_MAX_POSTINGS = 6_000  # in scope, as far as that can be told without reading them
_MAX_SPARSENESS = 10
_NONE = np.zeros(0, np.int64)


class Matches(NamedTuple):
    """The allowed rows that hold any of a query's terms, and which terms each holds."""

    rows: Array
    scores: Array  # BM25 without term frequency, which passages are too short for; the best is 1
    places: Array  # by row of the index: its place in `rows`, from 1; else 0
    masks: Array  # by place: which terms the passage holds
    weights: Array  # of each term; whole numbers, which add up alike in any order
    telling: int  # a mask of the terms that matched and are more than a chance syllable
    speaker: int  # the one whom the query names; 0 if none or several

    def masks_of(self, rows: Array | int) -> Array:
        """Which terms each holds."""
        masks: Array = self.masks.take(self.places[rows])
        return masks

    def weight_of(self, masks: Array) -> Array:
        """The total weight of the terms in each mask."""
        bits = np.unpackbits(masks.view(np.uint8).reshape(-1, 8), 1, len(self.weights), "little")
        total: Array = bits.astype(np.float32).dot(self.weights)
        return total


def matches_for(index: Index, query: Query, allowed: ScopeFilter) -> Matches:
    """Look the query's terms up, and score each matching row by how rare its terms are."""
    named = [key for key in index.speakers.intersection(query.terms) if len(allowed.spoken_by(key))]
    speaker = named[0] if len(named) == 1 else 0
    found = _affordable(index, query, allowed)
    if not found:
        rows, places, masks = _tallied(_NONE, _NONE, allowed)
        return Matches(rows, np.zeros(0), places, masks, np.zeros(0, np.float32), 0, speaker)
    keys, terms, postings, counts = zip(*found, strict=True)
    rows = index.rows_in(postings)
    starts = list(accumulate(counts, initial=0))
    holders = np.add.reduceat(allowed.votes[rows].astype(float), starts[:-1])
    rarity = np.log((allowed.all_votes + PERSON_VOTES) / (holders + PERSON_VOTES / 2))
    weights = rarity * np.array([_STEPS * term.weight for term in terms]) + 1.0
    if 0 < len(named) < len(query.terms):
        # Others mostly use a name to address its bearer. From the bearer it is a word: Bill's "my bill".
        for n in [n for n, key in enumerate(keys) if key in named]:
            holding = rows[starts[n] : starts[n + 1]]
            holding *= index.rows.speaker[holding] == keys[n]
            holders[n] = allowed.allows[holding].sum()

    kept = holders.nonzero()[0]
    if len(kept) > _MAX_TERMS:
        dropped, kept = np.split(kept[weights[kept].argsort(kind="stable")], [-_MAX_TERMS])
        for n in dropped.tolist():
            rows[starts[n] : starts[n + 1]] = 0
    weights = weights[kept].astype(np.int64)
    shares = np.zeros(len(keys), np.int64)
    shares[kept] = weights << _MAX_TERMS | _BITS[: len(kept)]
    rows, places, tallies = _tallied(rows, shares.repeat(counts), allowed)
    scores = (tallies[1:] >> _MAX_TERMS).astype(float) / (index.rows.tokens[rows].astype(float) + 150.0)
    telling = sum([terms[n].telling << bit for bit, n in enumerate(kept.tolist())])
    masks = tallies & _TERM_BITS
    return Matches(rows, scaled(scores), places, masks, weights.astype(np.float32), telling, speaker)


def scaled(values: Array) -> Array:
    """The values as shares of the highest."""
    return values / (highest(values) or 1.0) if len(values) else values


def _tallied(rows: Array, shares: Array, allowed: ScopeFilter) -> tuple[Array, Array, Array]:
    """The rows that are allowed, each once; their places; and by place, the sum of their shares."""
    marked = np.zeros(len(allowed.allows), bool)
    marked[rows] = True
    marked &= allowed.allows
    distinct = marked.nonzero()[0]
    places = places_of(distinct, len(marked))
    tallies = np.zeros(len(distinct) + 1, np.int64)
    np.add.at(tallies, places[rows].astype(np.intp), shares)
    tallies[0] = 0
    return distinct, places, tallies


def _affordable(index: Index, query: Query, allowed: ScopeFilter) -> list[tuple[int, Term, Postings, int]]:
    """The terms that the index has, with their postings and count. If those are too many, the rarest."""
    postings = index.postings(list(query.terms))
    counts = [sum(map(len, pieces)) for pieces in postings]
    found = list(compress(zip(query.terms, query.terms.values(), postings, counts, strict=True), counts))
    left = _MAX_POSTINGS * min(allowed.sparseness, _MAX_SPARSENESS)
    if sum(counts) <= left:
        return found
    # One process may have indexed the window and another not yet, so it must not count.
    costs = {key: count - allowed.in_window(pieces) for key, _, pieces, count in found}
    chosen: set[int] = set()
    for key in sorted(costs, key=lambda key: costs[key] / query.terms[key].weight ** 4):
        if costs[key] and (costs[key] <= left or not chosen):
            chosen.add(key)
            left -= costs[key]
    return [each for each in found if each[0] in chosen]
