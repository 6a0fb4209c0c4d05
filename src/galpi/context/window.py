"""The recent turns that are sent as they were said."""

from collections.abc import Iterable, Iterator
from itertools import chain

from galpi.context.policy import Policy
from galpi.context.shortening import is_result, is_text, shortened, stubbed
from galpi.context.turns import PastTurn
from galpi.messages.tokenizer import Tokenizer

LEAST_USEFUL_TOKENS = 200


class History:
    """The turns that the policy allows, read until they fill `room`."""

    def __init__(self, turns: Iterable[PastTurn], room: int, policy: Policy, summarised_to: int) -> None:
        self.turns: list[PastTurn] = []
        self.tokens, self._summarised_to = 0, summarised_to
        self.limited = False  # whether a limit on messages or turns left some out
        self._older = (
            iter(turns)
            if policy.turns is policy.messages is None
            else self._allowed(turns, policy, summarised_to)
        )
        for turn in self._older:
            self.turns.append(turn)
            self.tokens += turn.tokens
            if self.tokens > room:
                break

    def _allowed(self, turns: Iterable[PastTurn], policy: Policy, summarised_to: int) -> Iterator[PastTurn]:
        messages = 0
        for number, turn in enumerate(turns, 1):
            messages += len(turn.stored)
            past_turns = 0 if policy.turns is None else number - policy.turns
            if past_turns > 0 or (policy.messages is not None and messages > policy.messages):
                # A turn stays until the summary has it, unless the summary would not reach that far.
                awaited = policy.summary_share and turn.stored[-1].position > summarised_to
                if not awaited or (policy.summary_turns is not None and past_turns > policy.summary_turns):
                    self.limited = True
                    return
            yield turn

    def sliding(self, room: int) -> list[PastTurn]:
        """As many as fit, newest first."""
        return _while_within(self.turns, room)

    def stepped(self, room: int, budget: int, tokenizer: Tokenizer) -> list[PastTurn]:
        """Turns back to a fixed mark in the conversation, and a few more with their results as stubs.

        Moving the start voids the provider's prefix cache. The marks depend only on the budget, so the
        start moves seldom and far, alike in every process, with nothing to remember between turns.
        """
        step, extra = max(budget // 4, 1), budget // 8
        while step > 1 and step + extra > room:
            step, extra = step // 2, extra // 2
        fitting = self.sliding(room - extra)
        if not fitting:
            return self.sliding(room)
        beyond = self.turns[len(fitting)].stored[0].offset
        mark = (beyond // step + 1) * step
        recent = [turn for turn in fitting if turn.stored[0].offset >= mark] or fitting
        # A new summary voids the cache too. If it has reached the next mark, move there in the same turn.
        fresh = [turn for turn in recent if turn.stored[0].position > self._summarised_to]
        if fresh and fresh[-1].stored[0].offset < mark + 2 * step:
            recent = fresh
        older = chain(self.turns[len(recent) :], self._older)
        return recent + _while_within((_with_stubs(turn, tokenizer) for turn in older), extra)

    def squeezed(self, room: int, tokenizer: Tokenizer) -> list[PastTurn]:
        """The latest turn alone, shortened: a follow-up makes no sense without it."""
        turn = self.turns[0]
        for cuttable in (is_result, is_text) if room >= LEAST_USEFUL_TOKENS else ():
            if messages := shortened(turn.messages, turn.tokens - room, tokenizer, cuttable):
                return [turn.sent_as(messages, tokenizer, shrunk=True)]
        return []


def _while_within(turns: Iterable[PastTurn], room: int) -> list[PastTurn]:
    kept = []
    for turn in turns:
        room -= turn.tokens
        if room < 0:
            break
        kept.append(turn)
    return kept


def _with_stubs(turn: PastTurn, tokenizer: Tokenizer) -> PastTurn:
    messages = [stubbed(message, tokenizer) for message in turn.messages]
    if all(new is old for new, old in zip(messages, turn.messages, strict=True)):
        return turn
    return turn.sent_as(messages, tokenizer, shrunk=True)
