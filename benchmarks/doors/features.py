"""Timing each feature through one door, with the histories kept near their size."""

import json
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from itertools import count, cycle

from benchmarks.inputs.talk import as_messages
from benchmarks.race import ours
from benchmarks.run import CHAT
from benchmarks.timing import elapsed, summary
from benchmarks.wal import until_wrapped
from galpi import Mask

# In the order taken: the later ones empty SQLite's WAL, and the last leaves nothing.
FEATURES = (
    "turn window context greeting notes events trace add messages list search dated search_tool"
    " remember_tool facts edit delete undo fork export import erase"
)
MOST_SAMPLES, FEWEST_SAMPLES = 20, 3
SECONDS = 0.1  # a feature stops after this,
LONGEST_SECONDS = 0.4  # or after this if it has too few samples
PAGE = 20
APPOINTMENT = "I have a dentist appointment tomorrow at 3pm."
ADDED = {"turn": 2, "add": 2, "delete": -1, "undo": -2}  # messages


class Trial:
    """With `cold`, each call is for a user whom the door has not seen."""

    def __init__(self, run, site, kind, cold):
        self._run, self._site, self._kind, self._cold = run, site, kind, cold
        self._users, self._ids = cycle(site.users), count()

    async def timings(self, features):
        """Yields the name and the summary of each feature that the door offers."""
        async with AsyncExitStack() as stack:
            self._doors, self._ready = {}, set()
            if isinstance(self._site.location, str):
                for _ in until_wrapped(self._site.location):
                    ours.turn(self._site.chat("warming"), *next(self._site.exchanges))
                self._site.memory.flush("warming")
            for feature in filter(features.__contains__, FEATURES.split()):
                method = {"window": "turn", "import": "import_"}.get(feature, feature)
                if hasattr(self._kind, method) and (feature != "window" or self._kind.has_policy):
                    door = await self._door("window" if feature == "window" else "auto", stack)
                    self._site.memory.flush()  # or this feature would pay for the last one's background work
                    yield feature, summary(await self._samples(door, method))

    async def _door(self, policy, stack):
        if policy not in self._doors:
            self._doors[policy] = door = self._kind(self._site, policy)
            await door.open(stack)
            if hasattr(door, "turn"):  # loads the libraries that a first call would wait for
                await self._sample(door, "turn")
        return self._doors[policy]

    async def _samples(self, door, method):
        most = min(
            self._run.scaled(MOST_SAMPLES), len(self._site.users) if method == "erase" else MOST_SAMPLES * 100
        )
        seconds = []
        while len(seconds) < most and not self._are_enough(seconds):
            seconds.append(await self._sample(door, method, checked=not seconds))
        return seconds

    def _are_enough(self, seconds):
        """It goes by the quickest call, or one wait for background work would decide the median."""
        allowed = LONGEST_SECONDS if len(seconds) < FEWEST_SAMPLES else SECONDS
        return len(seconds) * min(seconds, default=0) >= allowed * self._run.options.effort

    async def _sample(self, door, method, checked=False):
        user = next(self._users)
        if (door, user) not in self._ready:
            self._ready.add((door, user))
            await door.load(user)
            if not self._cold:
                await door.warm(user)
        arguments = self._arguments(method, user)
        before = self._sizes(user) if checked and door.keeps_messages else None
        seconds = await elapsed(getattr(door, method), *arguments)
        if before:
            assert self._is_done(before[CHAT], method, *arguments), f"{self._kind.__name__} did no {method}."
        self._tidy(method, *arguments)
        return seconds

    def _sizes(self, user):
        return {found.id: found.messages for found in self._site.memory.user(user).conversations()}

    def _is_done(self, size, method, user, id=None, text=None):
        """Whether another `Memory` sees the write. A stream that fails still has the status 200."""
        match method:
            case "edit":
                return self._site.chat(user).message(id).text == Mask().text(text)
            case "fork":
                return self._sizes(user).get(id) == size
            case "import_":
                return list(self._sizes(user).values()) == [size]
            case "erase":
                return CHAT not in self._sizes(user)
        return self._sizes(user)[CHAT] == size + ADDED.get(method, 0)

    def _arguments(self, method, user):
        question, answer = exchange = next(self._site.exchanges)
        chat = self._site.chat(user)
        match method:
            case "turn":
                return user, question, answer
            case "trace":
                ours.turn(chat, *exchange)
                return user, chat.messages(limit=1)[0].id
            case "events":
                chat.add(as_messages([(APPOINTMENT, answer)]))
                return user, "What do I have tomorrow?"
            case "dated":
                return user, question, datetime.now(UTC) - timedelta(days=1)
            case "notes":
                self._site.memory.user(user).consent(True)  # or nothing reaches a new conversation
                return user, question
            case "context" | "search" | "search_tool" | "remember_tool":
                return user, question
            case "add":
                return user, as_messages([exchange])
            case "messages":
                return user, PAGE
            case "edit":
                return user, self._old_message(chat).id, answer
            case "delete":
                chat.add(as_messages([exchange])[next(self._ids) % 2])  # in its place
                return user, self._old_message(chat).id
            case "undo":
                chat.add(as_messages([exchange]))
            case "fork":
                return user, f"fork{next(self._ids)}"
            case "import_":
                lines = (json.dumps(message) + "\n" for message in self._site.history(user))
                (path := self._run.new_path(".jsonl")).write_text("".join(lines))
                return f"importer{next(self._ids)}", str(path)
        return (user,)

    def _old_message(self, chat):
        """One from up to 1,000 messages back, and another each time."""
        newest = [m for m in chat.messages(limit=1_000) if m.role != "tool" and not m.tool_calls]
        return newest[next(self._ids) * 7 % (len(newest) // 2 + 1)]

    def _tidy(self, method, user, id=None, *_):
        memory = self._site.memory
        if method == "fork":
            memory.conversation(id, user=user).erase()
        elif method == "notes":
            memory.user(user).consent(None)
        elif method == "import_":
            memory.user(user).erase()
