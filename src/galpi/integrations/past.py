"""History for a framework that asks for it before it tells the question."""

from galpi.conversation import Conversation
from galpi.messages.cost import with_content
from galpi.messages.message import Message, Text, content_of
from galpi.messages.repair import with_text_before

NO_ANSWER = Message("assistant", "[No answer]")
_NO_QUESTION = "…"


def past(chat: Conversation, budget: int | None, model: str | None = None) -> list[Message]:
    """A context without its question."""
    *messages, question = chat.context(_NO_QUESTION, budget=budget, model=model).unwritten
    quoted = question.text.removesuffix(_NO_QUESTION).strip()
    if not quoted:
        return messages
    # What stands before the question, such as today's date, moves to the first message.
    for index, message in enumerate(messages):
        if message.role == "user":
            messages[index] = with_text_before(quoted + "\n\n", message)
            return messages
    media = [part for part in question.parts if not isinstance(part, Text)]
    carrier = with_content(question, content_of([Text(quoted), *media]))
    return [*messages, carrier, Message("assistant", "OK.")]


def answered(messages: list[Message]) -> list[Message]:
    """So that roles still alternate when the next question follows one whose run failed."""
    return [*messages, NO_ANSWER] if messages and messages[-1].role == "user" else messages


def pieces(messages: list[Message]) -> list[list[Message]]:
    """Runs of messages that a writer can repair without merging any."""
    found: list[list[Message]] = []
    for message in messages:
        before = found[-1][-1] if found else None
        if before is None or (before.role == message.role != "tool" and not before.tool_calls):
            found.append([])
        found[-1].append(message)
    return found
