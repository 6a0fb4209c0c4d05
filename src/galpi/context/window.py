"""The recent turns that are sent as they were said."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from galpi.context.compaction import compacted_turn
from galpi.context.policy import Policy
from galpi.context.shortening import is_result, is_text, shorten, stubbed
from galpi.context.turns import PastTurn
from galpi.messages.message import Json
from galpi.messages.tokenizer import Tokenizer

LEAST_USEFUL_TOKENS = 200


class RecentTurns:
    """The turns that the policy allows, newest first, read until they overflow `room`.

    `sliding`, `stepped` and `latest_shortened` are the three ways to choose a window from them.
    """

    def __init__(self, turns: Iterable[PastTurn], room: int, policy: Policy, summarised_to: int) -> None:
        self.turns: list[PastTurn] = []
        self.tokens = 0
        self.limited = False  # whether a limit on messages or turns left some out
        self._summarised_to = summarised_to
        has_limit = policy.turns is not None or policy.messages is not None
        self._unread = self._within_limits(turns, policy) if has_limit else iter(turns)
        for turn in self._unread:
            self.turns.append(turn)
            self.tokens += turn.tokens
            if self.tokens > room:
                break

    def sliding(self, room: int) -> list[PastTurn]:
        """As many as fit."""
        return _while_within(self.turns, room)

    def stepped(self, room: int, budget: int, tokenizer: Tokenizer, offset_scale: float) -> list[PastTurn]:
        """Turns back to a fixed mark in the conversation, and a few more with their results as stubs.

        Moving the start voids the provider's prefix cache. The marks are multiples of a step that depends
        only on the budget, so the start moves seldom and far, alike in every process, with no state.
        """
        step = max(budget // 4, 1)
        stub_room = budget // 8
        while step > 1 and step + stub_room > room:
            step //= 2
            stub_room //= 2
        fitting = self.sliding(room - stub_room)
        if not fitting:
            return self.sliding(room)

        # A message's offset is the number of tokens said before it.
        step = max(int(step * offset_scale), 1)
        overflow_offset = self.turns[len(fitting)].stored[0].offset
        mark = (overflow_offset // step + 1) * step
        verbatim = [turn for turn in fitting if turn.stored[0].offset >= mark] or fitting

        # A new summary voids the cache too. If it has reached the next mark, move there in the same turn.
        unsummarised = [turn for turn in verbatim if turn.stored[0].position > self._summarised_to]
        if unsummarised and unsummarised[-1].stored[0].offset < mark + 2 * step:
            verbatim = unsummarised

        older = chain(self.turns[len(verbatim) :], self._unread)
        return verbatim + _while_within((with_stubs(turn, tokenizer) for turn in older), stub_room)

    def latest_shortened(self, room: int, tools: Sequence[Json], tokenizer: Tokenizer) -> list[PastTurn]:
        """The latest turn alone, shortened: a follow-up makes no sense without it."""
        if room < LEAST_USEFUL_TOKENS:
            return []
        turn = shortened_turn(self.turns[0], room, tools, tokenizer)
        return [turn] if turn else []

    def _within_limits(self, turns: Iterable[PastTurn], policy: Policy) -> Iterator[PastTurn]:
        """Stop at the policy's limit on turns or messages."""
        messages = 0
        for number, turn in enumerate(turns, 1):
            messages += len(turn.stored)
            turns_over = 0 if policy.turns is None else number - policy.turns
            messages_over = 0 if policy.messages is None else messages - policy.messages
            if turns_over > 0 or messages_over > 0:
                # A turn stays until the summary has it, unless the summary would not reach that far.
                awaits_summary = policy.summary_share and turn.stored[-1].position > self._summarised_to
                beyond_summary = policy.summary_turns is not None and turns_over > policy.summary_turns
                if beyond_summary or not awaits_summary:
                    self.limited = True
                    return
            yield turn


def _while_within(turns: Iterable[PastTurn], room: int) -> list[PastTurn]:
    """The first turns that together fit `room`."""
    kept = []
    for turn in turns:
        room -= turn.tokens
        if room < 0:
            break
        kept.append(turn)
    return kept


def shortened_turn(turn: PastTurn, room: int, tools: Sequence[Json], tokenizer: Tokenizer) -> PastTurn | None:
    """The turn in `room` tokens, or None. Its steps are compacted, or else its results cut, or its text."""
    excess = turn.tokens - room
    messages = (
        compacted_turn(turn.messages, room, tools, tokenizer)
        or shorten(turn.messages, excess, tokenizer, is_result)
        or shorten(turn.messages, excess, tokenizer, is_text)
    )
    if not messages:
        return None
    return replace(turn.sent_as(messages, tokenizer, shortened=True), shortened_to=room)


def with_stubs(turn: PastTurn, tokenizer: Tokenizer) -> PastTurn:
    """The turn with each large tool result as one line."""
    messages = [stubbed(message, tokenizer) for message in turn.messages]
    if all(new is old for new, old in zip(messages, turn.messages, strict=True)):
        return turn
    return turn.sent_as(messages, tokenizer, shortened=True)
