"""Masks in two steps: the values that the detectors find, then their repeats."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from galpi.messages.message import Message
from galpi.privacy.masking.echoes import Echoes, is_distinctive, is_worth_holding
from galpi.privacy.masking.parts import mask_message
from galpi.privacy.masking.scrubber import Scrubber, rules_for
from galpi.privacy.masking.structured import mask_string, mask_value
from galpi.privacy.masking.topics import NO_TOPIC, Topic, topic_left_open, topic_of_question
from galpi.text.plain import PlainText

T = TypeVar("T")

_NEARBY = 4  # messages either way in which a PIN or a plain word counts as repeated
_LONGEST_ANSWER = 120
_HOLDS_VALUE = re.compile(r"\d|(?i:^it)")


class Masked(NamedTuple):
    """Masked messages, and what was taken out of them."""

    messages: list[Message]
    kinds: frozenset[str]
    values: dict[str, str]  # those that are worth looking for in later messages, with their kinds


class Masker:
    """Does the work of a `Mask`. It is apart so that the detectors load only on first use."""

    def __init__(
        self,
        kinds: frozenset[str],
        patterns: Mapping[str, re.Pattern[str]],
        function: Callable[[str], str] | None,
    ) -> None:
        self._rules = rules_for(kinds, patterns, function)

    def text(self, text: str) -> str:
        return self._masked(mask_string, text)

    def json(self, value: Any) -> Any:
        return self._masked(mask_value, value)

    def messages(
        self, messages: Sequence[Message], previous: Message | None, known: Mapping[str, str]
    ) -> Masked:
        """`known` has the kinds of values that earlier messages gave away."""
        masked = list(messages)
        ids = set[str]()
        found: dict[int, Scrubber] = {}

        def scrub(index: int, topic: Topic) -> Scrubber:
            masked[index] = mask_message(scrubber := Scrubber(self._rules, ids), messages[index], topic)
            return scrubber

        def topic_at(index: int) -> Topic:
            return _topic(messages[index], messages[index - 1] if index else previous)

        for index in range(len(messages)):
            topic = topic_at(index)
            scrubber = scrub(index, topic)
            if scrubber.kinds:
                found[index] = scrubber
        if not (found or known):
            return Masked(masked, frozenset(), {})
        if previous and any(scrubber.guesses for scrubber in found.values()):
            mask_message(Scrubber(self._rules, ids), previous)
        found |= {index: scrub(index, topic_at(index)) for index, one in found.items() if one.guessed_wrong}
        self._mask_repeats(masked, {index: scrubber.values for index, scrubber in found.items()}, known)
        certain = {
            value: kind
            for scrubber in found.values()
            for value, kind in scrubber.values.items()
            if is_worth_holding(value) and value not in scrubber.guesses
        }
        return Masked(masked, frozenset().union(*(scrubber.kinds for scrubber in found.values())), certain)

    def _masked(self, mask: Callable[[Scrubber, T], T], value: T) -> T:
        masked = mask(scrubber := Scrubber(self._rules), value)
        if scrubber.guessed_wrong:
            masked = mask(scrubber := Scrubber(self._rules, scrubber.ids), value)
        return mask(self._repeats_of(scrubber.values), masked) if scrubber.values else masked

    def _repeats_of(self, values: dict[str, str]) -> Scrubber:
        return Scrubber(self._rules.only(Echoes(values)))

    def _mask_repeats(
        self, messages: list[Message], found: dict[int, dict[str, str]], known: Mapping[str, str]
    ) -> None:
        distinctive = dict(known) | {
            v: kind for values in found.values() for v, kind in values.items() if is_distinctive(v)
        }
        if distinctive:
            scrubber = self._repeats_of(distinctive)
            messages[:] = [mask_message(scrubber, message) for message in messages]
        for index, values in found.items():
            if common := {value: kind for value, kind in values.items() if value not in distinctive}:
                scrubber = self._repeats_of(common)
                nearby = slice(max(0, index - _NEARBY), index + _NEARBY + 1)
                messages[nearby] = [mask_message(scrubber, message) for message in messages[nearby]]


def _topic(message: Message, previous: Message | None) -> Topic:
    if previous is None or message.role != "user" or previous.role not in ("assistant", "user"):
        return NO_TOPIC
    answer = PlainText(message.text[: 4 * _LONGEST_ANSWER]).text
    could_be_value = len(answer) <= _LONGEST_ANSWER and (" " not in answer or _HOLDS_VALUE.search(answer))
    if not could_be_value:
        return NO_TOPIC
    return topic_left_open(previous.text) if previous.role == "user" else topic_of_question(previous.text)
