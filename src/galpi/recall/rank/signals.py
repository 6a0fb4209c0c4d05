"""Reasons to think that a passage is the one needed. Each is a number for each candidate."""

from functools import lru_cache

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.links import BEFORE_2, QUESTION, SELF
from galpi.recall.index.rows import Array, places_of
from galpi.recall.question.query import Query
from galpi.recall.rank.best import highest, scaled
from galpi.recall.rank.candidates import TOLD_WITHIN
from galpi.recall.rank.matches import Matches
from galpi.recall.text import traits

Signals = dict[str, Array]

# A match says less of a passage the further away it is, and nothing at these distances in tokens.
_REACH_ONWARD = 300.0
_REACH_BACK = 130.0
_LEAST_QUERY_WEIGHT = 8  # so that to hold all of a query of one common word says little
_LEAST_STEP = 12  # tokens that the shortest passage counts for
_UNSEEN_MESSAGE = 25  # tokens that a message between two candidates counts for


def word_signals(index: Index, rows: Array, matches: Matches, table: Array) -> Signals:
    """How well each passage and the dialogue around it match. `rows` are in the order said."""
    terms = slice(matches.terms)
    words = slice(matches.terms, None)
    weights = matches.weights
    brevity = 170 / (index.rows.tokens[rows] + 150.0)
    by_terms = weights[terms] @ table[terms] * brevity
    own = scaled(by_terms)
    related = scaled(weights[words] @ table[words] * brevity)
    nearby = spread(index, rows, table)
    by_terms_around = weights[terms] @ nearby[terms]
    share_around = by_terms_around / (matches.whole_weight + _LEAST_QUERY_WEIGHT)

    around = index.links.around(rows)
    places = places_of(around[SELF], index.size)
    best_in_message = np.zeros(len(rows) + 1)
    np.maximum.at(best_in_message, places[around[SELF]], own)
    best_around = best_in_message[places[around]]
    return {
        "words": own,
        "share of the words": by_terms / (matches.whole_weight + _LEAST_QUERY_WEIGHT),
        "distinct words": np.minimum(table[terms].sum(axis=0), 6) / 3,
        "words around": scaled(by_terms_around),
        "share of the words around": share_around,
        "words in the sitting": best_in_sitting(index, rows, own) * highest(share_around),
        "answers a match": best_around[QUESTION],
        "goes on from a match": best_around[BEFORE_2],
        "related words": related * (2 - related),  # a faint likeness says much already
        "related words around": scaled(weights[words] @ nearby[words]),
        "opens its message": _leads(index, rows, own, best_around[SELF]),
        "opens a sitting": index.links.sitting[rows] == around[SELF],
    }


def _leads(index: Index, rows: Array, own: Array, best_in_message: Array) -> Array:
    """Whether each is its message's first passage, or the record of a tool's result that matches best."""
    its_traits = index.rows.traits[rows]
    opens: Array = its_traits & traits.OPENS > 0
    is_record = its_traits & (traits.PERSON | traits.MODEL | traits.OPENS) == 0
    if not is_record.any():
        return opens
    # Where the start matches as well, the question names what all the records have.
    has_best_start = np.isin(index.links.message[rows], rows[opens & (own == best_in_message)])
    leads: Array = opens | (is_record & (own == best_in_message) & (own > 0) & ~has_best_start)
    return leads


def spread(index: Index, rows: Array, table: Array) -> Array:
    """Each line of values from 0 to 1, carried to the passages nearby and fading with the distance."""
    positions = index.rows.position[rows].astype(float)
    skipped = np.maximum(positions[1:] - positions[:-1] - 1, 0)
    steps = np.zeros(len(rows))  # from the passage before
    steps[1:] = np.maximum(index.rows.tokens[rows[:-1]], _LEAST_STEP) + skipped * _UNSEEN_MESSAGE
    steps[_sitting_starts(index, rows)[1:]] = _REACH_ONWARD
    offsets = steps.cumsum()
    onward = offsets / _REACH_ONWARD
    back = offsets / _REACH_BACK
    from_before = np.fmax.accumulate(table + onward, axis=-1)
    from_before -= onward
    from_after = np.fmax.accumulate(table[..., ::-1] - back[::-1], axis=-1)[..., ::-1] + back
    nearby: Array = np.maximum(from_before, from_after, out=from_before)
    return nearby


