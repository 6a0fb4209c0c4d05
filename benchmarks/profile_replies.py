"""A model's replies to the profile's real prompts: recorded once, and replayed.

A recording holds none of the data's text. A message is named by a digest, a quote by its offsets in that
message, and an older fact by a digest of its text. So a replay needs neither the same wording of the prompt
nor the same cuts between calls.
"""

import json
import re
import time
from collections import Counter
from hashlib import sha256
from pathlib import Path

RECORDINGS = Path(__file__).with_name("inputs") / "profile_replies"
_KNOWN = re.compile(r"^(f\d+) \([\d-]+\) (.*)$", re.M)
_MESSAGE = re.compile(r"^(m\d+) user: (.*)$", re.M)


def digest(text):
    return sha256(" ".join(text.split()).encode()).hexdigest()[:8]


class _Reader:
    """A model function for one history. It names the messages of each prompt, telling repeats apart."""

    def __init__(self, history):
        self.history = history
        self.path = RECORDINGS / f"{history}.jsonl"
        self.calls = 0
        self._seen = Counter()

    def __call__(self, messages):
        listing = messages[-1]["content"]
        if "Known facts:" not in listing:  # a summary, which is not measured here
            return "They talked."
        self.calls += 1
        said = {}
        for number, text in _MESSAGE.findall(listing):
            self._seen[text] += 1
            said[number] = (digest(f"{self._seen[text]} {text}"), text)
        return self.reply(messages, dict(_KNOWN.findall(listing)), said)

    def reply(self, messages, known, said):
        raise NotImplementedError


class Recorder(_Reader):
    """Writes each prompt to NAME.prompt.txt in a folder, and waits for the model's NAME.reply.txt."""

    def __init__(self, history, spool):
        super().__init__(history)
        self._spool = spool
        RECORDINGS.mkdir(exist_ok=True)
        self.path.write_text("")

    def reply(self, messages, known, said):
        name = f"{self.history}-{self.calls:02}"
        prompt = "\n\n".join(message["content"] for message in messages)
        (self._spool / f"{name}.prompt.txt").write_text(prompt, encoding="utf-8")
        path = self._spool / f"{name}.reply.txt"
        while not (path.exists() and '"done"' in path.read_text(encoding="utf-8")):
            time.sleep(1)
        reply = path.read_text(encoding="utf-8")
        with self.path.open("a", encoding="utf-8") as file:
            for operation in _recorded(reply, known, said):
                print(json.dumps(operation, ensure_ascii=False), file=file)
        return reply


class Replayer(_Reader):
    """Answers a prompt with the recorded operations on its messages."""

    def __init__(self, history):
        super().__init__(history)
        self._operations = [json.loads(line) for line in self.path.read_text(encoding="utf-8").splitlines()]

    def reply(self, messages, known, said):
        names = {digest(text): name for name, text in known.items()}
        shown = {key: (number, text) for number, (key, text) in said.items()}
        lines = []
        for recorded in self._operations:
            if recorded["message"] in shown:
                number, text = shown[recorded["message"]]
                line = recorded | {"id": f"n{len(lines) + 1}", "message": number}
                line["quote"] = text[slice(*recorded["quote"])] if recorded["quote"] else "(misquoted)"
                line["old"] = [names[old] for old in recorded.get("old", []) if old in names]
                if isinstance(line.get("text"), list):
                    line["text"] = text[slice(*line["text"])]
                names[digest(line.get("text", ""))] = line["id"]
                lines.append(line)
        return "\n".join(json.dumps(line, ensure_ascii=False) for line in [*lines, {"op": "done"}])


def _recorded(reply, known, said):
    """The reply's operations, in the form that is kept. One that names no message is left out."""
    texts = dict(known)
    for line in reply.splitlines():
        try:
            operation = json.loads(line)
            key, message = said[operation["message"]]
        except (ValueError, KeyError, TypeError):
            continue
        texts[operation.pop("id", "")] = operation.get("text", "")
        operation["message"] = key
        operation["quote"] = _span(operation.get("quote", ""), message)
        if old := operation.get("old"):
            operation["old"] = [
                digest(texts.get(name, "")) for name in ([old] if isinstance(old, str) else old)
            ]
        if operation.get("text") and operation["text"] in message:
            operation["text"] = _span(operation["text"], message)
        yield operation


def _span(quote, message):
    """Where the quote's words stand in the message, or None."""
    words = re.findall(r"\w+", quote)
    found = re.search(re.escape(quote), message) or re.search(r"\W+".join(words), message, re.I)
    return list(found.span()) if words and found else None
