"""Which user a thread or an item belongs to."""

from typing import Self

from langchain_core.runnables import RunnableConfig

from galpi.errors import InputError
from galpi.integrations.runs import setting
from galpi.messages.limits import checked_id


class OwnedId(str):
    """A thread id that knows its user. LangGraph makes a subgraph's config from the thread id alone."""

    user: str

    def __str__(self) -> Self:
        return self


def owner(fixed: str | None, config: RunnableConfig | None) -> str | None:
    """The user whom the config names, or else `fixed`, the user that the adapter was made for."""
    named = setting(config, "user_id")
    thread = setting(config, "thread_id")
    if named is None and isinstance(thread, OwnedId):
        named = thread.user
    user = fixed if named is None else checked_id(named, "user_id")
    if fixed not in (None, user):
        raise InputError(f"This was made for the user {fixed!r}, but the config names {user!r}. Drop one.")
    return user
