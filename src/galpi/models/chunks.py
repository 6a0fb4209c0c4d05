"""A streamed Chat Completions answer, put together again."""

from typing import Any

from galpi.errors import ModelError
from galpi.messages.formats.fields import without
from galpi.messages.message import Json

# Fields whose text arrives in pieces.
_CONTINUED = (
    *("refusal", "reasoning", "reasoning_content", "arguments", "input", "transcript"),
    *("text", "summary", "thinking"),
)
# Lists whose entries arrive in pieces: Mistral's content and thinking, OpenRouter's and LiteLLM's reasoning.
_FRAGMENTED = ("content", "thinking", "reasoning_details", "thinking_blocks")
_TEXT_FIELDS = ("text", "summary", "thinking")


class StreamedAnswer:
    """Collects the chunks of a stream into the answer that an unstreamed call would give."""

    def __init__(self) -> None:
        self._message: Json = {"content": []}
        self._calls: list[Json] = []
        self._by_index: dict[object, Json] = {}
        self.finish_reason: str | None = None

    def take(self, chunk: Json) -> str:
        """Add one chunk. Returns the text that it brings."""
        choice: Json = next((c for c in chunk.get("choices") or () if not c.get("index")), {})
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        delta = without(choice.get("delta") or {}, "index", "provider_specific_fields")
        for piece in delta.pop("tool_calls", None) or ():
            call = self._by_index.get(piece.get("index"))
            # Some servers send each of several calls whole, under one index or none.
            if call is None or piece.get("id") not in (None, "", call.get("id")):
                call = {}
                self._calls.append(call)
                self._by_index[piece.get("index")] = call
            _merge(call, piece)
        content = delta.get("content") or []
        delta["content"] = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if audio := delta.get("audio"):
            delta["audio"] = without(audio, "data")  # only the transcript is kept of a streamed sound
        _merge(self._message, delta)
        text = "".join(part["text"] for part in delta["content"] if part.get("type") == "text")
        return text or delta.get("refusal") or (audio or {}).get("transcript") or ""

    def choice(self) -> Json:
        """The whole answer, as an entry of a response's `choices`."""
        if self.finish_reason is None:
            raise ModelError("The model's stream ended before its answer did.")
        message = _joined(self._message) | {"role": "assistant", "tool_calls": _joined(self._calls)}
        if all(part.get("type") == "text" for part in message["content"]):
            message["content"] = "".join(part["text"] for part in message["content"])
        return {"message": message, "finish_reason": self.finish_reason}


class _Pieces(list[str]):
    """The pieces of one streamed text. They are joined once, at the end."""


def _merge(whole: Json, delta: Json) -> None:
    """Add a chunk's delta to what has arrived so far."""
    for key, value in delta.items():
        if isinstance(value, dict):
            _merge(whole.setdefault(key, {}), value)
        elif isinstance(value, list) and key in _FRAGMENTED:
            for fragment in value:
                _add_fragment(whole.setdefault(key, []), fragment)
        elif isinstance(value, list):
            whole.setdefault(key, []).extend(value)
        elif key in _CONTINUED and isinstance(value, str):
            whole.setdefault(key, _Pieces()).append(value)
        elif value not in (None, ""):
            whole[key] = value


def _add_fragment(entries: list[Json], fragment: Json) -> None:
    """Add the fragment to the entry that it continues, or start one with it."""
    index = fragment.get("index")
    candidates = (
        entries[-1:] if index is None else [entry for entry in entries if entry.get("index") == index]
    )
    if not (candidates and _continues(candidates[-1], fragment)):
        entries.append({})
        _merge(entries[-1], fragment)
        return
    entry = candidates[-1]
    if fragment.get("signature") and fragment.get("thinking") == _joined(entry.get("thinking")):
        fragment = without(fragment, "thinking")  # LiteLLM repeats the whole text with its signature
    _merge(entry, fragment)


def _continues(entry: Json, fragment: Json) -> bool:
    """A signature ends an entry, and encrypted ones come whole."""
    if entry.get("type") != fragment.get("type") or not any(field in entry for field in _TEXT_FIELDS):
        return False
    if entry.get("id") and fragment.get("id") not in (None, "", entry["id"]):
        return False
    return not entry.get("signature")


def _joined(value: Any) -> Any:
    """A copy with all `_Pieces` joined into strings."""
    if isinstance(value, _Pieces):
        return "".join(value)
    if isinstance(value, dict):
        return {key: _joined(inner) for key, inner in value.items()}
    return list(map(_joined, value)) if isinstance(value, list) else value
