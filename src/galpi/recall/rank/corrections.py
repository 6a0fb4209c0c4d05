"""Later statements that may overrule the best hit."""

from itertools import islice

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.links import AFTER_1, AFTER_2
from galpi.recall.index.rows import ALL_TRAITS, Array
from galpi.recall.rank.best import best_first, highest
from galpi.recall.rank.matches import Matches
from galpi.recall.text.traits import ASKS, CHANGE, PERSON

_SAME_SUBJECT = 0.25  # matching terms, as a share of the best hit's
_MOST_CORRECTIONS = 2
# The same question, asked before, matches best but states nothing.
_ASKING = (ALL_TRAITS & ASKS > 0) * 2.0


def corrections_of(index: Index, rows: Array, scores: Array, matches: Matches) -> list[int]:
    """The rows of the best hit's corrections, newest first, and then that hit's. Empty if it has none.

    A correction is often terser than what it corrects ("make that Thursday"), so it would lose on score.
    """
    of, masks, traits = index.rows, matches.masks_of(rows), index.rows.traits[rows].astype(np.intp)
    stating = scores - _ASKING[traits]
    best = max(rows[stating == highest(stating)].tolist(), key=index.moment)
    mask = matches.masks_of(best).item()
    if not (subject := mask & matches.telling):
        return []

    time, conversation, position, _ = index.moment(best)
    speaker, person = of.speaker.item(best), of.traits.item(best) & PERSON
    near = index.links.near[index.links.message.item(best)].tolist()
    replies, enough = (near[AFTER_1], near[AFTER_2]), max(1, _SAME_SUBJECT * subject.bit_count())

    def follows(row: int) -> bool:
        """Whether the same speaker said it later."""
        when, where, place, _ = index.moment(row)
        later = when > time or (where == conversation and place > position)
        return later and of.speaker.item(row) == speaker

    wanted = CHANGE | person
    places = (((traits & wanted == wanted) | (masks & mask == mask)) & (of.time[rows] >= time)).nonzero()[0]
    changes, restated = {}, []
    columns = [column[places].tolist() for column in (rows, scores, masks, traits)]
    for row, score, held, kind in zip(*columns, strict=True):
        if kind & wanted == wanted and ((held & matches.telling).bit_count() >= enough or row in replies):
            changes[row] = score
        if held & mask == mask and kind & (ASKS | person) == person and row != best:
            restated.append(row)
    found = set(islice(filter(follows, best_first(index, changes)), _MOST_CORRECTIONS))
    found.update(islice(filter(follows, sorted(restated, key=index.moment, reverse=True)), 1))
    return [*sorted(found, key=index.moment, reverse=True), best] if found else []
