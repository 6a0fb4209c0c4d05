"""The passages that share terms with a query."""

from itertools import accumulate
from math import log
from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index, Postings
from galpi.recall.index.rows import Array
from galpi.recall.question.query import Query
from galpi.recall.rank.best import highest
from galpi.recall.rank.scope import PERSON_VOTES, Filter

# A row's tally is one 64-bit number: a bit for each term that it holds, and above those their weight.
_MOST_TERMS = 48
_TERM_BITS = (1 << _MOST_TERMS) - 1
_WHOLE_WEIGHT = (1 << 63 - _MOST_TERMS) - 1
_MOST_POSTINGS = 6_000


class Matches(NamedTuple):
    rows: Array
    scores: Array  # BM25 without term frequency, which passages are too short for; the best is 1
    tallies: Array  # by row of the index
    weights: Array  # of each term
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
    speaker = named[0] if len(named) == 1 else 0
    tallies = np.zeros(index.size, "<i8")
    keys, counts, postings = _affordable(index, query)
    if not keys:
        return Matches(tallies[:0], np.zeros(0), tallies, np.zeros(0, np.float32), 0, speaker)
    rows, starts = index.rows_in(postings), list(accumulate(counts, initial=0))
    holders = np.add.reduceat(allowed.votes[rows], starts[:-1], dtype=np.intp).tolist()
    weights = _weights(query, keys, holders, allowed.all_votes)
    if 0 < len(named) < len(query.terms):
        # Others mostly use a name to address its bearer. From the bearer it is a word: Bill's "my bill".
        for term in [term for term in weights if keys[term] in named]:
            found = rows[starts[term] : starts[term + 1]]
            found *= index.rows.speaker[found] == keys[term]
            if not allowed.allows[found].any():
                del weights[term]

    shares, telling = [0] * len(keys), 0
    for bit, (term, weight) in enumerate(weights.items()):
        shares[term] = weight << _MOST_TERMS | 1 << bit
        telling |= query.terms[keys[term]].telling << bit
    np.add.at(tallies, rows, np.array(shares, "<i8").repeat(counts))
    rows = np.logical_and(tallies, allowed.allows).nonzero()[0]
    scores = scaled((tallies[rows] >> _MOST_TERMS) / (150.0 + index.rows.tokens[rows]))
    return Matches(rows, scores, tallies, np.array(list(weights.values()), np.float32), telling, speaker)


def scaled(values: Array) -> Array:
    return values / (highest(values) or 1.0) if len(values) else values


def _affordable(index: Index, query: Query) -> tuple[list[int], list[int], list[Postings]]:
    """The keys, counts and postings of the rarest terms that the bound on work allows."""
    keys = list(query.terms)
    postings = index.postings(keys)
    counts = [sum(map(len, pieces)) for pieces in postings]
    chosen = [term for term, count in enumerate(counts) if count]
    if sum(counts) > _MOST_POSTINGS:
        costs = [count / term.weight**4 for count, term in zip(counts, query.terms.values(), strict=True)]
        left, wanted, chosen = _MOST_POSTINGS, sorted(chosen, key=costs.__getitem__), []
        for term in wanted:
            if not chosen or counts[term] <= left:
                chosen.append(term)
                left -= counts[term]
    return [keys[n] for n in chosen], [counts[n] for n in chosen], [postings[n] for n in chosen]


def _weights(query: Query, keys: list[int], holders: list[int], all_votes: int) -> dict[int, int]:
    """The heaviest terms that are in scope, by number. Whole weights add up alike in any order."""
    everyone, prior, terms = all_votes + PERSON_VOTES, PERSON_VOTES / 2, query.terms
    weights = {
        term: terms[keys[term]].weight * log(everyone / (votes + prior))
        for term, votes in enumerate(holders)
        if votes
    }
    if len(weights) > _MOST_TERMS:
        weights = {term: weights[term] for term in sorted(weights, key=weights.__getitem__)[-_MOST_TERMS:]}
    scale = _WHOLE_WEIGHT / (sum(weights.values()) or 1.0)
    return {term: int(weight * scale) for term, weight in weights.items()}
