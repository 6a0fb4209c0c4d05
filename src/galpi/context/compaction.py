"""Fitting a running tool loop of any length into its room.

From oldest to newest, its steps are folded into a list, sent with stubs for their results, or sent whole.
The two boundaries stay where they are until the room overflows, and then move far, so that most requests
repeat the one before and the provider's prefix cache holds. They follow from the steps' sizes and the room
alone, so every process finds the same ones.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

from galpi.context.shortening import JOIN_TOKENS, is_result, possible_saving, shorten
from galpi.context.steps import ResultNames, ToolStep, can_read_again, list_of_steps, split_steps
from galpi.context.trace import Reason, RowContent, TraceRow
from galpi.context.turns import sending_cost
from galpi.messages.cost import with_content
from galpi.messages.message import Json, Message, Text
from galpi.messages.tokenizer import Tokenizer

LOOP_CEILING = 32_000  # a loop's room where no budget was set; the newest step may go beyond it
LONGEST_LIST = 2_000  # tokens
_LOOP_SHARES = (0.25, 0.5, 0.75)  # of the free room, as a loop grows


class Compacted(NamedTuple):
    """A loop as it is sent.

    In each row, `first` and `count` say which of the messages after the question it covers. `last` is how
    many steps the list names, or how many tokens were cut.
    """

    listing: str  # of the folded steps; it follows the question
    messages: list[Message]
    rows: list[tuple[TraceRow, RowContent]]
    repeatable: bool  # whether a later turn can send these messages again just so

    def after(self, question: Message) -> Message:
        """The question, followed by the list."""
        if not self.listing:
            return question
        if isinstance(question.content, str):
            return with_content(question, question.content + self.listing)
        return with_content(question, (*question.content, Text(self.listing)))


class _Batch(NamedTuple):
    """The boundaries after some step: the list ends at `folded`, and the stubs at `stubbed`."""

    folded: int = 0
    stubbed: int = 0
    tokens: int = 0  # of all up to that step, with the list at its longest


class _Listing(NamedTuple):
    """The list of folded steps."""

    text: str = ""
    tokens: int = 0
    listed: int = 0


class ToolLoop:
    """The messages after a running turn's question. It keeps its work, so a step costs only what is new."""

    def __init__(self, tools: Sequence[Json], tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._has_tools = bool(tools)
        self._readable = can_read_again(tools)
        self._start_again()

    def _start_again(self) -> None:
        self.tokens = 0  # if all were sent whole
        self._calls: Sequence[Message] = []
        self._steps: list[ToolStep] = []
        self._starts = [0]  # of each step among `_calls`, and then their end
        self._names = ResultNames()
        self._room = 0
        self._batches = [_Batch()]  # for `_room`: before the first step, and after each
        self._listings: dict[tuple[int, int], _Listing] = {}

    def follow(self, calls: Sequence[Message]) -> None:
        """Catch up with the turn's messages. The last known step is read again, since it may have grown."""
        calls = list(calls)
        if calls == self._calls:
            return
        if calls[: len(self._calls)] != self._calls:
            self._start_again()
        for messages in split_steps(self._reopen_last_step() + calls[len(self._calls) :]):
            step = ToolStep(messages, self._names, self._tokenizer, readable=self._readable)
            self._steps.append(step)
            self._starts.append(self._starts[-1] + len(messages))
            self.tokens += step.tokens
        self._calls = calls

    @property
    def least(self) -> int:
        """The smallest room that would do: the newest step, with its results cut to nothing."""
        if not self._steps:
            return 0
        newest = self._steps[-1]
        return newest.whole_tokens - possible_saving(newest.whole, self._tokenizer, is_result)

    def share_of(self, free: int) -> int:
        """How much of the `free` room to keep from history. It grows in leaps, since each voids the cache."""
        if not self._steps:
            return int(free * _LOOP_SHARES[0]) if self._has_tools else 0
        rooms = [int(free * share) for share in _LOOP_SHARES]
        room = next((room for room in rooms if self.tokens <= room), rooms[-1])
        newest = self._steps[-1].whole_tokens
        if room < newest <= free:
            return min(free, newest + _list_room(room))
        return max(room, self.least)

    def within(self, room: int) -> Compacted | None:
        """The loop in at most `room` tokens. None if that is less than `least`."""
        if room < self.least:
            return None
        batch = self._batch_for(room)
        listing = self._listing(batch.folded, _list_room(room))
        excess = self._size(batch, listing) - room
        if excess <= 0:
            return self._compacted(batch, listing)

        # For this request only, older steps make way for the newest.
        last = len(self._steps) - 1
        newest = self._steps[last].whole_tokens
        spare = room - newest if newest <= room else min(room - self.least, room // 4)
        batch = _Batch(batch.folded, last)
        if self._size(batch, listing) - newest > spare:
            batch = _Batch(last, last)
            listing = self._listing(last, min(spare, _list_room(room)))
        return self._compacted(batch, listing, excess=self._size(batch, listing) - room)

    def under_ceiling(self) -> Compacted:
        """The loop where no budget was set: the newest step is whole, whatever its size."""
        batch = self._batch_for(LOOP_CEILING)
        return self._compacted(batch, self._listing(batch.folded, _list_room(LOOP_CEILING)))

    def as_traced(self, rows: Sequence[TraceRow]) -> Compacted:
        """The loop as it was sent with these rows of a trace."""
        counts = {row.reason: row.count for row in rows}
        lasts = {row.reason: row.last for row in rows}
        folded_messages = counts.get(Reason.CALLS_FOLDED, 0)
        stubbed_messages = folded_messages + counts.get(Reason.CALLS_STUBBED, 0)
        folded = bisect_right(self._starts, folded_messages) - 1
        stubbed = bisect_right(self._starts, stubbed_messages) - 1

        listing = _Listing()
        if folded and rows[0].tokens:  # there may have been no room for the list
            listed = min(lasts[Reason.CALLS_FOLDED], folded)
            listing = _Listing(list_of_steps(self._steps[:folded], listed), rows[0].tokens, listed)
        whole = [message for step in self._steps[stubbed:] for message in step.whole]
        excess = min(lasts.get(Reason.CALLS_SHORTENED, 0), possible_saving(whole, self._tokenizer, is_result))
        return self._compacted(_Batch(folded, stubbed), listing, excess)

    def _reopen_last_step(self) -> list[Message]:
        if not self._steps:
            return []
        step = self._steps.pop()
        self._starts.pop()
        self.tokens -= step.tokens
        del self._batches[len(self._steps) + 1 :]
        for result in step.results:
            self._names.give_back(result)
        return step.messages

    # Where the boundaries are.

    def _batch_for(self, room: int) -> _Batch:
        if room != self._room:
            self._room = room
            self._batches = [_Batch()]
        for end in range(len(self._batches), len(self._steps) + 1):
            self._batches.append(self._next_batch(self._batches[-1], end, room))
        return self._batches[-1]

    def _next_batch(self, batch: _Batch, end: int, room: int) -> _Batch:
        """The boundaries once the loop has `end` steps, given those before the last of them."""
        steps = self._steps
        tokens = batch.tokens + steps[end - 1].tokens
        if tokens <= room:
            return _Batch(batch.folded, batch.stubbed, tokens)

        stubbed = _first_within(lambda n: steps[n].tokens, batch.stubbed, end, room // 4)
        stubbed = min(stubbed, end - 1)
        folded = batch.folded
        if _first_within(lambda n: steps[n].stub_tokens, folded, stubbed, room // 4) > folded:
            folded = _first_within(lambda n: steps[n].stub_tokens, folded, stubbed, room // 8)

        tokens = _list_room(room) if folded else 0
        tokens += sum(step.stub_tokens for step in steps[folded:stubbed])
        tokens += sum(step.tokens for step in steps[stubbed:end])
        return _Batch(folded, stubbed, tokens)

    # What is sent.

    def _listing(self, folded: int, room: int) -> _Listing:
        """The list of the first `folded` steps, naming as many of the latest as fit."""
        if not folded:
            return _Listing()
        if (folded, room) not in self._listings:
            self._listings = {(folded, room): self._new_listing(self._steps[:folded], room)}
        return self._listings[folded, room]

    def _new_listing(self, steps: list[ToolStep], room: int) -> _Listing:
        recount = self._tokenizer.recount
        for_lines = room - recount(list_of_steps(steps, 0))
        first = _first_within(lambda n: steps[n].line_tokens, 0, len(steps), for_lines)
        for listed in range(len(steps) - first, -1, -1):
            text = list_of_steps(steps, listed)
            tokens = recount(text) + 2 * JOIN_TOKENS
            if tokens <= room:
                return _Listing(text, tokens, listed)
        return _Listing()

    def _size(self, batch: _Batch, listing: _Listing) -> int:
        stubs = sum([step.stub_tokens for step in self._steps[batch.folded : batch.stubbed]])
        whole = sum([step.whole_tokens for step in self._steps[batch.stubbed :]])
        return listing.tokens + stubs + whole

    def _compacted(self, batch: _Batch, listing: _Listing, excess: int = 0) -> Compacted:
        with_stubs = self._steps[batch.folded : batch.stubbed]
        whole = self._steps[batch.stubbed :]
        older = [message for step in with_stubs for message in step.with_stubs]
        newer = [message for step in whole for message in step.whole]

        newer_row = TraceRow(Reason.CALLS, sum([step.whole_tokens for step in whole]))
        if excess > 0:
            cut = shorten(newer, excess, self._tokenizer, is_result)
            assert cut, "the room is at least `least`"
            newer = cut
            newer_row = TraceRow(Reason.CALLS_SHORTENED, sending_cost(cut, self._tokenizer), last=excess)
        stub_tokens = sum([step.stub_tokens for step in with_stubs])
        older_row = TraceRow(Reason.CALLS_STUBBED, stub_tokens)
        folded_row = TraceRow(Reason.CALLS_FOLDED, listing.tokens, last=listing.listed)
        rows = [
            self._covering(folded_row, 0, batch.folded, text=listing.text.strip()),
            self._covering(older_row, batch.folded, batch.stubbed, sent=older),
            self._covering(newer_row, batch.stubbed, len(self._steps), sent=newer),
        ]
        rows = [(row, content) for row, content in rows if row.count]
        repeatable = not (batch.stubbed or excess > 0 or any(step.reads_memory for step in whole))
        return Compacted(listing.text, older + newer, rows, repeatable)

    def _covering(
        self, row: TraceRow, start: int, end: int, *, text: str = "", sent: Sequence[Message] = ()
    ) -> tuple[TraceRow, RowContent]:
        """The row, as the account of the steps from `start` to just before `end`."""
        messages = self._calls[self._starts[start] : self._starts[end]]
        row.first = self._starts[start]
        row.count = len(messages)
        return row, RowContent(messages, text, sent=sent)


def compacted_turn(
    turn: Sequence[Message], room: int, tools: Sequence[Json], tokenizer: Tokenizer
) -> list[Message] | None:
    """A finished turn of several steps in `room`, with its question and answer whole. Otherwise None."""
    if sum(1 for message in turn if message.tool_calls) < 2:
        return None
    question, *calls = turn
    answer = [calls.pop()] if calls[-1].role == "assistant" and not calls[-1].tool_calls else []
    loop = ToolLoop(tools, tokenizer)
    loop.follow(calls)
    sent = loop.within(room - sending_cost([question, *answer], tokenizer))
    return None if sent is None else [sent.after(question), *sent.messages, *answer]


def _list_room(room: int) -> int:
    return min(room // 4, LONGEST_LIST)


def _first_within(size: Callable[[int], int], start: int, end: int, room: int) -> int:
    """The earliest index, from `start` on, such that the items from there to `end` fit `room`."""
    for index in reversed(range(start, end)):
        room -= size(index)
        if room < 0:
            return index + 1
    return start
