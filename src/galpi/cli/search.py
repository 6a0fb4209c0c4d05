"""`galpi search`."""

from typing import Annotated

import typer

from galpi.cli import options, output

_FIELDS = ("conversation", "id", "role", "at", "text", "score")


def search(
    query: Annotated[str, typer.Argument(help="Words, or a question.")],
    store: options.Store = "galpi.db",
    user: options.User = options.DEFAULT_USER,
    limit: Annotated[int, typer.Option(help="At most so many messages.")] = 10,
    embedder: Annotated[str | None, typer.Option(help="Also use this model's stored vectors.")] = None,
    json: options.Json = False,
) -> None:
    """Find messages in all of a user's conversations, best first."""
    with options.opened(store, embedder=embedder) as memory:
        found = memory.user(user).search(query, limit)
    if json:
        output.print_json([{field: getattr(hit, field) for field in _FIELDS} for hit in found])
    elif found:
        rows = [
            (hit.conversation, hit.id, output.shown_time(hit.at), hit.message.name or hit.role, hit.text)
            for hit in found
        ]
        output.print_table(("conversation", "message", "said", "by", "text"), rows)
    else:
        output.say(f"Nothing matches in the conversations of the user {user!r}.")
