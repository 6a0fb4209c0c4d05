"""Real token counts for text."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from math import ceil, inf
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from galpi.errors import InputError

DEFAULT_TOKENIZER = "o200k_base"
REMEMBERED_COUNTS = 4_096
PIECE_CHARACTERS = 65_536
MOST_IMAGE_TOKENS = 1_600
# Claude's vocabulary is not public. From 4.7 on, this one follows it most evenly across languages.
CLAUDE_STAND_IN = "mistral_v1+55%"
CLAUDE_IMAGE_TOKENS = 4_784
_SAMPLE = "We talked about the trip last week, and I still have not decided whether to take the early train."
_TOKENS_PER_CUT = 1  # joined, the two sides may take one more
_BYTES_PER_ID = 4
_GUESSES = 8
TokenizerChoice = str | os.PathLike[str] | Callable[[str], float]


class _Cut(NamedTuple):
    """So many characters of a text, and their tokens."""

    length: int
    tokens: int


class Tokenizer:
    """Counts tokens. Stored counts are trusted only under the same `name`."""

    def __init__(
        self, name: str, count: Callable[[str], int], most_image_tokens: int = MOST_IMAGE_TOKENS
    ) -> None:
        self.name = name
        self.most_image_tokens = most_image_tokens
        self.count = count
        self._counts: dict[int, int] = {}  # by hash, so that no text outlives its deletion here

    def recount(self, text: str) -> int:
        """`count`, for a text that comes again turn after turn."""
        key = hash(text)
        tokens = self._counts.get(key)
        if tokens is None:
            if len(self._counts) >= REMEMBERED_COUNTS:
                self._counts.clear()
            tokens = self.count(text)
            self._counts[key] = tokens
        return tokens

    def per_token_of(self, other: "Tokenizer") -> float:
        """Roughly this one's tokens for each of the other's. It is the same on every turn."""
        return 1.0 if other is self else max(self.recount(_SAMPLE), 1) / max(other.recount(_SAMPLE), 1)

    def clip(self, text: str, tokens: int, *, keep_end: bool = False) -> str:
        """A start (or end) of the text that fills `tokens` as far as it can."""

        def piece(length: int) -> str:
            return text[len(text) - length :] if keep_end else text[:length]

        def cut_at(length: int) -> _Cut:
            return _Cut(length, self.count(piece(length)))

        # Doubling first keeps the cost proportional to what is kept, however long the text is.
        fits = _Cut(0, 0)
        too_long = cut_at(min(max(tokens, 1) * 4, len(text)))
        while too_long.tokens <= tokens:
            if too_long.length == len(text):
                return text
            fits = too_long
            too_long = cut_at(min(2 * fits.length, len(text)))

        guesses = 0
        while fits.tokens < tokens and too_long.length - fits.length > 1:
            # Most text has its tokens spread evenly. Where guesses fail, halving still ends soon.
            share = (tokens - fits.tokens) / (too_long.tokens - fits.tokens) if guesses < _GUESSES else 0.5
            guesses += 1
            cut = cut_at(fits.length + max(1, int(share * (too_long.length - fits.length))))
            if cut.tokens <= tokens:
                fits = cut
            else:
                too_long = cut
        return piece(fits.length)


def tokenizer_for(choice: TokenizerChoice | None = None) -> Tokenizer:
    """A vocabulary's name or a `tokenizer.json`, with an optional margin ("qwen3+10%"); or a function."""
    if callable(choice):
        return Tokenizer(_private_name(), lambda text: _whole_count(choice(text)))
    if not isinstance(choice, str | os.PathLike | None):
        raise InputError(f"A tokenizer is a name, a path or a function, not {type(choice).__name__}.")
    return _named(os.fspath(choice or DEFAULT_TOKENIZER))


def _whole_count(count: object) -> int:
    """Round up what a user's function returned. Counts are stored, and `len(text) / 4` is a fraction."""
    if not isinstance(count, Real) or not 0 <= float(count) < inf:
        raise InputError(f"A tokenizer function must return a number of tokens, not {type(count).__name__}.")
    return ceil(float(count))


def _private_name() -> str:
    """A new name for each run: a function or a file can change, so no later run may trust its counts."""
    return "custom-" + os.urandom(4).hex()


@cache
def _named(name: str) -> Tokenizer:
    """Load a vocabulary by its name or path, once."""
    if name == "claude":
        return Tokenizer(name, _named(CLAUDE_STAND_IN).count, CLAUDE_IMAGE_TOKENS)
    if margin := re.fullmatch(r"(.+)\+(\d+)%", name):
        base = _named(margin[1])
        percent = 100 + int(margin[2])
        count = base.count
        return Tokenizer(
            f"{base.name}+{margin[2]}%",
            lambda text: ceil(count(text) * percent / 100),
            base.most_image_tokens,
        )

    import splintr

    try:
        if name.endswith(".json"):
            vocabulary = splintr.from_json_bytes(Path(name).read_bytes())
            name = _private_name()
        else:
            vocabulary = splintr.Tokenizer.from_pretrained(name)
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot load the tokenizer: {error}") from error
    return Tokenizer(name, partial(_count_in_pieces, _counter(vocabulary)))


def _counter(vocabulary: Any) -> Callable[[str], int]:
    """Counts a text as ordinary text, even where it spells a special token."""
    openings = {re.escape(token[:2]) for token in vocabulary.special_tokens()}
    special = re.compile("|".join(openings))
    adds_tokens = bool(vocabulary.encode_flat(""))

    def count(text: str) -> int:
        if len(text) == PIECE_CHARACTERS:  # it has no space, so the library would cache it as one huge word
            with suppress(ValueError):  # not every kind of vocabulary has a cache
                vocabulary.clear_cache()
        if adds_tokens or special.search(text):
            return len(vocabulary.encode_ordinary(text))
        return len(vocabulary.encode_flat(text)) // _BYTES_PER_ID  # quicker: it builds no list

    return count


def _count_in_pieces(count: Callable[[str], int], text: str) -> int:
    """Encoding takes 45 bytes a character and lets no other thread run, so a long text goes in pieces."""
    tokens = 0
    start = 0
    while len(text) - start > PIECE_CHARACTERS:
        end = text.rfind(" ", start + 1, start + PIECE_CHARACTERS)
        if end < 0:
            end = start + PIECE_CHARACTERS
        tokens += count(text[start:end]) + _TOKENS_PER_CUT
        start = end
    return tokens + count(text[start:])
