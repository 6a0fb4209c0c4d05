"""A cold process starts from a checkpoint on every store."""

import pytest

from galpi import Memory
from tests.dialogue import A, U, filler, sent_text

KEY = "k" * 43 + "="


@pytest.mark.parametrize("kind", ["sqlite", "dir", "postgres", "redis", "mongodb"])
def test_it_lists_and_recalls_what_it_has_not_read(server):
    ids = [f"c{number}" for number in range(90)]
    with Memory(server.url, key=KEY) as memory:
        memory.conversation("boat", user="u").add([U("Which locker has the kayak?"), A("Locker 4417.")])
        for id in ids:
            memory.conversation(id, user="u").add(filler(2))
        memory.flush()
        memory.conversation("c5", user="u").add(filler(1))
        memory.conversation("c6", user="u").erase()

    with Memory(server.url, key=KEY, long_term=True) as memory:
        listed = [info.id for info in memory.user("u").conversations()]
        assert listed == ["c5", *reversed(ids[7:]), *reversed(ids[:5]), "boat"]
    with Memory(server.url, key=KEY, long_term=True) as memory:
        context = memory.conversation("new", user="u").context("Where is that kayak locker?")
        assert "4417" in sent_text(context)
        assert memory._engine.session("u").is_partial
        assert memory.admin.check() == []
