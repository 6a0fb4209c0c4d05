"""The words of a message that a chat client keeps in its history."""

from galpi.messages.message import Message, Text


def spoken(message: Message) -> list[str]:
    """Clients drop old calls, results and images as they like, so those say nothing here."""
    if message.role not in ("user", "assistant"):
        return []
    if message.role == "assistant":
        return [text] if not message.tool_calls and (text := _answer_in(message.text.strip())) else []
    if isinstance(message.content, str):
        return [text] if (text := message.content.strip()) else []
    return [text for part in message.content if isinstance(part, Text) and (text := part.text.strip())]


def _answer_in(text: str) -> str:
    """Some models begin with their reasoning, which clients leave out of the history."""
    return text.partition("</think>")[2].lstrip() if text.startswith("<think>") else text
