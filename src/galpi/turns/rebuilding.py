"""What a turn was sent, made again from its trace's references and from what the store still holds.

The wording is the builder's own: the same `Layout`, lines, stubs and cuts. Only the choices come from the
trace, so nothing is ranked or fitted again.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from galpi.context import quotes
from galpi.context.compaction import ToolLoop
from galpi.context.dating import Calendar, date_mark
from galpi.context.layout import Layout
from galpi.context.steps import READ_TOOL
from galpi.context.trace import (
    IN_DOUBT,
    Reason,
    Rendering,
    RowContent,
    SourcedLine,
    StoredTrace,
    TraceRow,
    plain_ids,
)
from galpi.context.turns import PastTurn, turns_backward, with_reasoning
from galpi.context.window import shortened_turn, with_stubs
from galpi.engine import Engine
from galpi.errors import InputError
from galpi.facts.forgetting.window import unforgotten
from galpi.facts.lines import ProfileLine, quote_of
from galpi.messages.cost import with_content
from galpi.messages.formats.request import Target, write_request
from galpi.messages.message import Json, Message, Text, content_of
from galpi.messages.model_traits import traits_of
from galpi.messages.tokenizer import Tokenizer, tokenizer_for
from galpi.recall.events.due import HEADING, DueLine
from galpi.recall.text.passages import recallable_text
from galpi.recall.wording import GAP, QuotedSpan, passage_line
from galpi.session.log import Place
from galpi.session.lookup import position_in
from galpi.session.positions import Positions
from galpi.session.session import UserSession
from galpi.summaries.earlier import note_text
from galpi.summaries.lines import shown, text_of
from galpi.summaries.references import positions_in, resolve
from galpi.text.periods import local_time, with_weekday

DELETED = "[deleted since]"
EDITED = "[edited since]"

_ANY_SIZE = 2**60
_WINDOW = (Reason.RECENT_SHORTENED, Reason.RECENT)
_CALLS = (Reason.CALLS_FOLDED, Reason.CALLS_STUBBED, Reason.CALLS, Reason.CALLS_SHORTENED)


class RebuiltContext:
    """One stored trace's `contents`, an item for each row, and the `messages` that they made up."""

    def __init__(
        self, engine: Engine, session: UserSession, conversation: str, trace: StoredTrace, turn: list[Message]
    ) -> None:
        """`turn` is what is left of the trace's own turn, up to the message that the trace is stored at."""
        assert turn[0].at
        self._engine = engine
        self._session = session
        self._conversation = conversation
        self._rows = trace.rows
        self._rendering = trace.rendering or Rendering(built_at=turn[0].at.timestamp())  # format 1
        self._built_at = datetime.fromtimestamp(self._rendering.built_at, UTC)
        self._zone = _zone(self._rendering.zone, engine.timezone, turn[0].at)
        self._tokenizer = _tokenizer(self._rendering.tokenizer, engine.tokenizer)
        self._tools = _stand_in_tools(trace.rows)

        self._layout = Layout()
        self._system = ""
        self._notes: list[str] = []
        self._last_time: list[str] = []
        self._recalled: list[str] = []
        self._recalled_day = ""
        # A context may recall dozens of messages, so they are read in one round trip.
        recalled_rows = [row for row in trace.rows if row.reason == Reason.RECALLED]
        self._recalled_messages = self._unedited(map(self._place_of, recalled_rows))
        self._asked = turn[:1] if turn[0].opens_turn else []  # the question may have been deleted
        self._window = self._past_turns(turn[0])
        self._question = Message("user", DELETED)
        if self._asked:
            self._question = quotes.with_tags_escaped(self._as_then(turn[0]))
        self._calls: list[Message] = []
        self._call_contents = self._add_calls(turn[len(self._asked) :])

        self.contents = [self._add(row) for row in trace.rows]
        self.messages = self._written()

    def _add(self, row: TraceRow) -> RowContent:
        """Put what is left of a row in its place, and return that."""
        match row.reason:
            case Reason.SYSTEM:
                return self._add_system(row)
            case Reason.PROFILE | Reason.STATEMENTS | Reason.HIDDEN:
                return self._add_facts(row)
            case Reason.SUMMARY | Reason.NOTE | Reason.LAST_TIME:
                return self._add_lines(row)
            case Reason.PINS:
                return self._add_pins(row)
            case Reason.OPENING:
                return self._add_opening(row)
            case Reason.RECENT_SHORTENED | Reason.RECENT:
                return self._add_turns(row)
            case Reason.TODAY:
                today = date.fromordinal(row.first)
                self._layout.today = date_mark("today", today)
                return RowContent(text=with_weekday(today))
            case Reason.DUE:
                return self._add_due(row)
            case Reason.RECALLED:
                return self._add_recalled(row)
            case Reason.DOCUMENT | Reason.DOCUMENT_SHORTENED:
                text = _stand_in(f"document {row.first}", row.tokens)
                self._layout.add_document(text)
                return RowContent(stand_in=text)
            case Reason.QUESTION:
                asked = [self._as_then(message) for message in self._asked]
                return RowContent(asked, changed=self._differs(asked, 1))
        return self._call_contents.get(row.reason, RowContent())

    def _written(self) -> list[Json]:
        layout = self._layout
        if self._notes:
            layout.add_section(quotes.NOTES, "\n".join(self._notes))
        if self._last_time:
            layout.add_last_time("\n".join(self._last_time))
        if self._recalled:
            layout.add_recalled("\n".join(self._recalled))
        dialogue = [*layout.messages([self._question]), *self._calls]
        target = Target(traits_of(self._rendering.model), history_repeats=not self._rendering.slides)
        messages: list[Json] = write_request("chat", self._system, dialogue, self._tools, target)["messages"]
        return messages

    # The head

    def _add_system(self, row: TraceRow) -> RowContent:
        positions = self._rendering.system
        if not positions:
            self._system = _stand_in("system text", row.tokens)
            return RowContent(stand_in=self._system)
        found = self._own(positions)
        self._system = "\n\n".join(message.text for message in found) or DELETED
        return RowContent(found, self._system, changed=self._differs(found, len(positions)))

    def _add_facts(self, row: TraceRow) -> RowContent:
        records = self._engine.facts.ever_sent(self._session, plain_ids(row))
        lines = [
            ProfileLine(id, fact, self._tokenizer, self._zone, in_doubt=id + IN_DOUBT in row.ids)
            for id, fact in records.items()
        ]
        quote = quote_of(lines)
        if row.reason == Reason.STATEMENTS:
            self._layout.add_statements(quote.fields, quote.text)
        elif row.reason == Reason.PROFILE:
            if quote.fields:
                self._layout.add_fields(quote.fields)
            if quote.text:
                self._layout.add_section(quotes.PROFILE, quote.text)
        sourced = [
            SourcedLine(line.text, line.fact.conversation or None, line.fact.message or None)
            for line in lines
        ]
        return RowContent(text=quote.whole, changed=len(lines) < len(row.ids), lines=sourced)

    def _add_lines(self, row: TraceRow) -> RowContent:
        """A summary, or a note on another conversation."""
        conversation = row.conversation or self._conversation
        found = self._unedited((conversation, position) for position in positions_in(row.lines))
        sources = {position: message for (_, position), message in found.items()}
        lines = resolve(self._session, conversation, row.lines, sources, self._zone)
        if not lines:
            return RowContent(changed=True)
        if row.reason == Reason.SUMMARY:
            text = text_of(lines)
            self._layout.add_section(quotes.SUMMARY, text)
        else:
            text = note_text(lines)
            (self._notes if row.reason == Reason.NOTE else self._last_time).append(text)
        sourced = [
            SourcedLine(shown(line), conversation, sources[line.last].id if line.spans else None)
            for line in lines
        ]
        return RowContent(text=text, changed=len(lines) < len(row.lines), lines=sourced)

    def _add_pins(self, row: TraceRow) -> RowContent:
        pins = self._own(position_in(id) for id in row.ids)
        if pins:
            self._layout.add_pins(pins)
        return RowContent(pins, changed=self._differs(pins, len(row.ids)))

    def _add_opening(self, row: TraceRow) -> RowContent:
        messages = [message for turn in self._turns_between(row.first, row.last) for message in turn.stored]
        if messages:
            self._layout.add_opening(messages)
        return RowContent(messages, changed=self._differs(messages, row.count))

    # The window

    def _past_turns(self, question: Message) -> list[PastTurn]:
        """The window's turns as they were sent, oldest first."""
        rows = [row for row in self._rows if row.reason in _WINDOW]
        if not rows:
            return []
        rendering = self._rendering
        tokenizer = self._tokenizer
        first = rows[0].first
        turns = self._turns_between(first, rows[-1].last or question.position - 1)
        if turns and not turns[-1].messages:
            turns[-1] = turns[-1].sent_as(
                [Message("user", DELETED), *turns[-1].stored], tokenizer, shortened=False
            )

        calendar = Calendar(local_time(self._built_at, self._zone), tokenizer)
        if rendering.dates:
            # The oldest turn's date depends on the message before it.
            before = next(iter(self._said_back_from(first - 1)), None)
            older = [PastTurn([], 0, [before], 0)] if before else []
            turns = list(calendar.marked([*turns, *older]))[: len(turns)]
        if rendering.shortened_to:
            turns = [shortened_turn(t, rendering.shortened_to, self._tools, tokenizer) or t for t in turns]
        elif rows[0].reason == Reason.RECENT_SHORTENED:
            turns = [with_stubs(t, tokenizer) if _is_in(t, rows[0]) else t for t in turns]
        if turns and rendering.start_dated:
            turns[-1] = calendar.with_date(turns[-1])
        if rendering.reasoning_restored:
            turns = with_reasoning(turns, _ANY_SIZE, tokenizer) or turns
        return turns[::-1]

    def _add_turns(self, row: TraceRow) -> RowContent:
        turns = [turn for turn in self._window if _is_in(turn, row)]
        stored = [message for turn in turns for message in turn.stored]
        sent = [message for turn in turns for message in turn.messages]
        self._layout.history += sent
        return RowContent(stored, changed=self._differs(stored, row.count), sent=sent)

    def _turns_between(self, first: int, last: int) -> list[PastTurn]:
        """Newest first."""
        messages = map(self._as_then, self._said_back_from(last, first))
        return list(turns_backward(messages, self._tokenizer, _ANY_SIZE, self._rendering.kept_reasoning))

    def _said_back_from(self, last: int, first: int = 0) -> Iterable[Message]:
        """The dialogue, newest first, without what had been forgotten by then."""
        stored = self._session.log.stream(self._conversation, first, last, backward=True)
        return unforgotten(stored, Positions(self._rendering.muted))

    # The tail

    def _add_due(self, row: TraceRow) -> RowContent:
        wanted = [DueLine.from_id(id) for id in row.ids]
        found = self._unedited(line.place for line in wanted)
        lines = [
            SourcedLine(line.text(message, self._zone), line.conversation, message.id)
            for line in wanted
            if (message := found.get(line.place))
        ]
        if lines:
            self._layout.add_due("\n".join([HEADING, *(line.text for line in lines)]))
        text = "\n".join(line.text for line in lines)
        return RowContent(list(found.values()), text, changed=len(lines) < len(wanted), lines=lines)

    def _place_of(self, recalled: TraceRow) -> Place:
        return recalled.conversation or self._conversation, recalled.first

    def _add_recalled(self, row: TraceRow) -> RowContent:
        conversation, position = self._place_of(row)
        message = self._recalled_messages.get((conversation, position))
        if not (message and message.at):
            return RowContent(changed=True)
        whole = recallable_text(message)
        passages = [QuotedSpan(start, end, bool(with_dates)) for start, end, with_dates in row.lines]
        lines = [
            passage_line(message, whole, each, self._zone) for each in passages or [QuotedSpan(0, len(whole))]
        ]
        day = local_time(message.at, self._zone).date().isoformat()
        if day != self._recalled_day:
            self._recalled.append(day)
        elif row.after_gap:
            self._recalled.append(GAP)
        self._recalled += lines
        self._recalled_day = day
        text = "\n".join(lines)
        return RowContent([message], text, lines=[SourcedLine(text, conversation, message.id)])

    def _add_calls(self, after_question: list[Message]) -> dict[Reason, RowContent]:
        """Put the running tool loop after the question. Returns the content of each of its rows."""
        rows = [row for row in self._rows if row.reason in _CALLS]
        count = sum(row.count for row in rows)
        if after_question and after_question[-1].role == "assistant":
            after_question = after_question[:-1]  # what this context was answered with
        calls = [self._as_then(message) for message in after_question[:count]]
        if not calls:
            return {row.reason: RowContent(changed=True) for row in rows}
        loop = ToolLoop(self._tools, self._tokenizer)
        loop.follow(calls)
        sent = loop.as_traced(rows)
        self._question = sent.after(self._question)
        self._calls = sent.messages
        changed = self._differs(calls, count)
        contents = {row.reason: RowContent(changed=changed) for row in rows}
        for row, content in sent.rows:
            contents[row.reason] = RowContent(content.messages, content.text, changed, content.sent)
        return contents

    # Messages as they were then. The words that an edit replaced are gone, and the new ones were not sent.

    def _is_edited(self, message: Message) -> bool:
        return message.edited_at is not None and message.edited_at > self._built_at

    def _as_then(self, message: Message) -> Message:
        if not self._is_edited(message):
            return message
        kept = [part for part in message.parts if not isinstance(part, Text)]
        return with_content(message, content_of([Text(EDITED), *kept]))

    def _differs(self, messages: Sequence[Message], count: int) -> bool:
        return len(messages) != count or any(map(self._is_edited, messages))

    def _own(self, positions: Iterable[int]) -> list[Message]:
        found = self._session.log.pick((self._conversation, position) for position in positions)
        return [self._as_then(found[place]) for place in sorted(found)]

    def _unedited(self, places: Iterable[Place]) -> dict[Place, Message]:
        wanted = list(dict.fromkeys(places))
        found = self._session.log.pick(wanted)
        return {
            place: found[place] for place in wanted if place in found and not self._is_edited(found[place])
        }


