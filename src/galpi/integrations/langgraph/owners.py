"""Which user a thread or an item belongs to."""

from typing import Self

from langchain_core.runnables import RunnableConfig

from galpi.errors import InputError
from galpi.integrations.runs import setting
from galpi.memory import Memory
from galpi.messages.limits import checked_id
from galpi.session.session import UserSession


class OwnedId(str):
    """A thread id that knows its user. LangGraph makes a subgraph's config from the thread id alone."""

    user: str

    def __str__(self) -> Self:
        return self


def owner(fixed: str | None, config: RunnableConfig | None) -> str | None:
    named = setting(config, "user_id")
    if named is None and isinstance(thread := setting(config, "thread_id"), OwnedId):
        named = thread.user
    user = fixed if named is None else checked_id(named, "user_id")
    if fixed not in (None, user):
        raise InputError(f"This was made for the user {fixed!r}, but the config names {user!r}. Drop one.")
    return user


def session_of(memory: Memory, user: str) -> UserSession:
    return memory._engine.session(user)
