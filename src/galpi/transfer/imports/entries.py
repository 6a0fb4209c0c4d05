"""From a file to its conversations."""

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import InvalidOperation
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any, TextIO

import msgspec

from galpi.errors import InputError
from galpi.transfer.exports.document import Export
from galpi.transfer.imports import values
from galpi.transfer.imports.files import Member
from galpi.transfer.imports.recognising import conversations_in, downloads_in, format_of, is_message
from galpi.transfer.imports.transcript import Ignored, Options, Transcript, Unreadable

FileEntry = tuple[str, Transcript | Export | Ignored | Unreadable]  # with its place in the file

_MESSAGE_LISTS = ("openai", "langchain")
_TOO_DEEP = "it is nested too deeply"
_GROUPS = ("conversation_id", "session_id", "thread_id")
_OWN_START = re.compile(r'\s*\{\s*"format":\s*"galpi"')
_JSON_START = re.compile(r'\s*((#|//|```).*\n)?(\{|\[\s*([\[{\]"]|\Z))')


def entries_in(member: Member, options: Options) -> Iterator[FileEntry]:
    """Each entry of a file, with its place. An error that breaks the whole file comes last."""
    try:
        yield from _read(member, options)
    except UnicodeError:
        encoding = options.encoding or "UTF-8"
        yield "", Unreadable(f"it is not {encoding} text. Name its encoding, as with --encoding cp949")
    except InputError as error:
        yield "", Unreadable(str(error).rstrip("."))
    except RecursionError:
        yield "", Unreadable(_TOO_DEEP)
    except InvalidOperation:
        yield "", Unreadable("it holds a number whose exponent is too large")
    except _file_errors() as error:
        yield "", Unreadable(f"it cannot be read ({error})")


def _attempt(read: Callable[[], Transcript | Export | Ignored]) -> Transcript | Export | Ignored | Unreadable:
    """Run a reader, and turn its error into an `Unreadable`."""
    try:
        return read()
    except (InputError, msgspec.ValidationError) as error:
        return Unreadable(str(error).rstrip("."))
    except RecursionError:
        return Unreadable(_TOO_DEEP)


def _file_errors() -> tuple[type[Exception], ...]:
    import zipfile
    import zlib

    return OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error


def _read(member: Member, options: Options) -> Iterator[FileEntry]:
    """Choose the reader by how the file starts: SQLite, JSON, or else KakaoTalk's text."""
    if member.starts_with(b"SQLite format 3\0"):
        from galpi.transfer.imports.readers.databases import sessions

        yield from ((place, _attempt(read)) for place, read in sessions(member, options))
        return
    with member.text(options.encoding) as text:
        start = text.read(4_096)
        text.seek(0)
        if not start.strip():
            raise InputError("it is empty")
        if options.format != "kakaotalk" and (options.format or _JSON_START.match(start)):
            yield from _read_json(text, start, options)
        else:
            from galpi.transfer.imports.readers.kakaotalk import read

            yield "", read(text, member.name, options)


def _read_json(text: TextIO, start: str, options: Options) -> Iterator[FileEntry]:
    if values.is_json_lines(text):
        yield from _conversations_among(values.line_values(text), options)
    elif _OWN_START.match(start) and options.format in (None, "galpi"):
        document = values.value_without(text, "conversations")
        yield from _own_export(
            document, (value for _, value in values.streamed_values(text, "conversations.item"))
        )
    elif start.lstrip().startswith("["):
        yield from _conversations_among(values.streamed_values(text, "item"), options)
    else:
        yield from _conversations_among(values.streamed_values(text, ""), options)


def _conversations_among(entries: Iterable[tuple[str, Any]], options: Options) -> Iterator[FileEntry]:
    """Each entry is a conversation, a list of them, or a message. Loose messages come last."""
    loose: dict[str, list[tuple[str, Any]]] = {}
    for place, value in entries:
        if isinstance(value, Unreadable):
            yield place, value
        elif is_message(value) or (loose and not format_of(value)):
            loose.setdefault(_group_of(value), []).append((place, value))
        elif (options.format or format_of(value)) == "galpi":
            yield from _own_export(value, value.get("conversations", ()) if isinstance(value, dict) else ())
        elif inner := conversations_in(value):
            yield from ((f"{place}.{n}", _conversation(item, options)) for n, item in enumerate(inner, 1))
        else:
            yield place, _conversation(value, options)
    for id, messages in loose.items():
        yield from _loose_conversation(id, messages, options)


def _group_of(message: Any) -> str:
    """The id of the conversation that a loose message names, or "". A log may interleave several."""
    ids = (message.get(key) for key in _GROUPS) if isinstance(message, dict) else ()
    return next((str(id) for id in ids if id is not None), "")


def _own_export(document: Any, conversations: Iterable[Any]) -> Iterator[FileEntry]:
    from galpi.transfer.imports.readers.galpi import parts

    return ((place, _attempt(read)) for place, read in parts(document, conversations))


def _loose_conversation(id: str, loose: list[tuple[str, Any]], options: Options) -> Iterator[FileEntry]:
    """One conversation from messages that stood alone. In JSON Lines, a bad line costs only itself."""
    from galpi.transfer.imports.readers import messages

    items = []
    for place, value in loose:
        if place.startswith("line") and (cause := messages.fault_in(value, options)):
            yield place, Unreadable(cause)
        else:
            items.append(value)
    if items and options.format in (None, "sharegpt") and format_of(items) == "sharegpt":
        yield "", _conversation(items, options)
    elif items:
        place = f"conversation {id!r:.60}" if id else ""
        yield place, _conversation({"id": id, "messages": items}, options)


def _conversation(value: Any, options: Options) -> Transcript | Export | Ignored | Unreadable:
    """Read one JSON value with the reader of its format."""
    format = options.format or format_of(value)
    if not format and (downloads := downloads_in(value)):
        return Unreadable(
            "it is the manifest of a Claude export, with links but no conversations. "
            f"Download {', '.join(downloads):.200} from its export_url, and import that"
        )
    if not format:
        fields = ", ".join(islice(value, 8)) if isinstance(value, dict) else ""
        what = f"an object with the fields {fields:.120}" if fields else "this value"
        return Unreadable(f"{what} is no conversation or message in a format that galpi knows")
    if format in ("langgraph", "galpi"):
        return Unreadable(f"the format {format!r} is that of a whole file, and this is not one")
    module = "messages" if format in _MESSAGE_LISTS else format.replace("-", "_")
    return _attempt(partial(import_module(f"galpi.transfer.imports.readers.{module}").read, value, options))
