"""`galpi list` and `galpi show`."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
import typer

from galpi import InputError, Message
from galpi.cli import options, output
from galpi.messages.transcript import as_record, as_text


def list_(
    store: options.Store = "galpi.db",
    user: Annotated[str | None, typer.Option(envvar="GALPI_USER", help="Only this user's.")] = None,
    limit: Annotated[int | None, typer.Option(help="At most so many for each user.")] = None,
    json: options.Json = False,
) -> None:
    """List conversations, newest first."""
    with options.opened(store) as memory:
        found = [
            (id, info)
            for id in ([user] if user else memory.users())
            for info in memory.user(id).conversations(limit)
        ]
    found.sort(key=lambda item: item[1].updated_at, reverse=True)
    if json:
        output.print_json([{"user": id, **msgspec.structs.asdict(info)} for id, info in found])
    elif found:
        rows = [(id, c.id, output.shown_time(c.updated_at), f"{c.messages:,}", c.title) for id, c in found]
        output.print_table(
            ("user", "conversation", "updated", "messages", "title"), rows, numbers=["messages"]
        )
    else:
        output.say("No conversations.")


def show(
    conversation: Annotated[str, typer.Argument(help="Its id.")],
    store: options.Store = "galpi.db",
    user: options.User = options.DEFAULT_USER,
    limit: Annotated[int | None, typer.Option(help="Only the newest so many messages.")] = None,
    trace: Annotated[
        str | None, typer.Option(metavar="MESSAGE_ID", help="Show what this turn was sent, and why.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Print a conversation."""
    with options.opened(store) as memory:
        chat = memory.conversation(conversation, user=user)
        if not chat.exists():
            raise InputError(
                f"The user {user!r} has no conversation {conversation!r}. See `galpi list`, and give --user."
            )
        if trace and json:
            output.print_json(chat.trace(trace))
        elif trace:
            output.print_sent(chat.trace(trace), "what was sent")
        elif json:
            output.print_json([as_record(message) for message in chat.messages(limit=limit)])
        else:
            print_messages(chat.messages(limit=limit))


def print_messages(messages: Sequence[Message]) -> None:
    for message in messages:
        output.say(message.name or message.role, "bold cyan", end="  ")
        output.say(
            f"{output.shown_time(message.at)}  {message.id}{'  interrupted' * message.interrupted}", "dim"
        )
        output.say(as_text(message))
