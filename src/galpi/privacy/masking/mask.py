"""`Mask`: what to hide, and the calls that hide it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from galpi.errors import InputError
from galpi.messages.message import Message
from galpi.privacy.masking.kinds import ALL_KINDS, SECRET_KINDS

if TYPE_CHECKING:
    from galpi.privacy.masking.masker import Masked, Masker

_GROUPS = {"secrets": SECRET_KINDS, "all": ALL_KINDS}


@dataclass(frozen=True, init=False)
class Mask:
    """Replaces secrets and personal data with placeholders such as `[masked card 4242]`.

    `kinds` is "secrets", "all", or a list of kinds, which may include those two. `patterns` adds kinds
    by regular expression. `function` gets each text last. `before_model` hides the values from the model too.
    """

    kinds: frozenset[str]
    patterns: Mapping[str, re.Pattern[str]] = field(hash=False)
    function: Callable[[str], str] | None
    before_model: bool

    def __init__(
        self,
        kinds: str | Iterable[str] = "secrets",
        *,
        patterns: Mapping[str, str | re.Pattern[str]] = MappingProxyType({}),
        function: Callable[[str], str] | None = None,
        before_model: bool = False,
    ) -> None:
        if function is not None and not callable(function):
            raise InputError(f"A mask's function must be callable, not {type(function).__name__}.")
        if not isinstance(before_model, bool):
            raise InputError(f"before_model must be True or False, not {before_model!r}.")
        if not isinstance(patterns, Mapping):
            raise InputError('A mask\'s patterns map names to regular expressions: {"badge": r"B-\\d{6}"}.')
        compiled = {name: _compiled(name, pattern) for name, pattern in patterns.items()}
        vars(self).update(
            kinds=_kinds(kinds), patterns=compiled, function=function, before_model=before_model
        )

    def text(self, text: str) -> str:
        """The masked text. If it was JSON, it still is."""
        if not isinstance(text, str):
            raise InputError(
                f"Mask.text takes a str, not {type(text).__name__}. Mask.json takes other values."
            )
        return self._masker.text(text)

    def json(self, value: Any) -> Any:
        """A JSON value with its leaves masked. The argument is not changed."""
        return self._masker.json(value)

    def keyed(self, key: str, text: str) -> tuple[str, str]:
        """Both masked, with the text read as the value of the key, as in `password: ...`."""
        if " " not in text:
            [text] = self.json({key: text}).values()
        key = self.text(key)
        text = self.text(text)
        label = key + ": "
        line = self.text(label + text)
        return key, line.removeprefix(label) if line.startswith(label) else text

    def message(self, message: Message, previous: Message | None = None) -> tuple[Message, frozenset[str]]:
        """The masked message (the same object if nothing changed) and the kinds found.

        `previous` is the message before it, which may have asked for the value.
        """
        [masked], kinds = self.messages([message], previous)
        return masked, kinds

    def messages(
        self, messages: Sequence[Message], previous: Message | None = None
    ) -> tuple[list[Message], frozenset[str]]:
        """Like `message` for a turn or a batch. A value found in one message is masked in the others too."""
        return self._masker.messages(messages, previous, {})[:2]

    @cached_property
    def _masker(self) -> "Masker":
        # Imported here so that `import galpi` does not pay for the detectors.
        from galpi.privacy.masking.masker import Masker

        return Masker(self.kinds, self.patterns, self.function)


def mask_with_known_values(
    mask: Mask, messages: Sequence[Message], previous: Message | None, known: dict[str, str]
) -> "Masked":
    """Like `Mask.messages`, but also masks the `known` values (each with its kind) wherever they recur."""
    return mask._masker.messages(messages, previous, known)


def _kinds(kinds: str | Iterable[str]) -> frozenset[str]:
    names = [kinds] if isinstance(kinds, str) or not isinstance(kinds, Iterable) else list(kinds)
    for name in names:
        if not isinstance(name, str) or (name not in ALL_KINDS and name not in _GROUPS):
            raise InputError(
                f'{name!r} is no kind of personal data. Use "secrets", "all", or any of: '
                f"{', '.join(sorted(ALL_KINDS))}."
            )
    return frozenset(kind for name in names for kind in _GROUPS.get(name, {name}))


def _compiled(name: str, pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w -]{0,39}", name):
        raise InputError(f"The pattern name {name!r} must be 1 to 40 letters, digits, spaces, '_' or '-'.")
    try:
        compiled = re.compile(pattern)
        matches_nothing = compiled.fullmatch("")
    except (re.error, TypeError) as error:
        raise InputError(f"The pattern {name!r} is no regular expression for text: {error}.") from error
    if matches_nothing:
        raise InputError(f"The pattern {name!r} matches the empty string. Make it require a character.")
    return compiled
