"""Write the stores in `format1`, with what galpi then read from each. It has been run, and need not be again.

It needs the source of commit 832dd8b, the last with format 1, and the servers of `.ci/install-servers`:

    git worktree add ../galpi-released 832dd8b
    PYTHONPATH=../galpi-released/src python -m tests.released.write
"""

import json
import shutil
from datetime import UTC, datetime, timedelta

from galpi import Memory, Policy
from galpi.integrations.langgraph import GalpiStore
from galpi.stores.contract import FORMAT_VERSION
from tests.released import dumps, reading
from tests.released.reading import KEY, STORES, THREAD
from tests.servers.launch import Servers

SPRING = datetime(2025, 3, 3, 9, tzinfo=UTC)
PIXEL = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
SUMMARY = "The user is repairing a cedar canoe, and chose brass tacks for its planks."


def add_turn(chat, question, answer, at=None):
    return chat.add([{"role": "user", "content": question}, {"role": "assistant", "content": answer}], at=at)


def take_turn(chat, question, answer, **options):
    with chat.turn(question, **options) as turn:
        return turn.reply(answer)


def fact_about(user, word):
    (fact,) = (fact for fact in user.facts() if word in fact.text)
    return fact


def write_trip(memory):
    """Tool calls, an image, a pin, an edit, a deletion, an undo, traces, request ids and a fork."""
    chat = memory.conversation("여행", user="지민")
    function = {"name": "weather", "arguments": '{"city": "통영"}'}
    call = {"id": "call_1", "type": "function", "function": function}
    with chat.turn("통영 날씨 어때?", request_id="weather-1", metadata={"client": "ios"}) as turn:
        turn.add({"role": "assistant", "content": None, "tool_calls": [call]})
        turn.add({"role": "tool", "tool_call_id": "call_1", "content": '{"sky": "맑음", "celsius": 17}'})
        turn.reply("통영은 맑고 17도예요.")

    pinned, _ = add_turn(chat, "배편 예약 번호는 TY-4471이야.", "네, 적어 둘게요.")
    chat.pin(pinned)
    image = {"type": "image_url", "image_url": {"url": PIXEL}}
    photo = [{"type": "text", "text": "이 사진 어디야? 📷"}, image]
    fork_point = take_turn(chat, [{"role": "user", "content": photo}], "동피랑 마을 같아요.")

    mistaken = take_turn(chat, "첫 배는 몇 시에 떠나?", "새벽 다섯 시 반에 떠나요.")
    chat.edit(mistaken, "아침 일곱 시에 떠나요.")
    chat.delete(add_turn(chat, "멍게비빔밥 맛집 알려 줘.", "멍게비빔밥은 중앙시장이 유명해요."))
    chat.add({"role": "user", "content": "케이블카도 탈까?", "id": "app-7"}, request_id="add-1")
    chat.add({"role": "assistant", "content": "바람이 없으면 추천해요."})
    take_turn(chat, "요트 대여는 얼마야?", "요트는 한 시간에 십만 원쯤이에요.")
    chat.undo()
    chat.update(title="통영 여행", metadata={"folder": "휴가", "starred": True})

    take_turn(chat.fork("여행-거제", fork_point), "거제로 가면 어때?", "거제는 차로 삼십 분 걸려요.")

    erased = memory.conversation("선물", user="지민")
    take_turn(erased, "자개 보석함은 어디서 팔아?", "자개 보석함은 공방 거리에 있어요.")
    memory.flush()
    erased.erase()


def write_korean_facts(memory):
    """Returns the facts that the application set."""
    user = memory.user("지민")
    user.consent(True)
    chat = memory.conversation("소개", user="지민")
    add_turn(chat, "나 땅콩 알레르기 있어.", "조심할게요.", SPRING)
    add_turn(chat, "앞으로 항상 존댓말로 답해 줘", "알겠습니다.", SPRING + timedelta(days=1))
    add_turn(chat, "나 춘천 살아.", "춘천에 사시는군요.", SPRING + timedelta(days=2))
    add_turn(chat, "나는 간호사야.", "그렇군요.", SPRING + timedelta(days=3))
    add_turn(chat, "내 이름은 한여울이야.", "반가워요, 한여울 님.", SPRING + timedelta(days=4))
    memory.flush()
    user.forget(fact_about(user, "춘천"))
    corrected = user.correct(fact_about(user, "간호사"), "직업: 약사")
    fact_about(user, "한여울")
    take_turn(chat, "내 이름은 잊어 줘", "네, 잊었습니다.")
    return [corrected, user.remember("창가 자리를 선호함"), user.remember("골드", key="등급")]


