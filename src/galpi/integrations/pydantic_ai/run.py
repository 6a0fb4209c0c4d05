"""One run of an agent, as one turn."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import islice
from typing import Any

from pydantic_ai import messages as ai
from pydantic_ai.models import Model, ModelRequestContext, ModelRequestParameters

from galpi.context.reasoning import kept_reasoning
from galpi.conversation import Conversation
from galpi.integrations.documents import DocumentSource
from galpi.integrations.loops import without_folded
from galpi.integrations.pydantic_ai.caching import keep_callers_points, mark_for_caching
from galpi.integrations.pydantic_ai.messages import Writer, as_sent, is_question, is_result, read
from galpi.messages.message import Message
from galpi.messages.turns import last_turn_start
from galpi.turn import Turn

Messages = Sequence[ai.ModelMessage]


class Run:
    """Opens a turn at the run's first request, adds its tool calls, and stores it at the end."""

    def __init__(self, chat: Conversation, budget: int | None, documents: DocumentSource) -> None:
        self._chat = chat
        self._budget = budget
        self._documents = documents
        self.stack = AsyncExitStack()  # holds the turn
        self._turn: Turn | None = None
        self._given = 0  # how many of the running turn's messages it has
        self._asked: list[Message] = []
        self._has_system = False
        self._model: str | None = None
        self.history: Messages = ()  # the framework's own list, which grows as the run goes on

    async def messages_to_send(
        self, messages: Messages, parameters: ModelRequestParameters, model: Model[Any]
    ) -> list[ai.ModelMessage]:
        """The turn's context, as the messages of the next request."""
        ends_in_question = len(messages) > 1 and is_question(messages[-1])
        if self._turn and ends_in_question and self._asked != read(messages[-1:]):
            await self.finish(messages[:-1])  # the user has spoken again during the run
        running = _running(messages)
        if self._turn is None:
            self._model = model.model_name
            unseen = await self._unseen(messages)
            self._asked = read(running[:1])
            question = "\n".join(message.text for message in self._asked)
            documents = await self._documents.afor_turn(question, question)
            turn = self._new_turn(unseen, _system_parts(messages), parameters, documents)
            self._turn = await self.stack.enter_async_context(turn)
            self._given = len(read(running))
        self._add_results(self._turn, read(running))
        context = self._turn.context.unwritten
        system = [
            ai.SystemPromptPart(m.text) for m in context[:1] if m.role == "system" and not self._has_system
        ]
        dialogue = [message for message in context if message.role != "system"]
        end = last_turn_start(dialogue) + 1
        tools = [*parameters.function_tools, *parameters.output_tools]
        traits = self._turn.context.target.model
        reasoning_for = None if kept_reasoning(traits, tools) == "none" else model.system
        writer = Writer(running, reasoning_for, fills_in=traits.wants_reasoning)
        first, *history = writer.write(dialogue[:end])
        assert isinstance(first, ai.ModelRequest)
        lead = [*system, *_system_parts(messages), *_framework_parts(running[0])]
        return [
            replace(first, parts=[*lead, *first.parts]),
            *history,
            *_as_in_context(running[1:], dialogue[end:]),
        ]

    def mark(self, request: ModelRequestContext, messages: Messages) -> None:
        """Add cache marks to the request, which holds `messages_to_send` for these messages."""
        assert self._turn
        if any(map(is_question, request.messages)):
            keep_callers_points(request, _running(messages)[0])
            mark_for_caching(request, self._turn.context.target)

    async def finish(self, messages: Messages) -> None:
        """Store the turn. Results that end a run, as an output tool's do, follow its last answer."""
        turn = self._turn
        if turn is None:
            return
        new = read(_running(messages))[self._given :]
        last = max((n for n, message in enumerate(new) if message.role == "assistant"), default=None)
        turn.add(new[:last])
        await turn.areply("" if last is None else new[last])
        self._turn = None
        if last is not None and new[last + 1 :]:
            await self._chat.aadd(new[last + 1 :])

    def keep_what_was_done(self, messages: Messages) -> None:
        """Give the turn its finished calls and any partial answer, before it ends with an error."""
        if self._turn and not self._turn.answer:
            dialogue = read(_running(messages))
            self._add_results(self._turn, dialogue)
            last = messages[-1]
            cut_off = isinstance(last, ai.ModelResponse) and last.state in ("interrupted", "incomplete")
            if cut_off and len(dialogue) > self._given:
                self._turn.write(dialogue[-1].text)

    async def _unseen(self, messages: Messages) -> Messages:
        """Earlier runs of this conversation are stored already. Any other history is the caller's own."""
        earlier = messages[: -len(_running(messages))]
        answers = [n for n, message in enumerate(earlier) if isinstance(message, ai.ModelResponse)]
        if (
            not answers
            or earlier[answers[-1]].conversation_id != self._chat.id
            or not await self._chat.aexists()
        ):
            return messages
        return messages[answers[-1] + 1 :]

    def _new_turn(
        self,
        messages: Messages,
        system: Sequence[ai.SystemPromptPart],
        parameters: ModelRequestParameters,
        documents: list[object],
    ) -> Turn:
        texts = [part.content for part in (*system, *(parameters.instruction_parts or ()))]
        self._has_system = bool(texts)
        tools = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters_json_schema}
            for tool in (*parameters.function_tools, *parameters.output_tools)
        ]
        sent = [*(("system", text) for text in texts), *read(messages)]
        return self._chat.turn_for(
            sent, tools=tools, documents=documents, budget=self._budget, model=self._model
        )

    def _add_results(self, turn: Turn, dialogue: Sequence[Message]) -> None:
        """An answer after the last result is left for later: the run may yet reject it."""
        end = max((n for n, message in enumerate(dialogue, 1) if message.role == "tool"), default=0)
        if end > self._given:
            turn.add(dialogue[self._given : end])
            self._given = end


def _running(messages: Messages) -> Messages:
    """The last question and all after it."""
    return messages[max((n for n, message in enumerate(messages) if is_question(message)), default=0) :]


def _system_parts(messages: Messages) -> list[ai.SystemPromptPart]:
    return [
        part for message in messages[:1] for part in message.parts if isinstance(part, ai.SystemPromptPart)
    ]


def _framework_parts(question: ai.ModelMessage) -> list[ai.ModelRequestPart]:
    """What the framework has put beside the question, other than system prompts."""
    parts = question.parts if isinstance(question, ai.ModelRequest) else ()
    return [part for part in parts if not isinstance(part, ai.UserPromptPart | ai.SystemPromptPart)]


def _as_in_context(calls: Messages, context: Sequence[Message]) -> list[ai.ModelMessage]:
    """The run's own objects, which hold its reasoning, with the results as the budget allows."""
    sent = [message for message in context if message.role == "tool"]
    results = iter(sent)
    return [
        as_sent(message, list(islice(results, count)))
        if isinstance(message, ai.ModelRequest) and (count := _results_in(message))
        else message
        for message in without_folded(calls, _results_in, len(sent))
    ]


def _results_in(message: ai.ModelMessage) -> int:
    return sum(map(is_result, message.parts))
