"""Driving the contenders."""

import json
import random
import subprocess
import sys
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

from benchmarks.timing import summary
from benchmarks.wal import until_wrapped

TURNS_A_ROUND, WARM_TURNS = 5, 2
LARGE = 10_000  # messages; so long a history is stored once, and a race hardly adds to it
SLOW_SECONDS = 0.02  # a lane whose turns take longer sits out some rounds, in proportion
_users = count()


class MissingPeer(Exception):
    pass


class Contender:
    def __init__(self, name, location, talk, python=None):
        self.name, self.location = name, location
        command = [
            python or sys.executable,
            "-W",
            "ignore",
            "-m",
            "benchmarks.race.contender",
            name,
            location,
            str(talk.budget),
        ]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parents[2]
        )

    def ask(self, *request):
        with suppress(BrokenPipeError):  # its last line says why
            print(json.dumps(request), file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            raise RuntimeError(f"{self.name} has stopped.")
        if isinstance(reply := json.loads(line), dict):
            raise MissingPeer(f"{reply['missing']} is not installed")
        return reply

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self._process.communicate(timeout=10)
        except subprocess.TimeoutExpired:  # some peers' clients never let go of their server
            self._process.kill()
            self._process.communicate()


class Lane:
    """One contender's turns at one size. A conversation that outgrows the size gives way to a new one.

    Lanes of one size hear the same words. `stored` names a user whose history is in the store already.
    """

    def __init__(self, contender, talk, size, stored=None):
        self.contender, self.size, self._talk, self._stored = contender, size, talk, stored
        self._exchanges, self._renewals = talk.turns(f"turns at {size}"), count()
        self._user, self._turns_left = None, 0
        self.seconds = []
        self.seconds_before = []  # the model call
        self.turns_taken = 0
        self.cpu_seconds = 0  # of the caller's thread

    def renew_for(self, turns):
        if self._turns_left >= turns:
            return
        self._turns_left = max(TURNS_A_ROUND, self.size // 10)
        length = self.size if self.size >= LARGE else max(2, self.size - self._turns_left - 2 * WARM_TURNS)
        history = [] if self._stored else self._talk.history(length, f"lane {next(self._renewals)}")
        self._user = self._stored or f"racer{next(_users)}"
        self.contender.ask("start", self._user, history)
        self._take(WARM_TURNS)

    def advance(self, turns=TURNS_A_ROUND):
        self.renew_for(turns)
        self._turns_left -= turns
        for whole, before, _ in self._take(turns):
            self.seconds.append(whole)
            self.seconds_before.append(before)

    def _take(self, turns):
        self.turns_taken += turns
        readings = self.contender.ask("turns", self._user, list(islice(self._exchanges, turns)))
        self.cpu_seconds += sum(cpu for _, _, cpu in readings)
        return readings


def race(lanes, talk, rounds):
    """A row for each lane. Their order is shuffled each round, so that none always follows the same one."""
    for lane in lanes:
        lane.renew_for(1)
    for contender in dict.fromkeys(lane.contender for lane in lanes):
        warming = Lane(contender, talk, 100 if talk.short else 20)
        for _ in until_wrapped(contender.location):
            warming.advance()
    chance = random.Random(0)
    for done in range(rounds):
        for lane in chance.sample(lanes, len(lanes)):
            if sum(lane.seconds) <= done * TURNS_A_ROUND * SLOW_SECONDS:
                lane.advance()
    return [
        {
            "input": talk.name,
            "system": lane.contender.name,
            "size": lane.size,
            **summary(lane.seconds),
            "before": summary(lane.seconds_before),
        }
        for lane in lanes
    ]
