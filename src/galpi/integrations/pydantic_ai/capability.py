"""Memory for a Pydantic AI agent."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability, WrapRunHandler
from pydantic_ai.models import ModelRequestContext

from galpi.conversation import Conversation
from galpi.errors import InputError
from galpi.integrations.documents import Documents, DocumentSource
from galpi.integrations.pydantic_ai.messages import separated
from galpi.integrations.pydantic_ai.run import Run
from galpi.memory import Memory
from galpi.messages.message import Json
from galpi.tools.schemas import FUNCTIONS


@dataclass
class GalpiMemory(AbstractCapability[Any]):
    """Builds each request's messages, and records the run under its `conversation_id` and `user_id`.

    `documents` are texts, or a function from the question to texts. `tools` adds the memory tools.
    """

    memory: Memory
    _: KW_ONLY
    budget: int | None = None
    documents: Documents = None
    tools: bool = False
    _run: Run | None = field(default=None, repr=False)

    @classmethod
    def get_serialization_name(cls) -> None:
        """An open store cannot be written in an agent's spec."""

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return (
            FunctionToolset([self._tool(function) for function in FUNCTIONS.values()]) if self.tools else None
        )

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return replace(self, _run=Run(self._chat(ctx), self.budget, DocumentSource(self.documents)))

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        assert self._run
        async with self._run.stack:
            try:
                result = await handler()
            except BaseException:
                self._run.keep_what_was_done(separated(self._run.history, ctx.prompt))
                raise
            await self._run.finish(separated(result.all_messages(), ctx.prompt))
        return result

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        assert self._run
        self._run.history = ctx.messages
        messages = separated(ctx.messages, ctx.prompt)
        request_context.messages = await self._run.messages_to_send(
            messages, request_context.model_request_parameters, request_context.model
        )
        self._run.mark(request_context, messages)
        return request_context

    def _chat(self, ctx: RunContext[Any]) -> Conversation:
        if ctx.user_id is None or ctx.conversation_id is None:
            raise InputError(
                'The run has no user. Use agent.run(..., user_id="jimin", conversation_id="c-1").'
            )
        return self.memory.conversation(ctx.conversation_id, user=ctx.user_id)

    def _tool(self, function: Json) -> Tool[Any]:
        async def run(ctx: RunContext[Any], /, **arguments: Any) -> str:
            return await self._chat(ctx).tools().aanswer(function["name"], arguments)

        return Tool.from_schema(
            run, function["name"], function["description"], function["parameters"], takes_ctx=True
        )
