"""Adding each part to a draft, within the room that it is given."""

from galpi.context import quotes
from galpi.context.documents import chosen_documents
from galpi.context.draft import Draft
from galpi.context.reasoning import fingerprint
from galpi.context.shortening import JOINT
from galpi.context.trace import Piece, Source, is_sent
from galpi.context.turns import PastTurn, reasoning_in, tokens_of, with_reasoning
from galpi.context.window import History
from galpi.messages.quoting import quoted

LEAST_QUOTE_TOKENS = 8


def add_window(draft: Draft, window: list[PastTurn], history: History, *, summarised: bool) -> None:
    """`window` is the newest of `history`. `summarised` says that a summary should cover the rest."""
    material, turns = draft.material, window[::-1]
    count, tokens = material.history_messages, material.history_tokens
    if turns and not turns[0].messages:
        opening = turns.pop(0)
        draft.remember(quotes.OPENING, quotes.spoken(opening.stored))
        draft.add_span("o", opening.tokens - quotes.marks_cost("remembered", draft.tokenizer), opening.stored)
        count, tokens = count - len(opening.stored), tokens - opening.stored_tokens
    verbatim = 0
    for number, turn in enumerate(turns, 1):
        draft.history += turn.messages
        count, tokens = count - len(turn.stored), tokens - turn.stored_tokens
        verbatim = number if turn.shrunk else verbatim
    draft.add_turns("wc", turns[:verbatim])
    draft.add_turns("w", turns[verbatim:])
    if len(window) < len(history.turns):
        draft.add(Piece("x", max(0, tokens), count=count))
        if summarised:
            _note_gap(draft, history.turns[len(window)].stored[-1].position)
    elif history.limited:
        draft.add(Piece("xl", max(0, tokens), count=count))


def _note_gap(draft: Draft, newest_left_out: int) -> None:
    summary = draft.material.summary
    covered = summary.last if summary and quotes.SUMMARY in draft.memory else 0
    if newest_left_out > covered:
        draft.notes.append((covered + 1, newest_left_out))


def add_profile(draft: Draft, room: int) -> None:
    if draft.material.profile and (room := _quote_room(draft, quotes.PROFILE, room)):
        quote = draft.material.profile(room)
        _add_section(draft, quotes.PROFILE, quote.text, Piece("f", 0, ids=quote.ids))


def add_summary(draft: Draft, room: int) -> None:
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


def add_pins(draft: Draft, window: list[PastTurn]) -> None:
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


def add_documents(draft: Draft, room: int) -> None:
    for piece, source in chosen_documents(draft.material.documents, room, draft.tokenizer):
        draft.add(piece, source)
        if is_sent(piece):
            draft.evidence.append(quoted("retrieved", source.text))


def add_recall(draft: Draft, room: int, window_start: int) -> None:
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


def add_reasoning(draft: Draft, window: list[PastTurn]) -> None:
    """Put earlier reasoning back if all that its model saw before it is being sent again unchanged."""
    material = draft.material
    if draft.memory or any(piece.why in ("x", "xl", "wc") for piece, _ in draft.rows):
        return
    current = fingerprint(material.system, material.tools)
    if reasoned := reasoning_in(window):
        changed = material.rewritten or any(message.prefix not in (None, current) for message in reasoned)
        if changed or not (whole := with_reasoning(window, draft.free, draft.tokenizer)):
            return
        draft.history = [message for turn in reversed(whole) for message in turn.messages]
        extra = tokens_of(whole) - tokens_of(window)
        next(piece for piece, _ in draft.rows if piece.why == "w").tokens += extra
        draft.tokens += extra
    if not draft.evidence:
        draft.fingerprint = current
