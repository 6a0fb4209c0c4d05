"""Sharing a budget among the parts of a context."""

from galpi.context import quotes
from galpi.context.context import Frame
from galpi.context.documents import chosen_documents
from galpi.context.draft import Draft
from galpi.context.material import Material
from galpi.context.policy import Policy
from galpi.context.reasoning import fingerprint, has_reasoning
from galpi.context.shortening import JOINT
from galpi.context.trace import Piece, Source, is_sent
from galpi.context.window import History, PastTurn, sending_cost, turns_backward
from galpi.errors import BudgetError
from galpi.messages.quoting import quoted
from galpi.messages.tokenizer import Tokenizer

ESSENTIALS = "what cannot be cut (system text, tools, pins, the question and its tool calls)"
TOOL_RESERVE = 0.25  # of the free room, held back for the calls and results to come
LEAST_QUOTE_TOKENS = 8


def assemble(material: Material, policy: Policy, budget: int, tokenizer: Tokenizer) -> Frame:
    draft = Draft(material, budget, tokenizer)
    if policy.whole:  # then the window holds all others
        material.pins = [pin for pin in material.pins if pin.role == "system"]
    pins = quotes.pins_cost(material.pins, tokenizer) if material.pins else 0
    pins += quotes.marks_cost("remembered", tokenizer) if pins else 0
    if draft.least + pins > budget:
        raise BudgetError(draft.least + pins, budget, ESSENTIALS)
    held = pins + (int(draft.free * TOOL_RESERVE) if material.tools and not policy.whole else 0)

    def free() -> int:
        return max(0, draft.free - held)

    summarised_to = material.summary.last if material.summary else 0
    turns = turns_backward(material.history, tokenizer, budget)
    history = History(turns, budget - draft.least, policy, summarised_to)
    wanted = _capped(history.tokens, policy.history_tokens)
    offered = sum(document.tokens for document in material.documents)
    if policy.whole:
        window = _whole(draft, history, policy, pins)
        _add_window(draft, window, history, policy)
        _add_documents(draft, _capped(free(), policy.document_tokens))
    else:
        _add_profile(draft, min(int(budget * policy.profile_share), free() // 3))
        documents = _capped(offered, policy.document_tokens)
        overflows = history.limited or history.tokens > min(wanted, max(free() - documents, free() // 2))
        if overflows:
            _add_summary(draft, min(int(budget * policy.summary_share), free() // 2))
        recalls = material.recall and policy.recall_share and (overflows or material.recall_crosses)
        share = _capped(int(budget * policy.recall_share), policy.recall_tokens) if recalls else 0
        _add_documents(draft, min(documents, max(free() - wanted - share, free() // 2)))

        available = free()
        room = _capped(available - min(share, available // 2), policy.history_tokens)
        window = _window(history, policy, room, _capped(available, policy.history_tokens), draft)
        _add_window(draft, window, history, policy)
        if recalls:
            # A stepped window keeps the room it will grow into: recall is never cached, so it costs most.
            growing = policy.stepped and bool(window) and history.tokens > room
            first = window[-1].stored[0].position if window else material.running[0].position
            _add_recall(draft, _capped(min(free(), available - room * growing), policy.recall_tokens), first)
    _add_pins(draft, window)
    _keep_reasoning(draft, window, held)
    return draft.frame(draft.essential - draft.calls_tokens + material.history_tokens + offered)


def _capped(tokens: int, cap: int | None) -> int:
    return tokens if cap is None else min(tokens, cap)


def _whole(draft: Draft, history: History, policy: Policy, pins: int) -> list[PastTurn]:
    needed, what = max(history.tokens, draft.material.history_tokens), "the whole conversation"
    if draft.least + pins + history.tokens > draft.budget:
        raise BudgetError(draft.least + pins + needed, draft.budget, what + ", as the buffer policy sends it")
    if policy.history_tokens is not None and history.tokens > policy.history_tokens:
        raise BudgetError(needed, policy.history_tokens, what + ", under the policy's cap on history")
    return history.turns


def _window(history: History, policy: Policy, room: int, most: int, draft: Draft) -> list[PastTurn]:
    if history.tokens <= room or not policy.stepped:
        return history.sliding(room)
    # The latest turn takes from recall's share only when there is no room even to shorten it.
    stepped = history.stepped(room, draft.budget, draft.tokenizer)
    return stepped or history.squeezed(room, draft.tokenizer) or history.sliding(most)[:1]


def _add_window(draft: Draft, window: list[PastTurn], history: History, policy: Policy) -> None:
    turns = window[::-1]
    if turns and not turns[0].messages:
        opening = turns.pop(0)
        marks = quotes.marks_cost("remembered", draft.tokenizer)
        draft.remember(quotes.OPENING, quotes.spoken(opening.stored))
        draft.add_span("o", opening.tokens - marks, opening.stored)
    shrunk = max((n for n, turn in enumerate(turns, 1) if turn.shrunk), default=0)
    for why, span in (("wc", turns[:shrunk]), ("w", turns[shrunk:])):
        if span:
            draft.add_span(
                why, sum([turn.tokens for turn in span]), [m for turn in span for m in turn.stored]
            )
    draft.history = [message for turn in turns for message in turn.messages]
    if len(window) < len(history.turns) or history.limited:
        _note_left_out(draft, window, history, policy)


def _note_left_out(draft: Draft, window: list[PastTurn], history: History, policy: Policy) -> None:
    material = draft.material
    stored = [message for turn in window for message in turn.stored]
    count = material.history_messages - len(stored)
    tokens = max(0, material.history_tokens - sum([message.tokens for message in stored]))
    crowded_out = len(window) < len(history.turns)
    draft.add(Piece("x" if crowded_out else "xl", tokens, count=count))
    if crowded_out and policy.summary_share:
        newest = history.turns[len(window)].stored[-1].position
        covered = material.summary.last if material.summary and quotes.SUMMARY in draft.memory else 0
        if newest > covered:
            draft.notes.append(
                f"Messages {covered + 1} to {newest} are in neither the window nor a summary yet."
            )


def _add_profile(draft: Draft, room: int) -> None:
    if draft.material.profile and (room := _quote_room(draft, quotes.PROFILE, room)):
        quote = draft.material.profile(room)
        _add_section(draft, quotes.PROFILE, quote.text, Piece("f", 0, ids=quote.ids))


def _add_summary(draft: Draft, room: int) -> None:
    if (summary := draft.material.summary) and (room := _quote_room(draft, quotes.SUMMARY, room)):
        _add_section(
            draft, quotes.SUMMARY, summary.within(room), Piece("m", 0, summary.first, last=summary.last)
        )


def _quote_room(draft: Draft, heading: str, room: int) -> int:
    room -= quotes.section_cost(heading, "", draft.tokenizer) + JOINT
    room -= 0 if draft.memory else quotes.marks_cost("remembered", draft.tokenizer)
    return room if room >= LEAST_QUOTE_TOKENS else 0


def _add_section(draft: Draft, heading: str, text: str, piece: Piece) -> None:
    if text:
        draft.remember(heading, text)
        piece.tokens = quotes.section_cost(heading, text, draft.tokenizer)
        draft.add(piece, Source(text=text))


def _add_pins(draft: Draft, window: list[PastTurn]) -> None:
    if not draft.material.pins:
        return
    whole = {
        message.position for turn in window if not turn.shrunk and turn.messages for message in turn.stored
    }
    if pins := [pin for pin in draft.material.pins if pin.position not in whole]:
        draft.remember(quotes.PINS, quotes.spoken(pins))
        draft.media = quotes.media_of(pins)
        piece = Piece("p", quotes.pins_cost(pins, draft.tokenizer), ids=[pin.id for pin in pins])
        draft.add(piece, Source(pins))


def _add_documents(draft: Draft, room: int) -> None:
    for piece, source in chosen_documents(draft.material.documents, room, draft.tokenizer):
        draft.add(piece, source)
        if is_sent(piece):
            draft.evidence.append(quoted("retrieved", source.text))


def _add_recall(draft: Draft, room: int, window_start: int) -> None:
    room -= quotes.marks_cost("recalled", draft.tokenizer)
    if not draft.material.recall or room < LEAST_QUOTE_TOKENS:
        return
    recalled = draft.material.recall(room, window_start)
    draft.notes += recalled.notes
    if not recalled.text:
        return
    draft.evidence.insert(0, quoted("recalled", recalled.text))
    draft.add_marks("recalled")
    for hit in recalled.hits:
        other = "" if hit.conversation == draft.material.conversation else hit.conversation
        piece = Piece("r", hit.tokens, hit.message.position, round(hit.score * 10), other)
        draft.add(piece, Source([hit.message], hit.text))
    layout = recalled.tokens - sum(hit.tokens for hit in recalled.hits)
    draft.framing += layout
    draft.tokens += layout


def _keep_reasoning(draft: Draft, window: list[PastTurn], held: int) -> None:
    """Put earlier reasoning back if all that its model saw before it is being sent again unchanged."""
    material = draft.material
    if draft.memory or any(piece.why in ("x", "xl", "wc") for piece, _ in draft.rows):
        return
    current = fingerprint(material.system, material.tools)
    rich = [turn for turn in window if turn.messages is not turn.stored]
    if reasoned := [message for turn in rich for message in turn.stored if has_reasoning(message)]:
        extra = sum(sending_cost(turn.stored, draft.tokenizer) - turn.tokens for turn in rich)
        changed = material.rewritten or any(message.prefix not in (None, current) for message in reasoned)
        if changed or extra > draft.free - held:
            return
        draft.history = [message for turn in reversed(window) for message in turn.stored]
        next(piece for piece, _ in draft.rows if piece.why == "w").tokens += extra
        draft.tokens += extra
    if not draft.evidence:
        draft.fingerprint = current
