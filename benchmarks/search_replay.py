"""How much evidence reaches a model that may call `search_memory` twice, on questions asked in other words.

    python -m benchmarks.search_replay                  replays the recorded calls
    python -m benchmarks.search_replay record FOLDER    records new ones

To record, it writes what the model would see to FOLDER/NAME.prompt.txt, and waits for NAME.reply.txt:
one tool call as JSON, or DONE. Whatever answers must see nothing else.
"""

import json
import runpy
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import mean

from galpi import Memory
from tests.shared_data import ROOT

SCORER = runpy.run_path(str(ROOT / "tools/recall_score.py"))
RECORDED = Path(__file__).parent / "inputs" / "search_calls.json"
MOST_CALLS = 2
SYSTEM = "You are the user's assistant. If you do not see what the question is about, search your memory."
HOW_TO_REPLY = (
    'Reply with one tool call as JSON, such as {"name": "search_memory", "arguments": {"query": "..."}}, '
    "or with DONE if you can answer. Calls left: "
)


class Question:
    """One question, and all that its model has been shown."""

    def __init__(self, name, chat, question, evidence):
        self.name = name
        self.calls = []
        self._evidence = evidence
        self._tools = chat.tools()
        asked_at = SCORER["utc"](question["asked_at"])
        context = chat.context(question["question"], system=SYSTEM, tools=self._tools, at=asked_at)
        self._shown = [(message.role, message.text) for message in context.unwritten]

    def search(self, arguments):
        self.calls.append(arguments)
        self._shown.append(("assistant", f"search_memory({json.dumps(arguments, ensure_ascii=False)})"))
        self._shown.append(("tool", self._tools.answer("search_memory", arguments)))

    def prompt(self):
        schema = json.dumps(self._tools.schemas[0], ensure_ascii=False)
        messages = [f"=== {role} ===\n{text}" for role, text in self._shown]
        left = MOST_CALLS - len(self.calls)
        return "\n\n".join([f"=== tools ===\n{schema}", *messages, f"===\n{HOW_TO_REPLY}{left}\n"])

    def score(self):
        text = SCORER["squeeze"](" ".join(text for role, text in self._shown if role != "assistant"))
        return mean(SCORER["shown"](evidence, text) for evidence in self._evidence)


def load_questions(stack):
    """The `paraphrase` questions, each in a new conversation of its user, with default settings."""
    for path in sorted((ROOT / "data/recall/korean-chat").glob("*.json")):
        user = json.loads(path.read_text(encoding="utf-8"))
        memory = stack.enter_context(Memory(":memory:", long_term=True, timezone="UTC"))
        texts = {}
        for conversation in user["conversations"]:
            messages = [dict(message) for message in conversation["messages"]]
            for message in messages:
                texts[message.pop("id")] = message["content"]
            chat = memory.conversation(conversation["id"], user="u")
            chat.add(messages, at=SCORER["utc"](conversation["at"]))
        memory.flush()
        chat = memory.conversation("new", user="u")
        for number, question in enumerate(user["questions"]):
            if question["category"] == "paraphrase":
                evidence = [texts[id] for id in question["evidence"]]
                yield Question(f"{path.stem}-{number}", chat, question, evidence)


def record(questions, folder):
    """Ask all the questions at once, and go on with each as its reply comes."""

    def ask(question):
        name = f"{question.name}.{len(question.calls) + 1}"
        (folder / f"{name}.prompt.txt").write_text(question.prompt(), encoding="utf-8")
        return folder / f"{name}.reply.txt"

    folder.mkdir(parents=True, exist_ok=True)
    waiting = {ask(question): question for question in questions}
    (folder / "READY").touch()
    while waiting:
        time.sleep(1)
        for path in [path for path in waiting if path.exists() and path.stat().st_size]:
            question = waiting.pop(path)
            reply = path.read_text(encoding="utf-8").strip()
            if reply != "DONE":
                question.search(json.loads(reply)["arguments"])
                if len(question.calls) < MOST_CALLS:
                    waiting[ask(question)] = question
    calls = {question.name: question.calls for question in questions}
    RECORDED.write_text(json.dumps(calls, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def replay(questions):
    recorded = json.loads(RECORDED.read_text(encoding="utf-8"))
    for question in questions:
        for arguments in recorded[question.name]:
            question.search(arguments)


def main(folder=None):
    with ExitStack() as stack:
        questions = list(load_questions(stack))
        before = {question.name: question.score() for question in questions}
        if folder:
            record(questions, folder)
        else:
            replay(questions)
    users = sorted({question.name.rpartition("-")[0] for question in questions})
    for user in [*users, ""]:
        own = [question for question in questions if question.name.startswith(user)]
        print(
            f"{user or 'all'}: {len(own)} questions, {sum(len(question.calls) for question in own)} calls, "
            f"context alone {mean(before[question.name] for question in own):.3f}, "
            f"with the searches {mean(question.score() for question in own):.3f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[2]) if sys.argv[1:2] == ["record"] else None)
