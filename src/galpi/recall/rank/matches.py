"""The passages that share terms with a query."""

from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index, Postings
from galpi.recall.index.rows import Array
from galpi.recall.question.query import Query, Term
from galpi.recall.rank.best import highest
from galpi.recall.rank.scope import PERSON_VOTES, Filter

# A row's tally is one 64-bit number: a bit for each term that it holds, and above those their weight.
_MOST_TERMS = 48
_TERM_BITS = (1 << _MOST_TERMS) - 1
_BITS = 1 << np.arange(_MOST_TERMS)
_STEPS = 40  # in a weight of 1; 15 bits then hold 48 terms of the rarity of one in 20 million
_MOST_POSTINGS = 6_000  # in scope, as far as that can be told without reading them
_MOST_SPARSENESS = 10


class Matches(NamedTuple):
    rows: Array
    scores: Array  # BM25 without term frequency, which passages are too short for; the best is 1
    tallies: Array  # by row of the index
    weights: Array  # of each term; whole numbers, which add up alike in any order
    telling: int  # a mask of the terms that matched and are more than a chance syllable
    speaker: int  # the one whom the query names; 0 if none or several

    def masks_of(self, rows: Array | int) -> Array:
        """Which terms each holds."""
        masks: Array = self.tallies[rows] & _TERM_BITS
        return masks

    def weight_of(self, masks: Array) -> Array:
        bits = np.unpackbits(masks.view(np.uint8).reshape(-1, 8), 1, len(self.weights), "little")
        total: Array = bits.astype(np.float32).dot(self.weights)
        return total


def matches_for(index: Index, query: Query, allowed: Filter) -> Matches:
    named = [key for key in index.speakers.intersection(query.terms) if len(allowed.spoken_by(key))]
    speaker, tallies = named[0] if len(named) == 1 else 0, np.zeros(index.size, np.int64)
    if not (found := _affordable(index, query, _MOST_POSTINGS * min(allowed.sparseness, _MOST_SPARSENESS))):
        return Matches(tallies[:0], np.zeros(0), tallies, np.zeros(0, np.float32), 0, speaker)
    keys, terms, postings, counts = zip(*found, strict=True)
    rows, starts = index.rows_in(postings), list(accumulate(counts, initial=0))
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
    if len(kept) > _MOST_TERMS:
        kept = kept[weights[kept].argsort(kind="stable")[-_MOST_TERMS:]]
    weights, shares = weights[kept].astype(np.int64), np.zeros(len(keys), np.int64)
    shares[kept] = weights << _MOST_TERMS | _BITS[: len(kept)]
    np.add.at(tallies, rows, shares.repeat(counts))
    rows = (tallies.astype(bool) & allowed.allows).nonzero()[0]
    scores = (tallies[rows] >> _MOST_TERMS).astype(float) / (index.rows.tokens[rows].astype(float) + 150.0)
    telling = sum([terms[n].telling << bit for bit, n in enumerate(kept.tolist())])
    return Matches(rows, scaled(scores), tallies, weights.astype(np.float32), telling, speaker)


def scaled(values: Array) -> Array:
    return values / (highest(values) or 1.0) if len(values) else values


def _affordable(index: Index, query: Query, left: int) -> list[tuple[int, Term, Postings, int]]:
    """The terms that the index has, with their postings and count. If those are too many, the rarest."""
    postings = index.postings(list(query.terms))
    counts = [sum(map(len, pieces)) for pieces in postings]
    found = list(compress(zip(query.terms, query.terms.values(), postings, counts, strict=True), counts))
    if sum(counts) <= left:
        return found
    chosen: list[tuple[int, Term, Postings, int]] = []
    for key, term, pieces, count in sorted(found, key=lambda each: each[3] / each[1].weight ** 4):
        if count <= left or not chosen:
            chosen.append((key, term, pieces, count))
            left -= count
    return chosen
