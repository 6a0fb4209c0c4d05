"""Messages as plain text, for people and for quoting."""

import re

import msgspec

from galpi.messages.message import File, Image, Json, Message, Text, ToolCall

# Reasoning that opens an answer. It may be cut off, and some servers put the opening tag in the prompt.
_THINKING = re.compile(
    r"(?:\s*<(think|thinking|thought)>.*?(?:</\1>|\Z))+\s*|(?:(?!<think>|```).)*?^</think>$\s*", re.S | re.M
)


def as_text(message: Message) -> str:
    """What the message says, with calls written out and media named."""
    if isinstance(message.content, str):
        return message.content
    lines = []
    for part in message.content:
        if isinstance(part, Text):
            lines.append(part.text)
        elif isinstance(part, ToolCall):
            lines.append(f"{part.name}({part.arguments})")
        elif isinstance(part, File):
            lines.append(f"[file {part.filename}]")
        elif isinstance(part, Image):
            lines.append("[image]")
    return "\n".join(lines)


def chat_text(message: Json) -> str:
    """What an OpenAI Chat dict says, with calls written out and other parts named."""
    content = message["content"] or []
    lines = (
        [content] if isinstance(content, str) else [part.get("text", f"[{part['type']}]") for part in content]
    )
    for call in message.get("tool_calls", ()):
        called = call.get("function") or call["custom"]
        lines.append(f"{called['name']}({called.get('arguments', called.get('input'))})")
    return "\n".join(lines)


def as_record(message: Message) -> Json:
    """The message for JSON output: all that was said, and none of the store's bookkeeping."""
    record = {"id": message.id, "role": message.role, "text": message.text, **msgspec.to_builtins(message)}
    for key in ("n", "nonce", "by", "offset", "prefix"):
        record.pop(key, None)
    if isinstance(message.content, str):
        record.pop("content", None)  # "text" says the same
    return record


def opening_words(text: str, length: int) -> str:
    """The start of the text on one line."""
    line = " ".join(text[: length * 8].split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def visible_texts(message: Message) -> list[str]:
    """The texts of a message that a chat client keeps in its history.

    Clients drop old calls, results and images as they like, so those give no text here.
    """
    if message.role == "assistant":
        text = "" if message.tool_calls else without_thinking(message.text.strip())
        return [text] if text else []
    if message.role != "user":
        return []
    if isinstance(message.content, str):
        text = message.content.strip()
        return [text] if text else []
    texts = [part.text.strip() for part in message.content if isinstance(part, Text)]
    return [text for text in texts if text]


def as_text_without_thinking(message: Message) -> str:
    """Like `as_text`, but an answer loses the reasoning that it may begin with."""
    text = as_text(message)
    return without_thinking(text) if message.role == "assistant" else text


def without_thinking(text: str) -> str:
    """A model's answer without the reasoning that it may begin with. It is always the text's end."""
    thinking = _THINKING.match(text) if "<th" in text or "</think>" in text else None
    return text[thinking.end() :] if thinking else text
