"""The adapters. A time includes the framework's own work, around a model that answers at once."""

from agents import RunContextWrapper
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import convert_to_messages
from langgraph.store.base import PutOp
from pydantic_ai import Agent, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from benchmarks.doors.library import Door
from benchmarks.race.peers import graph_turn, history_turn, session_turn
from benchmarks.run import CHAT
from galpi.integrations.agents import GalpiSession
from galpi.integrations.langchain import GalpiChatMessageHistory, GalpiMiddleware
from galpi.integrations.langgraph import GalpiSaver, GalpiStore
from galpi.integrations.pydantic_ai import GalpiMemory


class Middleware(Door):
    async def open(self, stack):
        await super().open(stack)
        self._answers = []
        model = GenericFakeChatModel(messages=iter(self._answers.pop, None))
        self._agent = create_agent(model, middleware=[GalpiMiddleware(self.memory)])

    def turn(self, user, question, answer):
        self._answers.append(answer)
        self._agent.invoke({"messages": question}, {"configurable": {"thread_id": CHAT, "user_id": user}})


class ChainHistory(Door):
    def turn(self, user, question, answer):
        history_turn(GalpiChatMessageHistory(self.chat(user)))(question, answer)

    def context(self, user, question):
        return GalpiChatMessageHistory(self.chat(user)).messages

    def add(self, user, messages):
        GalpiChatMessageHistory(self.chat(user)).add_messages(convert_to_messages(messages))

    def erase(self, user):
        GalpiChatMessageHistory(self.chat(user)).clear()


class Session(Door):
    def turn(self, user, question, answer):
        return session_turn(GalpiSession(self.chat(user)), wrapper=RunContextWrapper(None))(question, answer)

    def context(self, user, question):
        return GalpiSession(self.chat(user)).get_items()

    def add(self, user, messages):
        return GalpiSession(self.chat(user)).add_items(messages)

    def messages(self, user, limit):
        return GalpiSession(self.chat(user)).get_items(limit)

    async def undo(self, user):
        session = GalpiSession(self.chat(user))
        assert await session.pop_item() and await session.pop_item()

    def erase(self, user):
        return GalpiSession(self.chat(user)).clear_session()


class PydanticAi(Door):
    async def open(self, stack):
        await super().open(stack)
        self._answers = []

        async def respond(messages, info):
            return ModelResponse([TextPart(self._answers.pop())])

        self._agent = Agent(FunctionModel(respond), capabilities=[GalpiMemory(self.memory)])

    def turn(self, user, question, answer):
        self._answers.append(answer)
        return self._agent.run(question, user_id=user, conversation_id=CHAT)


class Saver(Door):
    """The history is one thread's state."""

    has_policy = keeps_messages = False

    async def open(self, stack):
        await super().open(stack)
        self._start, self._turns = graph_turn(GalpiSaver(self.memory), self.site.talk.budget), {}

    async def load(self, user):
        history = self.site.history(user)
        await graph_turn(GalpiSaver(self.site.memory), self.site.talk.budget)(user, history)
        self._turns[user] = await self._start(user, [])

    async def warm(self, user):
        self.messages(user, None)

    def turn(self, user, question, answer):
        self._turns[user](question, answer)

    def messages(self, user, limit):
        assert GalpiSaver(self.memory, user=user).get_tuple({"configurable": {"thread_id": user}})

    def fork(self, user, id):
        GalpiSaver(self.memory, user=user).copy_thread(user, id)

    def erase(self, user):
        GalpiSaver(self.memory, user=user).delete_thread(user)


class ItemStore(Door):
    """Each message is an item."""

    keeps_messages = False

    async def load(self, user):
        puts = [PutOp(("notes",), m.id, {"text": m.text}) for m in self.site.chat(user).messages()]
        GalpiStore(self.site.memory, user=user).batch(puts)

    async def warm(self, user):
        self.search(user, next(self.site.exchanges)[0])

    def add(self, user, messages):
        self.edit(user, str(hash(messages[0]["content"])), messages[0]["content"])

    def messages(self, user, limit):
        assert GalpiStore(self.memory, user=user).search(("notes",), limit=limit)

    def list(self, user):
        assert GalpiStore(self.memory, user=user).list_namespaces()

    def search(self, user, query):
        GalpiStore(self.memory, user=user).search(("notes",), query=query)

    def edit(self, user, id, text):
        GalpiStore(self.memory, user=user).put(("notes",), id, {"text": text})

    def delete(self, user, id):
        GalpiStore(self.memory, user=user).delete(("notes",), id)
