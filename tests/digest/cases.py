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
    """What is missing, what is wrongly there, and which of that stands with no later words."""
    chat = memory.conversation("c", user=user)
    for text in case["messages"]:
        chat.add([{"role": "user", "content": text}, {"role": "assistant", "content": "OK."}])
    memory.flush(user)
    facts = memory.user(user).facts()
    held = "\n".join(fact.text for fact in facts)
    bare = "\n".join(fact.text for fact in facts if not fact.later)
    wrong, unquoted = (
        [text for text in case["lacks"] if text.lower() in said.lower()] for said in (held, bare)
    )
    return [text for text in case["holds"] if text not in held], wrong, unquoted
