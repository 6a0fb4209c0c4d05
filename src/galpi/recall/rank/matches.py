"""The passages that share terms with a query, or hold words related to its own."""

from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index, Postings
from galpi.recall.index.rows import Array, places_of
from galpi.recall.question.query import Query
from galpi.recall.rank.scope import PERSON_VOTES, ScopeFilter

_MAX_TERMS = 40
_MAX_POSTINGS = 5_000  # in scope, as far as that can be told without reading them
_MAX_RELATED_POSTINGS = 3_000
_MAX_SPARSENESS = 10
_TELLING_LIKENESS = 0.45


class Matches(NamedTuple):
    """A sparse table of how far each allowed passage holds each of a query's terms and words.

    The first `terms` columns are terms, which a passage holds or not. Each of the others is a word,
    which a passage holds as far as it has one that is like it.
    """

    # One entry for each cell that is not zero. A row with several related words has an entry for each.
    rows: Array
    columns: Array
    strengths: Array
    telling: Array  # whether the entry alone makes its passage relevant, unlike a chance syllable

    weights: Array  # by column: higher for what is rare in this history and in the language
    terms: int
    whole_weight: float  # of all the query's terms, found or not
    known: float  # the share of that which was found
    speaker: int  # the one whom the query names; 0 if none or several

    def table(self, rows: Array, size: int) -> Array:
        """The full table for these rows of an index of this size, with a line for each column."""
        width = len(rows) + 1
        table = np.zeros(len(self.weights) * width)
        np.maximum.at(table, self.columns * width + places_of(rows, size)[self.rows], self.strengths)
        return table.reshape(-1, width)[:, 1:]


class _Lookup(NamedTuple):
    """A term to read from the index."""

    key: int
    column: int
    strength: float
    telling: bool
    priority: float  # decides what is read when there is too much


def matches_for(index: Index, query: Query, allowed: ScopeFilter) -> Matches:
    """Look up the query's terms and related words, and weigh each by how rare it is."""
    named = [key for key in index.speakers.intersection(query.terms) if len(allowed.spoken_by(key))]
    speaker = named[0] if len(named) == 1 else 0
    terms = sorted(query.terms.items(), key=lambda item: item[1], reverse=True)[: 3 * _MAX_TERMS]
    words = [word for word in query.words if next(iter(word.likenesses)) not in named]

    lookups = [_Lookup(key, n, 1.0, term.telling, term.weight**4) for n, (key, term) in enumerate(terms)]
    found = _affordable(index, lookups, allowed, _MAX_POSTINGS)
    lookups = [
        _Lookup(key, n, likeness, likeness >= _TELLING_LIKENESS, likeness**2)
        for n, word in enumerate(words, len(terms))
        for key, likeness in word.likenesses.items()
    ]
    found += _affordable(index, lookups, allowed, _MAX_RELATED_POSTINGS)

    counts = [count for _, _, count in found]
    rows = index.rows_in([postings for _, postings, _ in found])
    cells = np.array([lookup[1:4] for lookup, _, _ in found], float).reshape(-1, 3).repeat(counts, axis=0)
    columns = cells[:, 0].astype(np.intp)
    strengths = cells[:, 1]
    holders = np.bincount(columns, allowed.votes[rows] * (strengths == 1), len(terms) + len(words))
    rarity = np.log((allowed.all_votes + PERSON_VOTES) / (holders + PERSON_VOTES / 2))
    weights = rarity.clip(0.05) * [*(term.weight for _, term in terms), *(word.weight for word in words)]
    telling_weights = weights[: len(terms)] * [term.telling for _, term in terms]
    whole_weight = float(telling_weights.sum())

    kept = allowed.allows[rows]
    if 0 < len(named) < len(terms):
        # Others mostly use a name to address its bearer. From the bearer it is a word: Bill's "my bill".
        for (lookup, _, count), end in zip(found, accumulate(counts), strict=True):
            if lookup.key in named:
                kept[end - count : end] &= index.rows.speaker[rows[end - count : end]] == lookup.key

    # Only the columns that have an entry stay, and of a long question's terms only the rarest.
    is_used = np.bincount(columns[kept], minlength=len(weights)) > 0
    used_terms = is_used[: len(terms)].nonzero()[0]
    is_used[used_terms[weights[used_terms].argsort(kind="stable")[:-_MAX_TERMS]]] = False
    kept &= is_used[columns]
    return Matches(
        rows=rows[kept],
        columns=(is_used.cumsum() - 1)[columns[kept]],
        strengths=strengths[kept],
        telling=cells[kept, 2] > 0,
        weights=weights[is_used],
        terms=min(len(used_terms), _MAX_TERMS),
        whole_weight=whole_weight,
        known=float(telling_weights[used_terms].sum()) / (whole_weight or 1.0),
        speaker=speaker,
    )


def _affordable(
    index: Index, lookups: list[_Lookup], allowed: ScopeFilter, most: int
) -> list[tuple[_Lookup, Postings, int]]:
    """The terms that the index has, with their postings and count. If those are too many, the rarest."""
    postings = index.postings([lookup.key for lookup in lookups])
    counts = [sum(map(len, pieces)) for pieces in postings]
    found = list(compress(zip(lookups, postings, counts, strict=True), counts))
    left = most * min(allowed.sparseness, _MAX_SPARSENESS)
    if sum(counts) <= left:
        return found
    # One process may have indexed the window and another not yet, so it must not count.
    costs = [count - allowed.in_window(pieces) for _, pieces, count in found]
    chosen: list[tuple[_Lookup, Postings, int]] = []
    for cost, each in sorted(zip(costs, found, strict=True), key=lambda pair: pair[0] / pair[1][0].priority):
        if cost and (cost <= left or not chosen):
            chosen.append(each)
            left -= cost
    return chosen
