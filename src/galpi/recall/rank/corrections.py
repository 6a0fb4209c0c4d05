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
_MAX_CORRECTIONS = 2
# The same question, asked before, matches best but states nothing.
_QUESTION_PENALTY = (ALL_TRAITS & ASKS > 0) * 2.0


def corrections_of(index: Index, rows: Array, scores: Array, matches: Matches) -> list[int]:
    """The rows of the best hit's corrections, newest first, and then that hit's. Empty if it has none.

    A correction is often terser than what it corrects ("make that Thursday"), so it would lose on score.
    """
    masks = matches.masks_of(rows)
    traits = index.rows.traits[rows].astype(np.intp)
    stating = scores - _QUESTION_PENALTY[traits]
    best = max(rows[stating == highest(stating)].tolist(), key=index.locate)
    mask = matches.masks_of(best).item()
    if not (subject := mask & matches.telling):
        return []

    original = index.locate(best)
    speaker = index.rows.speaker.item(best)
    person = index.rows.traits.item(best) & PERSON
    near = index.links.neighbours[index.links.message.item(best)].tolist()
    replies = (near[AFTER_1], near[AFTER_2])
    enough = max(1, _SAME_SUBJECT * subject.bit_count())

    def follows(row: int) -> bool:
        """Whether the same speaker said it later."""
        location = index.locate(row)
        further_on = location.conversation == original.conversation and location.position > original.position
        later = location.time > original.time or further_on
        return later and index.rows.speaker.item(row) == speaker

    wanted = CHANGE | person
    changes_or_restates = (traits & wanted == wanted) | (masks & mask == mask)
    places = (changes_or_restates & (index.rows.time[rows] >= original.time)).nonzero()[0]
    changes = {}
    restated = []
    columns = [column[places].tolist() for column in (rows, scores, masks, traits)]
    for row, score, terms, row_traits in zip(*columns, strict=True):
        if row_traits & wanted == wanted and (
            (terms & matches.telling).bit_count() >= enough or row in replies
        ):
            changes[row] = score
        if terms & mask == mask and row_traits & (ASKS | person) == person and row != best:
            restated.append(row)
    found = set(islice(filter(follows, best_first(index, changes)), _MAX_CORRECTIONS))
    found.update(islice(filter(follows, sorted(restated, key=index.locate, reverse=True)), 1))
    return [*sorted(found, key=index.locate, reverse=True), best] if found else []
