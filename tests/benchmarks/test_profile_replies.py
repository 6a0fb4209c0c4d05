"""Recording a model's replies for the profile, and replaying them."""

import json

from benchmarks import profile_replies
from benchmarks.profile_replies import Recorder, Replayer
from galpi import Memory
from tests.dialogue import A, U

REPLY = [
    {"op": "add", "id": "n1", "message": "m1", "quote": "a flat in Leeds", "text": "Lives in Leeds"},
    {"op": "rewrite", "old": ["n1"], "message": "m2", "quote": "York is home", "text": "Lives in York"},
    {"op": "done"},
]


def facts_with(model):
    with Memory(":memory:", model=model) as memory:
        said = [U("I rent a flat in Leeds."), A("OK"), U("These days York is home."), A("OK")]
        memory.conversation("c", user="u").add(said)
        memory.flush()
        return [(fact.text, fact.ended_at is None) for fact in memory.user("u").facts(history=True)]


def test_a_replay_gives_the_recorded_facts_and_the_recording_has_no_quote(tmp_path, monkeypatch):
    monkeypatch.setattr(profile_replies, "RECORDINGS", tmp_path)
    (tmp_path / "sam-01.reply.txt").write_text("\n".join(map(json.dumps, REPLY)))
    recorded = facts_with(Recorder("sam", tmp_path))
    assert recorded == [("Lives in Leeds", False), ("Lives in York", True)]
    assert facts_with(Replayer("sam")) == recorded
    assert "a flat" not in (tmp_path / "sam.jsonl").read_text()
