"""`galpi copy` and `galpi doctor`."""

from contextlib import closing
from typing import Annotated

import typer

from galpi.cli import options, output
from galpi.stores.location import open_store
from galpi.transfer.maintenance.copying import copy_store


def copy(
    source: Annotated[str, typer.Argument(help="A SQLite file, dir:PATH or a database URL.")],
    destination: Annotated[str, typer.Argument(help="Likewise. It is created if need be.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite and erase what only the destination has.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Copy a store, also while it is in use, and verify the copy. To resume or update, run it again."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    terminal = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with (
        closing(options.existing(source)) as origin,
        closing(open_store(destination)) as target,
        Progress(*columns, console=terminal, transient=True, disable=not terminal.is_terminal) as bar,
    ):
        task = bar.add_task("Copying users", total=None)
        report = copy_store(
            origin,
            target,
            replace=replace,
            progress=lambda n, total: bar.update(task, completed=n, total=total),
        )
    if json:
        output.print_json(report)
        return
    output.say(f"Users copied and verified: {report.copied:,}. Up to date already: {report.unchanged:,}.")
    if report.erased:
        output.say(f"Erased, since the source no longer has them: {report.erased:,}.")
    if report.left:
        output.say(f"Only in the destination: {report.left:,}. --replace would erase them.", "yellow")


def doctor(
    store: options.Store = None,
    repair: Annotated[
        bool, typer.Option("--repair", help="First delete what is damaged, and rebuild what can be.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Look for damage, and for server settings that can lose data. Exits with 1 if it finds any."""
    with options.opened(store) as memory:
        notes = [f"Mended: {problem}" for problem in memory.admin.repair()] if repair else []
        notes += [f"Warning: {warning}" for warning in memory.admin.warnings()]
        findings = memory.admin.check()
    for note in notes:
        typer.echo(output.harmless(note), err=json)
    if json:
        output.print_json(findings)
    else:
        output.say("\n".join(findings) or "No damage, and no setting that can lose data.")
    raise typer.Exit(1 if findings else 0)
