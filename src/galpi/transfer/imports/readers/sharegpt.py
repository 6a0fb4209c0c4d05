"""ShareGPT: `conversations` of `from` and `value`. Calls are JSON strings with no ids."""

import json
from collections import deque
from typing import Any

from galpi.errors import InputError
from galpi.messages.message import Json
from galpi.messages.reading import read_messages
from galpi.transfer.imports.transcript import MEDIA, Options, Transcript
from galpi.transfer.imports.values import as_json, with_floats

_ROLES = {
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "function_call", "tool_call"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "tool_response"), "tool"),
}
_MEDIA_FIELDS = ("images", "videos", "audios")  # lists of paths


def read(entry: object, options: Options) -> Transcript:
    about = with_floats(entry if isinstance(entry, dict) else {"conversations": entry})
    if not isinstance(turns := about.get("conversations"), list):
        raise InputError("it has no list of 'conversations'")
    turns = with_chosen_answer(turns, about)
    items = [as_openai(turn) if isinstance(turn, dict) and "from" in turn else turn for turn in turns]
    _pair_calls(items)
    messages = read_messages(items)
    if isinstance(system := about.get("system"), str) and system.strip():
        messages[:0] = read_messages(system, "system")
    id = "" if about.get("id") is None else str(about["id"])
    transcript = Transcript(messages, id=id, title=str(about.get("title") or ""))
    transcript.left_out["lists of tool definitions"] += about.get("tools") not in (None, "", "[]", [])
    count_left_out(about, transcript)
    return transcript


def with_chosen_answer(turns: list[Any], about: Json) -> list[Any]:
    """Preference data keeps the last answer apart, as `chosen` and `rejected`. Some repeats the turns."""
    chosen = _as_turns(about.get("chosen"))
    return chosen if chosen[: len(turns)] == turns else [*turns, *chosen]


def count_left_out(about: Json, transcript: Transcript) -> None:
    """Count what a training example holds beside its conversation."""
    if about.get("rejected"):
        transcript.left_out["rejected answers"] += 1
    for field in _MEDIA_FIELDS:
        if isinstance(about.get(field), list):
            transcript.left_out[MEDIA] += len(about[field])


def _as_turns(answer: Any) -> list[Any]:
    """An answer, which is a turn, a list of turns or bare text."""
    if isinstance(answer, list):
        return answer
    if isinstance(answer, str) and answer.strip():
        return [{"from": "gpt", "value": answer}]
    return [answer] if isinstance(answer, dict) else []


def as_openai(turn: Json) -> Json:
    speaker = str(turn["from"]).strip().lower()
    role = _ROLES.get(speaker, speaker)
    value = turn.get("value")
    if speaker.endswith("_call") and (calls := _calls(value)):
        return {"role": role, "content": None, "tool_calls": calls}
    return {"role": role, "content": as_json(value)} if value is not None else {"role": role, "text": None}


def _calls(value: Any) -> list[Json]:
    """Empty if the model wrote no valid call. It is then kept as text."""
    try:
        parsed = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return []
    calls = parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(call, dict) and isinstance(call.get("name"), str) for call in calls):
        return []
    return [
        {"function": {"name": call["name"], "arguments": call.get("arguments", call.get("parameters", {}))}}
        for call in calls
    ]


def _pair_calls(items: list[Any]) -> None:
    """Results answer the calls before them, in order."""
    waiting: deque[str] = deque()
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            continue
        if item.get("role") == "tool" and waiting:
            item.setdefault("tool_call_id", waiting.popleft())
        elif isinstance(calls := item.get("tool_calls"), list):
            for n, call in enumerate(calls, 1):
                if isinstance(call, dict):
                    waiting.append(call.setdefault("id", f"call_{number}_{n}"))
        else:
            waiting.clear()
