"""Adding each part to a context, and counting its tokens. `budgeting` decides how much room each gets.

As the model reads it, a context is:

    the system text
    memory: profile, pins, summary         quoted at the start of the first message
    the window: the recent turns
    today's date, what is due,
    recalled passages, documents           quoted just before the question
    the question
    the running tool calls and results     added later, by `ContextPrefix.completed`

"Room" is always a number of tokens, and a list of turns is newest first.
"""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from galpi.context import quotes
from galpi.context.compaction import ToolLoop
from galpi.context.context import ContextPrefix
from galpi.context.documents import choose_documents
from galpi.context.inputs import ContextInputs, Lines, Quote
from galpi.context.layout import Layout
from galpi.context.reasoning import UNREPEATABLE, fingerprint
from galpi.context.shortening import JOIN_TOKENS
from galpi.context.steps import can_read_again
from galpi.context.trace import (
    REASONS,
    Reason,
    Rendering,
    RowContent,
    StoredTrace,
    TraceNote,
    TraceRow,
    is_sent,
)
from galpi.context.turns import PastTurn, reasoning_in, tokens_of, with_reasoning
from galpi.context.window import RecentTurns
from galpi.messages.cost import CONTEXT_FRAME, MESSAGE_FRAME, cost, tools_cost
from galpi.messages.message import Message
from galpi.messages.tokenizer import Tokenizer
from galpi.recall.results import Offer, Recalled
from galpi.text.periods import with_weekday

ESSENTIALS = "what cannot be cut (system text, tools, pins, the question and its tool calls)"
LEAST_QUOTE_TOKENS = 8

_ROW_ORDER = {reason: rank for rank, reason in enumerate(REASONS)}
_NO_CONTENT = RowContent()


