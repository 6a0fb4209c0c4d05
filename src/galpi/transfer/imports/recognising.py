"""What a JSON value is. The formats tell themselves apart by their structure."""

from typing import Any

_FORMAT_BY_KEY = {"mapping": "chatgpt", "chat_messages": "claude", "current_node": "chatgpt"}


def format_of(value: Any) -> str | None:
    """The name of the format that this conversation is in, or None if it is no conversation."""
    if isinstance(value, list):
        if not any(map(is_message, value)):
            return None
        return "sharegpt" if isinstance(value[0], dict) and "from" in value[0] else "openai"
    if not isinstance(value, dict):
        return None
    if value.get("format") == "galpi" or {"exported_at", "statements"} <= value.keys():
        return "galpi"
    if marked := next((format for key, format in _FORMAT_BY_KEY.items() if key in value), None):
        return marked
    if isinstance(value.get("chat"), dict) or isinstance(value.get("history"), dict):
        return "open-webui"
    if "messages" in value:
        return "openai"
    if "conversations" in value:
        return "sharegpt"
    return "chatgpt" if "create_time" in value else None


def conversations_in(value: Any) -> list[Any]:
    """The conversations in a value that is a list of them. Empty for any other value."""
    if isinstance(value, dict) and format_of(value) == "sharegpt":
        value = value.get("conversations")
    holds = isinstance(value, list) and any(map(format_of, value)) and not is_message(value[0])
    return value if holds else []


def downloads_in(value: Any) -> list[str]:
    """If the value is the manifest of a Claude export, the names of the archives that hold conversations."""
    files = value.get("data_files") if isinstance(value, dict) else None
    if not isinstance(files, list):
        return []
    names = [str(file.get("filename")) for file in files if isinstance(file, dict)]
    return [name for name in names if name.startswith("conversations")] or ["each conversations archive"]


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return isinstance(value, list) and len(value) == 2 and isinstance(value[0], str)
    return "role" in value or (("type" in value or "from" in value) and not format_of(value))
