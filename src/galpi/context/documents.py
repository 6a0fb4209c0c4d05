"""The caller's retrieved texts."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from galpi.context.shortening import JOINT, shortened_text
from galpi.context.trace import Reason, RowContent, TraceRow
from galpi.errors import InputError
from galpi.messages.limits import checked_list, clean_text
from galpi.messages.quoting import escape_tags, quoted
from galpi.messages.tokenizer import Tokenizer

LEAST_USEFUL_TOKENS = 50
_TEXT_FIELDS = ("text", "content", "page_content")


class Document(Struct, frozen=True):
    text: str
    tokens: int  # with its marks


def read_documents(documents: Iterable[object] | None, tokenizer: Tokenizer) -> list[Document]:
    """Strings, or dicts and objects with a text field and perhaps a `title` or `source`."""
    listed = checked_list(documents, "documents")
    return [_document(text, tokenizer) for text in map(_text_of, listed) if text.strip()]


def chosen_documents(
    documents: Sequence[Document], room: int, tokenizer: Tokenizer
) -> list[tuple[TraceRow, RowContent]]:
    """Best first, each whole if it fits. Only the best is shortened rather than left out."""
    chosen: list[tuple[TraceRow, RowContent]] = []
    for number, document in enumerate(documents, 1):
        why = Reason.DOCUMENT
        if number == 1 and document.tokens > room >= LEAST_USEFUL_TOKENS:
            marks = _document("", tokenizer).tokens + JOINT
            document, why = (
                _document(shortened_text(document.text, room - marks, tokenizer), tokenizer),
                Reason.DOCUMENT_SHORTENED,
            )
        if document.tokens > room:
            why = Reason.DOCUMENT_NO_ROOM
        else:
            room -= document.tokens
        chosen.append((TraceRow(why, document.tokens, number), RowContent(text=document.text)))
    return chosen


def _document(text: str, tokenizer: Tokenizer) -> Document:
    return Document(escape_tags(text), tokenizer.count(quoted("retrieved", text) + "\n\n") + JOINT)


def _text_of(document: object) -> str:
    if isinstance(document, str):
        return clean_text(document)

    def field(*names: str) -> str | None:
        values = (
            document.get(n) if isinstance(document, Mapping) else getattr(document, n, None) for n in names
        )
        return next((value for value in values if isinstance(value, str)), None)

    if (text := field(*_TEXT_FIELDS)) is None:
        raise InputError(f"A document must be a string, or have one of the fields {', '.join(_TEXT_FIELDS)}.")
    return clean_text(f"{title}\n{text}" if (title := field("title", "source")) else text)
