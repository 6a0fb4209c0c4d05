"""The passages that share terms with a query, or hold words related to its own."""

from operator import itemgetter
from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.postings import Postings
from galpi.recall.index.rows import Array, places_of
from galpi.recall.question.query import Meant, Query, Term
from galpi.recall.rank.scope import PERSON_VOTES, ScopeFilter

_MAX_TERMS_LOOKED_UP = 72
_MAX_TERMS = 24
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


class _Wanted(NamedTuple):
    """The terms to look up: first the query's own, then those related to its words."""

    keys: Array
    columns: Array
    strengths: Array
    telling: Array


def matches_for(index: Index, query: Query, allowed: ScopeFilter) -> Matches:
    """Look up the query's terms and related words, and weigh each by how rare it is."""
    named = [key for key in index.speakers.intersection(query.terms) if len(allowed.spoken_by(key))]
    speaker = named[0] if len(named) == 1 else 0
    terms = sorted(query.terms.items(), key=itemgetter(1), reverse=True)[:_MAX_TERMS_LOOKED_UP]
    words = [word for word in query.words if word.keys.item(0) not in named]
    in_language = np.array([term.weight for _, term in terms] + [word.weight for word in words])

    wanted = _wanted(index, terms, words)
    postings = index.postings(wanted.keys)
    own = _own_terms(postings, in_language[: len(terms)], allowed)
    related = _related_terms(postings, wanted.strengths, len(terms), allowed)
    rows, found = postings.read(np.concatenate([own, related]))
    columns = wanted.columns[found]

    votes = np.bincount(found, allowed.votes[rows], len(wanted.keys))
    holders = np.bincount(wanted.columns, votes * (wanted.strengths == 1), len(in_language))
    rarity = np.log((allowed.all_votes + PERSON_VOTES) / (holders + PERSON_VOTES / 2))
    weights = np.maximum(rarity, 0.05) * in_language
    telling_weights = weights[: len(terms)] * wanted.telling[: len(terms)]
    whole_weight = float(telling_weights.sum())

    kept = allowed.allows[rows]
    if 0 < len(named) < len(terms):
        # Others mostly use a name to address its bearer. From the bearer it is a word: Bill's "my bill".
        for name in named:
            kept &= (wanted.keys[found] != name) | (index.rows.speaker[rows] == name)

    # Only the columns that have an entry stay, and of a long question's terms only the rarest.
    is_used = np.zeros(len(weights), bool)
    is_used[columns[kept]] = True
    used_terms = is_used[: len(terms)].nonzero()[0]
    if len(used_terms) > _MAX_TERMS:
        is_used[used_terms[weights[used_terms].argsort(kind="stable")[:-_MAX_TERMS]]] = False
        kept &= is_used[columns]
    found = found[kept]
    return Matches(
        rows=rows[kept],
        columns=(is_used.cumsum() - 1)[wanted.columns][found],
        strengths=wanted.strengths[found],
        telling=wanted.telling[found],
        weights=weights[is_used],
        terms=min(len(used_terms), _MAX_TERMS),
        whole_weight=whole_weight,
        known=float(telling_weights[used_terms].sum()) / (whole_weight or 1.0),
        speaker=speaker,
        names_anyone=bool(named),
    )


def _wanted(index: Index, terms: list[tuple[int, Term]], words: list[Meant]) -> _Wanted:
    """Each of the query's terms has a column, and each of its words one for all the related terms."""
    keys = np.concatenate([np.array([key for key, _ in terms], "<u4"), *(word.keys for word in words)])
    sizes = [1] * len(terms) + [len(word.keys) for word in words]
    columns = np.arange(len(sizes)).repeat(sizes)
    strengths = np.concatenate([np.ones(len(terms)), *(word.likenesses for word in words)])
    telling = strengths >= _TELLING_LIKENESS
    telling[: len(terms)] = [term.telling for _, term in terms]
    wanted = _Wanted(keys, columns, strengths, telling)
    if index.size <= _LARGE_INDEX:
        return wanted
    is_near = strengths >= _LEAST_LIKENESS_IF_LARGE
    return _Wanted(*(values[is_near] for values in wanted))


def _own_terms(postings: Postings, weights: Array, allowed: ScopeFilter) -> Array:
    """Those of the query's own terms to read. If they have too many postings, the rarest."""
    terms = np.arange(len(weights))
    costs = postings.counts[: len(terms)]
    left = _MAX_POSTINGS * min(allowed.sparseness, _MAX_SPARSENESS)
    if costs.sum() <= left:
        return terms
    # One process may have indexed the window and another not yet, so it must not count.
    costs = costs - postings.counts_among(terms, allowed.window)
    order = (costs / weights**4).argsort(kind="stable")
    chosen: list[int] = []
    for term, cost in zip(order.tolist(), costs[order].tolist(), strict=True):
        if cost and (cost <= left or not chosen):
            chosen.append(term)
            left -= cost
    return np.array(chosen, np.intp)


def _related_terms(postings: Postings, likenesses: Array, first: int, allowed: ScopeFilter) -> Array:
    """Those of the terms from `first` on to read. If the index has too many, the nearest and rarest."""
    counts = postings.counts
    held = first + counts[first:].nonzero()[0]
    best: Array = held[((counts[held] + _FEW_POSTINGS) / likenesses[held] ** 3).argsort(kind="stable")]
    most = _MAX_RELATED_POSTINGS * min(allowed.sparseness, _MAX_SPARSENESS)
    return best[counts[best].cumsum() <= most][:_MAX_RELATED_TERMS]
