"""The profile on real dialogue: the facts found, the share that is right, and the outdated ones left.

python -m benchmarks.profile_scores                 with no model
python -m benchmarks.profile_scores replay          with a model's recorded replies
python -m benchmarks.profile_scores record FOLDER   record them again, through files in that folder

Found and right are as in the data's own fact_score.py. Each history is stored whole before it is read, so
that a model reads many conversations in one call.
"""

import json
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.profile_replies import Recorder, Replayer
from galpi import Memory, Policy
from galpi.worker import Worker
from tests.shared_data import ROOT

SETS = ("facts/english", "facts/korean", "recall/life")
states = runpy.run_path(str(ROOT / "tools/fact_score.py"))["states"]


def read(path, model_for):
    """The history, each of its messages with the facts that came from it, and the model's calls."""
    history = json.loads(path.read_text(encoding="utf-8"))
    model = model_for(path.stem) if model_for else None
    policy = Policy.auto(budget=1_000_000)  # so that no call goes to a rolling summary
    with Memory(":memory:", long_term=True, model=model, policy=policy, timezone="UTC") as memory:
        places = []
        for conversation in history["conversations"]:
            messages = conversation["messages"]
            plain = [{key: m[key] for key in m.keys() - {"id", "facts"}} for m in messages]
            at = datetime.fromisoformat(conversation["at"]).replace(tzinfo=UTC)
            stored = memory.conversation(conversation["id"], user="u").add(plain, at=at)
            places += [(m, (conversation["id"], s.id)) for m, s in zip(messages, stored, strict=True)]
        memory.flush()
        facts = memory.user("u").facts(history=True)
    by_message = [(m, [f for f in facts if (f.conversation, f.message_id) == place]) for m, place in places]
    return history, by_message, model.calls if model else 0


def found_and_right(by_message):
    """For each core label whether it was found, and for each fact whether it is right."""
    known = []
    found = []
    right = []
    for message, facts in by_message:
        labels = message.get("facts", [])
        for fact in facts:
            right.append(any(states(fact.text, label) for label in labels))
            if right[-1]:
                known.append(fact.text)
        found += [any(states(text, label) for text in known) for label in labels if label["core"]]
    return {"found": found, "right": right}


def changes_followed(history, by_message):
    """For each question about a change, whether no fact from its outdated messages is current."""
    current = {m["id"] for m, facts in by_message if any(fact.ended_at is None for fact in facts)}
    questions = [question for question in history["questions"] if question["category"] == "change"]
    return {"no outdated fact": [current.isdisjoint(question["outdated"]) for question in questions]}


def shares(outcomes):
    return ", ".join(
        f"{name} {sum(each) / max(1, len(each)):.2f} of {len(each)}" for name, each in outcomes.items()
    )


def main(mode="", spool=""):
    model_for = {"": None, "replay": Replayer, "record": partial(Recorder, spool=Path(spool))}[mode]
    paths = {name: sorted((ROOT / "data" / name).glob("*.json")) for name in SETS}
    # No background work, so that the prompts do not depend on timing.
    with patch.object(Worker, "notify"), ThreadPoolExecutor(sum(map(len, paths.values()))) as pool:
        results = {path: pool.submit(read, path, model_for) for name in SETS for path in paths[name]}
        for name in SETS:
            total = {}
            for path in paths[name]:
                history, by_message, calls = results[path].result()
                is_life = "questions" in history
                outcomes = changes_followed(history, by_message) if is_life else found_and_right(by_message)
                print(f"  {path.stem}: {shares(outcomes)}, {calls} calls")
                for measure, each in outcomes.items():
                    total.setdefault(measure, []).extend(each)
            print(f"{name}: {shares(total)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
