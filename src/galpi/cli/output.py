"""Printing. Users' text is never read as markup or as terminal control codes."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from galpi import Trace
from galpi.messages.transcript import chat_text
from galpi.text import periods

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@cache
def console() -> "Console":
    from rich.console import Console

    terminal = Console(markup=False, highlight=False, emoji=False)
    if not terminal.is_terminal:
        terminal.width = max(terminal.width, 140)
    return terminal


def harmless(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def say(text: str = "", style: str = "", end: str = "\n") -> None:
    console().print(harmless(text), style=style, end=end, soft_wrap=True)


def print_json(value: object) -> None:
    import typer

    typer.echo(msgspec.json.format(msgspec.json.encode(value)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, numbers: Sequence[str] = ()) -> None:
    from rich.table import Column, Table
    from rich.text import Text

    columns = [
        Column(name, justify="right" if name in numbers else "left", overflow="fold") for name in header
    ]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(harmless(cell)) for cell in row))
    console().print(table)


def print_trace(trace: Trace) -> None:
    print_table(("part", "tokens", "why", "what"), trace.rows(), numbers=["tokens"])
    say(trace.headline, "bold green")
    for note in trace.notes:
        say(f"note: {note}", "yellow")


def print_sent(trace: Trace, heading: str) -> None:
    """A context's messages in full, and then the table that explains them."""
    console().rule(heading, align="left")
    for message in trace.messages:
        say(message["role"], "bold cyan")
        say(chat_text(message))
    console().rule("why", align="left")
    print_trace(trace)


def shown_time(at: datetime | None) -> str:
    return f"{periods.local_time(at, None):%Y-%m-%d %H:%M}" if at else ""
