"""Which items a filter admits, and how well each answers a query."""

import operator
from array import array
from collections import Counter
from collections.abc import Sequence
from math import hypot, log
from typing import Any

from langgraph.store.base import MatchCondition

from galpi.errors import InputError
from galpi.integrations.langgraph.items import StoredItem
from galpi.recall.text.terms import terms_of

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
# BM25's usual constants.
_K1 = 1.2
_B = 0.75
_WORDS_BESIDE_MEANING = 0.3


def admits(wanted: Any, value: Any) -> bool:
    """Whether a value passes a search's filter."""
    if not isinstance(wanted, dict):
        return bool(value == (list(wanted) if isinstance(wanted, tuple) else wanted))
    return all(
        _holds(name, value, inner)
        if name.startswith("$")
        else isinstance(value, dict) and admits(inner, value.get(name))
        for name, inner in wanted.items()
    )


def _holds(name: str, value: Any, operand: Any) -> bool:
    """Whether a comparison such as `$gt` is true."""
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERS:
        raise InputError(f"There is no operator {name!r:.20}. Choose from $eq, $ne, {', '.join(_ORDERS)}.")
    comparable = any(isinstance(value, kind) and isinstance(operand, kind) for kind in (str, int | float))
    return comparable and bool(_ORDERS[name](value, operand))


def fits(namespace: Sequence[str], condition: MatchCondition) -> bool:
    """Whether a namespace begins or ends as the condition asks. "*" stands for any label."""
    size = len(condition.path)
    part = namespace[:size] if condition.match_type == "prefix" else namespace[-size:]
    return len(namespace) >= size and all(
        w in ("*", label) for w, label in zip(condition.path, part, strict=False)
    )


def packed_vector(vector: Sequence[float]) -> bytes:
    """The vector at length 1, as 32-bit floats."""
    length = hypot(*vector) or 1
    return array("f", [x / length for x in vector]).tobytes()


def scores(items: Sequence[StoredItem], query: str, vector: bytes) -> list[float]:
    """Up to 1: by shared words, and by meaning where both sides have a vector."""
    words = _bm25([item.terms for item in items], set(terms_of(query)))
    best = max(words, default=0) or 1
    if not vector:
        return [score / best for score in words]
    import numpy as np

    asked = np.frombuffer(vector, np.float32)
    meanings = [
        float(np.frombuffer(item.vector, np.float32) @ asked) if len(item.vector) == len(vector) else 0
        for item in items
    ]
    share = _WORDS_BESIDE_MEANING
    return [
        share * score / best + (1 - share) * meaning for score, meaning in zip(words, meanings, strict=True)
    ]


def _bm25(texts: Sequence[Counter[str]], terms: set[str]) -> list[float]:
    lengths = [text.total() for text in texts]
    average_length = sum(lengths) / (len(texts) or 1) or 1
    totals = [0.0] * len(texts)
    for term in sorted(terms):
        matching = [n for n, text in enumerate(texts) if term in text]
        rarity = log(1 + (len(texts) - len(matching) + 0.5) / (len(matching) + 0.5))
        for n in matching:
            count = texts[n][term]
            totals[n] += rarity * count / (count + _K1 * (1 - _B + _B * lengths[n] / average_length))
    return totals
