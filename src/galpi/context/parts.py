"""Adding each part to a draft, within the room that it is given."""

from galpi.context import quotes
from galpi.context.builder import ContextBuilder
from galpi.context.documents import chosen_documents
from galpi.context.reasoning import fingerprint
from galpi.context.shortening import JOINT
from galpi.context.trace import Reason, RowContent, TraceRow, is_sent
from galpi.context.turns import PastTurn, reasoning_in, tokens_of, with_reasoning
from galpi.context.window import History
from galpi.messages.quoting import quoted

LEAST_QUOTE_TOKENS = 8


def add_window(
    builder: ContextBuilder, window: list[PastTurn], history: History, *, summarised: bool
) -> None:
    """`window` is the newest of `history`. `summarised` says that a summary should cover the rest."""
    inputs, turns = builder.inputs, window[::-1]
    count, tokens = inputs.history_messages, inputs.history_tokens
    if turns and not turns[0].messages:
        opening = turns.pop(0)
        builder.remember(quotes.OPENING, quotes.spoken(opening.stored))
        builder.add_span(
            Reason.OPENING,
            opening.tokens - quotes.marks_cost("remembered", builder.tokenizer),
            opening.stored,
        )
        count, tokens = count - len(opening.stored), tokens - opening.stored_tokens
    verbatim = 0
    for number, turn in enumerate(turns, 1):
        builder.history += turn.messages
        count, tokens = count - len(turn.stored), tokens - turn.stored_tokens
        verbatim = number if turn.shrunk else verbatim
    builder.add_turns(Reason.RECENT_SHORTENED, turns[:verbatim])
    builder.add_turns(Reason.RECENT, turns[verbatim:])
    if len(window) < len(history.turns):
        builder.add(TraceRow(Reason.HISTORY_NO_ROOM, max(0, tokens), count=count))
        if summarised:
            _note_gap(builder, history.turns[len(window)].stored[-1].position)
    elif history.limited:
        builder.add(TraceRow(Reason.HISTORY_PAST_LIMIT, max(0, tokens), count=count))


def _note_gap(builder: ContextBuilder, newest_left_out: int) -> None:
    summary = builder.inputs.summary
    covered = summary.last if summary and quotes.SUMMARY in builder.memory else 0
    if newest_left_out > covered:
        builder.notes.append((covered + 1, newest_left_out))


def add_profile(builder: ContextBuilder, room: int) -> None:
    if builder.inputs.profile and (room := _quote_room(builder, quotes.PROFILE, room)):
        quote = builder.inputs.profile(room)
        _add_section(builder, quotes.PROFILE, quote.text, TraceRow(Reason.PROFILE, 0, ids=quote.ids))


def add_summary(builder: ContextBuilder, room: int) -> None:
    if (summary := builder.inputs.summary) and (room := _quote_room(builder, quotes.SUMMARY, room)):
        _add_section(
            builder,
            quotes.SUMMARY,
            summary.within(room),
            TraceRow(Reason.SUMMARY, 0, summary.first, last=summary.last),
        )


def _quote_room(builder: ContextBuilder, heading: str, room: int) -> int:
    room -= quotes.section_cost(heading, "", builder.tokenizer) + JOINT
    room -= 0 if builder.memory else quotes.marks_cost("remembered", builder.tokenizer)
    return room if room >= LEAST_QUOTE_TOKENS else 0


def _add_section(builder: ContextBuilder, heading: str, text: str, piece: TraceRow) -> None:
    if text:
        builder.remember(heading, text)
        piece.tokens = quotes.section_cost(heading, text, builder.tokenizer)
        builder.add(piece, RowContent(text=text))


def add_pins(builder: ContextBuilder, window: list[PastTurn]) -> None:
    if not builder.inputs.pins:
        return
    whole = {
        message.position for turn in window if not turn.shrunk and turn.messages for message in turn.stored
    }
    if pins := [pin for pin in builder.inputs.pins if pin.position not in whole]:
        builder.remember(quotes.PINS, quotes.spoken(pins))
        builder.media = quotes.media_of(pins)
        piece = TraceRow(Reason.PINS, quotes.pins_cost(pins, builder.tokenizer), ids=[pin.id for pin in pins])
        builder.add(piece, RowContent(pins))


def add_documents(builder: ContextBuilder, room: int) -> None:
    for piece, source in chosen_documents(builder.inputs.documents, room, builder.tokenizer):
        builder.add(piece, source)
        if is_sent(piece):
            builder.evidence.append(quoted("retrieved", source.text))


def add_recall(builder: ContextBuilder, room: int, window_start: int) -> None:
    room -= quotes.marks_cost("recalled", builder.tokenizer)
    if not builder.inputs.recall or room < LEAST_QUOTE_TOKENS:
        return
    recalled = builder.inputs.recall(room, window_start)
    builder.notes += recalled.notes
    if not recalled.text:
        return
    builder.evidence.insert(0, quoted("recalled", recalled.text))
    builder.add_marks("recalled")
    for hit in recalled.hits:
        other = "" if hit.conversation == builder.inputs.conversation else hit.conversation
        piece = TraceRow(Reason.RECALLED, hit.tokens, hit.message.position, round(hit.score * 10), other)
        builder.add(piece, RowContent([hit.message], hit.text))
    layout = recalled.tokens - sum(hit.tokens for hit in recalled.hits)
    builder.framing += layout
    builder.tokens += layout


def add_reasoning(builder: ContextBuilder, window: list[PastTurn]) -> None:
    """Put earlier reasoning back if all that its model saw before it is being sent again unchanged."""
    inputs = builder.inputs
    if builder.memory or any(
        piece.reason in (Reason.HISTORY_NO_ROOM, Reason.HISTORY_PAST_LIMIT, Reason.RECENT_SHORTENED)
        for piece, _ in builder.rows
    ):
        return
    current = fingerprint(inputs.system, inputs.tools)
    if reasoned := reasoning_in(window):
        changed = inputs.rewritten or any(message.prefix not in (None, current) for message in reasoned)
        if changed or not (whole := with_reasoning(window, builder.free, builder.tokenizer)):
            return
        builder.history = [message for turn in reversed(whole) for message in turn.messages]
        extra = tokens_of(whole) - tokens_of(window)
        next(piece for piece, _ in builder.rows if piece.reason == Reason.RECENT).tokens += extra
        builder.tokens += extra
    if not builder.evidence:
        builder.fingerprint = current
