"""A streamed Chat Completions answer, put together again."""

from galpi.errors import ModelError
from galpi.messages.message import Json

# Fields whose text arrives in pieces.
_CONTINUED = ("content", "refusal", "reasoning", "reasoning_content", "arguments", "input")


class StreamedAnswer:
    """Collects the chunks of a stream into the answer that an unstreamed call would give."""

    def __init__(self) -> None:
        self._message: Json = {}
        self._calls: list[Json] = []
        self._by_index: dict[object, Json] = {}
        self.finish_reason: str | None = None

    def take(self, chunk: Json) -> str:
        """Add one chunk. Returns the text that it brings."""
        choice: Json = next((c for c in chunk.get("choices") or () if not c.get("index")), {})
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        delta = dict(choice.get("delta") or {})
        for piece in delta.pop("tool_calls", None) or ():
            call = self._by_index.get(piece.get("index"))
            # Some servers send each of several calls whole, under one index or none.
            if call is None or piece.get("id") not in (None, "", call.get("id")):
                call = {}
                self._calls.append(call)
                self._by_index[piece.get("index")] = call
            _merge(call, piece)
        _merge(self._message, delta)
        return str(delta.get("content") or delta.get("refusal") or "")

    def choice(self) -> Json:
        """The whole answer, as an entry of a response's `choices`."""
        if self.finish_reason is None:
            raise ModelError("The model's stream ended before its answer did.")
        message = _joined(self._message) | {
            "role": "assistant",
            "tool_calls": list(map(_joined, self._calls)),
        }
        return {"message": message, "finish_reason": self.finish_reason}


class _Pieces(list[str]):
    """The pieces of one streamed text. They are joined once, at the end."""


def _merge(whole: Json, delta: Json) -> None:
    """Add a chunk's delta to what has arrived so far."""
    for key, value in delta.items():
        if isinstance(value, dict):
            _merge(whole.setdefault(key, {}), value)
        elif isinstance(value, list):
            whole.setdefault(key, []).extend(value)
        elif key in _CONTINUED and isinstance(value, str):
            whole.setdefault(key, _Pieces()).append(value)
        elif value not in (None, ""):
            whole[key] = value


def _joined(data: Json) -> Json:
    """A copy with all `_Pieces` joined into strings."""
    joined = dict(data)
    for key, value in data.items():
        if isinstance(value, _Pieces):
            joined[key] = "".join(value)
        elif isinstance(value, dict):
            joined[key] = _joined(value)
    return joined
