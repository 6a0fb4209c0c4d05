"""The memory tools, for a model that the caller runs."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from galpi.server.access import Chat
from galpi.server.api.shapes import Json

router = APIRouter(prefix="/v1/users/{user:id}/conversations/{conversation:id}/tools", tags=["turns"])


class ToolMessage(BaseModel):
    """The result of a tool call, as an OpenAI Chat message."""

    role: Literal["tool"]
    tool_call_id: str
    content: str


@router.get("")
def list_tools(chat: Chat) -> list[Json]:
    """The schemas of `search_memory`, `read_memory`, `remember` and `forget`, as OpenAI Chat tools."""
    return chat.tools().schemas


@router.post("", response_model=ToolMessage)
def run_tool(chat: Chat, call: Json) -> object:
    """Run one of the model's calls. A mistake in its arguments comes back in the message, for the model."""
    return chat.tools().run(call)
