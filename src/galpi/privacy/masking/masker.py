"""Masks in two steps: the values that the detectors find, then their repeats."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from galpi.messages.message import Message
from galpi.privacy.masking.echoes import Echoes, is_distinctive
from galpi.privacy.masking.parts import mask_message
from galpi.privacy.masking.scrubber import Scrubber, rules_for
from galpi.privacy.masking.structured import mask_string, mask_value
from galpi.privacy.masking.topics import NO_TOPIC, Topic, topic_of_question

_NEARBY = 4  # messages either way in which a PIN or a plain word counts as repeated
_LONGEST_ANSWER = 120
_HOLDS_VALUE = re.compile(r"\d|(?i:^it)")


class Masker:
    def __init__(
        self,
        kinds: frozenset[str],
        patterns: Mapping[str, re.Pattern[str]],
        function: Callable[[str], str] | None,
    ) -> None:
        self._rules = rules_for(kinds, patterns, function)

    def text(self, text: str) -> str:
        scrubber = Scrubber(self._rules)
        masked = mask_string(scrubber, text)
        return mask_string(self._repeats_of(scrubber.values), masked) if scrubber.values else masked

    def json(self, value: Any) -> Any:
        scrubber = Scrubber(self._rules)
        masked = mask_value(scrubber, value)
        return mask_value(self._repeats_of(scrubber.values), masked) if scrubber.values else masked

    def messages(
        self, messages: Sequence[Message], previous: Message | None
    ) -> tuple[list[Message], frozenset[str]]:
        masked: list[Message] = []
        kinds: set[str] = set()
        found: dict[int, dict[str, str]] = {}
        for index, message in enumerate(messages):
            scrubber = Scrubber(self._rules)
            masked.append(mask_message(scrubber, message, _topic(message, previous)))
            kinds |= scrubber.kinds
            if scrubber.values:
                found[index] = scrubber.values
            previous = message
        if found:
            self._mask_repeats(masked, found)
        return masked, frozenset(kinds)

    def _repeats_of(self, values: dict[str, str]) -> Scrubber:
        return Scrubber(self._rules.only(Echoes(values)))

    def _mask_repeats(self, messages: list[Message], found: dict[int, dict[str, str]]) -> None:
        distinctive = {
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
    if previous is None or message.role != "user" or previous.role != "assistant":
        return NO_TOPIC
    answer = message.text
    could_be_value = len(answer) <= _LONGEST_ANSWER and (" " not in answer or _HOLDS_VALUE.search(answer))
    return topic_of_question(previous.text) if could_be_value else NO_TOPIC
