"""The filter that says which of an index's rows a context may recall."""

import random

from msgspec.structs import replace

from galpi.messages.message import Message
from galpi.recall.index.index import Index
from galpi.recall.rank.scope import FilterCache
from galpi.recall.results import Scope
from tests.recall.histories import filler


def test_a_filter_that_follows_the_window_equals_a_new_one():
    chance = random.Random(0)
    index = Index()
    following = FilterCache()
    ends = {"a": 1, "b": 1, "c": 1}
    scope = Scope("a", crosses=True, window_start=1, pins=(2,), isolated=frozenset("c"))
    for said in filler(300):
        name = chance.choice("aabc")
        index.add(name, Message(role=said["role"], content=said["content"], position=ends[name]))
        ends[name] += 1
        if chance.random() < 0.3:
            scope = replace(scope, window_start=max(1, ends["a"] - chance.randrange(6)))
        followed = following.get(index, scope).scoped
        new = FilterCache().get(index, scope).scoped
        assert [array.tolist() for array in followed] == [array.tolist() for array in new]
