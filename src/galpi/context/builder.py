"""A context in the making: its pieces, and the room that they leave."""

from collections.abc import Sequence

from galpi.context import quotes
from galpi.context.context import ContextPrefix
from galpi.context.inputs import ContextInputs
from galpi.context.reasoning import UNREPEATABLE
from galpi.context.shortening import is_result, possible_saving
from galpi.context.trace import REASONS, Reason, RowContent, StoredTrace, TraceNote, TraceRow, is_sent
from galpi.context.turns import PastTurn, sending_cost
from galpi.messages.cost import CONTEXT_FRAME, MESSAGE_FRAME, cost, tools_cost, with_content
from galpi.messages.message import Message, Part
from galpi.messages.quoting import Mark, quoted
from galpi.messages.repair import with_text_before
from galpi.messages.tokenizer import Tokenizer

_ORDER = {why: rank for rank, why in enumerate(REASONS)}
_NO_SOURCE = RowContent()


class ContextBuilder:
    """Starts with all that cannot be cut, but for the running calls, whose room it only keeps free."""

    def __init__(self, inputs: ContextInputs, budget: int, tokenizer: Tokenizer) -> None:
        self.inputs, self.budget, self.tokenizer = inputs, budget, tokenizer
        self.rows: list[tuple[TraceRow, RowContent]] = []
        self.notes: list[TraceNote] = list(inputs.notes)
        self.history: list[Message] = []
        self.memory: dict[str, str] = {}  # sections by heading
        self.media: tuple[Part, ...] = ()
        self.evidence: list[str] = []  # quoted before the question
        self.fingerprint = UNREPEATABLE
        self.held = 0  # for pins and for calls to come
        self.offered = sum([document.tokens for document in inputs.documents])

        self.framing = self.tokens = CONTEXT_FRAME
        if inputs.system:
            self.add(
                TraceRow(Reason.SYSTEM, MESSAGE_FRAME + tokenizer.recount(inputs.system)),
                RowContent(text=inputs.system),
            )
        if inputs.tools:
            self.add(TraceRow(Reason.TOOLS, tools_cost(inputs.tools, tokenizer)))
        if inputs.running:
            question = inputs.running[0]
            self.add(
                TraceRow(Reason.QUESTION, cost(question, tokenizer), question.position),
                RowContent([question]),
            )
        calls = inputs.running[1:]
        self.calls_tokens = sending_cost(calls, tokenizer) if calls else 0
        self.essential = self.tokens + self.calls_tokens
        self.least = self.essential - (possible_saving(calls, tokenizer, is_result) if calls else 0)

    @property
    def free(self) -> int:
        return max(0, self.budget - self.tokens - self.calls_tokens - self.held)

    def add(self, piece: TraceRow, source: RowContent = _NO_SOURCE) -> None:
        self.rows.append((piece, source))
        if is_sent(piece):
            self.tokens += piece.tokens

    def add_span(self, why: Reason, tokens: int, messages: Sequence[Message]) -> None:
        piece = TraceRow(why, tokens, messages[0].position, last=messages[-1].position, count=len(messages))
        self.add(piece, RowContent(messages))

    def add_turns(self, why: Reason, turns: list[PastTurn]) -> None:
        if turns:
            stored, tokens = list[Message](), 0
            for turn in turns:
                stored += turn.stored
                tokens += turn.tokens
            self.add_span(why, tokens, stored)

    def add_marks(self, mark: Mark) -> None:
        self.framing += (tokens := quotes.marks_cost(mark, self.tokenizer))
        self.tokens += tokens

    def remember(self, heading: str, text: str) -> None:
        if not self.memory:
            self.add_marks("remembered")
        self.memory[heading] = quotes.section(heading, text)

    def frame(self, unabridged: int) -> ContextPrefix:
        messages = [*self.history, *self.inputs.running[:1]]
        if self.evidence:
            messages[-1] = with_text_before("\n\n".join(self.evidence) + "\n\n", messages[-1])
        if self.media:
            messages[0] = with_content(messages[0], self.media + messages[0].parts)
        if self.memory:
            headings = (quotes.PROFILE, quotes.PINS, quotes.SUMMARY, quotes.OPENING)
            sections = "\n".join(self.memory[heading] for heading in headings if heading in self.memory)
            messages[0] = with_text_before(quoted("remembered", sections) + "\n\n", messages[0])
        rows = sorted(
            [*self.rows, (TraceRow(Reason.FRAMING, self.framing), _NO_SOURCE)],
            key=lambda row: _ORDER[row[0].reason],
        )
        sheet = StoredTrace(self.budget, unabridged, [piece for piece, _ in rows], self.notes)
        sources = [source for _, source in rows]
        inputs = self.inputs
        return ContextPrefix(
            inputs.system, inputs.tools, messages, self.tokens, sheet, sources, self.fingerprint
        )
