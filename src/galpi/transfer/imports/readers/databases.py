"""SQLite files, opened read-only: LangChain's `message_store` table, or LangGraph's checkpoints."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby
from operator import itemgetter

from galpi.errors import InputError
from galpi.messages.reading import read_messages
from galpi.transfer.imports.files import Member
from galpi.transfer.imports.transcript import Options, Transcript

Sessions = Iterator[tuple[str, Callable[[], Transcript]]]


def sessions(member: Member, options: Options) -> Sessions:
    if member.path is None:
        raise InputError("a database cannot be read from an archive or a pipe. Save it as a file first")
    try:
        with closing(sqlite3.connect(f"{member.path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            yield from _sessions(database, options.format)
    except sqlite3.Error as error:
        raise InputError(f"the database cannot be read ({error})") from error


def _sessions(database: sqlite3.Connection, format: str | None) -> Sessions:
    columns: dict[str, set[str]] = {}
    for table, column in database.execute(
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    ):
        columns.setdefault(table, set()).add(column)
    histories = [table for table, names in columns.items() if {"id", "session_id", "message"} <= names]
    histories *= format in (None, "langchain")
    checkpoints = "checkpoint_ns" in columns.get("checkpoints", ()) and format in (None, "langgraph")
    if not (histories or checkpoints):
        raise InputError("the database has no table of LangChain's messages or LangGraph's checkpoints")
    for table in histories:
        yield from _histories(database, table)
    if checkpoints:
        from galpi.transfer.imports.readers.langgraph import threads

        yield from threads(database)


def _histories(database: sqlite3.Connection, table: str) -> Sessions:
    quoted = table.replace('"', '""')
    rows = database.execute(f'SELECT session_id, id, message FROM "{quoted}" ORDER BY session_id, id')
    for session, group in groupby(rows, itemgetter(0)):
        yield f"session {session!r:.60}", partial(_history, session, list(group))


def _history(session: object, rows: list[tuple[object, int, str]]) -> Transcript:
    messages = []
    for _, id, value in rows:
        try:
            messages += read_messages(json.loads(value))
        except (ValueError, TypeError) as error:
            raise InputError(f"row {id}: {str(error).removeprefix('Cannot read message 1: ')}") from None
    return Transcript(messages, id="" if session is None else str(session))
