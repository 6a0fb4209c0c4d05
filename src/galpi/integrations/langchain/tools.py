"""The memory tools as LangChain tools."""

from collections.abc import Callable
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool

from galpi.conversation import Conversation
from galpi.messages.message import Json
from galpi.tools.schemas import FUNCTIONS


def memory_tools(current_chat: Callable[[], Conversation]) -> list[BaseTool]:
    """One agent serves every user, so each call asks whose run it is in."""
    return [_tool(function, current_chat) for function in FUNCTIONS.values()]


def _tool(function: Json, current_chat: Callable[[], Conversation]) -> BaseTool:
    def run(**arguments: Any) -> str:
        return current_chat().tools().answer(function["name"], arguments)

    async def arun(**arguments: Any) -> str:
        return await current_chat().tools().aanswer(function["name"], arguments)

    return StructuredTool(
        name=function["name"],
        description=function["description"],
        args_schema=function["parameters"],
        func=run,
        coroutine=arun,
    )
