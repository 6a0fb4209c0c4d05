"""Sharing a budget among the parts of a context."""

from galpi.context import parts, quotes
from galpi.context.builder import ContextBuilder
from galpi.context.context import ContextPrefix
from galpi.context.inputs import ContextInputs
from galpi.context.policy import Policy
from galpi.context.turns import PastTurn
from galpi.context.window import History
from galpi.errors import BudgetError
from galpi.messages.tokenizer import Tokenizer

ESSENTIALS = "what cannot be cut (system text, tools, pins, the question and its tool calls)"
TOOL_RESERVE = 0.25  # of the free room, held back for the calls and results to come


def assemble(inputs: ContextInputs, policy: Policy, budget: int, tokenizer: Tokenizer) -> ContextPrefix:
    if policy.whole:  # then the window holds all others
        inputs.pins = [pin for pin in inputs.pins if pin.role == "system"]
    builder = ContextBuilder(inputs, budget, tokenizer)
    if inputs.pins:
        builder.held = quotes.pins_cost(inputs.pins, tokenizer) + quotes.marks_cost("remembered", tokenizer)
    if builder.least + builder.held > budget:
        raise BudgetError(builder.least + builder.held, budget, ESSENTIALS)

    summarised_to = inputs.summary.last if inputs.summary else 0
    history = History(inputs.turns, budget - builder.least, policy, summarised_to)
    window = _add_all(builder, history, policy) if policy.whole else _add_shares(builder, history, policy)
    parts.add_pins(builder, window)
    parts.add_reasoning(builder, window)
    return builder.frame(builder.essential - builder.calls_tokens + inputs.history_tokens + builder.offered)


def _add_all(builder: ContextBuilder, history: History, policy: Policy) -> list[PastTurn]:
    needed, what = max(history.tokens, builder.inputs.history_tokens), "the whole conversation"
    if (fixed := builder.least + builder.held) + history.tokens > builder.budget:
        raise BudgetError(fixed + needed, builder.budget, what + ", as the buffer policy sends it")
    if policy.history_tokens is not None and history.tokens > policy.history_tokens:
        raise BudgetError(needed, policy.history_tokens, what + ", under the policy's cap on history")
    parts.add_window(builder, history.turns, history, summarised=False)
    parts.add_documents(builder, _capped(builder.free, policy.document_tokens))
    return history.turns


def _add_shares(builder: ContextBuilder, history: History, policy: Policy) -> list[PastTurn]:
    """Profile, summary, documents, window and recall, in that order. Returns the window."""
    inputs, budget = builder.inputs, builder.budget
    if inputs.tools:
        builder.held += int((builder.free + builder.held) * TOOL_RESERVE)
    if inputs.profile:
        parts.add_profile(builder, min(int(budget * policy.profile_share), builder.free // 3))

    wanted = _capped(history.tokens, policy.history_tokens)
    documents, free = _capped(builder.offered, policy.document_tokens), builder.free
    overflows = history.limited or history.tokens > min(wanted, max(free - documents, free // 2))
    if overflows and inputs.summary:
        parts.add_summary(builder, min(int(budget * policy.summary_share), free // 2))
    recalls = inputs.recall and policy.recall_share and (overflows or inputs.recall_crosses)
    share = _capped(int(budget * policy.recall_share), policy.recall_tokens) if recalls else 0
    if inputs.documents:
        parts.add_documents(builder, min(documents, max(builder.free - wanted - share, builder.free // 2)))

    free = builder.free
    room = _capped(free - min(share, free // 2), policy.history_tokens)
    window = _window(history, policy, room, _capped(free, policy.history_tokens), builder)
    parts.add_window(builder, window, history, summarised=policy.summary_share > 0)
    if recalls:
        # A stepped window keeps the room it will grow into: recall is never cached, so it costs most.
        growing = policy.stepped and bool(window) and history.tokens > room
        first = window[-1].stored[0].position if window else inputs.running[0].position
        parts.add_recall(
            builder, _capped(min(builder.free, free - room * growing), policy.recall_tokens), first
        )
    return window


def _window(
    history: History, policy: Policy, room: int, most: int, builder: ContextBuilder
) -> list[PastTurn]:
    if history.tokens <= room or not policy.stepped:
        return history.sliding(room)
    # The latest turn takes from recall's share only when there is no room even to shorten it.
    stepped = history.stepped(room, builder.budget, builder.tokenizer)
    return stepped or history.squeezed(room, builder.tokenizer) or history.sliding(most)[:1]


def _capped(tokens: int, cap: int | None) -> int:
    return tokens if cap is None else min(tokens, cap)
