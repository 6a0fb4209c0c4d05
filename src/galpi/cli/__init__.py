"""The `galpi` command. Each module holds commands that mirror the library and add no logic."""

import gc
import sys

import typer

from galpi.cli import (
    browse,
    chat,
    compare,
    context,
    evaluate,
    facts,
    maintenance,
    privacy,
    search,
    serve,
    transfer,
)
from galpi.errors import GalpiError

YOUNG_OBJECTS = 20_000  # between collections. Loading the libraries makes many, and no garbage.

app = typer.Typer(
    help="Durable, budgeted memory for LLM chatbots.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, and so messages and keys
)
app.command()(context.context)
app.command()(chat.chat)
app.command("list")(browse.list_)
app.command()(browse.show)
app.command()(search.search)
app.command()(facts.facts)
app.command()(compare.compare)
app.command("eval")(evaluate.evaluate)
app.command("import")(transfer.import_)
app.command()(transfer.export)
app.command()(serve.serve)
app.command()(serve.mcp)
app.command()(privacy.erase)
app.command()(privacy.prune)
app.command()(privacy.audit)
app.command()(privacy.encrypt)
app.command()(privacy.rotate_key)
app.command()(maintenance.copy)
app.command()(maintenance.doctor)


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    try:
        app(prog_name="galpi")
    except GalpiError as error:
        sys.exit(f"galpi: {error}")
    finally:
        gc.freeze()  # or leaving would walk every object once more
