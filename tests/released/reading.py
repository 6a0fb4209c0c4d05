"""What the script that wrote the stores and the tests that open them have in common."""

import json
from pathlib import Path

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from galpi.integrations.langgraph import GalpiSaver, GalpiStore

STORES = Path(__file__).with_name("format1")
KEY = bytes(range(32))
THREAD = {"configurable": {"thread_id": "booking", "user_id": "sam"}}

# Named one by one, so that a field added later changes nothing here.
MESSAGE_FIELDS = (
    *("id", "role", "content", "name", "tool_call_id", "is_error"),
    *("at", "metadata", "interrupted", "source_id", "edited_at"),
)
PART_FIELDS = {"Text": ("text",), "Image": ("url", "detail"), "ToolCall": ("id", "name", "arguments")}
FACT_FIELDS = ("id", "text", "key", "at", "conversation", "message_id")
TRACE_FIELDS = ("budget", "tokens", "unabridged")
TRACE_ENTRY_FIELDS = ("part", "sent", "tokens")
CONVERSATION_FIELDS = ("id", "title", "created_at", "updated_at", "messages", "metadata")
EVENT_FIELDS = ("at", "user", "action", "conversation", "count")


def booking_graph(memory):
    """A graph that stops to ask for a confirmation."""

    def confirm(state):
        return {"messages": [AIMessage(f"Booked: {interrupt('Shall I book it?')}")]}

    builder = StateGraph(MessagesState).add_node(confirm).add_edge(START, "confirm")
    return builder.compile(checkpointer=GalpiSaver(memory), store=GalpiStore(memory))


def read_conversations(user):
    return [fields(info, CONVERSATION_FIELDS) for info in user.conversations()]


def read_messages(memory, user):
    """By conversation."""
    chats = [memory.conversation(info.id, user=user) for info in memory.user(user).conversations()]
    return {chat.id: [fields(message, MESSAGE_FIELDS) for message in chat.messages()] for chat in chats}


def read_traces(chat):
    """By the id of each turn's last message."""
    traces = {}
    for usage in chat.usage():
        trace = chat.trace(usage.message_id)
        entries = [fields(entry, TRACE_ENTRY_FIELDS) for entry in trace.entries]
        traces[usage.message_id] = fields(trace, TRACE_FIELDS) | {"entries": entries}
    return traces


def read_audit(memory):
    return [fields(event, EVENT_FIELDS) for event in memory.admin.audit()]


def fields(record, names):
    """The named fields that are set, as JSON's types."""
    values = {name: getattr(record, name) for name in names if getattr(record, name)}
    return json.loads(json.dumps(values, default=_jsonable))


def _jsonable(value):
    if hasattr(value, "isoformat"):
        return value.isoformat()
    names = PART_FIELDS[type(value).__name__]
    return {name: getattr(value, name) for name in names}
