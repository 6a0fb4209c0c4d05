"""Marks that ask a provider to cache a prompt up to a block: galpi's own, and those that the caller set.

They are put on a request once it is written. All formats have the same outline there: a list of entries,
each with text or a list of blocks.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from msgspec import Struct

from galpi.errors import InputError
from galpi.messages.formats.content import known_part
from galpi.messages.formats.fields import CACHE_FIELDS
from galpi.messages.limits import plain_data
from galpi.messages.message import File, Image, Json, Text, ToolCall
from galpi.messages.model_traits import CacheField

MOST_MARKS = 4  # in one request, for both providers
_DEFAULT_MARKS = {"cache_control": {"type": "ephemeral"}, "prompt_cache_breakpoint": {"mode": "explicit"}}
_MARKABLE_TYPES = (
    *("text", "image", "document", "tool_use", "tool_result", "search_result"),
    *("image_url", "input_audio", "file", "input_text", "input_image", "input_file"),
)
_SYSTEM_ROLES = ("system", "developer")


class CallerMark(Struct, frozen=True):
    """A mark that came on one of the caller's blocks. Messages never hold marks, so it travels apart."""

    field: CacheField
    value: Json
    target: str  # the block's `_identity`
    in_system: bool


def read_marks(items: Iterable[object]) -> list[CallerMark]:
    """The marks on these messages, or on bare content blocks, in any format."""
    marks: list[CallerMark] = []
    for item in items:
        is_plain = type(item) is dict and len(item) == 2 and type(item.get("content")) is str
        if not (is_plain or type(item) is str):  # the usual, and quicker
            marks += _marks_in(_fields_of(item), in_system=False)
    return marks


def _fields_of(item: object) -> Mapping[str, object]:
    """A dict's fields, a (role, content) pair's or an object's."""
    if isinstance(item, dict):
        return item
    if isinstance(item, tuple) and len(item) == 2:
        return {"role": item[0], "content": item[1]}
    return getattr(item, "__dict__", {})


def _marks_in(fields: Mapping[str, object], in_system: bool) -> Iterator[CallerMark]:
    in_system = in_system or fields.get("role", fields.get("type")) in _SYSTEM_ROLES
    content = fields.get("content") or fields.get("output")
    for block in content if isinstance(content, list) else ():
        if isinstance(block, dict):
            yield from _marks_in(block, in_system)
    for field in CACHE_FIELDS:
        value = fields.get(field)
        if isinstance(value, dict) and (target := _identity(dict(fields))):
            yield CallerMark(field, plain_data(value), target, in_system)


def _identity(block: Json) -> str:
    """What tells a block from the others in any format: its text, its source or its call's id."""
    if isinstance(block.get("tool_use_id"), str):
        return f"result {block['tool_use_id']}"
    if isinstance(block.get("content"), str):  # LiteLLM takes a mark on a whole message
        return str(block["content"])
    try:
        part = known_part(block)
    except InputError:
        return ""
    if isinstance(part, Image | File):
        return part.url or part.file_id
    if isinstance(part, ToolCall):
        return f"call {part.id}"
    return part.text if isinstance(part, Text) else ""


