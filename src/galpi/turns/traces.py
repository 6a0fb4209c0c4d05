"""A stored trace, with its ids resolved against what the store holds now."""

from msgspec.structs import replace

from galpi.context.trace import Reason, RowContent, Trace, TraceRow, Usage, decode_trace, explain, totals
from galpi.engine import Engine
from galpi.errors import NotFoundError
from galpi.facts.hiding import unforgotten
from galpi.messages.message import Message
from galpi.session.lookup import position_in, turn_around
from galpi.session.records import traces_log
from galpi.session.session import UserSession
from galpi.stores.contract import Slice


def stored_trace(engine: Engine, session: UserSession, conversation: str, message: Message) -> Trace:
    turn = turn_around(session, conversation, message.position) or [message]
    part = Slice(traces_log(conversation), message.position, turn[-1].position, limit=1)
    for position, value in session.read([part]).entries[0]:
        sheet = decode_trace(value)
        # With its question deleted, a turn runs into the one before it.
        start = next((piece.first for piece in sheet.rows if piece.reason == Reason.QUESTION), 0)
        turn = [m for m in turn if start <= m.position <= position] or [message]
        sources = (_source(engine, session, conversation, piece, turn) for piece in sheet.rows)
        return explain(sheet, [_with_edits(source, turn[0]) for source in sources])
    raise NotFoundError(
        f"The message {message.id!r} has no trace: it was added, not part of a turn that ran here."
    )


def stored_usage(session: UserSession, conversation: str, last: int, limit: int | None) -> list[Usage]:
    part = Slice(traces_log(conversation), last=last, limit=limit, newest=True)
    sheets = {(conversation, n): decode_trace(value) for n, value in session.read([part]).entries[0]}
    ends = session.log.pick(sheets)
    return [Usage(ends[at].id, sheet.budget, *totals(sheet)) for at, sheet in sheets.items() if at in ends]


def _with_edits(source: RowContent, question: Message) -> RowContent:
    assert question.at
    edited = any(message.edited_at and message.edited_at > question.at for message in source.messages)
    return replace(source, changed=True) if edited else source


def _source(
    engine: Engine, session: UserSession, conversation: str, piece: TraceRow, turn: list[Message]
) -> RowContent:
    asked = int(turn[0].opens_turn)
    match piece.reason:
        case Reason.QUESTION:
            return RowContent(turn[:asked], changed=not asked)
        case Reason.CALLS | Reason.CALLS_SHORTENED:
            return RowContent(calls := turn[asked : asked + piece.count], changed=len(calls) < piece.count)
        case Reason.RECENT | Reason.RECENT_SHORTENED | Reason.OPENING:
            span = [
                m for m in session.log.stream(conversation, piece.first, piece.last) if m.role != "system"
            ]
            if len(span) > piece.count:  # forgotten turns were left out
                span = list(unforgotten(span[::-1], session.conversation(conversation).muted))[::-1]
            return RowContent(span, changed=len(span) != piece.count)
        case Reason.RECALLED | Reason.PINS:
            positions = [position_in(id) for id in piece.ids] or [piece.first]
            found = session.log.pick((piece.conversation or conversation, n) for n in positions)
            return RowContent(list(found.values()), changed=len(found) < len(positions))
        case Reason.PROFILE:
            texts = engine.facts.texts(session, piece.ids)
            current = {fact.id for fact in engine.facts.find(session, history=False)}
            return RowContent(text="; ".join(texts), changed=not current.issuperset(piece.ids))
        case Reason.SUMMARY:
            summary = engine.summaries.for_context(session, conversation)
            if summary and (summary.first, summary.last) == (piece.first, piece.last):
                return RowContent(text=summary.within(piece.tokens))
            return RowContent(changed=True)
    return RowContent()
