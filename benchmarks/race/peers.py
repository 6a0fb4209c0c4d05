"""The peers' systems. This runs in the peers' own environment too, so it imports nothing of galpi's."""

import sqlite3
from contextlib import closing
from itertools import count
from time import perf_counter

from benchmarks.inputs.talk import turn_messages
from benchmarks.race import mem0

NEWEST = 40  # the messages that a session reads: it counts no tokens


def bare_commit(path, stack, budget):
    """SQLite's floor: one synced transaction that inserts the turn's texts."""
    db = stack.enter_context(closing(sqlite3.connect(path)))
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
    db.execute("CREATE TABLE messages (text)")

    def turn(*exchange):
        ready = perf_counter()
        with db:
            db.executemany("INSERT INTO messages VALUES (:content)", turn_messages(*exchange))
        return ready

    async def start(user, history):
        return turn

    return start


def session_turn(session, **passed):
    """The calls that the Agents SDK's runner makes in a turn."""
    ids = count()

    async def turn(question, answer, steps=()):
        assert await session.get_items(**passed)
        await session.add_items([{"role": "user", "content": question}], **passed)
        ready = perf_counter()
        if steps:
            await session.add_items(_as_items(*steps), **passed)
        content = [{"type": "output_text", "text": answer, "annotations": []}]
        item = {"id": f"msg_{next(ids)}", "type": "message", "role": "assistant", "status": "completed"}
        await session.add_items([item | {"content": content}], **passed)
        return ready

    return turn


def _as_items(calling, result):
    """A tool call and its result, as the Responses API has them."""
    [call] = calling["tool_calls"]
    return [
        {"type": "function_call", "call_id": call["id"], **call["function"]},
        {"type": "function_call_output", "call_id": call["id"], "output": result["content"]},
    ]


def read_and_add(session):
    async def turn(*exchange):
        assert await session.get_items(NEWEST)
        ready = perf_counter()
        await session.add_items(turn_messages(*exchange))
        return ready

    return turn


def graph_turn(saver, budget):
    """A one-node graph that trims the history by estimated tokens, and answers."""
    from langchain_core.messages import trim_messages
    from langgraph.graph import START, MessagesState, StateGraph

    answers = []
    readings = []

    def respond(state):
        assert trim_messages(
            state["messages"], max_tokens=budget, token_counter="approximate", start_on="human"
        )
        readings.append(perf_counter())
        return {"messages": answers.pop()}

    graph = StateGraph(MessagesState).add_node(respond).add_edge(START, "respond").compile(saver)

    async def start(user, history):
        config = {"configurable": {"thread_id": user, "user_id": user}}
        if history:
            graph.update_state(config, {"messages": history})

        def turn(question, answer, steps=()):
            answers.append([*steps, ("ai", answer)])
            graph.invoke({"messages": [("human", question)]}, config)
            return readings.pop()

        return turn

    return start


def history_turn(history):
    """What a LangChain chain asks of its history."""
    from langchain_core.messages import convert_to_messages

    def turn(*exchange):
        assert history.messages
        ready = perf_counter()
        history.add_messages(convert_to_messages(turn_messages(*exchange)))
        return ready

    return turn


def sqlite_session(turn_of):
    def system(path, stack, budget):
        from agents import SQLiteSession

        async def start(user, history):
            session = stack.enter_context(closing(SQLiteSession(user, path)))
            await session.add_items(history)
            return turn_of(session)

        return start

    return system


def sqlite_saver(path, stack, budget):
    from langgraph.checkpoint.sqlite import SqliteSaver

    return graph_turn(stack.enter_context(SqliteSaver.from_conn_string(path)), budget)


def langchain(url, stack, budget):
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


def agents_sdk(url, stack, budget):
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


def langgraph(url, stack, budget):
    if url.startswith("postgresql"):
        from langgraph.checkpoint.postgres import PostgresSaver

        (saver := stack.enter_context(PostgresSaver.from_conn_string(url))).setup()
        return graph_turn(saver, budget)
    from langgraph.checkpoint.mongodb import MongoDBSaver

    return graph_turn(stack.enter_context(MongoDBSaver.from_conn_string(url)), budget)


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
