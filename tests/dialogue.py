"""Short ways to write and read conversations in tests."""

import base64
import json
import os
import struct

from galpi.testing.conformance.conversations import say, texts

__all__ = ["A", "S", "T", "U", "calls", "filler", "png", "roles", "say", "sent_text", "texts"]


def S(text):
    return {"role": "system", "content": text}


def U(content, **fields):
    return {"role": "user", "content": content, **fields}


def A(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def T(id, content="done"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def calls(*ids, name="look_up", arguments="{}", text=None):
    listed = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}} for id in ids
    ]
    return A(text, tool_calls=listed)


def filler(turns, start=0):
    return [
        message
        for n in range(start, start + turns)
        for message in (
            U(f"Question {n} is about routine item {n}."),
            A(f"Answer {n}: nothing unusual there."),
        )
    ]


def roles(messages):
    return "".join((m["role"] if isinstance(m, dict) else m.role)[0].upper() for m in messages)


def sent_text(context):
    return json.dumps(context.messages, ensure_ascii=False)


def png(width, height):
    """Base64 with a PNG's header, and as large as a real picture."""
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)
    return base64.b64encode(header + os.urandom(600_000)).decode()
