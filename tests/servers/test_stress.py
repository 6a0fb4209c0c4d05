import pytest

from galpi import Message
from tests.servers.stress import Plan, faults_in, stress


@pytest.mark.parametrize("kind", ["sqlite", "dir", "pgbouncer", "redis", "mongodb"])
def test_turns_survive_killed_workers_and_a_crashed_server(server):
    faults, counts = stress(server, Plan(turns=400, crashes=("worker", "server"), lease_seconds=1))
    assert (faults, counts["stored"]) == ({}, 400)
    assert counts["acknowledged"] >= 480


@pytest.mark.parametrize(
    ("stored", "fault"),
    [
        ("q1 a1", "lost"),
        ("q1 a1 q2 a2 q2 a2", "doubled"),
        ("q1 a2 q2 a1", "split"),
        ("q2 a2 q1 a1", "out of order"),
    ],
)
def test_the_stress_test_notices_each_fault(stored, fault):
    messages = [Message("user" if text[0] == "q" else "assistant", text + " ") for text in stored.split()]
    events = [
        {"event": event, "request": n, "at": n + delay, "id": "", "text": f"a{n} "}
        for n in (1, 2)
        for event, delay in (("sent", 0), ("acknowledged", 0.5))
    ]
    assert list(faults_in([messages], events)) == [fault]
