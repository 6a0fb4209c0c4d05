"""Erasure, retention, the audit log and encryption."""

import os
from typing import Annotated

import typer

from galpi import InputError, Memory, StoreError
from galpi.cli import options, output

Who = Annotated[str, typer.Option(help="The user's id.")]


def erase(
    user: Who,
    conversation: Annotated[str | None, typer.Option(help="Only this conversation.")] = None,
    store: options.Store = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    json: options.Json = False,
) -> None:
    """Delete a user, or one conversation, for good. Asks first."""
    with options.opened(store) as memory:
        chosen = [info for info in memory.user(user).conversations() if conversation in (None, info.id)]
        if conversation is not None and not chosen:
            raise InputError(f"The user {user!r} has no conversation {conversation!r}.")
        messages = sum(info.messages for info in chosen)
        what = f"the user {user!r}" if conversation is None else f"{conversation!r} of {user!r}"
        what += f" ({len(chosen):,} conversations, {messages:,} messages)"
        if not yes:
            typer.confirm(f"Erase {what}?", abort=True, err=True)
        forks = []
        if conversation is None:
            memory.user(user).erase()
        else:
            forks = memory.conversation(conversation, user=user).erase()
    if json:
        output.print_json({"user": user, "conversations": len(chosen), "messages": messages, "forks": forks})
        return
    output.say(f"Erased {what}.")
    if forks:
        output.say(f"These forks still hold its text: {', '.join(map(repr, forks))}.")


def prune(
    store: options.Store = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would go.")] = False,
    json: options.Json = False,
) -> None:
    """Delete what has expired under the store's retention."""
    with options.opened(store) as memory:
        expired = memory.admin.prune(dry_run=dry_run)
    if json:
        output.print_json(expired)
        return
    if expired:
        rows = [(e.user, e.conversation, f"{e.messages:,}", f"{e.facts:,}", "yes" * e.whole) for e in expired]
        output.print_table(
            ("user", "conversation", "messages", "facts", "whole"), rows, numbers=["messages", "facts"]
        )
    messages = sum(item.messages for item in expired)
    facts = sum(item.facts for item in expired)
    output.say(f"{'Would delete' if dry_run else 'Deleted'} {messages:,} messages and {facts:,} facts.")
    if lockers := sum(item.lockers for item in expired):
        output.say(f"Also {lockers:,} of LangGraph's threads and items.")


def audit(
    store: options.Store = None,
    user: Annotated[str | None, typer.Option(help="Only this user's.")] = None,
    json: options.Json = False,
) -> None:
    """List consent, exports and deletions."""
    with options.opened(store) as memory:
        events = memory.admin.audit(user)
    if json:
        output.print_json(events)
    else:
        rows = [
            (output.shown_time(e.at), e.user, e.action, e.conversation, str(e.count or "")) for e in events
        ]
        output.print_table(("at", "user", "action", "conversation", "count"), rows, numbers=["count"])


def encrypt(store: options.Store = None, json: options.Json = False) -> None:
    """Encrypt a store with the key in GALPI_KEY. If it is interrupted, run it again."""
    key = _key_in("GALPI_KEY")
    with _opened_for_encrypting(store) as memory:
        users = memory.admin.encrypt(key)
    if json:
        output.print_json({"users": users})
    else:
        output.say(f"Encrypted {users:,} users.")


def rotate_key(store: options.Store = None, json: options.Json = False) -> None:
    """Change the key from GALPI_KEY to GALPI_NEW_KEY. To resume, put the new key in both."""
    key = _key_in("GALPI_NEW_KEY")
    with options.opened(store) as memory:
        users = memory.admin.rotate_key(key)
    if json:
        output.print_json({"users": users})
    else:
        output.say(f"Wrapped {users:,} users' keys. Only the new key opens the store now.")


def _opened_for_encrypting(store: str | None) -> Memory:
    try:
        return options.opened(store, key=None)
    except StoreError:
        return options.opened(store)  # an earlier run has begun


def _key_in(variable: str) -> str:
    if not (key := os.environ.get(variable)):
        raise InputError(f"Put the key in {variable}. Make one with: openssl rand -base64 32")
    return key
