"""Loading a conversation file, for the commands that take `--file`."""

from pathlib import Path
from typing import Annotated

import typer

from galpi import Conversation, InputError, Memory
from galpi.cli import output
from galpi.transfer.imports.report import ImportReport

Choice = Annotated[
    str | None,
    typer.Option("--conversation", help="Its id. In a file, also its number or a part of its title."),
]
Speaker = Annotated[str | None, typer.Option(help="The user's name in a group chat.")]
Format = Annotated[str | None, typer.Option(help="The file's format, should it not be recognised.")]
Encoding = Annotated[str | None, typer.Option(help="The file's encoding, if not Unicode, such as cp949.")]

_LISTED = 10
_SMALL_BYTES = 500_000


def load_file(
    memory: Memory,
    path: Path,
    *,
    user: str,
    conversation: str | None = None,
    speaker: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    whole: bool = False,
) -> Conversation:
    """The conversation that was chosen, or else the latest. Only `whole` ensures that the others load too."""

    def load(into: Memory) -> Conversation:
        person = into.user(user)
        report = person.import_(path, format=format, speaker=speaker or "*", encoding=encoding, index=False)
        for failure in report.failed[:_LISTED]:
            _note(f"Left out: {failure}.")
        if not report.ids and conversation is None:
            return into.conversation("empty", user=user)
        return into.conversation(_chosen(into, user, report, conversation), user=user)

    if whole or (path.is_file() and path.stat().st_size < _SMALL_BYTES):
        return load(memory)
    # A flush would otherwise index and summarise every conversation of a large export.
    with Memory(":memory:", mask=None) as scratch:
        chosen = load(scratch)
        (chat := memory.conversation(chosen.id, user=user)).add(chosen.messages())
    return chat


def _chosen(memory: Memory, user: str, report: ImportReport, choice: str | None) -> str:
    infos = {info.id: info for info in memory.user(user).conversations()}
    numbers = {id: number for number, id in enumerate(dict.fromkeys(report.ids), 1)}
    if choice is None:
        id = max(reversed(numbers), key=lambda id: infos[id].updated_at)
        if len(numbers) > 1:
            _note(
                f"Using the latest of {len(numbers):,} conversations: {numbers[id]}, {infos[id].title!r}. "
                "Choose another with --conversation."
            )
        return id
    found = (
        [id for id in numbers if id == choice]
        or [id for id, number in numbers.items() if str(number) == choice]
        or [id for id in numbers if choice.casefold() == infos[id].title.casefold()]
        or [id for id in numbers if choice.casefold() in infos[id].title.casefold()]
    )
    if len(found) == 1:
        return found[0]
    listed = "".join(f"\n{numbers[id]:>5}  {infos[id].title}" for id in (found or list(numbers))[:_LISTED])
    problem = (
        f"{len(found):,} conversations match" if found else f"None of {len(numbers):,} conversations matches"
    )
    raise InputError(output.harmless(f"{problem} {choice!r}. Give a number or a part of a title:{listed}"))


def _note(text: str) -> None:
    typer.echo(output.harmless(text), err=True)
