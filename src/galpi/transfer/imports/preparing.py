"""From a transcript to what could be stored: with ids, times and roles settled, masked and counted."""

from collections import Counter
from collections.abc import Iterator
from unicodedata import normalize

from msgspec import Struct
from msgspec.structs import replace

from galpi.engine import Engine
from galpi.errors import InputError
from galpi.messages import limits
from galpi.messages.cost import counted
from galpi.messages.message import Message
from galpi.transfer.imports.transcript import Options, Transcript

_NAMES_SHOWN = 12


class PreparedConversation(Struct):
    """A conversation from a file, checked and ready to be stored."""

    place: str  # where in the file, such as "line 3"
    source: Transcript  # its title and metadata are masked; its messages are not
    messages: list[Message]  # masked, with their tokens counted
    secrets: dict[str, str]  # the values that were masked, each with its kind; never stored
    file: str = ""  # the name of that file, without its folder


def prepare(
    engine: Engine, user: str, place: str, source: Transcript, options: Options
) -> PreparedConversation:
    """Settle ids, times and roles, then mask and count. Raises `InputError` if it cannot be stored."""
    if not source.exported:
        source.messages = _with_roles(source, list(_with_ids_and_times(source)), user, options)
    for message in source.messages:
        limits.check_size(len(message.text))
    heading = Message(
        "user", limits.clean_text(source.title), metadata=limits.checked_metadata(source.metadata)
    )
    messages, secrets = engine.masking.imported(source.messages, user)
    [heading] = engine.masking.messages([heading], user=user, known=secrets)
    source.title = heading.text[: limits.MAX_TITLE_CHARACTERS]
    source.metadata = heading.metadata
    source.room = engine.masking.text(source.room)
    return PreparedConversation(place, source, [counted(m, engine.tokenizer) for m in messages], secrets)


def _with_ids_and_times(source: Transcript) -> Iterator[Message]:
    """Give every message a unique id and a time. A missing time is that of the message before."""
    at = source.created or next((message.at for message in source.messages if message.at), None)
    used: Counter[str] = Counter()
    for number, message in enumerate(source.messages, 1):
        at = message.at or at
        id = limits.checked_id(message.source_id or f"#{number}", "id of a message")
        used[id] += 1
        id = id if used[id] == 1 else f"{id[:200]}#{used[id]}"
        yield (
            message if (message.at, message.source_id) == (at, id) else replace(message, at=at, source_id=id)
        )


def _with_roles(source: Transcript, messages: list[Message], user: str, options: Options) -> list[Message]:
    """In a group chat, leave the user's role to the user alone, since only their words make facts."""
    names = Counter(message.name for message in messages if message.role == "user" and message.name)
    if not names or options.speaker == "*" or (len(names) == 1 and not source.needs_speaker):
        return messages
    named = bool(options.speaker)
    speaker = normalize("NFC", str(options.speaker if named else user).strip())
    if speaker not in names and not named:
        speaker = source.owner or speaker
    if speaker in names:
        return [
            replace(m, role="assistant") if m.role == "user" and m.name not in (None, speaker) else m
            for m in messages
        ]
    listed = ", ".join(f"{name!r:.40}" for name, _ in names.most_common(_NAMES_SHOWN))
    problem = f"nobody is called {speaker!r:.40} in it" if named else "it names its speakers"
    raise InputError(f"{problem}. Say which is the user, with --speaker or speaker=: {listed}")