def write_english_facts(memory):
    """Returns the facts that the application set."""
    user = memory.user("sam")
    user.consent(True)
    chat = memory.conversation("intro", user="sam")
    add_turn(chat, "I'm allergic to shellfish.", "Noted.", SPRING)
    add_turn(chat, "I use Vim.", "A fine editor.", SPRING + timedelta(days=1))
    add_turn(chat, "I live in Tromso.", "You must see the aurora in Tromso.", SPRING + timedelta(days=2))
    add_turn(chat, "I'm a baker.", "Early mornings, then.", SPRING + timedelta(days=3))
    add_turn(chat, "I love liquorice.", "You and liquorice, got it.", SPRING + timedelta(days=4))
    add_turn(chat, "I switched to Emacs.", "Also a fine editor.", SPRING + timedelta(days=5))
    memory.flush()
    user.forget(fact_about(user, "liquorice"))
    user.forget(user.remember("Owns a tortoise"))
    corrected = user.correct(fact_about(user, "baker"), "Job: pastry chef")
    fact_about(user, "Tromso")
    take_turn(chat, "Forget where I live.", "Done.")
    user.remember("free", key="plan")
    return [corrected, user.remember("Prefers aisle seats"), user.remember("pro", key="plan")]


def write_long_history(memory):
    """Enough messages for the recall index to be sealed. The first turn is pinned."""
    chat = memory.conversation("log", user="sam")
    pinned, _ = add_turn(chat, "The boathouse is behind the red barn.", "OK.", SPRING)
    chat.pin(pinned)
    add_turn(chat, "Where did the sextant end up?", "The sextant is in the attic.", SPRING)
    add_turn(chat, "나침반은 어디에 뒀지?", "나침반은 둘째 서랍에 있어요.", SPRING)
    doomed = add_turn(chat, "Is the barometer broken?", "The barometer has a crack.", SPRING)
    for day in range(1, 126):
        add_turn(chat, f"Tide on day {day}?", f"{day * 7 % 90} cm.", SPRING + timedelta(days=day))
    memory.flush()
    chat.delete(doomed)  # from a sealed segment
    add_turn(chat, "And the spyglass?", "The spyglass is on the shelf.")  # after the sealed segments


def write_other_users(memory):
    """One who refused consent, one who never chose, and one who was erased."""
    memory.user("noor").consent(False)
    add_turn(memory.conversation("intro", user="noor"), "I'm allergic to sesame.", "Noted.")
    add_turn(memory.conversation("intro", user="gone"), "I'm allergic to kiwi.", "Noted.")
    memory.flush()
    memory.user("gone").erase()


def write_graph(memory):
    reading.booking_graph(memory).invoke({"messages": "A table for two, 창가 자리로."}, THREAD)
    GalpiStore(memory, user="sam").put(("notes",), "dinner", {"text": "비빔밥 on Friday", "guests": 2})


def write_summary(location, key):
    """By a model, so that no later version can make it again from the messages."""
    policy = Policy.summary(turns=2)
    with Memory(location, key=key, policy=policy, digest_model=lambda messages: SUMMARY) as memory:
        chat = memory.conversation("canoe", user="alex")
        take_turn(chat, "How is a cedar canoe repaired?", "Start by replacing the cracked planks.")
        take_turn(chat, "Brass tacks or steel for the planks?", "Brass tacks, as they do not rust.")
        take_turn(chat, "How many tacks for each rib?", "Three for each plank on each rib.")
        take_turn(chat, "And then?", "Then stretch the canvas.")
        memory.flush("alex")
        assert chat.summary == SUMMARY, chat.summary


def write_store(name, location, key=None):
    """Fill one store, and note what it reads back."""
    with Memory(location, key=key, timezone="Asia/Seoul") as memory:
        write_trip(memory)
        facts = {"지민": write_korean_facts(memory), "sam": write_english_facts(memory)}
        write_long_history(memory)
        write_other_users(memory)
        write_graph(memory)
        memory.flush()
    write_summary(location, key)

    with Memory(location, key=key) as memory:
        if name == "sqlite":
            write_json(STORES / "export.json", memory.user("지민").export())
        users = memory.users()
        expected = {
            "conversations": {user: reading.read_conversations(memory.user(user)) for user in users},
            "messages": {user: reading.read_messages(memory, user) for user in users},
            "facts": {user: [reading.fields(f, reading.FACT_FIELDS) for f in facts[user]] for user in facts},
            "traces": reading.read_traces(memory.conversation("여행", user="지민")),
            "audit": reading.read_audit(memory),
            "summary": SUMMARY,
        }
    write_json(STORES / "expected" / f"{name}.json", expected)


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, ensure_ascii=False) + "\n", encoding="utf-8")


def main():
    if FORMAT_VERSION != 1:
        raise SystemExit(__doc__)
    shutil.rmtree(STORES, ignore_errors=True)
    STORES.mkdir()
    write_store("sqlite", STORES / "plain.sqlite")
    write_store("encrypted", STORES / "encrypted.sqlite", KEY)
    write_store("dir", f"dir:{STORES / 'dir'}")
    shutil.rmtree(STORES / "dir" / ".locks")
    with Servers() as servers:
        for kind, dump, file in [
            ("postgres", dumps.dump_postgres, "postgres.sql"),
            ("redis", dumps.dump_redis, "redis.jsonl"),
            ("mongodb", dumps.dump_mongodb, "mongodb.jsonl"),
        ]:
            write_store(kind, servers[kind].url)
            dump(servers[kind], STORES / file)


if __name__ == "__main__":
    main()
