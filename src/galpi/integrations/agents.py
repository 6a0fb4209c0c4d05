"""A session for the OpenAI Agents SDK."""

import threading
from typing import Any

from msgspec.structs import replace

from galpi.conversation import Conversation
from galpi.extras import needs_extra
from galpi.framework_state import running_context
from galpi.integrations.documents import Documents, DocumentSource
from galpi.integrations.loops import without_folded
from galpi.integrations.past import NO_ANSWER, answered, past, pieces
from galpi.messages.calls import units
from galpi.messages.cost import with_content
from galpi.messages.formats import responses
from galpi.messages.formats.request import Target, write_request
from galpi.messages.formats.responses_repair import is_reasoning
from galpi.messages.limits import checked_count
from galpi.messages.message import Block, Format, Json, Message, Text
from galpi.messages.model_traits import traits_of
from galpi.messages.reading import read_messages
from galpi.messages.turns import last_turn_start, without_system
from galpi.models.langchain import name_of
from galpi.threads import in_thread

with needs_extra("agents"):
    from agents import Agent, FunctionTool, SessionABC, SessionSettings, Tool
    from agents.models.fake_id import FAKE_RESPONSES_ID
    from agents.run_config import CallModelData, ModelInputData

_LONGEST_UNIT = 256  # messages: one answer's calls and their results
_MOST_WAITING = 64  # questions that `recall` has seen, which the SDK may yet store
_COMING_QUESTION = Message("user", "…")  # marks are placed by where the question stands


class GalpiSession(SessionABC):
    """The SDK gets the history that fits `budget`, with the profile, pins and summary.

    `documents` are texts, or a function from the question to texts; `recall` and `compact` send them.
    `model` names the agent's model, for its token counts and cache marks. `compact` finds it by itself.
    """

    def __init__(
        self,
        chat: Conversation,
        *,
        budget: int | None = None,
        documents: Documents = None,
        model: str | None = None,
    ) -> None:
        self.session_id = chat.id
        self.session_settings = SessionSettings()
        self._chat = chat
        self._budget = budget
        self._model = traits_of(model)
        self._documents = DocumentSource(documents)
        self._runs = 0
        self._popping = threading.Lock()
        self._asked: list[tuple[Any, Any]] = []  # each question as sent, and as typed
        self._added_by_hand = False  # the last items, which a run with no input may be about to answer

    # The runner passes `wrapper` if all four methods take it. That tells its calls from the application's.

    async def get_items(self, limit: int | None = None, *, wrapper: object = None) -> list[Any]:
        """With `limit`, the latest items as they are stored."""
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        if limit is not None:
            return await in_thread(lambda: self._latest(limit))
        if wrapper is None:
            return await in_thread(self._history)
        self._runs += 1
        return await in_thread(self._history_for_run)

    async def add_items(self, items: list[Any], *, wrapper: object = None) -> None:
        if items:
            await self._chat.aadd(_plain_answer(items) or [self._as_typed(item) for item in items])
            self._added_by_hand = wrapper is None

    async def pop_item(self, *, wrapper: object = None) -> Any | None:
        return await in_thread(self._pop)

    async def clear_session(self, *, wrapper: object = None) -> None:
        await self._chat.aerase()

    async def recall(self, history: list[Any], new: list[Any]) -> list[Any]:
        """For `RunConfig(session_input_callback=session.recall)`, which adds recalled passages."""
        if not new and history[-1:] == responses.items_of([NO_ANSWER]):
            return history[:-1]
        if len(new) != 1 or new[0].get("role") != "user" or not read_messages(new)[0].opens_turn:
            return history + new
        documents = await self._documents_for(read_messages(new)[0])
        context = await self._chat.acontext(
            new, documents=documents, budget=self._budget, model=self._model.name
        )
        *earlier, question = context.unwritten
        *window, sent = _items_for(context.target, [*answered(earlier), question])
        self._asked = [*self._asked[-_MOST_WAITING:], (sent, new[0])]
        return [*_rewritten(history, window), dict(sent)]

    async def compact(self, data: CallModelData[Any]) -> ModelInputData:
        """For `RunConfig(call_model_input_filter=session.compact)`, which builds each request's context.

        The budget then covers the instructions, the tools and the running loop too, and recall is added.
        """
        items: list[Any] = data.model_data.input
        start = max((n for n, item in enumerate(items) if item.get("role") == "user"), default=None)
        if start is None:  # the provider holds the history
            return data.model_data
        loop = items[start + 1 :]
        running = list(without_system(read_messages([self._as_typed(items[start]), *loop])))
        if not running[0].opens_turn:
            return data.model_data
        documents = await self._documents_for(running[0])
        context = await in_thread(
            lambda: running_context(
                self._chat,
                running,
                system=data.model_data.instructions,
                tools=_schemas(data.agent),
                documents=documents,
                budget=self._budget,
                model=self._model.name or _model_name(data.agent),
            )
        )
        system = next((message.text for message in context.unwritten if message.role == "system"), None)
        dialogue = list(without_system(context.unwritten))
        end = last_turn_start(dialogue) + 1
        sent = _as_in_context(loop, running, dialogue[end:])
        return ModelInputData([*_items_for(context.target, dialogue[:end]), *sent], system)

    def tools(self) -> list[Tool]:
        """The memory tools, for `Agent(tools=session.tools())`. They belong to this session's user."""
        return [self._tool(schema["function"]) for schema in self._chat.tools()]

    def _tool(self, function: Json) -> Tool:
        async def run(context: object, arguments: str) -> str:
            return await self._chat.tools().aanswer(function["name"], arguments)

        return FunctionTool(
            function["name"], function["description"], function["parameters"], run, strict_json_schema=False
        )

    async def _documents_for(self, question: Message) -> list[object]:
        return await self._documents.afor_turn((self._runs, question.text), question.text)

    def _as_typed(self, item: Any) -> Any:
        """A question without the passages that `recall` added to it. Any other item as it is."""
        return next((typed for sent, typed in self._asked if sent == item), item)

    def _history(self) -> list[Any]:
        return [item for piece in pieces(past(self._chat, self._budget)) for item in _repaired_items(piece)]

    def _history_for_run(self) -> list[Any]:
        messages = past(self._chat, self._budget, self._model.name)
        if not self._added_by_hand:
            messages = answered(messages)
        if messages and messages[-1].role == "user":
            return _items_for(Target(self._model), messages)
        return _items_for(Target(self._model), [*messages, _COMING_QUESTION])[:-1]

    def _latest(self, limit: int) -> list[Any]:
        if not checked_count(limit, "limit"):
            return []
        return responses.items_of(self._newest_in_whole_units(limit))[-limit:]

    def _newest_in_whole_units(self, count: int) -> list[Message]:
        """Enough for `count` items. More are read only if a unit may be cut, or a message gives no item."""
        messages = self._chat.messages(limit=count)
        starts_in_unit = bool(messages) and (messages[0].role == "tool" or messages[0].tool_calls)
        if starts_in_unit or not all(message.content for message in messages):
            return self._chat.messages(limit=count + _LONGEST_UNIT)
        return messages

    def _pop(self) -> Any | None:
        """galpi deletes calls and results together, so the rest of their unit is stored again."""
        with self._popping:
            latest = self._newest_in_whole_units(1)
            if not latest:
                return None
            unit = list(units(latest))[-1]
            *kept, last = unit
            other_items = responses.items_of([last])[:-1]  # one message can be several items
            rest = [*kept, *(replace(message, at=last.at) for message in read_messages(other_items))]
            self._chat.delete(last)
            if rest:
                self._chat.add([replace(message, position=0, nonce="", source_id=None) for message in rest])
        return (responses.items_of(unit) or [{"role": last.role, "content": ""}])[-1]


