"""Sharing a budget among the parts of a context."""

from galpi.context import parts, quotes
from galpi.context.context import Frame
from galpi.context.draft import Draft
from galpi.context.material import Material
from galpi.context.policy import Policy
from galpi.context.turns import PastTurn
from galpi.context.window import History
from galpi.errors import BudgetError
from galpi.messages.tokenizer import Tokenizer

ESSENTIALS = "what cannot be cut (system text, tools, pins, the question and its tool calls)"
TOOL_RESERVE = 0.25  # of the free room, held back for the calls and results to come


def assemble(material: Material, policy: Policy, budget: int, tokenizer: Tokenizer) -> Frame:
    if policy.whole:  # then the window holds all others
        material.pins = [pin for pin in material.pins if pin.role == "system"]
    draft = Draft(material, budget, tokenizer)
    if material.pins:
        draft.held = quotes.pins_cost(material.pins, tokenizer) + quotes.marks_cost("remembered", tokenizer)
    if draft.least + draft.held > budget:
        raise BudgetError(draft.least + draft.held, budget, ESSENTIALS)

    summarised_to = material.summary.last if material.summary else 0
    history = History(material.turns, budget - draft.least, policy, summarised_to)
    window = _add_all(draft, history, policy) if policy.whole else _add_shares(draft, history, policy)
    parts.add_pins(draft, window)
    parts.add_reasoning(draft, window)
    return draft.frame(draft.essential - draft.calls_tokens + material.history_tokens + draft.offered)


def _add_all(draft: Draft, history: History, policy: Policy) -> list[PastTurn]:
    needed, what = max(history.tokens, draft.material.history_tokens), "the whole conversation"
    if (fixed := draft.least + draft.held) + history.tokens > draft.budget:
        raise BudgetError(fixed + needed, draft.budget, what + ", as the buffer policy sends it")
    if policy.history_tokens is not None and history.tokens > policy.history_tokens:
        raise BudgetError(needed, policy.history_tokens, what + ", under the policy's cap on history")
    parts.add_window(draft, history.turns, history, summarised=False)
    parts.add_documents(draft, _capped(draft.free, policy.document_tokens))
    return history.turns


def _add_shares(draft: Draft, history: History, policy: Policy) -> list[PastTurn]:
    """Profile, summary, documents, window and recall, in that order. Returns the window."""
    material, budget = draft.material, draft.budget
    if material.tools:
        draft.held += int((draft.free + draft.held) * TOOL_RESERVE)
    if material.profile:
        parts.add_profile(draft, min(int(budget * policy.profile_share), draft.free // 3))

    wanted = _capped(history.tokens, policy.history_tokens)
    documents, free = _capped(draft.offered, policy.document_tokens), draft.free
    overflows = history.limited or history.tokens > min(wanted, max(free - documents, free // 2))
    if overflows and material.summary:
        parts.add_summary(draft, min(int(budget * policy.summary_share), free // 2))
    recalls = material.recall and policy.recall_share and (overflows or material.recall_crosses)
    share = _capped(int(budget * policy.recall_share), policy.recall_tokens) if recalls else 0
    if material.documents:
        parts.add_documents(draft, min(documents, max(draft.free - wanted - share, draft.free // 2)))

    free = draft.free
    room = _capped(free - min(share, free // 2), policy.history_tokens)
    window = _window(history, policy, room, _capped(free, policy.history_tokens), draft)
    parts.add_window(draft, window, history, summarised=policy.summary_share > 0)
    if recalls:
        # A stepped window keeps the room it will grow into: recall is never cached, so it costs most.
        growing = policy.stepped and bool(window) and history.tokens > room
        first = window[-1].stored[0].position if window else material.running[0].position
        parts.add_recall(draft, _capped(min(draft.free, free - room * growing), policy.recall_tokens), first)
    return window


def _window(history: History, policy: Policy, room: int, most: int, draft: Draft) -> list[PastTurn]:
    if history.tokens <= room or not policy.stepped:
        return history.sliding(room)
    # The latest turn takes from recall's share only when there is no room even to shorten it.
    stepped = history.stepped(room, draft.budget, draft.tokenizer)
    return stepped or history.squeezed(room, draft.tokenizer) or history.sliding(most)[:1]


def _capped(tokens: int, cap: int | None) -> int:
    return tokens if cap is None else min(tokens, cap)
