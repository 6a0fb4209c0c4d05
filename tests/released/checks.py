"""What must hold when today's galpi opens a store of format 1. `write.py` shows what the stores contain.

Only the public interface is used, and nothing depends on how rules word a fact or on a context's layout.
If a check fails, mend the migration: the files in `format1` stand for users' data, and never change.
"""

import json

import pytest
from langgraph.types import Command

from galpi import Memory
from galpi.integrations.langgraph import GalpiStore
from tests.released import reading
from tests.released.reading import STORES, THREAD

# For each user: words that only forgotten or corrected facts had, and questions that would find them.
FORGOTTEN = {
    "지민": {"춘천": "내가 어디 산다고 했지?", "한여울": "내 이름이 뭐였지?", "간호사": "내 직업이 뭐야?"},
    "sam": {
        "Tromso": "Where do I live, and can I see the aurora?",
        "liquorice": "What did I say I love?",
        "tortoise": "What pet do I own?",
        "baker": "What is my job?",
    },
}
INTRODUCTIONS = {"지민": "소개", "sam": "intro"}


def read_expected(name):
    """What the released galpi read from the store that it had just written."""
    return json.loads((STORES / "expected" / f"{name}.json").read_text(encoding="utf-8"))


def sent(memory, user, conversation, question, **options):
    context = memory.conversation(conversation, user=user).context(question, **options)
    return json.dumps(context.messages, ensure_ascii=False)


def found(memory, user, query):
    return [result.message.text for result in memory.user(user).search(query)]


def assert_has_facts(user, expected):
    facts = [reading.fields(fact, reading.FACT_FIELDS) for fact in user.facts()]
    for fact in expected:
        assert fact in facts


def assert_stays_forgotten(memory, user):
    history = " ".join(fact.text for fact in memory.user(user).facts(history=True))
    for word, question in FORGOTTEN[user].items():
        assert word not in history
        assert word not in sent(memory, user, INTRODUCTIONS[user], question)
        assert word not in sent(memory, user, "new", question)


class ReleasedStoreChecks:
    """A subclass gives the fixtures `location`, a fresh copy of a store, and `expected`."""

    @pytest.fixture
    def key(self):
        return None

    @pytest.fixture
    def memory(self, location, key):
        with Memory(location, key=key) as memory:
            yield memory

    def test_records_are_exact(self, memory, expected):
        assert memory.users() == list(expected["messages"])
        for user, messages in expected["messages"].items():
            assert reading.read_messages(memory, user) == messages
            assert reading.read_conversations(memory.user(user)) == expected["conversations"][user]
        assert reading.read_traces(memory.conversation("여행", user="지민")) == expected["traces"]
        assert reading.read_audit(memory) == expected["audit"]
        assert memory.conversation("canoe", user="alex").summary == expected["summary"]
        assert memory.admin.check() == []

    def test_facts_and_consent_hold(self, memory, expected):
        memory.flush()
        for user, facts in expected["facts"].items():
            assert_has_facts(memory.user(user), facts)
        assert [fact.text for fact in memory.user("sam").facts() if fact.key == "plan"] == ["plan: pro"]
        for user, word in [("지민", "땅콩"), ("지민", "존댓말"), ("sam", "shellfish"), ("sam", "Emacs")]:
            assert any(word in fact.text for fact in memory.user(user).facts())

        consents = {user: memory.user(user).consented() for user in ("지민", "sam", "noor", "alex")}
        assert consents == {"지민": True, "sam": True, "noor": False, "alex": None}
        assert "shellfish" in sent(memory, "sam", "new", "What am I allergic to?")
        assert "sesame" in sent(memory, "noor", "intro", "What am I allergic to?")
        assert "sesame" not in sent(memory, "noor", "new", "What am I allergic to?")

    def test_what_was_forgotten_stays_forgotten(self, memory):
        for user in FORGOTTEN:
            assert_stays_forgotten(memory, user)
            memory.flush(user)  # may read the old messages for facts again
            assert_stays_forgotten(memory, user)

    def test_search_and_pins_reach_old_messages(self, memory):
        assert "The sextant is in the attic." in found(memory, "sam", "sextant")
        assert "나침반은 둘째 서랍에 있어요." in found(memory, "sam", "나침반")
        assert "The spyglass is on the shelf." in found(memory, "sam", "spyglass")
        assert found(memory, "noor", "sextant") == []
        assert "barometer" not in " ".join(found(memory, "sam", "barometer"))
        for deleted in ("멍게비빔밥", "요트", "보석함"):
            assert deleted not in " ".join(found(memory, "지민", deleted))

        assert "in the attic" in sent(memory, "sam", "log", "Where is the sextant?", budget=1000)
        assert "behind the red barn" in sent(memory, "sam", "log", "Thanks!", budget=600)

    def test_request_ids_are_still_answered(self, memory, expected):
        chat = memory.conversation("여행", user="지민")
        with chat.turn("통영 날씨 어때?", request_id="weather-1", metadata={"client": "ios"}) as turn:
            assert turn.replayed
            assert turn.answer.text == "통영은 맑고 17도예요."
        chat.add({"role": "user", "content": "케이블카도 탈까?", "id": "app-7"}, request_id="add-1")
        assert reading.read_messages(memory, "지민") == expected["messages"]["지민"]

    def test_the_graph_resumes(self, memory):
        state = reading.booking_graph(memory).invoke(Command(resume="7 pm"), THREAD)
        texts = [message.content for message in state["messages"]]
        assert texts == ["A table for two, 창가 자리로.", "Booked: 7 pm"]
        item = GalpiStore(memory, user="sam").get(("notes",), "dinner")
        assert item.value == {"text": "비빔밥 on Friday", "guests": 2}

    def test_new_writes_last_beside_the_old(self, location, key, expected):
        with Memory(location, key=key) as memory:
            with memory.conversation("여행", user="지민").turn("꿀빵도 살까?") as turn:
                assert "동피랑" in str(turn.messages)
                turn.reply("꿀빵은 항구 앞에서 팔아요.")
            log = memory.conversation("log", user="sam")
            log.delete([message for message in log.messages() if "sextant" in message.text])
            memory.flush()

        with Memory(location, key=key) as memory:
            *old, question, answer = reading.read_messages(memory, "지민")["여행"]
            assert old == expected["messages"]["지민"]["여행"]
            assert [question["content"], answer["content"]] == ["꿀빵도 살까?", "꿀빵은 항구 앞에서 팔아요."]
            assert answer["content"] in found(memory, "지민", "꿀빵")
            assert found(memory, "sam", "sextant") == []
            assert memory.admin.check() == []