def _is_in(turn: PastTurn, row: TraceRow) -> bool:
    """A row has no `last` if it ended with results that came with the question."""
    return row.first <= turn.stored[0].position <= (row.last or _ANY_SIZE)


def _stand_in(what: str, tokens: int) -> str:
    return f"[{what}: {tokens:,} tokens, not stored]"


def _stand_in_tools(rows: Sequence[TraceRow]) -> list[Json]:
    """Messages depend only on whether there were tools, and on whether one reads an omitted result."""
    names = [READ_TOOL if row.last else "tool" for row in rows if row.reason == Reason.TOOLS]
    return [{"type": "function", "function": {"name": name}} for name in names]


def _zone(noted: str | int | None, own: tzinfo, moment: datetime) -> tzinfo:
    """The turn's time zone, which need not be that of the `Memory` that reads its trace."""
    if isinstance(noted, str):
        with suppress(KeyError, ValueError):
            return ZoneInfo(noted)
    elif noted is not None and local_time(moment, own).utcoffset() != timedelta(seconds=noted):
        return timezone(timedelta(seconds=noted))
    return own


def _tokenizer(name: str, own: Tokenizer) -> Tokenizer:
    """The turn's, unless that was a function or a file, which have no lasting name."""
    if name != own.name:
        with suppress(InputError):
            return tokenizer_for(name)
    return own
