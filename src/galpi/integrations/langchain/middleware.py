"""Memory for `create_agent`."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langgraph.config import get_config
from langgraph.runtime import Runtime

from galpi.conversation import Conversation
from galpi.errors import ConflictError
from galpi.integrations.documents import Documents, DocumentSource
from galpi.integrations.langchain.agent_messages import (
    BOOKMARK,
    RUN_START,
    AgentMessages,
    Bookmark,
    RunStart,
    bookmark_at,
    run_start,
)
from galpi.integrations.langchain.model_call import ModelCall
from galpi.integrations.langchain.streaming import keeping_streamed_text
from galpi.integrations.langchain.tools import memory_tools
from galpi.integrations.runs import required_id
from galpi.memory import Memory
from galpi.threads import in_thread


class _State(AgentState[Any]):
    """The agent's state, with galpi's bookmark."""

    galpi_note: NotRequired[Annotated[Bookmark, PrivateStateAttr]]
    galpi_run: NotRequired[Annotated[RunStart, PrivateStateAttr]]


class GalpiMiddleware(AgentMiddleware[_State, Any]):
    """Builds each model call's context, and records the turn under the config's `thread_id` and `user_id`.

    `documents` are texts, or a function from the question to texts. `tools` adds the memory tools.
    """

    state_schema = _State

    def __init__(
        self, memory: Memory, *, budget: int | None = None, documents: Documents = None, tools: bool = False
    ) -> None:
        self._memory = memory
        self._budget = budget
        self._documents = DocumentSource(documents)
        self.tools = memory_tools(self._chat) if tools else []

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        """A run that fails leaves no bookmark, so note where each one begins."""
        return {RUN_START: run_start(state["messages"], state.get("galpi_run"))}

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return self.before_agent(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        call = ModelCall(self._chat(), request, self._budget, self._documents)
        with ExitStack() as stack:
            for candidate in call.candidate_turns():
                try:
                    turn = stack.enter_context(candidate)
                except ConflictError as error:
                    conflict = error
                else:
                    with keeping_streamed_text(turn):
                        response = handler(call.request(turn))
                    return call.finish(turn, response)
        raise conflict

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        call = ModelCall(self._chat(), request, self._budget, self._documents)
        candidates = call.candidate_turns()
        async with AsyncExitStack() as stack:
            while candidate := await in_thread(lambda: next(candidates, None)):
                try:
                    turn = await stack.enter_async_context(candidate)
                except ConflictError as error:
                    conflict = error
                else:
                    with keeping_streamed_text(turn):
                        response = await handler(call.request(turn))
                    return await in_thread(partial(call.finish, turn, response))
        raise conflict

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """A run can end with no model call after its last message, as with `return_direct`."""
        messages = AgentMessages(state)
        if not (messages.unseen or messages.rewritten):
            return None
        messages.store(self._chat(), running=True)
        return {BOOKMARK: bookmark_at(messages.question, messages.running[-1])}

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await in_thread(lambda: self.after_agent(state, runtime))

    def _chat(self) -> Conversation:
        config = get_config()
        return self._memory.conversation(
            required_id(config, "thread_id"), user=required_id(config, "user_id")
        )
