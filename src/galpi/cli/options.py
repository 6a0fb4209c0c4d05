"""Options that several commands share, and opening the store that they name."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from galpi import InputError, Memory, Policy
from galpi.stores import contract
from galpi.stores.location import open_store, server_url

PRESETS = ("auto", "buffer", "window", "summary", "hybrid", "tiered")

Store = Annotated[
    str | None,
    typer.Option(
        envvar="GALPI_STORE", help="A SQLite file, dir:PATH or a database URL. If encrypted, set GALPI_KEY."
    ),
]
User = Annotated[str, typer.Option(envvar="GALPI_USER", help="The user's id.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Budget = Annotated[
    int | None, typer.Option(help="Input tokens. If not set, 3,000 on top of what must be sent.")
]
Preset = Annotated[str, typer.Option("--policy", help=", ".join(PRESETS) + ".")]
System = Annotated[str | None, typer.Option(help="System text, instead of the stored one.")]
Tokenizer = Annotated[str | None, typer.Option(help="A vocabulary's name or a tokenizer.json.")]
LongTerm = Annotated[bool, typer.Option("--long-term", help="Let memory cross the user's conversations.")]

DEFAULT_USER = "me"


def policy_named(name: str, budget: int | None = None, tokenizer: str | None = None) -> Policy:
    if name not in PRESETS:
        raise InputError(f"There is no policy {name!r}. Choose from {', '.join(PRESETS)}.")
    policy: Policy = getattr(Policy, name)(
        tokenizer=tokenizer, **({} if budget is None else {"budget": budget})
    )
    return policy


def existing(store: str) -> contract.Store:
    """A mistyped location must not look like an empty store."""
    if is_missing(store):
        raise InputError(f"There is no store at {store}.")
    return open_store(store, create=False)


def opened(store: str | None, *, create: bool = False, **options: Any) -> Memory:
    """Only with `create` may the store be new."""
    if not store:
        raise InputError("Name the store with --store or GALPI_STORE.")
    options.setdefault("key", os.environ.get("GALPI_KEY") or None)
    return Memory(store if create else partial(existing, store), **options)


def is_missing(store: str) -> bool:
    if store == ":memory:" or server_url(store):
        return False
    path = Path(store.removeprefix("dir:")).expanduser()
    if store.startswith("dir:"):
        return not (path / "galpi-format").exists()
    return not (path.exists() and path.stat().st_size)


def shown(store: str | None) -> str:
    """A URL may hold a password, so only its kind is printed."""
    scheme, is_url, _ = (store or "").partition("://")
    return f"the {scheme} store" if is_url else scheme
