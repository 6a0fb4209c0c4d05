"""The passages that share terms with a query, or hold words related to its own."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index, Postings
from galpi.recall.index.rows import Array, places_of
from galpi.recall.question.query import Meant, Query
from galpi.recall.rank.scope import PERSON_VOTES, ScopeFilter

_MAX_TERMS = 40
_MAX_POSTINGS = 4_000  # in scope, as far as that can be told without reading them
_MAX_RELATED_POSTINGS = 2_000
_MAX_RELATED_TERMS = 100
_LARGE_INDEX = 20_000  # rows; among so many, a faint likeness finds only noise
_LEAST_LIKENESS_IF_LARGE = 0.4
_MAX_SPARSENESS = 10
_FEW_POSTINGS = 30  # among terms as rare as this, likeness alone decides
_TELLING_LIKENESS = 0.52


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
    names_anyone: bool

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


def matches_for(index: Index, query: Query, allowed: ScopeFilter) -> Matches:
    """Look up the query's terms and related words, and weigh each by how rare it is."""
    named = [key for key in index.speakers.intersection(query.terms) if len(allowed.spoken_by(key))]
    speaker = named[0] if len(named) == 1 else 0
    terms = sorted(query.terms.items(), key=lambda item: item[1], reverse=True)[: 3 * _MAX_TERMS]
    words = [word for word in query.words if word.keys.item(0) not in named]

    lookups = [_Lookup(key, n, 1.0, term.telling) for n, (key, term) in enumerate(terms)]
    found = _affordable(index, lookups, [term.weight for _, term in terms], allowed)
    found += _found(index, _related_lookups(index, words, len(terms), allowed))

    counts = [count for _, _, count in found]
    rows = index.rows_in([postings for _, postings, _ in found])
    cells = np.array([lookup[1:] for lookup, _, _ in found], float).reshape(-1, 3).repeat(counts, axis=0)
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
        names_anyone=bool(named),
    )


_Found = tuple[_Lookup, Postings, int]  # with how many postings there are


def _found(index: Index, lookups: list[_Lookup]) -> list[_Found]:
    postings = index.postings([lookup.key for lookup in lookups])
    return list(zip(lookups, postings, [sum(map(len, pieces)) for pieces in postings], strict=True))


def _affordable(
    index: Index, lookups: list[_Lookup], weights: list[float], allowed: ScopeFilter
) -> list[_Found]:
    """The query's own terms. If they have too many postings, the rarest."""
    found = _found(index, lookups)
    left = _MAX_POSTINGS * min(allowed.sparseness, _MAX_SPARSENESS)
    if sum([count for _, _, count in found]) <= left:
        return found
    # One process may have indexed the window and another not yet, so it must not count.
    costs = [count - allowed.in_window(pieces) for _, pieces, count in found]
    chosen: list[_Found] = []
    for number in sorted(range(len(found)), key=lambda number: costs[number] / weights[number] ** 4):
        if costs[number] and (costs[number] <= left or not chosen):
            chosen.append(found[number])
            left -= costs[number]
    return chosen


def _related_lookups(
    index: Index, words: list[Meant], first_column: int, allowed: ScopeFilter
) -> list[_Lookup]:
    """The related terms that the index has. If they are too many, the nearest and rarest."""
    if not words:
        return []
    keys = np.concatenate([word.keys for word in words])
    likenesses = np.concatenate([word.likenesses for word in words])
    columns = np.arange(first_column, first_column + len(words)).repeat([len(word.keys) for word in words])
    if index.size > _LARGE_INDEX:
        is_near = likenesses >= _LEAST_LIKENESS_IF_LARGE
        keys = keys[is_near]
        likenesses = likenesses[is_near]
        columns = columns[is_near]
    counts = index.counts(keys)
    held = counts.nonzero()[0]
    best = held[((counts[held] + _FEW_POSTINGS) / likenesses[held] ** 3).argsort(kind="stable")]
    most = _MAX_RELATED_POSTINGS * min(allowed.sparseness, _MAX_SPARSENESS)
    best = best[counts[best].cumsum() <= most][:_MAX_RELATED_TERMS]
    fields = (keys[best], columns[best], likenesses[best], likenesses[best] >= _TELLING_LIKENESS)
    return list(map(_Lookup, *(field.tolist() for field in fields)))
