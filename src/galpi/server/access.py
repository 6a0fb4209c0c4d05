"""How a route gets at memory. Each way checks the caller first, so that no route can forget to."""

from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import Depends, Header, Request
from starlette.convertors import Convertor, register_url_convertor

from galpi import Conversation, InputError, Memory, User
from galpi.server.auth import Caller


def decoded_id(text: str) -> str:
    """An id from a path or a header, as UTF-8 that may be percent-encoded."""
    try:
        return unquote(text.encode("latin-1").decode(), errors="strict")
    except UnicodeError:
        raise InputError("An id must be UTF-8.") from None


class _Id(Convertor[str]):
    """The gate leaves these paths encoded, so that an id may hold a slash."""

    regex = "[^/]+"

    def convert(self, value: str) -> str:
        return decoded_id(value)

    def to_string(self, value: str) -> str:
        return quote(value, safe="")


register_url_convertor("id", _Id())


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


def memory_for(request: Request, user: str | None, *, write: bool) -> Memory:
    caller_of(request).allow(user, write=write)
    memory: Memory = request.app.state.memory
    return memory


async def _store(request: Request) -> Memory:
    return memory_for(request, None, write=request.method != "GET")


async def _user(request: Request, user: str) -> User:
    return memory_for(request, user, write=request.method != "GET").user(user)


async def _chat(request: Request, user: str, conversation: str) -> Conversation:
    return memory_for(request, user, write=request.method != "GET").conversation(conversation, user=user)


async def _chat_to_read(request: Request, user: str, conversation: str) -> Conversation:
    return memory_for(request, user, write=False).conversation(conversation, user=user)


WholeStore = Annotated[Memory, Depends(_store)]
OneUser = Annotated[User, Depends(_user)]
Chat = Annotated[Conversation, Depends(_chat)]
ChatToRead = Annotated[Conversation, Depends(_chat_to_read)]  # for a POST that stores and spends nothing
IdempotencyKey = Annotated[
    str | None,
    Header(description="A retry with the same key changes nothing more."),
]
