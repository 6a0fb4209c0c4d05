"""One step of a tool loop, in the three forms that a model may see: whole, with stubs, or as a line."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from galpi.context.quotes import with_tags_escaped
from galpi.context.shortening import STUB_FROM_TOKENS
from galpi.context.turns import sending_cost
from galpi.messages.calls import pairs, units
from galpi.messages.cost import counted, with_content
from galpi.messages.formats.tools import function_of
from galpi.messages.lookups import is_memory_result
from galpi.messages.message import Json, Message, ToolCall
from galpi.messages.quoting import quoted
from galpi.messages.tokenizer import Tokenizer
from galpi.messages.transcript import as_text, opening_words

READ_TOOL = "read_memory"
LINE_CHARACTERS = 100  # of each remark, call and result in the list of steps


def can_read_again(tools: Sequence[Json]) -> bool:
    """Whether the model has the tool that reads an omitted result."""
    return any((function_of(tool) or {}).get("name") == READ_TOOL for tool in tools)


class ResultNames:
    """Names a turn's results in order, stored or not: the call's id, then "id#2" where ids repeat."""

    def __init__(self) -> None:
        self._seen: dict[str, int] = defaultdict(int)

    def take(self, result: Message) -> str:
        """The name of the turn's next result."""
        id = result.tool_call_id or "result"
        self._seen[id] += 1
        return id if self._seen[id] == 1 else f"{id}#{self._seen[id]}"

    def give_back(self, result: Message) -> None:
        """Undo `take`."""
        self._seen[result.tool_call_id or "result"] -= 1


def split_steps(messages: Sequence[Message]) -> Iterator[list[Message]]:
    """A step is the calls of one answer, their results, and any plain remark that follows them."""
    step: list[Message] = []
    for unit in units(messages):
        if step and unit[0].tool_calls:
            yield step
            step = []
        step += unit
    if step:
        yield step


class ToolStep:
    """One answer's calls and their results, counted. Each form is made once, when it is first needed."""

    def __init__(
        self, messages: Sequence[Message], names: ResultNames, tokenizer: Tokenizer, *, readable: bool
    ) -> None:
        self.messages = [counted(message, tokenizer) for message in messages]
        self.tokens = sending_cost(self.messages, tokenizer)
        self.reads_memory = any(map(is_memory_result, self.messages))
        self._names = {id(message): names.take(message) for message in self.results}
        self._tokenizer = tokenizer
        self._readable = readable  # see `can_read_again`

    @property
    def results(self) -> list[Message]:
        return [message for message in self.messages if message.role == "tool"]

    @cached_property
    def whole(self) -> list[Message]:
        return [self._escaped(message) for message in self.messages]

    @cached_property
    def whole_tokens(self) -> int:
        return self._tokens_as(self.whole)

    @cached_property
    def with_stubs(self) -> list[Message]:
        return [self._stub(m) if _is_large_result(m) else self._escaped(m) for m in self.messages]

    @cached_property
    def stub_tokens(self) -> int:
        return self._tokens_as(self.with_stubs)

    @cached_property
    def line(self) -> str:
        """What the model said, what it called and how that ended."""
        remarks = " ".join(message.text for message in self.messages if message.role == "assistant")
        parts = [opening_words(remarks, LINE_CHARACTERS)] if remarks.strip() else []
        parts += [self._outcome(call, result) for call, result in pairs(self.messages)]
        return "- " + " | ".join(parts)

    @cached_property
    def line_tokens(self) -> int:
        return self._tokenizer.count(self.line) + 1  # with its line break

    @cached_property
    def tool_names(self) -> list[str]:
        return [call.name for message in self.messages for call in message.tool_calls]

    def _tokens_as(self, sent: Sequence[Message]) -> int:
        """Its cost with these counted messages in place of its own."""
        return self.tokens - sum([old.tokens for old in self.messages]) + sum([new.tokens for new in sent])

    def _escaped(self, message: Message) -> Message:
        """A tool's result cannot pass for galpi's own marks."""
        return counted(with_tags_escaped(message), self._tokenizer) if message.role == "tool" else message

    def _stub(self, result: Message) -> Message:
        how = self._how_to_read(result) if self._readable else "repeat the call, if that is safe"
        text = f"[Result omitted: {result.tokens:,} tokens. To see it again, {how}.]"
        return counted(with_content(result, text), self._tokenizer)

    def _outcome(self, call: ToolCall, result: Message | None) -> str:
        called = f"{call.name}({opening_words(call.arguments, LINE_CHARACTERS)})"
        if result is None:
            return f"{called}: no result"
        failed = "failed, " if result.is_error else ""
        text = as_text(result)
        if len(text) <= LINE_CHARACTERS:
            return f"{called}: {failed}{opening_words(text, LINE_CHARACTERS)}"
        again = f", {self._how_to_read(result)}" if self._readable else ""
        return f"{called}: {failed}{result.tokens:,} tokens{again}"

    def _how_to_read(self, result: Message) -> str:
        if is_memory_result(result):
            return "repeat the call"
        return f"call {READ_TOOL}({json.dumps(self._names[id(result)], ensure_ascii=False)})"


def list_of_steps(steps: Sequence[ToolStep], listed: int) -> str:
    """What follows the question: a line for each of the last `listed` steps, and a tally of the rest."""
    unlisted = steps[: len(steps) - listed]
    lines = ["Steps that the assistant has already taken for this request, oldest first:"]
    if unlisted:
        tally = Counter([name for step in unlisted for name in step.tool_names])
        names = ", ".join(f"{count} of {name}" for name, count in tally.most_common(8))
        lines.append(f"- {len(unlisted)} earlier steps. Calls: {names}")
    lines += [step.line for step in steps[len(unlisted) :]]
    return "\n\n" + quoted("recalled", "\n".join(lines))


def _is_large_result(message: Message) -> bool:
    return message.role == "tool" and message.tokens >= STUB_FROM_TOKENS
