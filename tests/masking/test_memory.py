"""Masking as an application meets it: through a Memory on a SQLite file."""

import json
import re
from datetime import timedelta

import pytest

from galpi import Mask, Memory
from galpi import recent_secrets as recent
from galpi.privacy.masking.detectors.formats import passes_luhn
from galpi.session import attempts
from galpi.testing import FakeModel

CARD = "4111 1111 1111 1111"
PASSWORD = "Otter#42xq"
QUESTION = f"Pay with {CARD}, my password is {PASSWORD}"
STORED = "Pay with [masked card 1111], my password is [masked password]"


def texts(chat):
    return [message.text for message in chat.messages()]


def bytes_on_disk(db):
    return b"".join(path.read_bytes() for path in db.parent.iterdir() if path.is_file())


def call(arguments):
    function = {"name": "pay", "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}


def result(content):
    return {"role": "tool", "tool_call_id": "1", "content": json.dumps(content)}


def test_the_running_turn_is_sent_as_typed_and_later_turns_see_placeholders(open_memory):
    model = FakeModel(f"{PASSWORD} worked.")
    chat = open_memory(model=model).conversation("c", user="u")
    assert chat.ask(QUESTION) == f"{PASSWORD} worked."
    chat.ask("Thanks")
    assert model.calls[0][-1]["content"].endswith(QUESTION)
    assert texts(chat)[:2] == [STORED, "[masked password] worked."]
    assert STORED in str(model.calls[1]) and PASSWORD not in str(model.calls[1])


@pytest.mark.parametrize(("question", "kinds"), [(QUESTION, {"card", "password"}), ("Hello", set())])
def test_the_kinds_are_known_before_the_model_is_called(chat, question, kinds):
    with chat.turn(question) as turn:
        assert turn.masked == kinds
        turn.reply("Done.")


def test_a_bare_answer_to_the_stored_question_is_masked(chat):
    chat.add(
        [{"role": "user", "content": "Log me in"}, {"role": "assistant", "content": "What is your PIN?"}]
    )
    with chat.turn("4821") as turn:
        assert turn.masked == {"password"}
        turn.reply("Done.")
    assert texts(chat)[2] == "[masked password]"


def test_tools_get_real_values_and_are_stored_as_masked_json(chat):
    with chat.turn("Pay the bill") as turn:
        turn.add(call({"card": CARD, "order_id": "2025031800412"}))
        turn.add(result({"ssn": "219-44-8301", "total": 120000}))
        assert CARD in str(turn.messages) and "219-44-8301" in str(turn.messages)
        turn.reply("Paid.")
    _, asked, answered, _ = chat.messages()
    assert json.loads(asked.tool_calls[0].arguments) == {
        "card": "[masked card 1111]",
        "order_id": "2025031800412",
    }
    assert json.loads(answered.text) == {"ssn": "[masked ssn]", "total": 120000}


def test_before_model_hides_the_question_and_tool_results(open_memory):
    chat = open_memory(mask=Mask(before_model=True)).conversation("c", user="u")
    assert CARD not in str(chat.context(QUESTION).messages)
    with chat.turn(QUESTION) as turn:
        turn.add(call({}))
        turn.add(result({"card": CARD}))
        sent = str(turn.messages)
        turn.reply("Done.")
    assert STORED in sent and CARD not in sent and PASSWORD not in sent


def test_titles_metadata_and_edits_are_masked(chat):
    [message] = chat.add({"role": "user", "content": QUESTION})
    assert CARD not in chat.title and chat.title.startswith("Pay with [masked card")
    chat.update(title=f"Card {CARD}", metadata={"password": PASSWORD})
    edited = chat.edit(message, f"Use {CARD}", metadata={"pin": "4821"})
    assert (chat.title, chat.metadata) == ("Card [masked card 1111]", {"password": "[masked password]"})
    assert (edited.text, edited.metadata) == ("Use [masked card 1111]", {"pin": "[masked password]"})


def test_by_default_a_phone_number_is_still_there_three_turns_later(open_memory):
    model = FakeModel("Found it.", "Yes.", "Yes.")
    chat = open_memory(model=model).conversation("c", user="u")
    for question in ("010-2345-6789로 주문 조회해줘", "배송 중이야?", "내일 와?", "그 번호로 다시 조회해줘"):
        chat.ask(question)
    assert "010-2345-6789" in str(model.calls[-1])


def test_all_masks_contacts_though_hangul_touches_them(open_memory):
    chat = open_memory(mask="all").conversation("c", user="u")
    chat.add(
        [
            {"role": "user", "content": text}
            for text in ("010-2345-6789로 연락 주세요", "kim@example.com입니다")
        ]
    )
    assert texts(chat) == ["[masked phone 6789]로 연락 주세요", "[masked email]입니다"]


def test_a_repeated_request_is_recognised_by_its_masked_question(open_memory):
    model = FakeModel("Paid.")
    chat = open_memory(model=model).conversation("c", user="u")
    assert [chat.ask(QUESTION, request_id="r") for _ in range(2)] == ["Paid.", "Paid."]
    assert len(model.calls) == 1


@pytest.mark.parametrize("mask", ["secrets", None])
def test_the_file_holds_the_values_only_with_masking_off(open_memory, db, mask):
    memory = open_memory(mask=mask)
    chat = memory.conversation("c", user="u")
    with chat.turn(QUESTION, metadata={"card": CARD}, request_id="r") as turn:
        turn.add(call({"password": PASSWORD}))
        turn.add(result({"card": CARD}))
        turn.reply(f"{PASSWORD} worked.", metadata={"note": QUESTION})
    with pytest.raises(TimeoutError), chat.turn(QUESTION) as turn:
        turn.write(f"Charging {CARD}")
        raise TimeoutError
    chat.update(title=QUESTION, metadata={"card": CARD})
    chat.fork("copy")
    while_open = bytes_on_disk(db)
    memory.close()
    for held in (while_open, bytes_on_disk(db)):
        assert b"Pay with" in held
        assert [value.encode() in held for value in (CARD, PASSWORD, "42xq")] == [mask is None] * 3


ID = "4929173645018271"  # it has a card's first digit and check digit


@pytest.mark.parametrize(
    "text", [f"Where is {ID}?", f"{ID} has not arrived", f"{ID} 배송 언제 와요?", "2503181234567895 please"]
)
def test_an_id_with_the_shape_of_a_card_stays(chat, text):
    assert passes_luhn(re.search(r"\d+", text)[0])
    assert chat.add(text)[0].text == text


@pytest.mark.parametrize(
    "text",
    [
        ID,
        f"Book the flight with {ID}",
        f"Pay the order: here is {ID}",
        f"배송비는 {ID}로 해줘",
        f"Ship it, {ID} exp 09/29",
    ],
)
def test_a_card_with_no_label_goes(chat, text):
    assert "[masked card 8271]" in chat.add(text)[0].text


@pytest.mark.parametrize(("question", "stays"), [(f"Look up {ID}", True), (f"My card is {ID}", False)])
def test_a_number_that_its_turn_labels_as_an_order_is_no_guessed_card(chat, question, stays):
    with chat.turn(question) as turn:
        turn.add(call({"order_id": ID}))
        turn.add(result({"state": "sent"}))
        turn.reply(f"{ID} is on its way.")
    assert str(chat.messages()).count(ID) == 3 * stays


def test_a_number_that_the_last_answer_labelled_as_an_order_stays(chat):
    chat.add([("human", "Thanks"), ("ai", f"That is order {ID}. Anything else that you would like to know?")])
    assert chat.add(f"Cancel {ID}")[0].text == f"Cancel {ID}"


def test_a_speakers_name_is_masked_and_still_finds_their_messages(open_memory):
    chat = open_memory(mask="all").conversation("c", user="u")
    chat.add({"role": "user", "name": "010-2345-6789", "content": "Hello"})
    assert [message.name for message in chat.messages(name="010-2345-6789")] == ["[masked phone 6789]"]


def test_a_fact_is_masked_together_with_its_key(open_memory, db):
    user = open_memory(mask="all").user("u")
    user.remember(PASSWORD, key="wifi_password")
    user.remember("kept in a manager", key="password")
    for text in ("for travel", "for food"):
        user.remember(text, key=CARD)
    for text, key in (("boss", "kim@example.com"), ("sister", "lee@example.com")):
        user.remember(text, key=key)
    assert [fact.text for fact in user.facts()] == [
        "wifi_password: [masked password]",
        "password: kept in a manager",
        "[masked card 1111]: for food",
        "[masked email]: boss",
        "[masked email]: sister",
    ]
    assert not [value for value in (PASSWORD, CARD, "example.com") if value.encode() in bytes_on_disk(db)]


def thought(id):
    thinking = {"type": "thinking", "thinking": f"Charge {CARD} ({id}).", "signature": "signed"}
    return {
        "role": "assistant",
        "content": [thinking, {"type": "tool_use", "id": id, "name": "pay", "input": {}}],
    }


def paid(id):
    return {"role": "tool", "tool_call_id": id, "content": "paid"}


@pytest.mark.parametrize("before_model", [False, True])
@pytest.mark.parametrize("ending", ["answered", "abandoned"])
def test_signed_reasoning_with_a_secret_is_sent_again_but_never_stored(open_memory, db, ending, before_model):
    memory = open_memory(mask=Mask(before_model=before_model))

    def chat():
        return memory.conversation("c", user="u")

    def reasoning(context):
        sent = [m["content"] for m in context.to("anthropic")["messages"] if m["role"] == "assistant"]
        return [blocks[0] for blocks in sent]

    with chat().turn("Pay") as turn:
        turn.reply(thought("a"))
    with chat().turn(paid("a")) as turn:
        turn.reply(thought("b"))
    assert CARD not in str(chat().messages()) + str(open_memory().user("u").export())
    assert CARD.encode() not in bytes_on_disk(db)
    with chat().turn(paid("b") if ending == "answered" else "Never mind") as turn:
        if ending == "answered":
            assert reasoning(turn.context) == [thought(id)["content"][0] for id in "ab"]
        turn.reply("Done.")
    assert CARD.encode() not in bytes_on_disk(db)


def test_a_retry_gets_the_signed_reasoning_of_its_interrupted_turn(chat):
    with pytest.raises(TimeoutError), chat.turn("Pay", request_id="r") as turn:
        turn.add([thought("a"), paid("a")])
        raise TimeoutError
    with chat.turn("Pay", request_id="r") as turn:
        assert turn.context.to("anthropic")["messages"][1]["content"][0] == thought("a")["content"][0]
        turn.reply("Done.")


def test_a_value_is_masked_where_a_later_commit_repeats_it(memory, chat, db):
    with chat.turn(f"My password is {PASSWORD}") as turn:
        turn.reply(call({}))
    with chat.turn(result({"echo": PASSWORD})) as turn:
        turn.reply("Done.")
    chat.add(("ai", f"I typed {PASSWORD} for you."))
    assert PASSWORD.encode() not in bytes_on_disk(db)
    assert PASSWORD in memory.conversation("c", user="other").add(f"Is {PASSWORD} a band?")[0].text


@pytest.mark.parametrize("how", ["time", "user", "user, elsewhere", "conversation"])
def test_a_masked_value_is_not_held_for_long(memory, open_memory, chat, monkeypatch, how):
    if how == "time":
        monkeypatch.setattr(recent, "SECONDS", 0)
    chat.add(f"My password is {PASSWORD}")
    if how == "conversation":
        chat.erase()
    elif how != "time":
        (memory if how == "user" else open_memory()).user(chat.user).erase()
    assert PASSWORD in chat.add(f"Is {PASSWORD} a band?")[0].text


def test_held_values_go_with_their_users_cache(open_memory):
    memory = open_memory(cache_bytes=1)
    for user in "ab":
        memory.conversation("c", user=user).add(f"My password is {PASSWORD}")
    assert memory._engine.masking.recent_values.of("a") == {}


@pytest.mark.parametrize(
    ("secret", "later"),
    [
        ("password is welcome!", "You're welcome!"),
        ('password is "open sesame"', "Say open sesame"),
        ("PIN is 1987", "In 1987"),
    ],
)
def test_a_password_of_ordinary_words_does_not_damage_later_text(chat, secret, later):
    assert "[masked password]" in chat.add(f"My {secret}")[0].text
    assert chat.add(later)[0].text == later


def test_another_process_goes_on_without_the_reasoning(open_memory, chat):
    with chat.turn("Pay") as turn:
        turn.reply(thought("a"))
    with open_memory().conversation(chat.id, user=chat.user).turn(paid("a")) as turn:
        assert [block["type"] for block in turn.context.to("anthropic")["messages"][1]["content"]] == [
            "tool_use"
        ]
        turn.reply("Done.")


@pytest.mark.parametrize("lapses", [False, True])
def test_a_failed_replacement_keeps_its_reasoning_off_the_disk(chat, db, monkeypatch, lapses):
    if lapses:
        monkeypatch.setattr(attempts, "KEPT_FOR", timedelta(0))
    old = chat.add(["Pay", ("ai", "No.")])[-1]
    with pytest.raises(TimeoutError), chat.turn(replace=old, request_id="r") as turn:
        turn.add([thought("a"), paid("a")])
        raise TimeoutError
    assert CARD.encode() not in bytes_on_disk(db)
    with chat.turn(replace=old, request_id="r") as turn:
        assert (CARD in str(turn.context.to("anthropic"))) is not lapses
        turn.reply("Done.")


@pytest.mark.parametrize(
    "marked",
    [
        "| at | Password | no |\n|---|---|---|\n| shop | «Zq8plmx77» | v2beta |\n| mail | `«k9Lm2xv»` | |",
        "user,password,host\r\nkim,«Zq8plmx77»,web001\r\nlee,,web002\r\n\r\nthen,abc123x,follows",
        "아이디\t비밀번호\nkim1234\t«482913»",
        "| field | type |\n|---|---|\n| password | text |\n| address1 | text |",
        "| | Password | Passkey |\n| speed | slow | fast |\n| since | years ago | 2022 |",
        "card «4111 1111\n1111 1111» thanks",
        "«4111-1111-1111-\r\n1111» 09/29",
        "Order 4111 1111\n1111 1111",
        "4111 1111\n1111 1111\n2020 2021",
        "4111\n1111\n1111\n1111",
    ],
)
def test_a_column_of_passwords_and_a_card_over_two_lines(chat, marked):
    stored = chat.add(re.sub("[«»]", "", marked))[0].text
    assert re.sub(r"\[masked [^\]]+\]", "«»", stored) == re.sub("«[^»]+»", "«»", marked)


@pytest.mark.parametrize(
    "repeat",
    [
        lambda chat, user, text: chat.edit(chat.messages()[-1], text),
        lambda chat, user, text: chat.edit(chat.messages()[-1], metadata={"note": text}),
        lambda chat, user, text: chat.update(title=text),
        lambda chat, user, text: chat.update(metadata={"note": [text]}),
        lambda chat, user, text: user.remember(text),
        lambda chat, user, text: user.remember("Likes figs", key=text),
        lambda chat, user, text: chat.tools().answer("remember", {"text": text}),
        lambda chat, user, text: user.correct(user.remember("Likes figs"), text),
    ],
)
def test_a_masked_value_is_masked_in_whichever_call_repeats_it(memory, chat, db, repeat):
    chat.add([f"My password is {PASSWORD}", ("ai", "Noted.")])
    repeat(chat, memory.user(chat.user), f"About {PASSWORD} again")
    assert "About [masked password] again" in str(memory.user(chat.user).export())
    assert PASSWORD.encode() not in bytes_on_disk(db)


def test_a_model_cannot_remember_a_value_from_the_running_turn(memory, chat, db):
    with chat.turn(f"My password is {PASSWORD}") as turn:
        chat.tools().answer("remember", {"text": f"Signs in to the portal by typing {PASSWORD}"})
        assert PASSWORD.encode() not in bytes_on_disk(db)
        turn.reply("Noted.")
    assert "by typing [masked password]" in str(memory.user(chat.user).facts())


@pytest.mark.parametrize(
    "repeat",
    [
        lambda chat, user, text: chat.update(title=text),
        lambda chat, user, text: chat.add(text),
        lambda chat, user, text: chat.edit(chat.messages()[0], text),
        lambda chat, user, text: user.remember(text),
        lambda chat, user, text: user.correct(user.remember("Likes figs"), text),
    ],
)
def test_a_value_from_a_running_turn_is_masked_in_any_call(memory, chat, db, repeat):
    chat.add(["Hello", ("ai", "What is your password?")])
    with chat.turn(PASSWORD) as turn:
        repeat(chat, memory.user(chat.user), f"About {PASSWORD} again")
        assert PASSWORD.encode() not in bytes_on_disk(db)
        turn.reply("Noted.")


def test_a_value_that_its_key_gives_away_is_masked_where_it_recurs(memory, chat):
    chat.update(title="About Heron#77zk", metadata={"password": "Heron#77zk"})
    assert chat.title == "About [masked password]"
    memory.user(chat.user).remember(PASSWORD, key="wifi_password")
    assert chat.add(f"Try {PASSWORD}")[0].text == "Try [masked password]"


@pytest.mark.parametrize(
    "said",
    [
        [f"My password is {PASSWORD}", ("ai", "Noted."), f"Remember that {PASSWORD} opens the shed"],
        ["Hello", ("ai", "What is your password?"), PASSWORD],
        [f"My password is {PASSWORD}", *(f"My password is Heron#{n}zk" for n in range(10, 30))],
    ],
)
def test_an_import_masks_all_that_repeats_a_value_of_its_messages(memory, db, tmp_path_factory, said):
    export = tmp_path_factory.mktemp("apart") / "export.json"
    with Memory(":memory:", mask=None, long_term=True) as plain:
        chat = plain.conversation("c", user="u")
        chat.add([*said, {"role": "user", "name": CARD, "content": f"I decided to use {PASSWORD} at home."}])
        chat.add([text for n in range(150) for text in (f"Question {n}?", ("ai", "An answer. " * 10))])
        chat.update(title=f"About {PASSWORD}", metadata={"note": PASSWORD})
        plain.user("u").remember("Has expired", key=f"card {CARD}")
        plain.flush()
        export.write_text(json.dumps(plain.user("u").export()))
    assert memory.user("u").import_(export).facts
    memory.flush()
    assert PASSWORD.encode() not in bytes_on_disk(db)
    assert CARD.encode() not in bytes_on_disk(db)


@pytest.mark.parametrize("label", ["My password is", "와이파이 비번은", "PW:"])
def test_a_password_is_masked_though_its_label_came_apart(chat, label):
    chat.add(label)
    assert chat.add("Heron#77zk")[0].text == "[masked password]"
    parts = [{"type": "text", "text": text} for text in (label, PASSWORD)]
    assert PASSWORD not in chat.add({"role": "user", "content": parts})[0].text


def test_a_mere_mention_of_a_password_announces_none(chat):
    assert chat.add(["I forgot my password", "Windows11"])[1].text == "Windows11"


@pytest.mark.parametrize("between", ["\U000e0020", "\U000e0100", "\u206a", "\u3164", "\u0332"])
def test_no_blank_or_overlaid_character_hides_a_card(chat, between):
    assert chat.add("card " + CARD.replace(" ", between))[0].text == "card [masked card 1111]"


@pytest.mark.parametrize("zero", "૦௦၀០")
def test_a_card_is_found_in_other_scripts_digits(chat, zero):
    digits = {ord("0") + n: ord(zero) + n for n in range(10)}
    assert chat.add("card " + CARD.translate(digits))[0].text == "card [masked card 1111]"


def test_a_whole_float_is_read_as_its_digits(chat):
    chat.update(metadata={"card": 4111111111111111.0, "price": 1200.0, "paid": True})
    assert chat.metadata == {"card": "[masked card 1111]", "price": 1200.0, "paid": True}
    result = '{"card": 4111111111111111.0, "price": 1200.0}'
    assert Mask().text(result) == '{"card": "[masked card 1111]", "price": 1200.0}'
