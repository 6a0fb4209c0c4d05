"""The peers' systems. This runs in the peers' own environment too, so it imports nothing of galpi's."""

import sqlite3
from contextlib import closing
from itertools import count

from benchmarks.inputs.talk import as_messages
from benchmarks.race import mem0

BUDGET = 3_000  # galpi's default
NEWEST = 40  # the messages that a session reads: about as many as fit the budget


def bare_commit(path, stack):
    """SQLite's floor: one synced transaction that inserts the two texts."""
    db = stack.enter_context(closing(sqlite3.connect(path)))
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
    db.execute("CREATE TABLE messages (text)")

    def turn(question, answer):
        with db:
            db.executemany("INSERT INTO messages VALUES (?)", [(question,), (answer,)])

    async def start(user, history):
        return turn

    return start


def session_turn(session, **passed):
    """The calls that the Agents SDK's runner makes in a turn."""
    ids = count()

    async def turn(question, answer):
        assert await session.get_items(**passed)
        await session.add_items([{"role": "user", "content": question}], **passed)
        content = [{"type": "output_text", "text": answer, "annotations": []}]
        item = {"id": f"msg_{next(ids)}", "type": "message", "role": "assistant", "status": "completed"}
        await session.add_items([item | {"content": content}], **passed)

    return turn


def read_and_add(session):
    async def turn(question, answer):
        assert await session.get_items(NEWEST)
        await session.add_items(as_messages([(question, answer)]))

    return turn


def graph_turn(saver):
    """A one-node graph that trims the history by estimated tokens, and answers."""
    from langchain_core.messages import trim_messages
    from langgraph.graph import START, MessagesState, StateGraph

    answers = []

    def respond(state):
        assert trim_messages(
            state["messages"], max_tokens=BUDGET, token_counter="approximate", start_on="human"
        )
        return {"messages": [("ai", answers.pop())]}

    graph = StateGraph(MessagesState).add_node(respond).add_edge(START, "respond").compile(saver)

    async def start(user, history):
        config = {"configurable": {"thread_id": user, "user_id": user}}
        if history:
            graph.update_state(config, {"messages": history})

        def turn(question, answer):
            answers.append(answer)
            graph.invoke({"messages": [("human", question)]}, config)

        return turn

    return start


def history_turn(history):
    """What a LangChain chain asks of its history."""
    from langchain_core.messages import AIMessage, HumanMessage

    def turn(question, answer):
        assert history.messages
        history.add_messages([HumanMessage(question), AIMessage(answer)])

    return turn


def sqlite_session(turn_of):
    def system(path, stack):
        from agents import SQLiteSession

        async def start(user, history):
            session = stack.enter_context(closing(SQLiteSession(user, path)))
            await session.add_items(history)
            return turn_of(session)

        return start

    return system


def sqlite_saver(path, stack):
    from langgraph.checkpoint.sqlite import SqliteSaver

    return graph_turn(stack.enter_context(SqliteSaver.from_conn_string(path)))


def langchain(url, stack):
    from uuid import uuid4

    from langchain_core.messages import convert_to_messages

    if url.startswith("postgresql"):
        import psycopg
        from langchain_postgres import PostgresChatMessageHistory

        connection = stack.enter_context(psycopg.connect(url))
        PostgresChatMessageHistory.create_tables(connection, "history")

        def opened(id):
            return PostgresChatMessageHistory("history", id, sync_connection=connection)
    elif url.startswith("redis"):
        from langchain_community.chat_message_histories import RedisChatMessageHistory

        def opened(id):
            return RedisChatMessageHistory(id, url)
    else:
        from langchain_mongodb import MongoDBChatMessageHistory

        def opened(id):
            return MongoDBChatMessageHistory(url, id)

    async def start(user, history):
        (held := opened(str(uuid4()))).add_messages(convert_to_messages(history))
        return history_turn(held)

    return start


def agents_sdk(url, stack):
    from agents.extensions import memory

    def opened(id):
        if url.startswith("postgresql"):
            asynchronous = url.replace("postgresql:", "postgresql+asyncpg:")
            return memory.SQLAlchemySession.from_url(id, url=asynchronous, create_tables=True)
        if url.startswith("redis"):
            return memory.RedisSession.from_url(id, url=url)
        return memory.MongoDBSession.from_uri(id, uri=url)

    async def start(user, history):
        await (session := opened(user)).add_items(history)
        return read_and_add(session)

    return start


def langgraph(url, stack):
    if url.startswith("postgresql"):
        from langgraph.checkpoint.postgres import PostgresSaver

        (saver := stack.enter_context(PostgresSaver.from_conn_string(url))).setup()
        return graph_turn(saver)
    from langgraph.checkpoint.mongodb import MongoDBSaver

    return graph_turn(stack.enter_context(MongoDBSaver.from_conn_string(url)))


SYSTEMS = {
    "bare commit": bare_commit,
    "SQLiteSession": sqlite_session(read_and_add),
    "SQLiteSession, as run": sqlite_session(session_turn),
    "SqliteSaver": sqlite_saver,
    "LangChain": langchain,
    "Agents SDK": agents_sdk,
    "LangGraph": langgraph,
    "mem0": mem0.searching,
}
