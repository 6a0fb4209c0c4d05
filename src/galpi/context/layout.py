"""Where each part of a context goes, and in which tags.

The builder fills a `Layout` for a turn, and a stored trace fills one again to show what that turn was sent.
"""

from collections.abc import Sequence

from galpi.context import quotes
from galpi.messages.cost import with_content
from galpi.messages.message import Message, Part
from galpi.messages.quoting import quoted
from galpi.messages.repair import with_text_before


class Layout:
    """The parts of one context, in any order of arrival. `messages` puts them in the order sent."""

    def __init__(self) -> None:
        # The head, at the start of the first message.
        self.fields = ""  # what the application set, in its tags
        self.sections: dict[str, str] = {}  # of memory, by heading
        self._pinned_media: tuple[Part, ...] = ()

        self.history: list[Message] = []  # the window's messages, oldest first

        # The tail, just before the question. Each block is in its tags.
        self.today = ""
        self._due: list[str] = []
        self._statements: list[str] = []
        self._recalled: list[str] = []
        self._last_time: list[str] = []
        self._documents: list[str] = []

    def add_fields(self, text: str) -> None:
        self.fields = quoted("from_application", text) + "\n\n"

    def add_section(self, heading: str, text: str) -> None:
        self.sections[heading] = quotes.section(heading, text)

    def add_pins(self, pins: Sequence[Message]) -> None:
        self.add_section(quotes.PINS, quotes.transcript(pins))
        self._pinned_media = quotes.media_of(pins)

    def add_opening(self, messages: Sequence[Message]) -> None:
        self.add_section(quotes.OPENING, quotes.transcript(messages))

    def add_due(self, text: str) -> None:
        self._due.append(quoted("recalled", text))

    def add_statements(self, fields: str, statements: str) -> list[str]:
        """What the application set and what the user said, each in its own tags. Returns those blocks."""
        blocks = [quoted("from_application", fields)] if fields else []
        if statements:
            blocks.append(quoted("remembered", quotes.section(quotes.STATEMENTS, statements)))
        self._statements += blocks
        return blocks

    def add_recalled(self, text: str) -> None:
        self._recalled.append(quoted("recalled", text))

    def add_last_time(self, text: str) -> None:
        self._last_time.append(quoted("recalled", quotes.section(quotes.LAST_TIME, text)))

    def add_document(self, text: str) -> None:
        self._documents.append(quoted("retrieved", text))

    @property
    def tail_quotes(self) -> list[str]:
        """The tail's blocks, but for today's date."""
        return [*self._due, *self._statements, *self._recalled, *self._last_time, *self._documents]

    def messages(self, question: Sequence[Message]) -> list[Message]:
        """The window and the question, if there is one, with the head and the tail put in."""
        messages = [*self.history, *question]
        if tail := [block for block in (self.today, *self.tail_quotes) if block]:
            messages[-1] = with_text_before("\n\n".join(tail) + "\n\n", messages[-1])
        if self._pinned_media:
            messages[0] = with_content(messages[0], self._pinned_media + messages[0].parts)
        if self.sections:
            sections = [self.sections[heading] for heading in quotes.HEADINGS if heading in self.sections]
            messages[0] = with_text_before(quoted("remembered", "\n".join(sections)) + "\n\n", messages[0])
        if self.fields:
            messages[0] = with_text_before(self.fields, messages[0])
        return messages
