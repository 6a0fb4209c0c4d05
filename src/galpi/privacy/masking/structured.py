"""Masks JSON, parsed or as text, one value at a time and knowing its key."""

import re
from collections.abc import Container, Mapping
from typing import Any

from galpi.privacy.masking.data_urls import mask_data_url
from galpi.privacy.masking.detectors.cues import OTHER
from galpi.privacy.masking.detectors.passage import pattern
from galpi.privacy.masking.json_reader import NAMING_KEYS, JsonReader, is_json, parsed
from galpi.privacy.masking.scrubber import Scrubber
from galpi.privacy.masking.topics import NO_TOPIC, Topic, topic_of_key
from galpi.text.plain import PlainText

_OPENS_JSON = pattern(r'\s*+(?:\{\s*+"|\[\s*+[-\d"\[{])')
_BASE64 = pattern(r"[\w+/=\r\n-]{64,}+")
_OPAQUE_KEYS = frozenset(
    [
        "signature",
        "thought_signature",
        "thoughtSignature",
        "encrypted_content",
        "encrypted_index",
        "data",
        "file_data",
        "b64_json",
        "base64",
        "blob",
        "result",
    ]
)
_REMEMBERED = 10_000
_LONGEST_REMEMBERED = 1_000  # bytes
_HARMLESS_TOPICS = frozenset(["", OTHER])


def mask_string(scrubber: Scrubber, text: str, topic: Topic = NO_TOPIC) -> str:
    if text.startswith("data:") and (url := mask_data_url(text, lambda inner: mask_string(scrubber, inner))):
        return url
    if not topic.kind and _cannot_hold_echo(scrubber, text):
        return text
    if _OPENS_JSON.match(text) and is_json(text):
        return _mask_json_text(scrubber, text, topic)
    return scrubber.text(text, topic)


def mask_value(scrubber: Scrubber, value: Any, topic: Topic = NO_TOPIC, key: str = "") -> Any:
    """The value with its leaves masked; the same object if none was."""
    if isinstance(value, str):
        is_opaque = key in _OPAQUE_KEYS and _BASE64.fullmatch(value) and not value.startswith("sk-")
        return value if is_opaque else _same_or(value, mask_string(scrubber, value, topic))
    if isinstance(value, int | float) and 100 <= value < 10**20 and value == int(value):
        digits = str(int(value))  # a spreadsheet gives whole numbers as floats
        masked = scrubber.text(digits, topic)
        return value if masked == digits else masked
    if isinstance(value, list | tuple):
        items = [mask_value(scrubber, item, topic, key) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    if isinstance(value, Mapping):
        return _mask_mapping(scrubber, value, topic)
    return value


class _JsonScope:
    """One JSON object or array, while its members are read in order."""

    def __init__(self, outer: Topic, is_in_announced: bool = False) -> None:
        # Whether a member could be a secret because of a word that stands outside it.
        self.is_announced = is_in_announced or outer.kind not in _HARMLESS_TOPICS
        self.outer = outer
        self.named = NO_TOPIC
        self.key = ""
        self.masked_keys: dict[str, int] = {}

    @property
    def topic(self) -> Topic:
        if self.key in ("", "value", "number", "no", "new", "old", "current"):
            return self.named if self.named.kind and self.key == "value" else self.outer
        return topic_of_key(self.key)

    def note(self, value: object) -> None:
        if self.key in NAMING_KEYS and isinstance(value, str) and not self.named.kind:
            self.name(topic_of_key(value))

    def name(self, topic: Topic) -> None:
        self.named = topic
        self.is_announced = self.is_announced or topic.kind not in _HARMLESS_TOPICS

    def enter(self, scrubber: Scrubber, key: str, taken: Container[str] = ()) -> str:
        """Move to a key, and return it masked. Keys that become alike are numbered."""
        self.key = key
        name = masked = key if key.replace("_", "").isalpha() else scrubber.text(key)
        while masked != key:
            count = self.masked_keys[masked] = self.masked_keys.get(masked, 0) + 1
            name = masked if count == 1 else f"{masked} {count}"
            if name not in taken:
                break
        return name


def _mask_mapping(scrubber: Scrubber, mapping: Mapping[Any, Any], topic: Topic) -> Mapping[Any, Any]:
    scope = _JsonScope(topic)
    masked = {}
    changed = False
    for key, value in mapping.items():
        name = scope.enter(scrubber, key, mapping) if isinstance(key, str) else key
        scope.note(value)
        masked[name] = mask_value(scrubber, value, scope.topic, scope.key)
        changed = changed or name != key or masked[name] is not value
    return masked if changed else mapping


def _cannot_hold_echo(scrubber: Scrubber, text: str) -> bool:
    """Whether only repeats are looked for, and the text has none, nor anything that could encode one."""
    echoes = scrubber.rules.echoes
    if echoes is None or "\\" in text or "data:" in text:
        return False
    return not echoes.may_be_in(PlainText(text).text)


def _mask_json_text(scrubber: Scrubber, text: str, topic: Topic) -> str:
    """Rewrites only the tokens that change, so that layout, number forms and repeated keys stay."""
    reader = JsonReader(text, scrubber.rules.json_prefilter)
    scopes = [_JsonScope(topic)]
    # Rows repeat most of their members. Each of these needs no change, and leaves its scope so `named`.
    clean: dict[tuple[bytes, Topic, Topic], Topic] = {}
    while member := reader.next_member(read_all=scopes[-1].is_announced):
        scope = scopes[-1]
        if member["closes"]:
            scopes.pop()
            continue
        is_short = member.end() - member.start() <= _LONGEST_REMEMBERED
        case = (member[0] if is_short else b"", scope.outer, scope.named)
        if case in clean:
            scope.name(clean[case])
            continue
        changes = _changes_in(scrubber, member, scope)
        for part, masked in changes:
            reader.replace(member, part, masked)
        if member["opens"]:
            scopes.append(_JsonScope(scope.topic, scope.is_announced))
        elif is_short and not changes and len(clean) < _REMEMBERED:
            clean[case] = scope.named
    return reader.text()


def _changes_in(scrubber: Scrubber, member: re.Match[bytes], scope: _JsonScope) -> list[tuple[str, Any]]:
    """Move the scope to this member. Returns its "key" and its "value", masked, if that changes them."""
    changes = []
    if member.start("key") >= 0:
        key = parsed(member, "key")
        if (masked := scope.enter(scrubber, key)) != key:
            changes.append(("key", masked))
    if member.start("value") >= 0:
        value = parsed(member, "value")
        scope.note(value)
        if (masked := mask_value(scrubber, value, scope.topic, scope.key)) != value:
            changes.append(("value", masked))
    return changes


def _same_or(old: str, new: str) -> str:
    return old if new == old else new
