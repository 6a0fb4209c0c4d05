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
from galpi.recall.rank.ranking import ScoredRows

# A passage with less of the candidates' odds is not worth its tokens. One tied to a match counts double.
_MIN_SHARE = 1 / 250
_MIN_SHARE_WITH_VECTORS = 1 / 1_600  # their signals spread the scores wider
_TIES = ("words", "answers a match", "goes on from a match", "draws a matching reply")
_MAX_PASSAGES = 24  # or one for every so many tokens of room
_TOKENS_PER_PASSAGE = 36
_SPARE_TOKENS = 30  # read beyond the room, since token counts are estimates until then
_LENGTH_PENALTY = 0.8  # 1 would rank by value per token alone


class Shortlist(NamedTuple):
    """Somewhat more passages than fit, by row."""

    corrections: dict[int, float]  # scores, newest first; none may be shown without those before it
    others: list[tuple[float, int, float]]  # value per token, row and score

    def rows(self) -> list[int]:
        return [*self.corrections, *[row for _, row, _ in self.others]]


def shortlist_for(index: Index, query: Query, scored: ScoredRows, room: int, depth: int = 1) -> Shortlist:
    """Enough of the plausible passages to fill the room `depth` times."""
    rows, scores, matches, _ = scored
    if not len(rows):
        return Shortlist({}, [])
    correction_rows = [] if query.periods else corrections_of(index, rows, scores, matches)
    corrections = {row: scores.item(rows.searchsorted(row)) for row in correction_rows}
    tokens = index.rows.tokens[rows].astype(float)
    values = scores - _LENGTH_PENALTY * np.log(tokens + 8.0)
    places = (_plausible(scored) & (tokens < 1.5 * room)).nonzero()[0]
    most = depth * max(_MAX_PASSAGES, room // _TOKENS_PER_PASSAGE)
    if len(places) > most:
        places = rows.searchsorted(best_of(index, rows[places], values[places], most))
    columns = [column[places].tolist() for column in (values, rows, scores, tokens)]
    others: list[tuple[float, int, float]] = []
    left = depth * room + _SPARE_TOKENS
    for value, row, score, size in sorted(zip(*columns, strict=True), reverse=True):
        if left <= 0 and value < others[-1][0]:
            break
        if row not in corrections:
            others.append((value, row, score))
            left -= size
    return Shortlist(corrections, others)


def _plausible(scored: ScoredRows) -> Array:
    """Whether each has a large enough share of the odds. The best always has, even among many equals."""
    odds: Array = np.exp(scored.scores - highest(scored.scores))
    total = float(np.add.reduce(odds))
    if "meaning" in scored.signals:
        return odds >= min(_MIN_SHARE_WITH_VECTORS * total, 1.0)
    tied = reduce(add, [scored.signals[name] for name in _TIES]) > 0
    bar = min(_MIN_SHARE * total, 1.0)
    plausible: Array = (odds >= bar) | (tied & (odds >= bar / 2))
    return plausible
