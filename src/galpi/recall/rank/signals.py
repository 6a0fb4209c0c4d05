"""Reasons to think that a passage is the one needed. Each is a number for each candidate."""

import numpy as np

from galpi.recall.index.index import Index
from galpi.recall.index.links import ADJACENT, SELF, WITHIN_THREE
from galpi.recall.index.rows import Array, places_of
from galpi.recall.question.query import Query
from galpi.recall.rank.candidates import TOLD_WITHIN
from galpi.recall.rank.matches import Matches, scaled
from galpi.recall.text import traits

Signals = dict[str, Array]

_DISTINCT = np.arange(65).clip(max=6) / 3  # by the number of terms held


def word_signals(index: Index, rows: Array, matches: Matches) -> Signals:
    """How well the passage and the dialogue around it match the query's terms."""
    links = index.links
    matched = matches.rows
    messages = links.message[matched]
    sittings = links.sitting[matched]
    by_message = places_of(messages, index.size)
    by_sitting = places_of(sittings, index.size)
    own, best, best_in_sitting = np.zeros((3, len(matched) + 1))
    masks = np.zeros(len(matched) + 1, "<i8")
    own[1:] = matches.scores
    places = by_message[messages].astype(np.intp)
    np.maximum.at(best, places, matches.scores)
    np.maximum.at(best_in_sitting, by_sitting[sittings].astype(np.intp), matches.scores)
    np.bitwise_or.at(masks, places, matches.masks[1:])

    around = links.around(rows)
    sitting = links.sitting[rows]
    near = by_message[around].astype(np.intp)
    adjacent = best[near[ADJACENT]]
    return {
        "words": own.take(matches.places[rows]),
        "distinct words": _DISTINCT.take(np.bitwise_count(matches.masks_of(rows))),
        "words around": scaled(matches.weight_of(np.bitwise_or.reduce(masks[near[WITHIN_THREE]]))),
        "words in the sitting": best_in_sitting.take(by_sitting[sitting]),
        "answers a match": adjacent[0],
        "goes on from a match": adjacent[1],
        "draws a matching reply": adjacent[2],
        "opens a sitting": sitting == around[SELF],
    }


def named_signals(index: Index, rows: Array, query: Query, matches: Matches) -> Signals:
    """Whether the passage has the speaker and the time that the query names."""
    signals = {}
    if matches.speaker:
        signals["named speaker"] = index.rows.speaker[rows] == matches.speaker
    if query.periods:
        time = index.rows.time[rows]
        since, until = np.array(query.periods).T[:, :, None]
        within = ((time >= since) & (time < until)).any(axis=0)
        nearness = ((time >= since) * (1 - (time - until) / TOLD_WITHIN).clip(0, 1)).max(axis=0)
        signals["said in the period"] = within
        signals["said soon after"] = nearness * ~within
        signals["dates itself to the period"] = nearness * (index.rows.traits[rows] & traits.DATED > 0)
    return signals


# Signal: the traits that a passage must all have, and a cue that the query must have (or, with "-", lack).
TRAIT_SIGNALS = {
    "a model's": (traits.MODEL, ""),
    "a model's, asked for": (traits.MODEL, "reply"),
    "opens its message": (traits.OPENS, ""),
    "first person": (traits.PERSON | traits.PERSONAL, ""),
    "asks": (traits.PERSON | traits.ASKS, ""),
    "a time, asked for": (traits.PERSON | traits.DATED, "time"),
    "a number, asked for": (traits.NUMBER, "amount"),
    "a name, asked for": (traits.PERSON | traits.NAMES, "name"),
    "an event, asked for": (traits.PERSON | traits.EVENT, "past"),
    "a change": (traits.PERSON | traits.CHANGE, "-past"),
    "a habit, for advice": (traits.PERSON | traits.HABIT, "advice"),
    "a rule": (traits.PERSON | traits.RULE, "-past"),
}


def trait_signals(passage_traits: Array, cues: frozenset[str]) -> Signals:
    """Whether the passage is the kind of statement that the query asks for."""
    return {
        name: passage_traits & needed == needed
        for name, (needed, cue) in TRAIT_SIGNALS.items()
        if not cue or (cue.removeprefix("-") in cues) != cue.startswith("-")
    }
