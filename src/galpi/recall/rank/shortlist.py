"""Which of the scored passages are worth reading."""

from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.rows import Array
from galpi.recall.question.query import Query
from galpi.recall.rank.best import best_of, highest
from galpi.recall.rank.corrections import corrections_of
from galpi.recall.rank.ranking import Scored

# A passage with less of the candidates' odds is not worth its tokens. One tied to a match counts double.
_LEAST_SHARE = 1 / 250
_LEAST_SHARE_WITH_VECTORS = 1 / 1_600  # their signals spread the scores wider
_TIES = ("words", "answers a match", "goes on from a match", "draws a matching reply")
_MOST_PASSAGES = 24  # or one for every so many tokens of room
_TOKENS_PER_PASSAGE = 36
_SPARE_TOKENS = 30  # read beyond the room, since token counts are estimates until then
_THRIFT = 0.8  # 1 would rank by value per token alone


class Shortlist(NamedTuple):
    """Somewhat more passages than fit, by row."""

    story: dict[int, float]  # scores; each may correct the next, which must not be shown without it
    others: list[tuple[float, int, float]]  # value per token, row and score


def worth_packing(index: Index, query: Query, found: Scored, room: int, depth: int = 1) -> Shortlist:
    """Enough of the plausible passages to fill the room `depth` times."""
    rows, scores, matches, _ = found
    if not len(rows):
        return Shortlist({}, [])
    told = [] if query.periods else corrections_of(index, rows, scores, matches)
    story = {row: scores.item(rows.searchsorted(row)) for row in told}
    tokens = index.rows.tokens[rows].astype(float)
    values = scores - _THRIFT * np.log(tokens + 8.0)
    places = (_plausible(found) & (tokens < 1.5 * room)).nonzero()[0]
    if len(places) > (most := depth * max(_MOST_PASSAGES, room // _TOKENS_PER_PASSAGE)):
        places = rows.searchsorted(best_of(index, rows[places], values[places], most))
    columns = [column[places].tolist() for column in (values, rows, scores, tokens)]
    others: list[tuple[float, int, float]] = []
    left = depth * room + _SPARE_TOKENS
    for value, row, score, size in sorted(zip(*columns, strict=True), reverse=True):
        if left <= 0 and value < others[-1][0]:
            break
        if row not in story:
            others.append((value, row, score))
            left -= size
    return Shortlist(story, others)


def _plausible(found: Scored) -> Array:
    """The best, whose odds are 1, always is: among many equals each has only a small share."""
    odds: Array = np.exp(found.scores - highest(found.scores))
    total = float(np.add.reduce(odds))
    if "meaning" in found.signals:
        return odds >= min(_LEAST_SHARE_WITH_VECTORS * total, 1.0)
    tied, bar = reduce(add, map(found.signals.__getitem__, _TIES)) > 0, min(_LEAST_SHARE * total, 1.0)
    plausible: Array = (odds >= bar) | (tied & (odds >= bar / 2))
    return plausible
