"""Masks JSON, parsed or as text, one value at a time and knowing its key."""

import json
import re
from collections.abc import Container, Mapping
from typing import Any

from galpi.privacy.masking.data_urls import mask_data_url
from galpi.privacy.masking.detectors.passage import Lazy
from galpi.privacy.masking.scrubber import Scrubber
from galpi.privacy.masking.topics import NO_TOPIC, Topic, topic_of_key

_STRING = r'"(?:[^"\\]++|\\.)*+"'
# A value with its key, if it has one; or the end of an object or array.
_MEMBER = Lazy(
    rf"(?:(?P<key>{_STRING})\s*+:\s*+)?+"
    rf"(?:(?P<value>{_STRING}|-?\d[\d.eE+-]*+)|(?P<opens>[\[{{])|-?[A-Za-z]++)|(?P<closes>[\]}}])"
)
_OPENS_JSON = Lazy(r'\s*+(?:\{\s*+"|\[\s*+[-\d"\[{])')
_BASE64 = Lazy(r"[\w+/=\r\n-]{64,}+")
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
_NAMING_KEYS = ("name", "key", "field", "label", "type")  # as in {"name": "password", "value": ...}


def mask_string(scrubber: Scrubber, text: str, topic: Topic = NO_TOPIC) -> str:
    if text.startswith("data:") and (url := mask_data_url(text, lambda inner: mask_string(scrubber, inner))):
        return url
    if _OPENS_JSON.re.match(text) and _is_json(text):
        return _mask_json_text(scrubber, text, topic)
    return scrubber.text(text, topic)


def mask_value(scrubber: Scrubber, value: Any, topic: Topic = NO_TOPIC, key: str = "") -> Any:
    """The value with its leaves masked; the same object if none was."""
    if isinstance(value, str):
        is_opaque = key in _OPAQUE_KEYS and _BASE64.re.fullmatch(value) and not value.startswith("sk-")
        return value if is_opaque else _same_or(value, mask_string(scrubber, value, topic))
    if isinstance(value, int) and not isinstance(value, bool) and 100 <= value < 10**20:
        masked = scrubber.text(str(value), topic)
        return value if masked == str(value) else masked
    if isinstance(value, list | tuple):
        items = [mask_value(scrubber, item, topic, key) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    if isinstance(value, Mapping):
        return _mask_mapping(scrubber, value, topic)
    return value


class _JsonScope:
    """One JSON object or array, while its members are read in order."""

    def __init__(self, outer: Topic) -> None:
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
        if self.key in _NAMING_KEYS and isinstance(value, str) and not self.named.kind:
            self.named = topic_of_key(value)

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


def _mask_json_text(scrubber: Scrubber, text: str, topic: Topic) -> str:
    """Rewrites only the tokens that change, so that layout, number forms and repeated keys stay."""
    scopes = [_JsonScope(topic)]
    done = 0
    pieces: list[str] = []
    # Rows repeat most of their members. Each of these needs no change, and leaves its scope so `named`.
    clean: dict[tuple[str, Topic, Topic], Topic] = {}
    for member in _MEMBER.re.finditer(text):
        scope = scopes[-1]
        case = (member[0], scope.outer, scope.named)
        if case in clean:
            scope.named = clean[case]
            continue
        if member["closes"]:
            scopes.pop()
            continue
        changes = _changes_in(scrubber, member, scope)
        for part, masked in changes:
            pieces += text[done : member.start(part)], json.dumps(masked, ensure_ascii="\\u" in member[part])
            done = member.end(part)
        if member["opens"]:
            scopes.append(_JsonScope(scope.topic))
        elif not changes and len(clean) < _REMEMBERED:
            clean[case] = scope.named
    return "".join(pieces) + text[done:]


def _changes_in(scrubber: Scrubber, member: re.Match[str], scope: _JsonScope) -> list[tuple[str, Any]]:
    """Move the scope to this member. Returns its "key" and its "value", masked, if that changes them."""
    changes = []
    if member["key"]:
        key = _parsed(member["key"])
        if (masked := scope.enter(scrubber, key)) != key:
            changes.append(("key", masked))
    if member["value"]:
        value = _parsed(member["value"])
        scope.note(value)
        if (masked := mask_value(scrubber, value, scope.topic, scope.key)) != value:
            changes.append(("value", masked))
    return changes


def _parsed(source: str) -> Any:
    """A JSON string or whole number. None for a number of any other form, which is never masked."""
    if source[0] == '"':
        return json.loads(source, strict=False) if "\\" in source else source[1:-1]
    return int(source) if source.isdigit() and len(source) <= 20 else None


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False, parse_int=len)
    except (ValueError, RecursionError):
        return False
    return True


def _same_or(old: str, new: str) -> str:
    return old if new == old else new
