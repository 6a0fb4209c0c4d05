"""`galpi import` and `galpi export`."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from galpi import InputError
from galpi.cli import files, options, output
from galpi.transfer.imports.report import ImportReport, Skip

_FAILURES_SHOWN = 20
_SUFFIXES = {".md": "markdown", ".jsonl": "openai"}


def import_(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files, zip archives or folders.")],
    user: Annotated[str, typer.Option(envvar="GALPI_USER", help="The user's id.")],
    store: options.Store = "galpi.db",
    format: files.Format = None,
    speaker: files.Speaker = None,
    encoding: files.Encoding = None,
    timezone: Annotated[
        str | None, typer.Option(help="Of times that state none; else this machine's.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="A conversation's id in the file. May be repeated.")
    ] = None,
    prefix: Annotated[str, typer.Option(help="Goes before each conversation's id.")] = "",
    mask: Annotated[str, typer.Option(help="secrets, all or none.")] = "secrets",
    index: Annotated[
        bool | None,
        typer.Option(
            "--index/--no-index",
            help="Make the index, facts and summaries now. By default, unless it is large.",
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report what would be added.")] = False,
    json: options.Json = False,
) -> None:
    """Add what is new in conversation files. Exits with 1 if anything could not be read."""
    total = ImportReport(dry_run)
    masking = None if mask == "none" else mask
    location = ":memory:" if dry_run and store and options.is_missing(store) else store
    with options.opened(location, create=True, timezone=timezone, mask=masking) as memory:
        person = memory.user(user)
        for path in paths:
            with _bar(path.name) as progress:
                try:
                    total += person.import_(
                        path,
                        format=format,
                        speaker=speaker,
                        encoding=encoding,
                        only=only or None,
                        prefix=prefix,
                        index=index,
                        dry_run=dry_run,
                        progress=progress,
                    )
                except InputError as error:
                    if len(paths) == 1:
                        raise
                    total.failed.append(
                        Skip(str(path), "", str(error).removeprefix(str(path)).strip(":,/. "))
                    )
        if not dry_run and (index or (total.messages and not total.unindexed)):
            with _bar("Indexing"):
                memory.flush(user)
    (output.print_json if json else _print)(total)
    raise typer.Exit(bool(total.failed))


def export(
    user: Annotated[str, typer.Option(envvar="GALPI_USER", help="The user's id.")],
    store: options.Store = "galpi.db",
    format: Annotated[
        str | None,
        typer.Option(help="json, markdown or openai. By default the output's suffix decides."),
    ] = None,
    file: Annotated[Path | None, typer.Option("--output", "-o", help="A file to write.")] = None,
    json: options.Json = False,
) -> None:
    """Write out all that is held on a user."""
    chosen: Any = format or ("json" if json or not file else _SUFFIXES.get(file.suffix.lower(), "json"))
    with options.opened(store) as memory:
        if not (memory.admin.audit(user) or memory.user(user).conversations(1) or memory.user(user).facts()):
            raise InputError(f"Nothing is held on the user {user!r}. See `galpi list`.")
        export = memory.user(user).export(chosen)
    if isinstance(export, str):
        text = export
    else:
        text = msgspec.json.format(msgspec.json.encode(export)).decode() + "\n"
    if file is None:
        typer.echo((output.harmless(text) if chosen == "markdown" else text).encode(), nl=False)
        return
    try:
        with open(file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as written:
            written.write(text.encode())
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from error


@contextmanager
def _bar(label: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(escape(output.harmless(label)), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _print(report: ImportReport) -> None:
    facts = f" and {report.facts:,} facts" if report.facts else ""
    output.say(
        f"{'Would add' if report.dry_run else 'Added'} {report.messages:,} messages{facts}. Conversations: "
        f"{report.conversations:,} new, {report.extended:,} extended, {report.unchanged:,} unchanged.",
        "bold green",
    )
    if report.known:
        output.say(f"{report.known:,} messages were stored already.")
    if report.unindexed:
        output.say(
            "Their index, facts and summaries are not made yet. For those, run this again with --index."
        )
    by_reason: dict[str, list[Skip]] = defaultdict(list)
    for skip in report.skipped:
        by_reason[skip.reason].append(skip)
    for reason, skips in by_reason.items():
        more = f" and {len(skips) - 1:,} more" if len(skips) > 1 else ""
        output.say(f"Skipped {reason}: {sum(skip.count for skip in skips):,} ({skips[0].where}{more})")
    for failure in report.failed[:_FAILURES_SHOWN]:
        output.say(f"Failed: {failure}.", "red")
    if len(report.failed) > _FAILURES_SHOWN:
        output.say(f"{len(report.failed):,} failures in all. --json lists them.", "red")
