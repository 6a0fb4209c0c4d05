"""A store of any kind, filled with histories, for a door to open."""

import json
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from benchmarks.run import CHAT
from galpi import Memory
from galpi.stores.location import open_store
from tests.servers.launch import Servers

STORES = {
    "sqlite": "SQLite",
    "memory": "`:memory:`",
    "dir": "`dir:`",
    "postgres": "PostgreSQL",
    "redis": "Redis",
    "mongodb": "MongoDB",
}


class Site:
    """`memory` is the benchmark's own, for what is not timed. It shares no cache with a door's."""

    def __init__(self, location, memory, talk, users):
        self.location, self.memory, self.talk, self.users = location, memory, talk, users
        self.exchanges = talk.exchanges("features")

    def chat(self, user):
        return self.memory.conversation(CHAT, user=user)

    def history(self, user):
        """The user's stored messages, as OpenAI Chat dicts."""
        return json.loads(self.memory.user(user).export("openai"))["messages"]


class _Borrowed:
    """Lets several Memories open one `:memory:` store."""

    def __init__(self, store):
        self._store = store

    def __getattr__(self, name):
        return getattr(self._store, name)

    def close(self):
        pass


@contextmanager
def site_with(run, store, template, talk, users):
    """Raises `MissingServer` if the store's server is not installed."""
    with ExitStack() as stack:
        if store == "sqlite":
            location = run.copy_of(template)
            stack.callback(Path(location).unlink)
        else:
            location = _in_memory(stack) if store == "memory" else stack.enter_context(Servers())[store].url
            with Memory(template) as source:
                source.admin.copy(location)
        yield Site(location, stack.enter_context(Memory(location, budget=talk.budget)), talk, users)


def _in_memory(stack):
    store = stack.enter_context(closing(open_store(":memory:")))
    return lambda: _Borrowed(store)
