"""An agent that reads the files of this folder, in loops of any length, and can search its own memory.

pip install ".[openai]" && OPENAI_API_KEY=... python examples/coding_agent.py
"""

import json
import sys
from pathlib import Path

from openai import OpenAI

from galpi import Memory

SYSTEM = "You answer questions about the code in this folder."
READ_FILE = {
    "type": "function",
    "function": {
        "name": "read_file",
        "description": "Read a file, or list a folder.",
        "parameters": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
    },
}
MOST_STEPS = 200

client = OpenAI()


def read_file(arguments):
    try:
        path = Path(json.loads(arguments)["path"]).resolve()
        if any(part.startswith(".") for part in path.relative_to(Path.cwd()).parts):
            return "Error: hidden files are not read."
        return "\n".join(entry.name for entry in path.iterdir()) if path.is_dir() else path.read_text()
    except (OSError, ValueError, KeyError, TypeError) as error:
        return f"Error: {error}"


def answer(chat, question):
    memory_tools = chat.tools()
    with chat.turn(question, system=SYSTEM, tools=[READ_FILE, *memory_tools]) as turn:
        for _ in range(MOST_STEPS):
            # However long the loop grows, this fits the budget, with the newest result whole.
            response = client.chat.completions.create(model="gpt-5-mini", **turn.context.to("chat"))
            calls = response.choices[0].message.tool_calls
            if not calls:
                return turn.reply(response).text
            turn.add(response)
            for call in calls:
                if call.function.name in memory_tools.names:
                    turn.add(memory_tools.run(call))
                else:
                    result = read_file(call.function.arguments)
                    turn.add({"role": "tool", "tool_call_id": call.id, "content": result})
        return turn.reply("I could not find that out.").text


with Memory("chat.db", budget=32_000, long_term=True) as memory:
    chat = memory.conversation(sys.argv[1] if sys.argv[1:] else "work", user="me")
    for question in filter(None, map(str.strip, sys.stdin)):
        print(answer(chat, question))
