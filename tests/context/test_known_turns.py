"""What a process keeps between turns never shows in a context."""

import random

import pytest

from galpi import Memory, Policy
from galpi.stores.sqlite import SqliteStore
from tests.dialogue import A, T, U, calls, filler, sent_text


@pytest.mark.parametrize("seed", range(4))
def test_a_warm_process_builds_the_same_context_as_a_new_one(seed, db, open_memory):
    chance, policy = random.Random(seed), Policy.window()
    warm, other = (open_memory(policy=policy).conversation("c", user="u") for _ in range(2))
    warm.add([A("Welcome."), *filler(3)])
    for step in range(60):
        chat = chance.choice([warm, warm, other])
        match chance.randrange(9):
            case 0:
                chat.add(filler(chance.choice([2, 40]), 100 * step))
            case 1:
                chat.add(A(f"One more thing, {step}."))
            case 2:
                chat.add([U(f"Look up {step}."), calls(f"call{step}"), T(f"call{step}")])
            case 3:
                chat.edit(chance.choice(chat.messages(role="user", limit=9)).id, f"Edited at {step}.")
            case _:
                chat.add(filler(1, 100 * step))
        budget = chance.choice([40, 150, 600, 5_000])
        with Memory(db, policy=policy) as new:
            cold = new.conversation("c", user="u").context("And now?", budget=budget)
        context = warm.context("And now?", budget=budget)
        assert (context.messages, context.trace) == (cold.messages, cold.trace)


def test_a_deletion_while_a_context_is_built_does_not_break_it(db, chat):
    class Raced(SqliteStore):
        def read(self, user, slices=(), scans=(), claim=None):
            if any(part.first == part.last == 1 for part in slices):  # the pin
                chat.delete(stored[-8:-2])
            return super().read(user, slices, scans, claim)

    stored = chat.add(filler(60))
    with Memory(lambda: Raced(str(db)), policy=Policy.window()) as memory:
        warm = memory.conversation("c", user="jimin")
        warm.context("And now?", policy=Policy.window(turns=3))
        chat.pin(stored[0])
        assert "Question 55 " in sent_text(warm.context("And now?"))
        assert "Question 57 " not in sent_text(warm.context("And now?"))