class ContextBuilder:
    """A context in the making. It starts with what cannot be cut, and each `add_` method adds one part."""

    def __init__(self, inputs: ContextInputs, budget: int, tokenizer: Tokenizer) -> None:
        self.inputs = inputs
        self.budget = budget
        self.tokenizer = tokenizer

        # What will be sent.
        self.layout = Layout()
        self.quoted: set[tuple[str, int]] = set()  # the conversation and position of each message quoted
        self._fingerprint = UNREPEATABLE
        self._history_is_altered = False  # whether some of it is left out or shortened

        # What the trace will say.
        self.rows: list[tuple[TraceRow, RowContent]] = []
        self.notes: list[TraceNote] = list(inputs.notes)
        self.rendering = Rendering(dates=inputs.calendar is not None)

        # What it costs.
        self.tokens = CONTEXT_FRAME  # all that has been added
        self.framing_tokens = CONTEXT_FRAME  # of those, the ones that belong to no row
        self.reserved = 0  # held back for pins, dates and the profile
        self._date_room = 0  # of those, the ones for dates
        self._profile_reserve = 0
        self._summary_room = 0
        self._head_room = 0  # for the profile's head; its tail may take half as much again
        self.document_tokens = sum([document.tokens for document in inputs.documents])  # if all were sent
        self._add_essentials()
        self.essential_tokens = self.tokens
        self._limit = budget  # on all the tokens

        # The running calls are not part of the prefix, but their room stays free.
        self.loop = inputs.loop or ToolLoop(inputs.tools, tokenizer)
        self.loop.follow(inputs.running[1:])
        self._loop_room = self.loop.least
        self._shared_room = 0
        self.minimum = self.tokens + self._loop_room  # the smallest budget that would do

    @property
    def free(self) -> int:
        """The room that is neither used nor reserved."""
        return max(0, self._limit - self.tokens - self._loop_room - self.reserved)

    def stretch(self) -> None:
        """Leave the whole budget to memory: what must be sent comes on top."""
        self._limit += self.minimum + self.reserved
        if any(document.attached for document in self.inputs.documents):
            self._limit += self.document_tokens
            self.add_documents(self.document_tokens)
            self.essential_tokens += self.document_tokens
            self.document_tokens = 0
            self.inputs.documents = []

    def reserve_for_loop(self) -> None:
        """Keep a share of what is still free for the tool calls, those to come included."""
        if not self.inputs.stretches:
            self._shared_room = self.free + self._loop_room
            self._loop_room = self.loop.share_of(self._shared_room)

    def _add_essentials(self) -> None:
        inputs = self.inputs
        if inputs.system:
            tokens = MESSAGE_FRAME + self.tokenizer.recount(inputs.system)
            self.add_row(TraceRow(Reason.SYSTEM, tokens), RowContent(text=inputs.system))
        if inputs.tools:
            row = TraceRow(Reason.TOOLS, tools_cost(inputs.tools, self.tokenizer))
            row.last = 1 if can_read_again(inputs.tools) else 0  # it decides how stubs are worded
            self.add_row(row)
        if inputs.running:
            question = inputs.running[0]
            row = TraceRow(Reason.QUESTION, cost(question, self.tokenizer), first=question.position)
            self.add_row(row, RowContent([question]))

    def reserve_for_pins(self) -> None:
        """Pins are added last, when it is known which of them the window holds already."""
        if self.inputs.pins:
            self.reserved += quotes.pins_cost(self.inputs.pins, self.tokenizer) + self._memory_tags_cost()

    def reserve_for_dates(self, turns: list[PastTurn]) -> None:
        """Whether a context needs today's date, and one on its first turn, is known only at the end."""
        if calendar := self.inputs.calendar:
            self._date_room = min(calendar.room_needed(turns), self.free)
            self.reserved += self._date_room

    def add_today(self, window: list[PastTurn]) -> None:
        """Add today's date, unless the context quotes nothing and spans one sitting."""
        calendar = self.inputs.calendar
        if not calendar or calendar.today_tokens > self._date_room:
            return
        quotes_something = self.layout.sections or self.layout.tail_quotes
        if quotes_something or calendar.spans_sittings(window):
            self.layout.today = calendar.today_mark
            row = TraceRow(Reason.TODAY, calendar.today_tokens, first=calendar.today.toordinal())
            self.add_row(row, RowContent(text=with_weekday(calendar.today)))

    def add_due(self, room: int, window_start: int, *, only_asked: bool) -> int:
        """Add the events that the question or the user's return calls for. Returns the tokens used."""
        tags = quotes.tags_cost("recalled", self.tokenizer)
        if not self.inputs.due or room - tags < LEAST_QUOTE_TOKENS:
            return 0
        due = self.inputs.due(Offer(room - tags, 0, window_start, self._all_quoted()), only_asked)
        if not due.lines:
            return 0
        self.layout.add_due(due.text)
        row = TraceRow(Reason.DUE, due.tokens + tags, ids=[line.id for line in due.lines])
        self.add_row(row, RowContent(due.messages, due.text.partition("\n")[2]))
        return row.tokens

    def reserve_for_profile(self, share: int, *, whole_history: bool) -> None:
        """The profile is added after the window, since it leaves out what the window holds."""
        frames = 2 * quotes.facts_frame_cost(self.tokenizer)
        self._head_room = max(0, min(share, (self.free // 2 - frames) * 2 // 3))
        if self.inputs.profile and self._head_room:
            wanted = self.inputs.profile.wanted(self._head_room * 3 // 2, whole_history=whole_history)
            self._profile_reserve = wanted + frames if wanted else 0
            self.reserved += self._profile_reserve

    def add_profile(self, first: Message) -> Quote:
        """Add its head, and return its tail. `first` is the window's first message, or else the question."""
        self.reserved -= self._profile_reserve
        if not self.inputs.profile:
            return Quote("")
        frames = 2 * quotes.facts_frame_cost(self.tokenizer)
        room = max(0, min(self._head_room * 3 // 2, self.free - frames))
        head, tail = self.inputs.profile.head_and_tail(first, min(self._head_room, room), room)
        if head.ids:
            row = TraceRow(Reason.PROFILE, 0, ids=head.ids)
            if head.text:
                self._remember(quotes.PROFILE, head.text)
                row.tokens += quotes.section_cost(quotes.PROFILE, head.text, self.tokenizer)
            if head.fields:
                self.layout.add_fields(head.fields)
                row.tokens += self.tokenizer.recount(self.layout.fields) + JOIN_TOKENS
            self.add_row(row, RowContent(text=head.whole))
            self.quoted.update(head.places)
            self._trim_summary(head.text)
        return tail

    def add_statements(self, room: int, recalled: Collection[tuple[str, int]] = ()) -> None:
        """Spend spare room on more facts, but for those in the `recalled` messages."""
        if self.inputs.profile:
            room = min(room, self.free) - quotes.facts_frame_cost(self.tokenizer)
            self.add_to_tail(self.inputs.profile.more(room, recalled))

    def add_to_tail(self, facts: Quote) -> None:
        if facts.ids:
            blocks = self.layout.add_statements(facts.fields, facts.text)
            self.quoted.update(facts.places)
            tokens = sum([self.tokenizer.recount(block) + JOIN_TOKENS for block in blocks])
            self.add_row(TraceRow(Reason.STATEMENTS, tokens, ids=facts.ids), RowContent(text=facts.whole))

    def add_summary(self, room: int) -> None:
        summary = self.inputs.summary
        room = self._room_for_text(quotes.SUMMARY, room)
        if summary and room:
            self._summary_room = room
            lines = summary.within(room, "")
            row = TraceRow(Reason.SUMMARY, 0, first=summary.first, last=summary.last, lines=lines.references)
            self._add_section(quotes.SUMMARY, lines.text, row)

    def _trim_summary(self, profile: str) -> None:
        """Take out of the summary what the profile's head, which is chosen after it, quotes too."""
        summary = self.inputs.summary
        if not (summary and profile and quotes.SUMMARY in self.layout.sections):
            return
        lines = summary.within(self._summary_room, profile)
        if quotes.section(quotes.SUMMARY, lines.text) == self.layout.sections[quotes.SUMMARY]:
            return
        place = next(n for n, (row, _) in enumerate(self.rows) if row.reason == Reason.SUMMARY)
        row, _ = self.rows.pop(place)
        self.tokens -= row.tokens
        del self.layout.sections[quotes.SUMMARY]
        self._add_section(quotes.SUMMARY, lines.text, replace(row, lines=lines.references))

    def add_notes(self, room: int, first: Message) -> None:
        """Add the latest conversations' notes to the head. `first` opens the window."""
        if not self.inputs.latest_notes:
            return
        room = self._room_for_text(quotes.NOTES, room)
        if room and (notes := self.inputs.latest_notes(room, self.quoted, first)):
            self._remember(quotes.NOTES, self._add_lines(Reason.NOTE, quotes.NOTES, notes))

    def add_last_time(self, room: int) -> None:
        """Add more of an earlier conversation to the tail, if the question asks about one."""
        tags = quotes.tags_cost("recalled", self.tokenizer)
        room -= tags + quotes.section_cost(quotes.LAST_TIME, "", self.tokenizer) + JOIN_TOKENS
        if not self.inputs.last_time or room < LEAST_QUOTE_TOKENS:
            return
        if found := self.inputs.last_time(room, self.quoted):
            text = self._add_lines(Reason.LAST_TIME, quotes.LAST_TIME, found)
            self.layout.add_last_time(text)
            self._add_framing(tags)

    def _add_lines(self, reason: Reason, heading: str, found: Sequence[Lines]) -> str:
        """Pay for a section with a row for each conversation. Returns its text."""
        text = "\n".join([lines.text for lines in found])
        framing = quotes.section_cost(heading, text, self.tokenizer)
        for lines in found:
            tokens = self.tokenizer.recount(lines.text)
            row = TraceRow(reason, tokens, conversation=lines.conversation, lines=lines.references)
            self.add_row(row, RowContent(text=lines.text))
            self.quoted |= lines.places
            framing -= tokens
        self._add_framing(framing)
        return text

    def add_documents(self, room: int) -> None:
        for row, content in choose_documents(self.inputs.documents, room, self.tokenizer):
            self.add_row(row, content)
            if is_sent(row):
                self.layout.add_document(content.text)

    def add_window(self, window: list[PastTurn], recent: RecentTurns, *, summary_expected: bool) -> None:
        """Add `window`, the newest turns of `recent`, and note what it leaves out."""
        if calendar := self.inputs.calendar:
            dated = calendar.with_start_dated(window, self._date_room - calendar.today_tokens)
            self.rendering.start_dated = dated is not window
            window = dated
        turns = window[::-1]
        if turns and not turns[0].messages:
            self._add_opening(turns.pop(0))
        verbatim_from = 0
        for number, turn in enumerate(turns, 1):
            self.layout.history += turn.messages
            if turn.shortened:
                verbatim_from = number
                self.rendering.shortened_to = turn.shortened_to
                self._history_is_altered = True
        self.add_turns_row(Reason.RECENT_SHORTENED, turns[:verbatim_from])
        self.add_turns_row(Reason.RECENT, turns[verbatim_from:])

        if len(window) < len(recent.turns):
            self._note_left_out(Reason.HISTORY_NO_ROOM, window)
            if summary_expected:
                self._note_summary_gap(recent.turns[len(window)].stored[-1].position)
        elif recent.limited:
            self._note_left_out(Reason.HISTORY_PAST_LIMIT, window)

    def add_recall(self, room: int, spare: int, window_start: int) -> Recalled:
        """Add passages from before the position `window_start`, or from other conversations.

        A question about the past gets the `spare` tokens too.
        """
        tags = quotes.tags_cost("recalled", self.tokenizer)
        if not self.inputs.recall or room - tags < LEAST_QUOTE_TOKENS:
            return Recalled()
        sent = self._all_quoted()
        changes_of = self.inputs.profile.changes_of if self.inputs.profile else None
        recalled = self.inputs.recall(Offer(room - tags, spare, window_start, sent, changes_of))
        self.notes += recalled.notes
        if not recalled.text:
            return recalled
        self.layout.add_recalled(recalled.text)
        for hit in recalled.hits:
            row = TraceRow(
                Reason.RECALLED,
                hit.tokens,
                first=hit.message.position,
                score=round(hit.score * 10),
                lines=hit.passages,
                after_gap=hit.after_gap,
            )
            if hit.conversation != self.inputs.conversation:
                row.conversation = hit.conversation
            self.add_row(row, RowContent([hit.message], hit.text))
        layout = recalled.tokens - sum(hit.tokens for hit in recalled.hits)
        self._add_framing(tags + layout)
        return recalled

    def add_pins(self, window: list[PastTurn]) -> None:
        """Quote the pinned messages that the window does not hold verbatim."""
        if not self.inputs.pins:
            return
        verbatim = [turn for turn in window if turn.messages and not turn.shortened]
        sent = {message.position for turn in verbatim for message in turn.stored}
        pins = [pin for pin in self.inputs.pins if pin.position not in sent]
        if pins:
            self._pay_for_memory_tags()
            self.layout.add_pins(pins)
            row = TraceRow(Reason.PINS, quotes.pins_cost(pins, self.tokenizer), ids=[pin.id for pin in pins])
            self.add_row(row, RowContent(pins))

    def restore_reasoning(self, window: list[PastTurn]) -> None:
        """Put earlier reasoning back if all that its model saw before it is being sent again unchanged."""
        layout = self.layout
        if layout.sections or layout.fields or self._history_is_altered:
            return
        if self.inputs.calendar and self.inputs.calendar.spans_sittings(window):
            return
        current = fingerprint(self.inputs.system, self.inputs.tools)
        if reasoned := reasoning_in(window):
            if self.inputs.rewritten or any(message.prefix not in (None, current) for message in reasoned):
                return
            restored = with_reasoning(window, self.free, self.tokenizer)
            if not restored:
                return
            layout.history = [message for turn in reversed(restored) for message in turn.messages]
            self.rendering.reasoning_restored = True
            extra = tokens_of(restored) - tokens_of(window)
            window_row = next(row for row, _ in self.rows if row.reason == Reason.RECENT)
            window_row.tokens += extra
            self.tokens += extra
        if not (layout.tail_quotes or layout.today):  # the next turn can send it all again
            self._fingerprint = current

    def finish(self, unabridged: int) -> ContextPrefix:
        """Lay the parts out. `unabridged` is what the context would take with nothing left out."""
        target = self.inputs.target
        rows = [*self.rows, (TraceRow(Reason.FRAMING, self.framing_tokens), _NO_CONTENT)]
        rows.sort(key=lambda pair: _ROW_ORDER[pair[0].reason])
        return ContextPrefix(
            system=self.inputs.system,
            tools=self.inputs.tools,
            messages=self.layout.messages(self.inputs.running[:1]),
            tokens=self.tokens,
            stored_trace=StoredTrace(
                self.budget, unabridged, [row for row, _ in rows], self.notes, self.rendering
            ),
            row_contents=[content for _, content in rows],
            fingerprint=self._fingerprint,
            target=replace(target, history_repeats=False) if self.rendering.slides else target,
            loop=self.loop,
            stretches=self.inputs.stretches,
            shared_room=self._shared_room,
            loop_room=self._loop_room,
        )

    # The accounts: every token that is sent is in a row of the trace, or is framing.

    def add_row(self, row: TraceRow, content: RowContent = _NO_CONTENT) -> None:
        """Note a decision in the trace, and pay for it if it is sent."""
        self.rows.append((row, content))
        if is_sent(row):
            self.tokens += row.tokens

    def add_turns_row(self, reason: Reason, turns: list[PastTurn]) -> None:
        """One row for a run of turns, which are given oldest first."""
        if turns:
            messages: list[Message] = []
            for turn in turns:
                messages += turn.stored
            sent = [message for turn in turns for message in turn.messages] if turns[-1].shortened else []
            self._add_messages_row(reason, tokens_of(turns), messages, sent)

    def _add_messages_row(
        self, reason: Reason, tokens: int, messages: Sequence[Message], sent: Sequence[Message] = ()
    ) -> None:
        row = TraceRow(
            reason, tokens, first=messages[0].position, last=messages[-1].position, count=len(messages)
        )
        self.add_row(row, RowContent(messages, sent=sent))

    def _all_quoted(self) -> str:
        """The text that is quoted so far, which no later part need repeat."""
        return "\n".join([*self.layout.sections.values(), *self.layout.tail_quotes])

    def _add_framing(self, tokens: int) -> None:
        self.framing_tokens += tokens
        self.tokens += tokens

    def _note_left_out(self, reason: Reason, window: list[PastTurn]) -> None:
        self._history_is_altered = True
        count = self.inputs.history_messages
        tokens = self.inputs.history_tokens
        for turn in window:
            count -= len(turn.stored)
            tokens -= turn.stored_tokens
        self.add_row(TraceRow(reason, max(0, tokens), count=count))

    def _note_summary_gap(self, newest_left_out: int) -> None:
        """Note the messages, if any, that have left the window and are not in the summary."""
        summary = self.inputs.summary
        covered = summary.last if summary and quotes.SUMMARY in self.layout.sections else 0
        if newest_left_out > covered:
            self.notes.append((covered + 1, newest_left_out))

    # Memory: sections under headings, all inside one pair of tags.

    def _add_opening(self, opening: PastTurn) -> None:
        """A context must start with the user, so what came before the first question is quoted."""
        self._pay_for_memory_tags()
        self.layout.add_opening(opening.stored)
        self._add_messages_row(Reason.OPENING, opening.tokens - self._memory_tags_cost(), opening.stored)

    def _add_section(self, heading: str, text: str, row: TraceRow) -> None:
        """Remember `text`, if there is any, and put its cost in `row`."""
        if text:
            self._remember(heading, text)
            row.tokens = quotes.section_cost(heading, text, self.tokenizer)
            self.add_row(row, RowContent(text=text))

    def _remember(self, heading: str, text: str) -> None:
        self._pay_for_memory_tags()
        self.layout.add_section(heading, text)

    def _pay_for_memory_tags(self) -> None:
        """Call it before adding a section. Only the first pays."""
        if not self.layout.sections:
            self._add_framing(self._memory_tags_cost())

    def _room_for_text(self, heading: str, room: int) -> int:
        """What a section's heading and tags leave of `room`, or 0 if that is too little to use."""
        room -= quotes.section_cost(heading, "", self.tokenizer) + JOIN_TOKENS
        if not self.layout.sections:
            room -= self._memory_tags_cost()
        return room if room >= LEAST_QUOTE_TOKENS else 0

    def _memory_tags_cost(self) -> int:
        return quotes.tags_cost("remembered", self.tokenizer)
