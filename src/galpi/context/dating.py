"""The date marks of a context: today's date, and the date of each turn that follows a silence.

A past turn's mark depends only on stored times, so it is the same in every later context and the
provider's prefix cache holds.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Literal

from msgspec.structs import replace

from galpi.context.shortening import JOIN_TOKENS
from galpi.context.turns import PastTurn
from galpi.messages.message import Message
from galpi.messages.repair import with_text_before
from galpi.messages.tokenizer import Tokenizer
from galpi.text.periods import local_time, with_weekday

LONG_SILENCE = timedelta(hours=4)
_SILENCE_OVER_MIDNIGHT = timedelta(minutes=30)
_WEEKDAY_SPREAD = 3  # tokens by which one day's mark may be longer than another's

# Providers want the last message to be the user's, so a context with no question ends with this.
NO_QUESTION = Message("user", "(The user has not said anything new. You speak first.)")

DateTag = Literal["today", "dated"]


class Calendar:
    """Dates a context's turns, in the time zone of `now`."""

    def __init__(self, now: datetime, tokenizer: Tokenizer) -> None:
        self._now = now
        self._tokenizer = tokenizer
        self._marked: set[int] = set()  # the first positions of the turns that have a date
        self.today = now.date()
        self.today_mark, self.today_tokens = _mark("today", self.today, tokenizer)

    def follows_silence(self, last: Message) -> bool:
        """Whether the question begins a new sitting, given the message before it."""
        return self._is_silence(last.at, self._now)

    def marked(self, turns: Iterable[PastTurn]) -> Iterator[PastTurn]:
        """The turns, newest first, with a date on each that follows a silence."""
        newer = None
        for turn in turns:
            if newer:
                is_break = self._is_silence(turn.stored[-1].at, newer.stored[0].at)
                yield self.with_date(newer) if is_break else newer
            newer = turn
        if newer:
            yield newer

    def spans_sittings(self, turns: Sequence[PastTurn]) -> bool:
        """Whether a silence lies before any of these marked turns, or after the newest."""
        if not turns:
            return False
        oldest = turns[-1].stored[0].position
        return self.follows_silence(turns[0].stored[-1]) or max(self._marked, default=-1) >= oldest

    def room_needed(self, turns: Sequence[PastTurn]) -> int:
        """For today's date and, if these turns span sittings, for that of the window's first."""
        if self.spans_sittings(turns):
            return 2 * self.today_tokens + _WEEKDAY_SPREAD
        return self.today_tokens

    def with_start_dated(self, window: list[PastTurn], room: int) -> list[PastTurn]:
        """The window with a date on its oldest turn too, if it spans sittings and that fits `room`."""
        if not self.spans_sittings(window):
            return window
        sent = [turn for turn in window if turn.messages]
        if not sent or sent[-1].stored[0].position in self._marked:
            return window
        oldest = self.with_date(sent[-1])
        if oldest.tokens - sent[-1].tokens > room:
            return window
        return [oldest if turn is sent[-1] else turn for turn in window]

    def _is_silence(self, start: datetime | None, end: datetime | None) -> bool:
        if start is None or end is None:
            return False
        gap = abs(end - start)
        if gap < _SILENCE_OVER_MIDNIGHT:
            return False
        return gap >= LONG_SILENCE or self._day_of(start) != self._day_of(end)

    def with_date(self, turn: PastTurn) -> PastTurn:
        """The turn with its date before its question."""
        said_at = turn.stored[0].at
        if not turn.messages or said_at is None:
            return turn
        mark, tokens = _mark("dated", self._day_of(said_at), self._tokenizer)
        messages = [with_text_before(mark + "\n", turn.messages[0]), *turn.messages[1:]]
        self._marked.add(turn.stored[0].position)
        return replace(turn, messages=messages, tokens=turn.tokens + tokens)

    def _day_of(self, moment: datetime) -> date:
        return local_time(moment, self._now.tzinfo).date()


def date_mark(tag: DateTag, day: date) -> str:
    return f"<{tag}>{with_weekday(day)}</{tag}>"


@lru_cache(maxsize=1_024)
def _mark(tag: DateTag, day: date, tokenizer: Tokenizer) -> tuple[str, int]:
    """A mark, and what it adds to a message."""
    mark = date_mark(tag, day)
    return mark, tokenizer.count(mark + "\n\n") + 2 * JOIN_TOKENS
