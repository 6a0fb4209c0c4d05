"""One model call of an agent, as a turn. A turn that ends in tool calls stays open for the next."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any
from uuid import uuid4

from langchain.agents.middleware import ExtendedModelResponse, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import Command

from galpi.conversation import Conversation
from galpi.errors import ErasedError, InputError
from galpi.integrations.documents import DocumentSource
from galpi.integrations.langchain.agent_messages import BOOKMARK, AgentMessages, bookmark_at
from galpi.messages.formats.caching import read_marks
from galpi.messages.message import Message
from galpi.messages.turns import rest_of_turn
from galpi.models.langchain import name_of, with_cache_options
from galpi.turn import Turn


class ModelCall:
    """Finds the turn that a model call belongs to, builds its request, and stores its answer."""

    def __init__(
        self, chat: Conversation, request: ModelRequest[Any], budget: int | None, documents: DocumentSource
    ) -> None:
        self._chat = chat
        self._request = request
        self._budget = budget
        self._model = name_of(request.model)
        self._source = documents
        self._state = AgentMessages(request.state)
        own = [str(request.system_message.text)] if request.system_message else []
        self._system = "\n\n".join(dict.fromkeys(own + self._state.system)) or None
        self._tools = [t if isinstance(t, dict) else convert_to_openai_tool(t) for t in request.tools]
        self._question = list(takewhile(lambda message: message.type == "human", self._state.running))
        self._to_add: list[AnyMessage] = []

    def candidate_turns(self) -> Iterator[Turn]:
        """The ways to take the turn. Try the next when one meets a `ConflictError`."""
        state = self._state
        state.store(self._chat, running=False)
        asked = self._question[0].id if self._question else None
        if state.continues and state.running[-1].type == "tool":
            has_question = asked == state.question  # or trimming has taken the question
            if not (has_question and state.rewritten):
                yield self._turn_for(state.running[0 if has_question else len(self._question) :])
            if not has_question:
                return
        self._to_add = state.running[len(self._question) :]
        stored = self._stored_question()
        if stored:
            yield self._turn(replace=stored)
            self._drop_if_overtaken(stored)
        if state.earlier and not (state.bookmark or stored):  # the caller has sent a history
            yield self._turn_for([*state.earlier, *self._question])
        else:
            yield self._turn()

    def request(self, turn: Turn) -> ModelRequest[Any]:
        """The agent's request, with the turn's context for its messages."""
        turn.add(self._to_add)
        messages = turn.context.to("langchain")
        settings = with_cache_options(self._request.model, messages, self._request.model_settings)
        system = self._request.system_message
        if messages[0].type == "system":
            written = messages.pop(0)
            if not (system and system.text == written.text):
                system = written
            elif read_marks([written]) and not read_marks([system]):
                system = system.model_copy(update={"content": written.content})
        # The model's own objects hold more than galpi keeps, such as a provider's signatures.
        for n, original in zip(reversed(range(len(messages))), reversed(self._state.running), strict=False):
            if (
                isinstance(original, AIMessage)
                and original.tool_calls
                and original.tool_calls == getattr(messages[n], "tool_calls", None)
            ):
                messages[n] = original
        return self._request.override(messages=messages, system_message=system, model_settings=settings)

    def finish(self, turn: Turn, response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
        """Results that come with the answer, as a structured output's does, are stored by the next hook."""
        answer = response.result[0]
        answer.id = answer.id or str(uuid4())
        turn.reply(answer)
        return ExtendedModelResponse(
            response, Command(update={BOOKMARK: bookmark_at(self._state.question, answer)})
        )

    def _turn(self, replace: Message | None = None) -> Turn:
        if not self._question:
            raise InputError("The agent's messages hold no question from the user.")
        return self._chat.turn(
            self._question,
            system=self._system,
            tools=self._tools,
            documents=self._documents(),
            budget=self._budget,
            model=self._model,
            replace=replace,
        )

    def _turn_for(self, messages: list[AnyMessage]) -> Turn:
        system = [("system", self._system)] if self._system else []
        return self._chat.turn_for(
            [*system, *messages],
            tools=self._tools,
            documents=self._documents(),
            budget=self._budget,
            model=self._model,
        )

    def _documents(self) -> list[object]:
        question = "\n".join(str(message.text) for message in self._question)
        turn = (self._chat.user, self._chat.id, self._state.question, question)
        return self._source.for_turn(turn, question)

    def _stored_question(self) -> Message | None:
        """The running turn's question, if galpi has it already."""
        id = self._state.question
        if not self._state.continues:  # only a retry has stored it
            return next((m for m in self._chat.messages(role="user", limit=1) if m.source_id == id), None)
        with suppress(InputError):
            return self._chat.message(id or "")
        raise ErasedError("The turn that this run continues was deleted meanwhile. Nothing was stored.")

    def _drop_if_overtaken(self, question: Message) -> None:
        """Another run's question closed this turn while its tools ran. It is stored again, after that one."""
        rest = list(rest_of_turn(self._chat.messages(after=question)))
        if self._state.continues and rest and rest[-1].interrupted:
            self._chat.delete([question, *rest])
