"""Later statements that may overrule a hit."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.links import AFTER_1, AFTER_2
from galpi.recall.index.rows import Array
from galpi.recall.rank.best import best_first, highest
from galpi.recall.rank.ranking import ScoredRows
from galpi.recall.text.traits import ASKS, CHANGE, LENGTHY, PERSON

_SAME_SUBJECT = 0.25  # of what the best hit matches
_SAME_SUBJECT_IF_LONG = 0.5
_MAX_CORRECTIONS = 2
_QUESTION_PENALTY = 2.0  # the same question, asked before, matches best but states nothing
_LIKELY_CHANGE = 50  # percent
_MOST_LINKS = 6
_SHORT = 30  # tokens


def corrections_of(index: Index, scored: ScoredRows) -> dict[int, list[int]]:
    """The row of the best hit, with those of its corrections. Empty if it has none.

    A correction is often terser than what it corrects ("make that Thursday"), so it would lose on score.
    """
    rows, scores, table, _ = scored
    traits = index.rows.traits[rows]
    stating = scores - np.where(traits & ASKS, _QUESTION_PENALTY, 0.0)
    equals = (stating == highest(stating)).nonzero()[0].tolist()
    place = max(equals, key=lambda place: index.locate(rows.item(place)))  # the newest
    best = rows.item(place)
    subject = table[:, place] == 1
    if not subject.any():
        return {}

    original = index.locate(best)
    held = table[subject]
    overlap = held.sum(axis=0) / len(held)
    is_related = ((held > 0) & (held < 1)).any(axis=0)
    replies = index.links.neighbours[index.links.message.item(best)]
    is_reply = (rows == replies[AFTER_1]) | (rows == replies[AFTER_2])
    same_name = index.rows.speaker[rows] == index.rows.speaker[best]
    same_side = traits & PERSON == traits[place] & PERSON
    may_follow = same_name & same_side & (index.rows.time[rows] >= original.time)
    # A long passage shares some words by chance, and a wrong guess at one costs much room.
    is_short = index.rows.tokens[rows] <= _SHORT
    may_share_subject = (overlap >= _SAME_SUBJECT) | is_related | is_reply
    shares_subject = np.where(is_short, may_share_subject, overlap >= _SAME_SUBJECT_IF_LONG)
    is_change = may_follow & shares_subject & _announces_change(index, rows)
    restates = may_follow & is_short & (overlap == 1) & (traits & ASKS == 0)

    def follows(row: int) -> bool:
        location = index.locate(row)
        further_on = location.conversation == original.conversation and location.position > original.position
        return location.time > original.time or further_on

    changes = dict(zip(rows[is_change].tolist(), scores[is_change].tolist(), strict=True))
    restated = sorted(rows[restates].tolist(), key=index.locate, reverse=True)
    found = set(islice(filter(follows, best_first(index, changes)), _MAX_CORRECTIONS))
    found.update(islice(filter(follows, restated), 1))
    return {best: sorted(found, key=index.locate, reverse=True)} if found else {}


def changes_in(index: Index, places: Iterable[tuple[str, int]]) -> list[int]:
    """The rows to quote of messages that the profile links to a statement, newest first.

    Its links are generous. A short line is cheap to add in any case; a longer one must announce a change.
    """
    quoted = []
    for place in islice(places, _MOST_LINKS):
        for row in index.rows_of_message(*place):
            if index.rows.tokens.item(row) <= _SHORT or _announces_change(index, row):
                quoted.append(row)
        if len(quoted) >= _MAX_CORRECTIONS:
            break
    return sorted(quoted[:_MAX_CORRECTIONS], key=index.locate, reverse=True)


def _announces_change(index: Index, rows: Array | int) -> Array:
    """By the scorer, or by a word such as "instead" in a short message. A long one has such words anyway."""
    has_word = index.rows.traits[rows] & (CHANGE | LENGTHY) == CHANGE
    announces: Array = has_word | (index.rows.change[rows] >= _LIKELY_CHANGE)
    return announces
