"""What Open WebUI sends beside a conversation: its ids, its side requests, and retrieved text."""

import re
from collections.abc import Mapping
from typing import Any

USER_HEADER = "x-openwebui-user-id"
CHAT_HEADER = "x-openwebui-chat-id"
TASK_HEADER = "x-openwebui-task"  # sent only if the operator adds it, as "{{TASK}}"

_UNSAVED_CHATS = ("temporary:", "local:", "channel:")
# How its task prompts begin: for titles, tags, follow-ups, queries and summaries, and then the others.
_TASK = re.compile(
    r"### Task:\n"
    r"|Available Tools: "
    r"|Your task is to reflect the speaker's likely facial expression"
    r"|You are Open WebUI's private memory reviewer"
)
_MERGING_TASK = "You have been provided with a set of responses from various models"  # the one that streams
# A task prompt of the operator's own still quotes the chat.
_QUOTED_CHAT = re.compile(r"<chat_history>|\bUSER: .*?\nASSISTANT: ", re.S)
_CONTEXT_END = re.compile(r"</source>\s*</context>\s*")


def is_side_request(headers: Mapping[str, str], messages: list[Any], *, stream: bool) -> bool:
    """Whether it is Open WebUI's own work, or a chat that it does not save itself."""
    if USER_HEADER not in headers and CHAT_HEADER not in headers:
        return False
    chat = headers.get(CHAT_HEADER) or headers.get("x-conversation-id")
    if headers.get(TASK_HEADER) or not chat or chat.startswith(_UNSAVED_CHATS):
        return True
    if not all(isinstance(message, dict) for message in messages):
        return False
    if [message.get("role") for message in messages if message.get("role") != "system"] != ["user"]:
        return False
    unwrapped, _ = without_retrieved_text(messages)
    texts = [text for message in unwrapped for text in _texts(message)]
    if not texts:
        return False
    if texts[-1].startswith(_MERGING_TASK):
        return True
    is_task = any(map(_TASK.match, texts)) or bool(_QUOTED_CHAT.search(texts[-1][:20_000]))
    return is_task and not stream


def without_retrieved_text(messages: list[Any]) -> tuple[list[Any], list[str]]:
    """The messages as the user wrote them, and the files or search results that were put before the last.

    After tool results, that text comes as a message of its own.
    """
    *earlier, last = messages or [None]
    if not (isinstance(last, dict) and last.get("role") == "user"):
        return messages, []
    retrieved, _ = _split(next(iter(_texts(last)), ""))
    if not retrieved:
        return messages, []
    content = last["content"]
    if isinstance(content, str):
        content = _split(content)[1]
    else:
        content = [part | {"text": _split(part["text"])[1]} if _is_text(part) else part for part in content]
        content = [part for part in content if not _is_text(part) or part["text"]]
    if not content and not (earlier and _is_result(earlier[-1])):
        return messages, []  # a file with no question
    return [*earlier, last | {"content": content}] if content else earlier, [retrieved]


def _split(text: str) -> tuple[str, str]:
    """The retrieved text with its instructions, and the question. A file may itself hold the closing tags."""
    ends = [match.end() for match in _CONTEXT_END.finditer(text)] if "<context>" in text else []
    return (text[: ends[-1]].strip(), text[ends[-1] :]) if ends else ("", text)


def _texts(message: dict[str, Any]) -> list[str]:
    content = message.get("content")
    if isinstance(content, list):
        return [part["text"] for part in content if _is_text(part)]
    return [content] if isinstance(content, str) else []


def _is_text(part: object) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)


def _is_result(message: object) -> bool:
    return isinstance(message, dict) and (message.get("role") == "tool" or "output" in message)
