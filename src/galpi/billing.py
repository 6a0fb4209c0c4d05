"""What a series of contexts costs under each provider's rules for caching a prompt."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import Struct

from galpi.context.context import Context
from galpi.messages.cost import cost
from galpi.messages.formats.fields import CACHE_FIELDS
from galpi.messages.message import Json
from galpi.messages.reading import read_messages
from galpi.messages.tokenizer import Tokenizer
from galpi.messages.transcript import as_text

READ_PRICE = 0.1
LEAST_CACHED_TOKENS = 1_024


class CacheRules(Struct, frozen=True):
    """How one provider caches. Prices are multiples of the price of plain input."""

    model: str
    format: str
    lifetime: timedelta  # since the last use
    write_price: float = 1.0
    marked: bool = False  # whether only marked prefixes are cached
    lookback: int = 0  # how many messages before a mark are searched for a cached prefix
    step: int = 1  # tokens are read in multiples of this


RULES = {
    "GPT-5": CacheRules("gpt-5", "chat", timedelta(minutes=10), step=128),
    "GPT-5.6": CacheRules("gpt-5.6", "chat", timedelta(minutes=30), write_price=1.25, marked=True),
    "Claude": CacheRules(
        "claude-sonnet-5", "anthropic", timedelta(minutes=5), write_price=1.25, marked=True, lookback=10
    ),
}


class _Prefix(NamedTuple):
    """A request up to the end of one of its messages."""

    key: int
    tokens: int
    marked: bool


class Bill:
    """The input tokens' worth that one provider charges, as requests are added in order."""

    def __init__(self, rules: CacheRules, tokenizer: Tokenizer) -> None:
        self.total = 0.0
        self._rules = rules
        self._tokenizer = tokenizer
        self._cached: set[int] = set()
        self._last_used: datetime | None = None

    def add(self, context: Context, at: datetime | None = None) -> None:
        """Charge for one request. With no time, it follows the last one at once."""
        rules = self._rules
        if at and self._last_used and at - self._last_used > rules.lifetime:
            self._cached.clear()
        self._last_used = at or self._last_used

        prefixes = list(self._prefixes(context.to(rules.format, model=rules.model)))
        ends = [
            index
            for index, prefix in enumerate(prefixes)
            if prefix.tokens >= LEAST_CACHED_TOKENS and (prefix.marked or not rules.marked)
        ]
        searched = (prefix for end in ends for prefix in prefixes[max(end - rules.lookback, 0) : end + 1])
        read = max((prefix.tokens for prefix in searched if prefix.key in self._cached), default=0)
        read -= read % rules.step
        written = prefixes[ends[-1]].tokens - read if ends else 0
        plain = prefixes[-1].tokens - read - written
        self.total += read * READ_PRICE + written * rules.write_price + plain
        self._cached.update(prefixes[end].key for end in ends)

    def _prefixes(self, request: Json) -> Iterator[_Prefix]:
        entries = request["messages"]
        if "system" in request:
            entries = [{"role": "system", "content": request["system"]}, *entries]
        key = 0
        tokens = 0
        for entry in entries:
            for message in read_messages(entry):
                key = hash((key, message.role, as_text(message)))
                tokens += cost(message, self._tokenizer)
            blocks = entry["content"] if isinstance(entry["content"], list) else []
            yield _Prefix(key, tokens, any(field in block for block in blocks for field in CACHE_FIELDS))
