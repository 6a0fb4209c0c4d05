"""The library, called directly."""

from benchmarks.race import ours
from benchmarks.run import CHAT
from galpi import Memory, Policy


class Door:
    in_process = True
    has_policy = True
    keeps_messages = True  # in the user's conversation

    def __init__(self, site, policy):
        self.site, self.policy = site, policy

    async def open(self, stack):
        policy = getattr(Policy, self.policy)(budget=self.site.talk.budget)
        self.memory = stack.enter_context(Memory(self.site.location, policy=policy))

    async def load(self, user):
        """Put the user's history where this door looks for it."""

    async def warm(self, user):
        self.chat(user).context(next(self.site.exchanges)[0])

    def chat(self, user):
        return self.memory.conversation(CHAT, user=user)


class Sync(Door):
    prefix = ""

    def turn(self, user, question, answer):
        return ours.turn(self.chat(user), question, answer)

    def context(self, user, question):
        return self._context(self.chat(user), question)

    events = context

    def greeting(self, user):
        return self._context(self.chat(user), None)

    def notes(self, user, question):
        return self._context(self.memory.conversation("new", user=user), question)

    def trace(self, user, id):
        assert self.chat(user).trace(id).messages

    def dated(self, user, query, since):
        return self._call(self.memory.user(user), "search", query, since=since)

    def search_tool(self, user, query):
        return self._call(self.chat(user).tools(), "answer", "search_memory", {"query": query})

    def remember_tool(self, user, text):
        return self._call(self.chat(user).tools(), "answer", "remember", {"text": text})

    def add(self, user, messages):
        return self._call(self.chat(user), "add", messages)

    def messages(self, user, limit):
        return self._call(self.chat(user), "messages", limit=limit)

    def list(self, user):
        return self._call(self.memory.user(user), "conversations")

    def search(self, user, query):
        return self._call(self.memory.user(user), "search", query)

    def facts(self, user):
        return self._call(self.memory.user(user), "facts")

    def edit(self, user, id, text):
        return self._call(self.chat(user), "edit", id, text)

    def delete(self, user, id):
        return self._call(self.chat(user), "delete", id)

    def undo(self, user):
        return self._call(self.chat(user), "undo")

    def fork(self, user, id):
        return self._call(self.chat(user), "fork", id)

    def export(self, user):
        return self._call(self.memory.user(user), "export")

    def import_(self, user, path):
        return self._call(self.memory.user(user), "import_", path)

    def erase(self, user):
        return self._call(self.chat(user), "erase")

    def _context(self, chat, question):
        return chat.context(question).messages

    def _call(self, handle, name, *arguments, **options):
        return getattr(handle, self.prefix + name)(*arguments, **options)


class Async(Sync):
    prefix = "a"

    def turn(self, user, question, answer):
        return ours.async_turn(self.chat(user), question, answer)

    async def trace(self, user, id):
        assert (await self.chat(user).atrace(id)).messages

    async def _context(self, chat, question):
        return (await chat.acontext(question)).messages
