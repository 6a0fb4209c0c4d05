"""What the parts of one run share: its options, its inputs, and the histories that are built once."""

import multiprocessing
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice
from pathlib import Path

from benchmarks.inputs.talk import Talk, as_messages
from galpi import Memory

CHAT = "chat"  # each user's one conversation
CROWD_MESSAGES = 6
MESSAGES_AT_EACH_SIZE, MOST_COPIES = 600, 30


class Run:
    def __init__(self, options, folder):
        self.options, self._folder, self._names = options, Path(folder), count()
        self.talks = [Talk(source, options.seed) for source in options.inputs]
        self.main_talks = self.talks if options.full else self.talks[:1]  # those that every part times
        self.usual_size = sorted(options.sizes)[len(options.sizes) // 2]
        self.skipped, self._templates = [], {}

    def scaled(self, amount, least=1):
        """A number of rounds or samples, under --effort."""
        return max(least, round(amount * self.options.effort))

    def skip(self, what, why):
        if (note := f"{what}: {why}") not in self.skipped:
            self.skipped.append(note)

    def new_path(self, suffix=".db"):
        return self._folder / f"{next(self._names)}{suffix}"

    def copy_of(self, template):
        return str(shutil.copy(template, self.new_path()))

    def histories(self, talk, size):
        """A SQLite file and its users, who each have `size` messages. Small sizes get many, to spare."""
        users = [
            f"user{n}" for n in range(max(1, min(self.scaled(MOST_COPIES), MESSAGES_AT_EACH_SIZE // size)))
        ]
        histories = ((user, talk.history(size, user)) for user in users)
        return self._template((talk.name, size), histories, talk.budget), users

    def crowd(self):
        """A SQLite file of many users with short histories, and which of them speak each input."""
        users = [f"user{n}" for n in range(self.options.users)]
        shares = {talk: users[n :: len(self.main_talks)] for n, talk in enumerate(self.main_talks)}
        histories = (
            (user, as_messages(islice(said, CROWD_MESSAGES // 2)))
            for talk, share in shares.items()
            for said in [talk.exchanges("crowd")]
            for user in share
        )
        return self._template("crowd", histories, self.talks[0].budget), shares

    def _template(self, key, histories, budget):
        if key not in self._templates:
            with Memory(path := self.new_path(), budget=budget) as memory:
                for user, messages in histories:
                    memory.conversation(CHAT, user=user).add(messages)
                    memory.flush(user)
            self._templates[key] = path
        return self._templates[key]


def in_new_process(function, *arguments):
    """For what depends on a process's past, as its memory does."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def say(progress):
    print(progress, file=sys.stderr, flush=True)
