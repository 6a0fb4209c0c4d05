import asyncio
import os
import time
from datetime import timedelta

import pytest

from galpi import InputError, Retention

pytest.importorskip("langgraph")
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore

from galpi.integrations.langgraph import GalpiStore

ITEMS = [
    (("notes", "food"), "a", {"text": "I am allergic to peanuts", "stars": 5, "tags": {"kind": "health"}}),
    (("notes", "food"), "b", {"text": "김치찌개를 제일 좋아해요", "stars": 3}),
    (("notes", "trips", "2026"), "a", {"text": "We walked around Jeju", "stars": 4}),
    (("notesy",), "a/b", {"text": "Another namespace", "stars": 1}),
]


def filled(store):
    for item in ITEMS:
        store.put(*item)
    return store


def places(found):
    return [(item.namespace, item.key) for item in found]


@pytest.mark.parametrize(
    "ask",
    [
        lambda store: store.get(("notes", "food"), "a").value,
        lambda store: store.get(("notes",), "a"),
        lambda store: sorted(places(store.search(("notes",)))),
        lambda store: sorted(places(store.search((), filter={"stars": {"$gte": 3, "$ne": 5}}))),
        lambda store: places(store.search((), filter={"tags": {"kind": "health"}})),
        lambda store: len(store.search((), limit=2, offset=3)),
        lambda store: store.list_namespaces(),
        lambda store: store.list_namespaces(prefix=("notes",), max_depth=2, offset=1),
        lambda store: store.list_namespaces(suffix=("*", "2026")),
    ],
)
def test_it_answers_as_langgraphs_own_store_does(open_memory, ask):
    filled(GalpiStore(open_memory()))
    assert ask(GalpiStore(open_memory())) == ask(filled(InMemoryStore()))


def test_a_query_ranks_by_words_in_either_language(memory):
    store = filled(GalpiStore(memory))
    store.put(("notes",), "hidden", {"text": "peanuts"}, index=False)
    assert places(store.search(("notes",), query="Any peanut allergy?", limit=1)) == [ITEMS[0][:2]]
    assert places(asyncio.run(store.asearch((), query="좋아하는 찌개는?", limit=1))) == [ITEMS[1][:2]]


def test_an_index_adds_meaning(memory):
    def embed(texts):
        return [[float("Jeju" in text or "island" in text), 0.1] for text in texts]

    store = filled(GalpiStore(memory, index={"embed": embed, "dims": 2, "fields": ["text"]}))
    assert places(store.search((), query="island", limit=1)) == [ITEMS[2][:2]]


def test_a_runs_items_are_its_users(open_memory, db):
    memory = open_memory(key=os.urandom(32))
    store = GalpiStore(memory)
    store.put(("notes",), "rule", {"text": "for all"})

    def note(state, config, runtime):
        runtime.store.put(
            ("notes", config["configurable"]["user_id"]), "k", {"text": state["messages"][0].text}
        )
        return {"messages": [("ai", item.value["text"]) for item in runtime.store.search(("notes",))]}

    graph = StateGraph(MessagesState).add_node(note).add_edge(START, "note").compile(store=store)
    graph.invoke({"messages": ["jimin's diary"]}, {"configurable": {"user_id": "jimin"}})
    seen = asyncio.run(graph.ainvoke({"messages": ["bob's"]}, {"configurable": {"user_id": "bob"}}))
    assert [message.text for message in seen["messages"][1:]] == ["bob's", "for all"]
    assert GalpiStore(memory, user="bob").get(("notes", "jimin"), "k") is None
    assert not any(b"diary" in file.read_bytes() for file in db.parent.iterdir())
    store.put(("notes", "jimin"), "k", {"text": "corrected"})
    assert [item["value"] for item in memory.user("jimin").export()["items"]] == [{"text": "corrected"}]
    memory.user("jimin").erase()
    assert store.get(("notes", "jimin"), "k") is None
    assert store.get(("notes", "bob"), "k").value == {"text": "bob's"}


