"""`galpi facts`."""

from typing import Annotated

import typer

from galpi import Fact
from galpi.cli import options, output


def facts(
    store: options.Store = None,
    user: options.User = options.DEFAULT_USER,
    remember: Annotated[str | None, typer.Option(help="Add this fact first.")] = None,
    key: Annotated[str | None, typer.Option(help="With --remember: replace this key's value.")] = None,
    forget: Annotated[str | None, typer.Option(help="Forget the fact with this id first.")] = None,
    history: Annotated[bool, typer.Option("--history", help="Also list what no longer holds.")] = False,
    json: options.Json = False,
) -> None:
    """List what is known about a user."""
    if key is not None and remember is None:
        raise typer.BadParameter("--key goes with --remember.")
    with options.opened(store, create=remember is not None) as memory:
        person = memory.user(user)
        if remember is not None:
            person.remember(remember, key)
        if forget is not None:
            person.forget(forget)
        found = person.facts(history=history)
    if json:
        output.print_json(found)
    elif found:
        columns = ["id", "fact", "said", "in"]
        if history:
            columns.append("ended")
        output.print_table(columns, (_row(fact)[: len(columns)] for fact in found))
    else:
        output.say(f"There are no facts about {user!r}.")


def _row(fact: Fact) -> list[str]:
    return [
        fact.id,
        fact.text,
        output.shown_time(fact.at),
        fact.conversation or "",
        output.shown_time(fact.ended_at),
    ]
