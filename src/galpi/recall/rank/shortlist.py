"""Which of the scored passages are worth reading, and what each must be shown with."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from galpi.recall.index.index import Index
from galpi.recall.index.links import BEFORE_1, QUESTION
from galpi.recall.index.rows import Array, places_of
from galpi.recall.question.cues import Need
from galpi.recall.question.query import Query
from galpi.recall.rank.best import highest
from galpi.recall.rank.corrections import changes_in, corrections_of
from galpi.recall.rank.ranking import Ranking
from galpi.recall.rank.scope import ScopeFilter
from galpi.recall.results import Offer
from galpi.recall.text.traits import ASKS, FILLER, LENGTHY, MODEL, OPENS, PERSON, POINTS_BACK, TERSE

# A passage with less than this share of all the candidates' odds is not worth its tokens.
_LEAST_SHARE = {Need.MATCHES: 1 / 30, Need.BACKGROUND: 1 / 1_000, Need.PAST: 0.0}
_LEAST_FACT = 15  # percent; a likelier statement is worth spare room, whatever its score
_LENGTH_PENALTY = 0.6  # 1 would rank by value per token alone
_CHANGE_BONUS = 0.015  # for each percent: to miss a change misleads, where to miss a detail does not
_LATER_BONUS = 0.007  # and any statement after the best hit may be one
_WHOLE_HISTORY = 1.15  # times the room, within which all may fit: token counts are estimates until read
_MATCHES_WELL = 0.5  # beside the best match
_MOST_LEAD_INS = 3


class Unit(Struct, frozen=True, gc=False):
    """A passage, and the others that it is not shown without. Each is a row."""

    row: int
    score: float
    lead_in: Sequence[int]  # what it needs in order to make sense
    changes: Sequence[int]  # what may have overruled it, newest first
    is_filler: bool


def units_for(
    index: Index, query: Query, ranking: Ranking, allowed: ScopeFilter, offer: Offer
) -> Iterator[Unit]:
    """The passages that the turn can use, by falling value per token."""
    rows, scores, _, _ = ranking.scored
    if not len(rows):
        return
    corrections = {} if query.periods else corrections_of(index, ranking.scored)
    values = _values(index, ranking)
    is_filler = _is_filler(index, ranking)
    if ranking.need > Need.MATCHES and allowed.fits_in(_WHOLE_HISTORY * ranking.room):
        places = np.arange(len(rows))
    else:
        places = (_is_worthwhile(index, ranking) & ~is_filler).nonzero()[0]
    # Filler goes last, and of equals the newest first.
    places = places[_ordered(index, rows[places], values[places], is_filler[places])]
    columns = index.rows
    for place in places.tolist():
        row = rows.item(place)
        traits = columns.traits.item(row)
        changes = corrections.get(row, [])
        if offer.changes_of and traits & PERSON:
            later = offer.changes_of(index.place_of(row))
            changes = changes + changes_in(index, later) if later else changes
        if changes:
            changes = [change for change in changes if allowed.allows[change]]
        before = lead_in(index, row, allowed) if traits & (TERSE | POINTS_BACK) else ()
        yield Unit(row, scores.item(place), before, changes, is_filler.item(place))


def lead_in(index: Index, row: int, allowed: ScopeFilter) -> list[int]:
    """The question that a short line answers, the start of its burst, or what its "it" stands for."""
    traits = index.rows.traits
    links = index.links
    rows = []
    for _ in range(_MOST_LEAD_INS):
        own = traits.item(row)
        if not own & OPENS or not own & (TERSE | POINTS_BACK) or links.sitting.item(row) == row:
            break
        previous = links.neighbours.item(row, BEFORE_1)
        while previous + 1 < index.size and not traits.item(previous + 1) & OPENS:  # its last passage
            previous += 1
        before = traits.item(previous)
        same_speaker = index.rows.speaker.item(previous) == index.rows.speaker.item(row)
        in_burst = same_speaker and own & before & PERSON and not before & LENGTHY
        if not allowed.allows[previous] or not (own & POINTS_BACK or before & ASKS or in_burst):
            break
        if not before & FILLER:
            rows.append(previous)
        row = previous
    return rows


def _values(index: Index, ranking: Ranking) -> Array:
    """The log of each passage's worth for its tokens."""
    rows, scores, _, _ = ranking.scored
    values: Array = scores - _LENGTH_PENALTY * np.log(index.rows.tokens[rows] + 8.0)
    if ranking.need != Need.BACKGROUND:
        return values
    change = index.rows.change[rows]
    times = index.rows.time[rows]
    is_later = times > times[scores == highest(scores)].max()
    values += _CHANGE_BONUS * change
    values += _LATER_BONUS * np.where(is_later, np.maximum(index.rows.fact[rows], change), 0)
    return values


def _is_filler(index: Index, ranking: Ranking) -> Array:
    """Even a "yes" is none if it answers a question that matches."""
    rows, _, _, signals = ranking.scored
    is_filler: Array = (index.rows.traits[rows] & FILLER > 0) & (signals["answers a match"] < _MATCHES_WELL)
    return is_filler & (signals["words"] < _MATCHES_WELL)


def _is_worthwhile(index: Index, ranking: Ranking) -> Array:
    """Whether each has enough of the odds, or is background. The best always is, even among many equals."""
    rows, scores, _, signals = ranking.scored
    odds = np.exp(scores - highest(scores))
    is_worthwhile: Array = odds >= min(_LEAST_SHARE[ranking.need] * odds.sum(), 1.0)
    if ranking.need == Need.BACKGROUND:
        is_worthwhile |= np.maximum(index.rows.fact[rows], index.rows.change[rows]) >= _LEAST_FACT
    elif ranking.need == Need.MATCHES:
        # An earlier question is of little use without its answer, which may share no word with it.
        questions = index.links.neighbours[rows, QUESTION]
        is_answer = places_of(rows[is_worthwhile], index.size)[questions] > 0
        is_worthwhile |= is_answer & (index.rows.traits[rows] & LENGTHY == 0)
    # Of a long result, only the start and the lines that match are quoted.
    is_deep_in_result = index.rows.traits[rows] & (PERSON | MODEL | OPENS) == 0
    is_worthwhile &= ~is_deep_in_result | (signals["words"] >= _MATCHES_WELL)
    return is_worthwhile


def _ordered(index: Index, rows: Array, values: Array, is_last: Array) -> Array:
    """The order of falling value, which does not depend on the order in which the rows were loaded."""
    columns = index.rows
    by_name = columns.conversation[rows]
    if len(index.conversations) > 1:
        in_name_order = sorted(set(by_name.tolist()), key=index.conversations.__getitem__)
        by_name = places_of(np.array(in_name_order, np.intp), len(index.conversations))[by_name]
    return np.lexsort((columns.position[rows], by_name, columns.time[rows], values.round(5), ~is_last))[::-1]