@pytest.mark.parametrize("namespace", [("memories", "jimin"), ("jimin", "memories")])
def test_an_item_put_for_no_user_goes_with_the_user_that_it_names(memory, chat, db, namespace):
    outside, jimin, bob = (GalpiStore(memory, user=user, shared=[()]) for user in (None, "jimin", "bob"))
    outside.put(("memories",), "rule", {"text": "for all"})
    for key in "kept", "replaced", "deleted":
        outside.put(namespace, key, {"text": f"diary {key}"})
    chat.add("Hello")
    bob.delete(namespace, "kept")
    assert [item.key for item in bob.search(())] == ["rule"]
    assert (bob.get(namespace, "kept"), bob.list_namespaces()) == (None, [("memories",)])
    jimin.put(namespace, "replaced", {"text": "new"})
    jimin.delete(namespace, "deleted")
    assert [item.key for item in jimin.search(namespace)] == ["replaced", "kept"]
    assert [item["value"]["text"] for item in memory.user("jimin").export()["items"]] == ["new", "diary kept"]
    memory.user("jimin").erase()
    assert [item.key for item in outside.search(())] == ["rule"]
    assert not any(b"diary" in file.read_bytes() for file in db.parent.iterdir())


@pytest.mark.parametrize("namespace", [("memories", "jimin"), ("jimin", "memories"), ("jimin",)])
def test_an_item_put_for_a_user_who_has_yet_to_come_is_not_found_by_another(memory, namespace):
    outside, jimin, bob = (GalpiStore(memory, user=user) for user in (None, "jimin", "bob"))
    outside.put(namespace, "k", {"text": "diary"})
    outside.put(("memories",), "rule", {"text": "for all"})
    assert places(bob.search(("memories",), query="diary")) == [(("memories",), "rule")]
    assert bob.search(()) == bob.list_namespaces() == bob.list_namespaces(prefix=("*",)) == []
    assert bob.get(("memories",), "rule")
    assert places(jimin.search(())) == [(namespace, "k")]


def test_all_under_a_shared_prefix_is_found_by_every_user(memory):
    for namespace in ("docs", "faq"), ("memories", "jimin"):
        GalpiStore(memory).put(namespace, "k", {})
    bob = GalpiStore(memory, user="bob", shared=[("docs",)])
    assert places(bob.search(())) == [(("docs", "faq"), "k")]
    assert bob.list_namespaces() == [("docs", "faq")]
    with pytest.raises(InputError, match="namespaces"):
        GalpiStore(memory, shared=("docs",))


def test_replacing_and_deleting_leave_no_copy(memory, db):
    store = filled(GalpiStore(memory, user="jimin"))
    first = store.get(*ITEMS[0][:2])
    store.put(*ITEMS[0][:2], {"text": "none"})
    store.delete(*ITEMS[2][:2])
    second = store.get(*ITEMS[0][:2])
    assert first.created_at == second.created_at < second.updated_at
    assert not any(
        word in file.read_bytes() for file in db.parent.iterdir() for word in (b"peanuts", b"Jeju")
    )


def test_items_expire_by_their_own_ttl_and_by_retention(open_memory):
    store = GalpiStore(open_memory(retention=Retention(facts=timedelta(seconds=2))), user="jimin")
    for key in "read", "unread":
        store.put(("n",), key, {}, ttl=1 / 60)
    for _ in range(2):
        time.sleep(0.6)
        assert store.get(("n",), "read")
    assert places(store.search(("n",))) == [(("n",), "read")]
    time.sleep(0.85)
    assert store.search(("n",)) == []


@pytest.mark.parametrize(
    ("value", "ttl"), [({"x": object()}, None), ({"x": 2**70}, None), ([1], None), ({}, -1)]
)
def test_a_bad_item_is_refused(memory, value, ttl):
    with pytest.raises(InputError):
        GalpiStore(memory).put(("n",), "k", value, ttl=ttl)
    assert memory.users() == []


@pytest.mark.parametrize("count", [1, 30])
def test_a_search_follows_another_process_and_hands_out_copies(open_memory, count):
    ours, theirs = (GalpiStore(open_memory(), user="jimin") for _ in range(2))

    def found(*prefix):
        return {item.key: item.value["text"] for item in ours.search(prefix, query="tea", limit=99)}

    theirs.put(("notes", "drinks"), "old", {"text": "tea"})
    theirs.put(("notes", "drinks"), "gone", {"text": "tea"})
    ours.search(("notes",))[1].value["text"] = "changed by the caller"
    assert found() == found("notes") == found("notes", "drinks") == {"old": "tea", "gone": "tea"}
    theirs.delete(("notes", "drinks"), "gone")
    theirs.put(("notes", "drinks"), "old", {"text": "coffee"})
    theirs.batch([PutOp(("notes", "food"), str(n), {"text": "tea cake"}) for n in range(count)])
    assert found("notes", "drinks") == {"old": "coffee"}
    assert found() == found("notes") == {"old": "coffee"} | {str(n): "tea cake" for n in range(count)}
    assert ours.search(("notes",), query="coffee")[0].key == "old"
    open_memory().user("jimin").erase()
    assert found("notes") == {}