def _repaired_items(messages: list[Message]) -> list[Any]:
    return list(responses.write("", messages, ())["input"])


def _items_for(target: Target, messages: list[Message]) -> list[Any]:
    """The items for messages that end with the question, with the model's cache marks and reasoning."""
    if target.model.wants_reasoning:
        messages = [_with_reasoning(message, target.model.name) for message in messages]
    return list(write_request("responses", "", messages, (), target)["input"])


def _rewritten(history: list[Any], window: list[Any]) -> list[Any]:
    """The window, in the history's own dicts: the SDK would take any others for new items, and store them."""
    if len(window) > len(history):
        return history
    for old, new in zip(history, window, strict=False):
        old.clear()
        old.update(new)
    return history[: len(window)]


def _with_reasoning(message: Message, model: str) -> Message:
    """An answer that has no reasoning gets a space for it: the SDK would not send an empty one."""
    if message.role != "assistant" or any(map(is_reasoning, message.parts)):
        return message
    summary = [{"type": "summary_text", "text": " "}]
    item = {
        "type": "reasoning",
        "id": FAKE_RESPONSES_ID,
        "summary": summary,
        "provider_data": {"model": model},
    }
    # The SDK gives reasoning only to a text that has an id.
    own: dict[Format, Json] = {"responses": {"id": FAKE_RESPONSES_ID}}
    parts = [Text(part.text, extra=own) if isinstance(part, Text) else part for part in message.parts]
    return with_content(message, (Block("responses", item), *parts))


def _model_name(agent: Agent[Any]) -> str:
    return agent.model if isinstance(agent.model, str) else name_of(agent.model)


def _schemas(agent: Agent[Any]) -> list[Json]:
    return [
        {"name": tool.name, "description": tool.description, "parameters": tool.params_json_schema}
        for tool in agent.tools
        if isinstance(tool, FunctionTool)
    ]


def _is_result(item: Any) -> bool:
    return item.get("type") in responses.RESULT_TYPES


def _as_in_context(loop: list[Any], given: list[Message], context: list[Message]) -> list[Any]:
    """The run's own items, which hold its reasoning, with the results as the budget allows."""
    sent = [message for message in context if message.role == "tool"]
    results = [message for message in given if message.role == "tool"]
    pairs = zip(results[len(results) - len(sent) :], sent, strict=True)
    items = []
    for item in without_folded(loop, _is_result, len(sent)):
        if _is_result(item):
            whole, result = next(pairs)
            if result.content != whole.content:
                item = item | {"output": responses.items_of([result])[0]["output"]}
        items.append(item)
    return items


def _plain_answer(items: list[Any]) -> list[Any]:
    """An answer that is only text, without the id that only reasoning needs. It reads back faster."""
    match items:
        case [{"role": "assistant", "content": [{"type": "output_text", "text": str(text)} as part]} as item]:
            if not (item.get("phase") or part.get("annotations")):
                return [{"role": "assistant", "content": text}]
    return []
