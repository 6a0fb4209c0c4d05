"""The passages that share terms with a query, or hold words related to its own."""

from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index, Postings
from galpi.recall.index.rows import Array, places_of
from galpi.recall.question.query import Meant, Query, Term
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


class _Found(NamedTuple):
    """Terms that were read from the index. Each list has an entry for each."""

    keys: list[int]
    postings: list[Postings]
    counts: list[int]  # of the postings
    columns: list[int]
    strengths: list[float]
    telling: list[bool]


def matches_for(index: Index, query: Query, allowed: ScopeFilter) -> Matches:
    """Look up the query's terms and related words, and weigh each by how rare it is."""
    named = [key for key in index.speakers.intersection(query.terms) if len(allowed.spoken_by(key))]
    speaker = named[0] if len(named) == 1 else 0
    terms = sorted(query.terms.items(), key=lambda item: item[1], reverse=True)[: 3 * _MAX_TERMS]
    words = [word for word in query.words if word.keys.item(0) not in named]

    own = _own_terms(index, terms, allowed)
    related = _related_terms(index, words, len(terms), allowed)

    rows = index.rows_in(own.postings + related.postings)
    counts = np.array(own.counts + related.counts, np.intp)
    columns = np.array(own.columns + related.columns, np.intp).repeat(counts)
    strengths = np.array(own.strengths + related.strengths, float).repeat(counts)
    telling = np.array(own.telling + related.telling, bool).repeat(counts)
    holders = np.bincount(columns, allowed.votes[rows] * (strengths == 1), len(terms) + len(words))
    rarity = np.log((allowed.all_votes + PERSON_VOTES) / (holders + PERSON_VOTES / 2))
    weights = np.maximum(rarity, 0.05) * [
        *(term.weight for _, term in terms),
        *(word.weight for word in words),
    ]
    telling_weights = weights[: len(terms)] * [term.telling for _, term in terms]
    whole_weight = float(telling_weights.sum())

    kept = allowed.allows[rows]
    if 0 < len(named) < len(terms):
        # Others mostly use a name to address its bearer. From the bearer it is a word: Bill's "my bill".
        keys = np.array(own.keys + related.keys).repeat(counts)
        for name in named:
            kept &= (keys != name) | (index.rows.speaker[rows] == name)

    # Only the columns that have an entry stay, and of a long question's terms only the rarest.
    is_used = np.bincount(columns[kept], minlength=len(weights)) > 0
    used_terms = is_used[: len(terms)].nonzero()[0]
    is_used[used_terms[weights[used_terms].argsort(kind="stable")[:-_MAX_TERMS]]] = False
    kept &= is_used[columns]
    return Matches(
        rows=rows[kept],
        columns=(is_used.cumsum() - 1)[columns[kept]],
        strengths=strengths[kept],
        telling=telling[kept],
        weights=weights[is_used],
        terms=min(len(used_terms), _MAX_TERMS),
        whole_weight=whole_weight,
        known=float(telling_weights[used_terms].sum()) / (whole_weight or 1.0),
        speaker=speaker,
        names_anyone=bool(named),
    )


def _own_terms(index: Index, terms: list[tuple[int, Term]], allowed: ScopeFilter) -> _Found:
    """The query's own terms. If they have too many postings, the rarest."""
    keys = [key for key, _ in terms]
    postings = index.postings(keys)
    counts = [sum(map(len, pieces)) for pieces in postings]
    most = _MAX_POSTINGS * min(allowed.sparseness, _MAX_SPARSENESS)
    columns = list(range(len(terms)))
    if sum(counts) > most:
        # One process may have indexed the window and another not yet, so it must not count.
        costs = [count - allowed.in_window(pieces) for pieces, count in zip(postings, counts, strict=True)]
        columns = _affordable(costs, [term.weight for _, term in terms], most)
    return _Found(
        keys=[keys[column] for column in columns],
        postings=[postings[column] for column in columns],
        counts=[counts[column] for column in columns],
        columns=columns,
        strengths=[1.0] * len(columns),
        telling=[terms[column][1].telling for column in columns],
    )


def _affordable(costs: list[int], weights: list[float], left: int) -> list[int]:
    """The numbers of the terms that cost least for their weight, until nothing is `left`."""
    chosen: list[int] = []
    for number in sorted(range(len(costs)), key=lambda number: costs[number] / weights[number] ** 4):
        if costs[number] and (costs[number] <= left or not chosen):
            chosen.append(number)
            left -= costs[number]
    return chosen


def _related_terms(index: Index, words: list[Meant], first_column: int, allowed: ScopeFilter) -> _Found:
    """The related terms that the index has. If they are too many, the nearest and rarest."""
    if not words:
        return _Found([], [], [], [], [], [])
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
    best_keys = keys[best].tolist()
    strengths = likenesses[best].tolist()
    return _Found(
        keys=best_keys,
        postings=index.postings(best_keys),
        counts=counts[best].tolist(),
        columns=columns[best].tolist(),
        strengths=strengths,
        telling=[strength >= _TELLING_LIKENESS for strength in strengths],
    )
