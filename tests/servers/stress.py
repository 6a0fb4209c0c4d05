"""Turns on shared conversations, some requested twice, while workers are killed and the server crashes.

    python -m tests.servers.stress [--turns 5000] [KIND ...]

Exits with an error if any acknowledged turn was lost, doubled, split or stored out of order.
"""

import argparse
import json
import multiprocessing
import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from galpi import BusyError, Memory, StoreError
from galpi.session import leases
from tests.servers.launch import KINDS, Servers, wait_until

PROCESSES, THREADS = 4, 8
CONVERSATIONS = [(f"user{user}", f"chat{chat}") for user in range(3) for chat in range(4)]
DUPLICATED = 5  # one request in so many also goes to a second process


@dataclass(frozen=True)
class Plan:
    turns: int = 5000
    crashes: tuple[str, ...] = (
        "worker",
        "server",
        "worker",
        "worker",
        "server",
        "worker",
        "server",
        "worker",
    )
    lease_seconds: float = leases.LEASE_SECONDS


def chat_of(memory, request):
    user, conversation = CONVERSATIONS[request // 7 % len(CONVERSATIONS)]
    return memory.conversation(conversation, user=user)


def events_in(diary):
    return [json.loads(line) for line in diary.read_bytes().split(b"\n")[:-1]]


def work(url, diary, process, plan):
    """Run this process's share of the requests, but for those that it saw acknowledged before a kill."""
    leases.LEASE_SECONDS, leases.RENEW_SECONDS = plan.lease_seconds, plan.lease_seconds / 5
    done = {
        e["request"] for e in events_in(diary) if e["event"] == "acknowledged" and e["process"] == process
    }
    share = [
        n for n in range(plan.turns) if process in (n % PROCESSES, (n + (n % DUPLICATED == 0)) % PROCESSES)
    ]

    def note(event, request, **more):
        line = {"event": event, "request": request, "process": process, "at": time.monotonic(), **more}
        file.write(json.dumps(line).encode() + b"\n")

    def take_turn(request):
        note("sent", request)
        for _ in range(5):
            try:
                with chat_of(memory, request).turn(f"q{request}", request_id=f"r{request}") as turn:
                    seen = [] if turn.replayed else turn.messages
                    after = seen[-2]["content"].split()[0] if len(seen) > 1 else "nothing"
                    answer = turn.reply(f"a{request} after {after} by {os.getpid()}")
                return note("acknowledged", request, id=answer.id, text=answer.text)
            except (StoreError, BusyError):
                note("failed", request)
        raise RuntimeError(f"Request {request} kept failing.")

    with diary.open("ab", buffering=0) as file, opened(url) as memory, ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(take_turn, [request for request in share if request not in done]))


def opened(url, attempts=50):
    """A worker may start while the server is restarting."""
    for _ in range(attempts - 1):
        with suppress(StoreError):
            return Memory(url)
        time.sleep(0.2)
    return Memory(url)


def run_with_crashes(server, diary, plan):
    def start(process):
        worker = multiprocessing.get_context("spawn").Process(
            target=work, args=(server.url, diary, process, plan)
        )
        worker.start()
        return worker

    def has_reached(turns):
        assert not any(worker.exitcode for worker in workers), "a worker failed"
        return diary.read_bytes().count(b"acknowledged") >= turns

    workers = [start(process) for process in range(PROCESSES)]
    try:
        for n, crash in enumerate(plan.crashes, 1):
            wait_until(lambda n=n: has_reached(plan.turns * n // (len(plan.crashes) + 1)), 300)
            if crash == "server":
                server.restart()
                continue
            # The one that wrote last, since it is surely at work.
            victim = events_in(diary)[-1]["process"]
            workers[victim].kill()
            workers[victim].join()
            workers[victim] = start(victim)
        for worker in workers:
            worker.join(300)
        assert [worker.exitcode for worker in workers] == [0] * PROCESSES
    finally:
        for worker in workers:
            worker.kill()


def faults_in(histories, events):
    """Counts by kind of fault, given each conversation's messages and what the workers saw."""
    first_sent, first_acknowledged = {}, {}
    for event in sorted(events, key=lambda event: -event["at"]):
        if event["event"] != "failed":
            (first_sent if event["event"] == "sent" else first_acknowledged)[event["request"]] = event["at"]
    faults, stored, answers = Counter(), Counter(), set()
    for messages in histories:
        faults["split"] += len(messages) % 2
        latest_sent = 0
        for question, answer in zip(messages[::2], messages[1::2], strict=False):
            request = int(question.text.split()[0][1:])
            faults["split"] += question.role != "user" or not answer.text.startswith(f"a{request} ")
            # Acknowledged before a turn that is stored ahead of it was even sent.
            faults["out of order"] += first_acknowledged.get(request, float("inf")) < latest_sent
            latest_sent = max(latest_sent, first_sent[request])
            stored[request] += 1
            answers.add((answer.id, answer.text))
    faults["doubled"] = stored.total() - len(stored)
    faults["lost"] = sum((e["id"], e["text"]) not in answers for e in events if e["event"] == "acknowledged")
    return +faults


def stress(server, plan):
    """The faults, and counts of what happened."""
    with tempfile.TemporaryDirectory() as folder:
        (diary := Path(folder, "diary")).touch()
        run_with_crashes(server, diary, plan)
        events = events_in(diary)
    with Memory(server.url) as memory:
        histories = [memory.conversation(id, user=user).messages() for user, id in CONVERSATIONS]
        faults = faults_in(histories, events) + Counter(memory.admin.check())
    counts = Counter(event["event"] for event in events)
    counts["stored"] = sum(map(len, histories)) // 2
    # Allowed only after a crash has cost a turn its lease.
    counts["did not see the turn before"] = sum(
        later.text.split()[2] != earlier.text.split()[0]
        for h in histories
        for earlier, later in pairwise(h[1::2])
    )
    return faults, counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--turns", type=int, default=Plan.turns)
    options = parser.parse_args()
    failed = False
    for kind in options.kinds:
        with Servers() as servers:
            faults, counts = stress(servers[kind], Plan(options.turns))
        print(f"{kind}: faults {dict(faults)}; {dict(counts)}", flush=True)
        failed |= bool(faults) or counts["stored"] != options.turns
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
