"""Lists of messages: OpenAI's, Anthropic's and LangChain's, bare or under `messages`."""

from typing import Any

from galpi.errors import InputError
from galpi.messages.reading import read_messages
from galpi.transfer.imports.readers import sharegpt
from galpi.transfer.imports.readers.fields import time_of
from galpi.transfer.imports.transcript import Options, Transcript
from galpi.transfer.imports.values import with_floats

_TIME_FIELDS = ("at", "timestamp", "created_at", "createdAt")
_ID_FIELDS = ("conversation_id", "session_id", "id")


def read(entry: object, options: Options) -> Transcript:
    about = with_floats(entry if isinstance(entry, dict) else {"messages": entry})
    if not isinstance(items := about.get("messages"), list):
        raise InputError("it has no list of 'messages'")
    items = sharegpt.with_chosen_answer(items, about)
    messages = read_messages([_dated(item, options) for item in items])
    if isinstance(system := about.get("system"), str | list) and system:  # as Anthropic's requests have it
        messages[:0] = read_messages({"role": "system", "content": system})
    created = time_of(next(filter(None, map(about.get, _TIME_FIELDS)), None), options.zone)
    transcript = Transcript(
        messages,
        id=str(next((about[key] for key in _ID_FIELDS if about.get(key) is not None), "")),
        title=str(about.get("title") or ""),
        created=created,
        metadata=about["metadata"] if isinstance(about.get("metadata"), dict) else {},
    )
    transcript.left_out["tool definitions"] += (
        len(about["tools"]) if isinstance(about.get("tools"), list) else 0
    )
    sharegpt.count_left_out(about, transcript)
    return transcript


def fault_in(item: Any, options: Options) -> str:
    """Why one message cannot be read, or "" if it can."""
    try:
        read_messages([_dated(item, options)])
    except InputError as error:
        return str(error).removeprefix("Cannot read message 1: ").rstrip(".")
    return ""


def _dated(item: Any, options: Options) -> Any:
    if not isinstance(item, dict):
        return item
    if "from" in item and "role" not in item:
        return sharegpt.as_openai(item)
    if not (key := next((key for key in _TIME_FIELDS if key in item), None)):
        return item
    at = time_of(item[key], options.zone)
    return {name: value for name, value in item.items() if name != key} | {"at": at and at.isoformat()}
