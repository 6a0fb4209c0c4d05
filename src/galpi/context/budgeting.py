"""Sharing a budget among the parts of a context: how much room each gets, and in which order.

"Room" is always a number of tokens, and a list of turns is newest first.
"""

from galpi.context.builder import ESSENTIALS, ContextBuilder
from galpi.context.context import ContextPrefix
from galpi.context.inputs import ContextInputs
from galpi.context.policy import Policy
from galpi.context.turns import PastTurn
from galpi.context.window import RecentTurns
from galpi.errors import BudgetError
from galpi.messages.tokenizer import Tokenizer

SMALL_BUDGET = 2_000  # below it a head is too short for a provider's cache, and crowds out what is asked for
NOTES_SHARE = 0.1  # of the budget
MOST_NOTES_TOKENS = 400
LAST_TIME_SHARE = 0.5  # of what is free
MOST_LAST_TIME_TOKENS = 1_500


def build_prefix(inputs: ContextInputs, policy: Policy, budget: int, tokenizer: Tokenizer) -> ContextPrefix:
    """The best context within `budget`, up to and including its question."""
    if policy.whole:  # then the window holds all the other pins
        inputs.pins = [pin for pin in inputs.pins if pin.role == "system"]
    builder = ContextBuilder(inputs, budget, tokenizer)
    builder.reserve_for_pins()
    if inputs.stretches:
        builder.stretch()
    elif builder.minimum + builder.reserved > budget:
        raise BudgetError(builder.minimum + builder.reserved, budget, ESSENTIALS)

    summarised_to = inputs.summary.last if inputs.summary else 0
    turns = inputs.calendar.marked(inputs.turns) if inputs.calendar else inputs.turns
    recent = RecentTurns(turns, builder.free + builder.reserved, policy, summarised_to)
    builder.reserve_for_dates(recent.turns)
    if policy.whole:
        window = _send_whole_history(builder, recent, policy)
    else:
        window = _share_budget(builder, recent, policy)
    builder.add_pins(window)
    builder.add_today(window)
    builder.restore_reasoning(window)
    prefix = builder.finish(
        unabridged=builder.essential_tokens + inputs.history_tokens + builder.document_tokens
    )
    if inputs.stretches:
        prefix.stored_trace.budget = max(int(policy.budget), prefix.tokens)
    return prefix


def _send_whole_history(builder: ContextBuilder, recent: RecentTurns, policy: Policy) -> list[PastTurn]:
    """Add every turn or raise, then the documents that fit. Returns the window."""
    needed = max(recent.tokens, builder.inputs.history_tokens)
    fixed = builder.minimum + builder.reserved
    what = "the whole conversation"
    if fixed + recent.tokens > builder.budget:
        raise BudgetError(fixed + needed, builder.budget, f"{what}, as the buffer policy sends it")
    if policy.history_tokens is not None and recent.tokens > policy.history_tokens:
        raise BudgetError(needed, policy.history_tokens, f"{what}, under the policy's cap on history")
    builder.add_window(recent.turns, recent, summary_expected=False)
    builder.reserve_for_loop()
    builder.add_documents(_capped(builder.free, policy.document_tokens))
    return recent.turns


