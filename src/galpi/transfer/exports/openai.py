"""An export as OpenAI JSON Lines: one conversation a line, as it was stored."""

import msgspec

from galpi.messages.formats import chat
from galpi.messages.message import Json, Message
from galpi.transfer.exports.document import Export, message_of


def as_openai_lines(export: Export) -> str:
    lines = (
        {"messages": [_written(message_of(record)) for record in conversation.messages]}
        for conversation in export.conversations
        if conversation.messages
    )
    return msgspec.json.Encoder().encode_lines(lines).decode()


def _written(message: Message) -> Json:
    written = chat.write_alone(message)
    return written | {"name": message.name} if message.name and message.role == "tool" else written