class MarkedPrompt:
    """A written prompt, to which marks are added in place. The system text, if any, is the first entry."""

    def __init__(self, entries: list[Json], *, text_type: str = "text", marks_answers: bool = True) -> None:
        self._entries = entries
        self._text_type = text_type
        self._marks_answers = marks_answers

    def keep(self, marks: Sequence[CallerMark]) -> None:
        """Put the caller's marks back, on those of their blocks that are sent."""
        for mark in marks[-MOST_MARKS:]:
            if mark.in_system:
                self._keep_in_system(mark)
            else:
                self._keep_in_dialogue(mark)

    def add(self, field: CacheField, most: int, *, history_repeats: bool) -> None:
        """Mark up to `most` places that the next request will repeat, the most valuable first."""
        ends = self._repeated_ends(history_repeats)
        system = [0] if self._entries and self._entries[0].get("role") == "system" else []
        for end in [*ends[:1], *system, *ends[1:]][: max(most, 0)]:
            markable = (entry for entry in self._entries[end::-1] if self._can_mark(entry))
            if entry := next(markable, None):
                self._blocks(entry)[-1].setdefault(field, dict(_DEFAULT_MARKS[field]))

    def _repeated_ends(self, history_repeats: bool) -> list[int]:
        """The entry up to which the next request repeats this one, then those of the requests before it."""
        entries = self._entries
        newest_first = (index for index in reversed(range(len(entries))) if _is_question(entries[index]))
        questions = list(islice(newest_first, 3))
        if not questions:
            return []
        # A question comes with passages of its own, so the next turn repeats only what precedes it.
        turn_ends = [index - 1 for index in questions[:-1]] if history_repeats else []
        step_ends = [
            index
            for index in range(len(entries) - 1, questions[0], -1)
            if _is_result(entries[index]) and not any(map(_is_result, entries[index + 1 : index + 2]))
        ]
        return [*step_ends[:2], *turn_ends[:1]] if step_ends else turn_ends

    def _can_mark(self, entry: Json) -> bool:
        if entry.get("role") == "assistant" and not self._marks_answers:
            return False
        if "role" not in entry and entry.get("type") not in (
            "function_call_output",
            "custom_tool_call_output",
        ):
            return False
        content = entry.get(_content_key(entry))
        if isinstance(content, list) and content:
            return content[-1].get("type") in _MARKABLE_TYPES
        return isinstance(content, str) and bool(content)

    def _blocks(self, entry: Json) -> list[Json]:
        """The entry's blocks. Plain text becomes one, since only a block can hold a mark."""
        key = _content_key(entry)
        if isinstance(entry[key], str):
            entry[key] = [{"type": self._text_type, "text": entry[key]}]
        blocks: list[Json] = entry[key]
        return blocks

    def _keep_in_system(self, mark: CallerMark) -> None:
        """The system's blocks were joined into one text, which is split again where the marked one ended."""
        if not self._entries or self._entries[0].get("role") != "system":
            return
        blocks = self._blocks(self._entries[0])
        last = blocks[-1]
        before, marked, after = last["text"].partition(mark.target)
        if not marked:
            return
        if after.strip():
            last["text"] = before + marked
            blocks.append({"type": self._text_type, "text": after})
        last[mark.field] = dict(mark.value)

    def _keep_in_dialogue(self, mark: CallerMark) -> None:
        """Mark the latest block that ends as the marked one did: passages may have been put before it."""
        for entry in filter(self._can_mark, reversed(self._entries)):
            content = entry[_content_key(entry)]
            blocks = [entry | {"content": content}] if isinstance(content, str) else content
            for index in reversed(range(len(blocks))):
                if any(_identity(block).endswith(mark.target) for block in _with_inner(blocks[index])):
                    self._blocks(entry)[index][mark.field] = dict(mark.value)
                    return


def _content_key(entry: Json) -> str:
    return "output" if "output" in entry else "content"


def _with_inner(block: Json) -> list[Json]:
    """The block, and what it holds if it is one of Anthropic's results."""
    inner = block.get("content") if block.get("type") == "tool_result" else []
    return [block, *([{"content": inner}] if isinstance(inner, str) else inner or [])]


def _is_question(entry: Json) -> bool:
    return entry.get("role") == "user" and not _is_result(entry)


def _is_result(entry: Json) -> bool:
    content = entry.get("content")
    if entry.get("role") == "user" and isinstance(content, list):
        return bool(content[-1].get("type") == "tool_result")
    return entry.get("role") == "tool" or str(entry.get("type")).endswith("_output")


def marked_blocks(request: Json, field: CacheField) -> list[Json]:
    """What holds a mark, in the order that is cached: tools, system, messages, the request itself."""
    holders = list(request.get("tools") or ())
    entries = request.get("messages") or request.get("input") or []
    for entry in [{"content": request.get("system")}, *entries]:
        content = entry.get(_content_key(entry))
        holders += content if isinstance(content, list) else ()
    return [holder for holder in (*holders, request) if isinstance(holder, dict) and holder.get(field)]


def lengthen_lifetimes(request: Json) -> None:
    """Anthropic refuses a mark that lives for an hour after a shorter one, so those before it get an hour."""
    long_follows = False
    for holder in reversed(marked_blocks(request, "cache_control")):
        mark = holder["cache_control"]
        if isinstance(mark, dict):
            long_follows = long_follows or mark.get("ttl") == "1h"
            if long_follows:
                holder["cache_control"] = mark | {"ttl": "1h"}