def best_in_sitting(index: Index, rows: Array, values: Array) -> Array:
    """For each row, the highest value in its sitting. `rows` are in the order said."""
    starts = _sitting_starts(index, rows)
    sittings = starts.searchsorted(np.arange(len(rows)), "right") - 1
    best: Array = np.maximum.reduceat(values, starts)[sittings]
    return best


def _sitting_starts(index: Index, rows: Array) -> Array:
    """The places in `rows` at which another sitting begins."""
    sittings = index.links.sitting[rows]
    opens = np.ones(len(rows), bool)
    opens[1:] = sittings[1:] != sittings[:-1]
    return opens.nonzero()[0]


def named_signals(index: Index, rows: Array, query: Query, matches: Matches) -> Signals:
    """Whether the passage has the speaker and the time that the query names."""
    signals = {}
    if matches.speaker:
        signals["named speaker"] = index.rows.speaker[rows] == matches.speaker
    if query.periods:
        time = index.rows.time[rows]
        since, until = np.array(query.periods).T[:, :, None]
        nearness = ((time >= since) * (1 - (time - until) / TOLD_WITHIN).clip(0, 1)).max(axis=0)
        signals["said in the period"] = ((time >= since) & (time < until)).any(axis=0)
        signals["dates itself to the period"] = np.where(
            index.rows.traits[rows] & traits.DATED, nearness, 0.0
        )
    return signals


# Signal: the traits that a passage must all have, and a cue that the query must have (or, with "-", lack).
_TRAIT_SIGNALS = {
    "a model's": (traits.MODEL, ""),
    "at length": (traits.LENGTHY, ""),
    "a model's, asked for": (traits.MODEL, "reply"),
    "a model's, at length, asked for": (traits.MODEL | traits.LENGTHY, "reply"),
    "a model's, not asked for": (traits.MODEL, "own words"),
    "a model's, of the present": (traits.MODEL, "-past"),
    "a person's": (traits.PERSON, ""),
    "asks": (traits.PERSON | traits.ASKS, ""),
    "a time, asked for": (traits.PERSON | traits.DATED, "time"),
    "a number, asked for": (traits.NUMBER, "amount"),
    "an event, asked for": (traits.PERSON | traits.EVENT, "past"),
    "a habit, for advice": (traits.PERSON | traits.HABIT, "advice"),
    "at length, for advice": (traits.LENGTHY, "advice"),
    "a rule": (traits.PERSON | traits.RULE, ""),
}


@lru_cache(maxsize=512)
def _trait_signals_for(cues: frozenset[str]) -> tuple[list[str], Array]:
    """The names of those that apply to a query, and a column of their traits."""
    needed = {
        name: bits
        for name, (bits, cue) in _TRAIT_SIGNALS.items()
        if not cue or (cue.removeprefix("-") in cues) != cue.startswith("-")
    }
    return list(needed), np.array(list(needed.values()), np.uint16)[:, None]


def statement_signals(index: Index, rows: Array, cues: frozenset[str]) -> Signals:
    """Whether the passage is the kind of statement that the query asks for."""
    names, masks = _trait_signals_for(cues)
    signals = dict(zip(names, index.rows.traits[rows] & masks == masks, strict=True))
    signals["a fact"] = index.rows.fact[rows] / 100
    if "past" not in cues:
        signals["a change"] = index.rows.change[rows] / 100
        if "advice" in cues:
            signals["a fact, for advice"] = signals["a fact"]
    return signals


def joint_signals(signals: Signals) -> Signals:
    """Where one signal changes what another is worth."""
    joint = {
        "a person's words": signals["words"] * signals["a person's"],
        "related words, beside the very words": signals["related words"] * signals["words around"],
        "opens a sitting, in quick chat": signals["opens a sitting"] * (1 - _share(signals["at length"])),
    }
    if "a fact, for advice" in signals:
        joint["words around, for advice"] = signals["words around"]
    return joint


def _share(flags: Array) -> float:
    return np.count_nonzero(flags) / len(flags)
