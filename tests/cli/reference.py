"""Writes docs/cli.md from the commands themselves."""

from pathlib import Path

from typer.main import get_command

from galpi.cli import app

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
HEAD = """# Command line

The commands mirror the library. An encrypted store's key comes from `GALPI_KEY`. An error is one line on
standard error and exit status 1.
"""


def row(parameter):
    is_option = parameter.opts[0].startswith("-")
    notes = [getattr(parameter, "help", None) or ""]
    if parameter.envvar:
        notes.append(f"Environment variable: `{parameter.envvar}`.")
    if parameter.required:
        notes.append("Required.")
    elif parameter.default not in (None, False, "", (), []):
        notes.append(f"Default: `{parameter.default}`.")
    names = parameter.opts if is_option else [parameter.name.upper()]
    label = ", ".join(f"`{name}`" for name in names)
    return f"| {label} | {' '.join(filter(None, notes))} |"


def reference():
    sections = [
        "\n".join(
            [f"## galpi {name}", "", command.help, "", "| | |", "|---|---|", *map(row, command.params), ""]
        )
        for name, command in get_command(app).commands.items()
    ]
    return "\n".join([HEAD, *sections])


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
