"""`MemoryTools`: the schemas to offer a model, and the running of its calls."""

from collections.abc import Iterator
from copy import deepcopy

from galpi.async_twin import async_twin
from galpi.context.shortening import JOIN_TOKENS
from galpi.engine import Engine
from galpi.errors import InputError
from galpi.messages.cost import MESSAGE_FRAME, RESULT_FRAME
from galpi.messages.formats.chat import read_call
from galpi.messages.limits import plain_data
from galpi.messages.lookups import FROM_MEMORY
from galpi.messages.message import Json, ToolCall
from galpi.messages.reading import read_messages
from galpi.tools import changing, reading, searching
from galpi.tools.reach import Reach
from galpi.tools.schemas import FUNCTIONS, READ, REMEMBER, SEARCH, read_arguments


class MemoryTools:
    """From `Conversation.tools`. They reach what that conversation's context may reach, and no more.

    Iterating gives the schemas, so `tools=chat.tools()` and `tools=[*chat.tools(), mine]` both work.
    """

    def __init__(self, engine: Engine, user: str, conversation: str) -> None:
        self._engine = engine
        self._user = user
        self._conversation = conversation

    def __iter__(self) -> Iterator[Json]:
        return iter(self.schemas)

    @property
    def schemas(self) -> list[Json]:
        """`search_memory`, `read_memory`, `remember` and `forget`, as OpenAI Chat tools."""
        return [{"type": "function", "function": deepcopy(function)} for function in FUNCTIONS.values()]

    @property
    def names(self) -> tuple[str, ...]:
        """The tools' names, to tell their calls from those of your own tools."""
        return tuple(FUNCTIONS)

    def run(self, call: object) -> Json:
        """Run one tool call, in any provider's form, and return its tool message as an OpenAI Chat dict."""
        called = _read_call(call)
        return {
            "role": "tool",
            "tool_call_id": called.id,
            "content": self.answer(called.name, called.arguments),
        }

    def answer(self, name: str, arguments: str | Json) -> str:
        """A tool's result as text. A mistake of the model's gives a text that begins with "Error:"."""
        try:
            given = read_arguments(name, arguments)
            with self._engine.session(self._user) as session:
                session.refresh()
                return _answer(Reach(self._engine, session, self._conversation), name, given)
        except InputError as error:
            return f"Error: {error}"

    arun = async_twin(run)
    aanswer = async_twin(answer)


def _answer(reach: Reach, name: str, arguments: dict[str, str]) -> str:
    spare = MESSAGE_FRAME + RESULT_FRAME + reach.tokenizer.recount(FROM_MEMORY) + JOIN_TOKENS
    if name == SEARCH["name"]:
        return FROM_MEMORY + searching.search(reach, reach.search_room - spare, **arguments)
    if name == READ["name"]:
        return FROM_MEMORY + reading.read(reach, spare, **arguments)
    if name == REMEMBER["name"]:
        return changing.remember(reach, **arguments)
    return changing.forget(reach, **arguments)


def _read_call(call: object) -> ToolCall:
    """An entry of `tool_calls`, a Responses item, an Anthropic block, or LangChain's or galpi's own call."""
    if isinstance(call, ToolCall):
        return call
    data = plain_data(call)
    if isinstance(data, dict) and "args" in data:
        data = {"id": data.get("id"), "function": {"name": data.get("name"), "arguments": data["args"]}}
    if isinstance(data, dict) and "function" in data:
        return read_call(data)
    calls = [found for message in read_messages(data, "assistant") for found in message.tool_calls]
    if len(calls) != 1:
        raise InputError("Give one tool call, such as an item of the answer's `tool_calls`.")
    return calls[0]
