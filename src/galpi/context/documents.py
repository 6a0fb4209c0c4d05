"""The caller's retrieved texts."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from galpi.context.shortening import JOIN_TOKENS, shorten_text
from galpi.context.trace import Reason, RowContent, TraceRow
from galpi.errors import InputError
from galpi.messages.limits import checked_list, clean_text
from galpi.messages.quoting import escape_tags, quoted
from galpi.messages.tokenizer import Tokenizer

LEAST_USEFUL_TOKENS = 50
_TEXT_FIELDS = ("text", "content", "page_content")
_TITLE_FIELDS = ("title", "source")


class Attachment(str):
    """A document that is part of the question. With no budget set, it is sent whole, as the question is."""


class Document(Struct, frozen=True):
    """A retrieved text, escaped and counted."""

    text: str
    tokens: int  # with its tags
    attached: bool = False


def read_documents(documents: Iterable[object] | None, tokenizer: Tokenizer) -> list[Document]:
    """Strings, or dicts and objects with a text field and perhaps a `title` or `source`."""
    listed = checked_list(documents, "documents")
    return [
        replace(_document(text, tokenizer), attached=isinstance(document, Attachment))
        for document in listed
        if (text := _text_of(document)).strip()
    ]


def choose_documents(
    documents: Sequence[Document], room: int, tokenizer: Tokenizer
) -> list[tuple[TraceRow, RowContent]]:
    """A row for each, best first. Each is sent whole if it fits; only the best is ever shortened."""
    rows = []
    for number, document in enumerate(documents, 1):
        reason = Reason.DOCUMENT
        if number == 1 and document.tokens > room >= LEAST_USEFUL_TOKENS:
            reason = Reason.DOCUMENT_SHORTENED
            tags = _document("", tokenizer).tokens + JOIN_TOKENS
            document = _document(shorten_text(document.text, room - tags, tokenizer), tokenizer)
        if document.tokens > room:
            reason = Reason.DOCUMENT_NO_ROOM
        else:
            room -= document.tokens
        rows.append((TraceRow(reason, document.tokens, first=number), RowContent(text=document.text)))
    return rows


def _document(text: str, tokenizer: Tokenizer) -> Document:
    return Document(escape_tags(text), tokenizer.count(quoted("retrieved", text) + "\n\n") + JOIN_TOKENS)


def _text_of(document: object) -> str:
    if isinstance(document, str):
        return clean_text(document)
    text = _first_string(document, _TEXT_FIELDS)
    if text is None:
        raise InputError(f"A document must be a string, or have one of the fields {', '.join(_TEXT_FIELDS)}.")
    title = _first_string(document, _TITLE_FIELDS)
    return clean_text(f"{title}\n{text}" if title else text)


def _first_string(document: object, fields: Sequence[str]) -> str | None:
    """The value of the first of these keys or attributes that holds a string."""
    for field in fields:
        value = document.get(field) if isinstance(document, Mapping) else getattr(document, field, None)
        if isinstance(value, str):
            return value
    return None
