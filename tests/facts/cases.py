"""Cases for the rules: what a user says, and what their facts must and must not hold afterwards."""

import re
from pathlib import Path

FOLDER = Path(__file__).parent / "phrasings"


def read_cases(path):
    for line in path.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            said, _, expected = line.rpartition(" =>")
            marks = re.findall(r" ([+-])(.+?)(?= [+-]|$)", expected)
            yield {
                "messages": said.replace("\\n", "\n").split(" || "),
                "holds": [text for sign, text in marks if sign == "+"],
                "lacks": [text for sign, text in marks if sign == "-"],
            }


def outcome(memory, user, case):
    """What is missing, what is there though it should not be, and the facts."""
    chat = memory.conversation("c", user=user)
    for text in case["messages"]:
        chat.add([{"role": "user", "content": text}, {"role": "assistant", "content": "OK."}])
    memory.flush(user)
    facts = [fact.text for fact in memory.user(user).facts()]
    held = "\n".join(facts)
    missing = [text for text in case["holds"] if text not in held]
    return missing, [text for text in case["lacks"] if text.lower() in held.lower()], facts
