"""`galpi context`."""

from pathlib import Path
from typing import Annotated

import typer

from galpi import InputError, Memory
from galpi.cli import files, options, output


def context(
    question: Annotated[str, typer.Argument(help="The user's next message.")],
    file: Annotated[Path | None, typer.Option(help="A conversation file. Nothing is stored.")] = None,
    conversation: files.Choice = None,
    speaker: files.Speaker = None,
    format: files.Format = None,
    encoding: files.Encoding = None,
    store: options.Store = None,
    user: options.User = options.DEFAULT_USER,
    budget: options.Budget = None,
    policy: options.Preset = "auto",
    system: options.System = None,
    tokenizer: options.Tokenizer = None,
    long_term: options.LongTerm = False,
    json: options.Json = False,
) -> None:
    """Show what a model would be sent for a question, and why."""
    chosen = options.policy_named(policy, budget, tokenizer)
    if file:
        with Memory(":memory:", policy=chosen, long_term=long_term) as memory:
            chat = files.load_file(
                memory,
                file,
                user=user,
                conversation=conversation,
                speaker=speaker,
                format=format,
                encoding=encoding,
                whole=long_term,
            )
            memory.flush()
            built = chat.context(question, system=system)
    elif conversation:
        with options.opened(store, policy=chosen, long_term=long_term) as memory:
            if not (chat := memory.conversation(conversation, user=user)).exists():
                typer.echo(f"galpi: The user {user!r} has no conversation {conversation!r} yet.", err=True)
            built = chat.context(question, system=system)
    else:
        raise InputError("Give --file, or --conversation with --store.")
    if json:
        output.print_json({"messages": built.messages, "tokens": built.tokens, "trace": built.trace})
    else:
        output.print_sent(built.trace, "what would be sent")