def _share_budget(builder: ContextBuilder, recent: RecentTurns, policy: Policy) -> list[PastTurn]:
    """Add the profile, summary, documents, window and recall, in that order. Returns the window."""
    inputs = builder.inputs
    budget = builder.budget
    whole_history = not recent.limited and recent.tokens <= _capped(builder.free, policy.history_tokens)
    if not inputs.stretches and (inputs.tools or inputs.running[1:]):
        whole_history = False  # a loop may take its room

    # Recall chooses among the user's statements for the question at hand, so what is sent unasked yields.
    recall_leads = (
        inputs.asks and policy.recall_tokens is None and (inputs.recall_crosses or not whole_history)
    )
    only_asked = recall_leads and whole_history and budget < SMALL_BUDGET
    if inputs.profile:
        if recall_leads:
            inputs.profile.leave_to_recall(head_too=only_asked)
        builder.reserve_for_profile(int(budget * policy.profile_share), whole_history=whole_history)
    builder.reserve_for_loop()  # after the profile, so that no loop pushes out a standing instruction

    # The notes leave out what the profile's head quotes, so they wait for the window too.
    notes_room = 0
    if inputs.latest_notes and not only_asked:
        notes_room = min(int(budget * NOTES_SHARE), MOST_NOTES_TOKENS, builder.free // 3)
    builder.reserved += notes_room

    # The summary stands in for turns that the window cannot hold, so it is sent only if there are some.
    history_wants = _capped(recent.tokens, policy.history_tokens)
    documents_want = _capped(builder.document_tokens, policy.document_tokens)
    free = builder.free
    history_gets = min(history_wants, max(free - documents_want, free // 2))
    overflows = recent.limited or recent.tokens > history_gets
    if overflows and inputs.summary:
        builder.add_summary(min(int(budget * policy.summary_share), free // 2))

    # Recall comes last, but its share is kept clear from here on.
    recalls = inputs.recall and policy.recall_share and (overflows or inputs.recall_crosses)
    recall_wants = _capped(int(budget * policy.recall_share), policy.recall_tokens) if recalls else 0

    # Documents get what history and recall leave, and may always have half.
    if inputs.documents:
        spare = builder.free - history_wants - recall_wants
        builder.add_documents(min(documents_want, max(spare, builder.free // 2)))

    free = builder.free
    window_room = _capped(free - min(recall_wants, free // 2), policy.history_tokens)
    if recent.tokens <= window_room or not policy.stepped:
        window = recent.sliding(window_room)
    else:
        # The latest turn takes from recall's share only when there is no room even to shorten it.
        window = (
            recent.stepped(window_room, budget, builder.tokenizer, inputs.offset_scale)
            or recent.latest_shortened(window_room, inputs.tools, builder.tokenizer)
            or recent.sliding(_capped(free, policy.history_tokens))[:1]
        )
    builder.add_window(window, recent, summary_expected=policy.summary_share > 0)
    is_full = len(window) < len(recent.turns)
    if is_full:  # steps are no help where there is no room for a second turn like the last
        builder.rendering.slides = not policy.stepped or recent.turns[0].tokens > window_room // 2
    else:
        builder.rendering.slides = recent.limited and not policy.summary_share
    new_facts = builder.add_profile(window[-1].stored[0] if window else inputs.running[0])
    builder.reserved -= notes_room
    builder.add_notes(notes_room, window[-1].stored[0] if window else inputs.running[0])
    builder.add_to_tail(new_facts)

    if recalls:
        last_time_room = min(int(builder.free * LAST_TIME_SHARE), MOST_LAST_TIME_TOKENS)
        builder.add_last_time(_capped(last_time_room, policy.recall_tokens))
        recall_room = builder.free
        if policy.stepped and window and recent.tokens > window_room:
            # Recall is never cached, so it costs most. Only a question about the past gets the room
            # that a stepped window will grow into.
            recall_room = min(recall_room, free - window_room)
        oldest_sent = window[-1].stored[0] if window else inputs.running[0]
        recall_room = _capped(recall_room, policy.recall_tokens)
        spare = _capped(builder.free, policy.recall_tokens) - recall_room
        recall_room -= builder.add_due(recall_room, oldest_sent.position, only_asked=only_asked)
        recalled = builder.add_recall(recall_room, spare, oldest_sent.position)
        if recall_leads:
            left = min(recall_room - recalled.tokens, int(budget * policy.profile_share))
            builder.add_statements(left, [(hit.conversation, hit.message.position) for hit in recalled.hits])
    return window


def _capped(tokens: int, cap: int | None) -> int:
    return tokens if cap is None else min(tokens, cap)
