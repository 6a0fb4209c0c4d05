"""Signals from vectors."""

from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.rows import Array
from galpi.recall.rank.best import best_of
from galpi.recall.rank.scope import ScopeFilter
from galpi.recall.rank.signals import Signals, best_in_sitting, spread
from galpi.recall.text.traits import PERSON

_SEEDS = 48
_EXAMPLES = 8
_PIECE = 512  # rows
_STANDS_OUT = 0.2  # of the way from an unrelated passage's cosine to 1
_FEW = 30  # passages, below which their spread says little


class Meaning(NamedTuple):
    """The query's vector beside the passages'. All arrays are by row."""

    vectors: Array  # 8 bits a dimension
    scales: Array  # what makes each a unit vector; 0 for a passage with no vector yet
    closeness: Array  # the cosine as a standard score, since every model has its own range
    seeds: Array


def meaning_for(
    index: Index, vectors: Array, scales: Array, question: Array, allowed: ScopeFilter
) -> Meaning | None:
    """Compare the question's vector with each allowed passage's. None if none has a vector yet."""
    rows = ((scales[: index.size] > 0) & allowed.allows).nonzero()[0]
    if not len(rows):
        return None
    # In pieces that fit the processor's cache. Unlike `@`, einsum sums a row alike wherever it stands.
    pieces = (vectors[rows[start : start + _PIECE]] for start in range(0, len(rows), _PIECE))
    products = [np.einsum("ij,j->i", piece.astype(np.float32), question) for piece in pieces]
    cosines = np.concatenate(products, dtype=float) * scales[rows]
    closeness = np.zeros(index.size)
    closeness[rows] = _standard(cosines)
    lower_half = np.sort(cosines)[: len(rows) // 2]
    unrelated = lower_half.mean() if len(lower_half) else 0.0
    close = rows[cosines - unrelated > _STANDS_OUT * (1 - unrelated) + 1e-3]
    rough = closeness[close] + (index.rows.traits[close] & PERSON) * 0.25
    return Meaning(vectors, scales, closeness, best_of(index, close, rough.round(6), _SEEDS))


def meaning_signals(index: Index, rows: Array, meaning: Meaning, by_words: Array) -> Signals:
    """What vectors add to `by_words`, the candidates' scores. A passage with no vector counts as average."""
    closeness = meaning.closeness[rows]
    likeness = np.zeros(len(rows))
    embedded = meaning.scales[rows] > 0
    if embedded.any():
        likeness[embedded] = _likeness(meaning, rows[embedded], (by_words + 3 * closeness)[embedded])
    return {
        "meaning": closeness,
        "meaning around": spread(index, rows, closeness.clip(0, 1)),
        "meaning in the sitting": best_in_sitting(index, rows, closeness),
        "like the best hits": likeness,
    }


def _likeness(meaning: Meaning, rows: Array, scores: Array) -> Array:
    """Closeness to the best candidates, which say in a passage's words what the question is about."""
    vectors = meaning.vectors[rows] * meaning.scales[rows, None].astype(float)
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    scores = scores.round(6)
    best = scores >= np.sort(scores)[-_EXAMPLES:][0]
    shares = np.exp(scores[best] - np.logaddexp.reduce(scores[best]))
    likeness = vectors @ (shares @ vectors[best])
    if not best.all():
        likeness[best] = likeness[~best].max()  # each is trivially like itself
    return _standard(likeness)


def _standard(values: Array) -> Array:
    """Each value's distance from the mean, in units of four standard deviations."""
    spread = values.std() + (0.05 if len(values) < _FEW else 1e-6)
    standard: Array = (values - values.mean()) / (4 * spread)
    return standard
