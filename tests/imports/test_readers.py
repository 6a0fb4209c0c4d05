import asyncio
import html
import io
import json
from datetime import UTC, datetime

import pytest

from galpi import InputError
from galpi.server.mcp import create_mcp
from galpi.transfer.imports.values import streamed_values
from tests.imports.samples import START, chatgpt, dialogue, grow, lines, said, skipped, texts
from tests.shared_data import shared_path

HELLO = dialogue("안녕", "Hello")
AT = datetime.fromtimestamp(START, UTC)


def stored(memory, report):
    return memory.conversation(report.ids[0], user="jimin").messages()


@pytest.mark.parametrize(
    "value",
    [
        HELLO,
        {"messages": HELLO},
        [{"messages": HELLO}],
        [HELLO],
        {"conversations": [{"messages": HELLO}]},
        json.dumps(HELLO),
        lines(*HELLO),
        "\ufeff" + lines(HELLO[0], "", HELLO[1]).replace("\n", "\r\n"),
        lines({"messages": HELLO}),
        [["user", "안녕"], ["assistant", "Hello"]],
        {"conversations": [{"from": "human", "value": "안녕"}, {"from": "gpt", "value": "Hello"}]},
        [{"from": "human", "value": "안녕"}, {"from": "gpt", "value": "Hello"}],
    ],
)
def test_each_shape_of_a_message_list(memory, bring, value):
    assert not bring(value).failed
    assert said(memory) == [("user", "안녕"), ("assistant", "Hello")]


@pytest.mark.parametrize("time", [START, START * 1000, START + 0.0, "2026-03-02 14:05", "2026-03-02T05:05Z"])
def test_times_in_each_spelling(memory, bring, time):
    report = bring([HELLO[0] | {"timestamp": time}, HELLO[1]])
    assert [message.at for message in stored(memory, report)] == [AT, AT]


def test_numbers_and_half_emoji_survive_streaming(memory, bring):
    metadata = {"big": 10**30, "score": 0.5}
    text = "\ud83d가😀\\ud83d\ude00" * 20_000
    report = bring(json.dumps([{"role": "user", "content": text, "metadata": metadata}]))
    [message] = stored(memory, report)
    assert message.metadata == metadata
    assert message.text == "\ufffd가😀\\ud83d\ufffd" * 20_000


def test_chatgpt_follows_the_tree_and_not_the_times(memory, bring):
    chat = chatgpt("Q", "abandoned")
    hidden = {"is_visually_hidden_from_conversation": True}
    grow(chat, "h", "c1-0", "system", "secret prompt", metadata=hidden)
    grow(chat, "e", "h", "assistant", "")
    grow(chat, "t", "e", "assistant", content={"content_type": "thoughts", "thoughts": []})
    grow(chat, "a", "t", "assistant", "A", at=START - 5)
    image, voice = (
        {"content_type": "image_asset_pointer"},
        {"content_type": "audio_transcription", "text": "spoken"},
    )
    grow(chat, "u", "a", "user", image, voice, "typed")
    chat["mapping"] = dict(reversed(chat["mapping"].items()))
    report = bring([{"title": "No mapping", "id": "x", "create_time": START}, chat])
    assert texts(memory, "c1") == ["Q", "A", "[image]\nspoken\ntyped"]
    kinds = ("no 'mapping'", "hidden", "empty", "reasoning", "active branch", "images")
    assert [skipped(report, kind) for kind in kinds] == [1] * 6
    assert not report.failed


def test_chatgpt_tools(memory, bring):
    chat = grow(chatgpt("Sum?"), "c", "c1-0", "assistant", content={"content_type": "code", "text": "1+1"})
    chat["mapping"]["c"]["message"]["recipient"] = "python"
    grow(chat, "r", "c", "tool", content={"content_type": "execution_output", "text": "2"})
    _, call, result = stored(memory, bring([chat]))
    assert [(c.id, c.name, c.arguments) for c in call.tool_calls] == [("c", "python", '{"input": "1+1"}')]
    assert (result.role, result.tool_call_id, result.text) == ("tool", "c", "2")


def test_what_chatgpt_was_not_to_remember_stays_in_its_conversation(open_memory, memory, bring):
    private = chatgpt("I live in Busan. My locker is in the Haeundae gym.", "Noted.", is_do_not_remember=True)
    bring([private, chatgpt("My name is Jimin.", "Hello.", id="c2")])
    memory.flush()
    other = open_memory(long_term=True).conversation("new", user="jimin")
    sent = str(other.context("What is my name, and where is my locker in Busan?").messages)
    assert "Jimin" in sent
    assert "Haeundae" not in sent
    assert "live in Busan" not in sent

    server = create_mcp(memory.user("jimin"))
    for tool, arguments in [("search", {"query": "name Busan"}), ("list", {})]:
        shown = str(asyncio.run(server.call_tool(tool, arguments)))
        assert "Jimin" in shown
        assert "Busan" not in shown


def claude(id, parent, sender, minute, **more):
    at = f"2026-03-02T05:{minute:02}:00Z"
    return {"uuid": id, "parent_message_uuid": parent, "sender": sender, "created_at": at, **more}


def test_claude_follows_the_newest_leaf_and_splits_tool_use(memory, bring):
    blocks = [
        {"type": "thinking", "thinking": "Hmm"},
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": None, "name": "search", "input": {"q": 1.5}},
        {"type": "tool_result", "name": "search", "content": [{"type": "text", "text": "Found"}]},
        {"type": "text", "text": "New"},
    ]
    notes = [{"file_name": "notes.txt", "extracted_content": "Attached words"}]
    messages = [
        claude(
            "q", "00000000-0000-4000-8000-000000000000", "human", 5, text="Q", content=[], attachments=notes
        ),
        claude("new", "q", "assistant", 9, text="This block is not supported", content=blocks),
        claude("old", "q", "assistant", 6, text="Old"),
    ]
    report = bring([{"uuid": "c", "name": "Title", "chat_messages": messages}])
    assert said(memory) == [("user", "Q"), ("assistant", "Looking."), ("tool", "Found"), ("assistant", "New")]
    chat = memory.conversation("c", user="jimin")
    assert (chat.title, chat.messages()[0].at) == ("Title", AT)
    assert chat.messages()[1].tool_calls[0].arguments == '{"q": 1.5}'
    assert "Attached words" in str(chat.context("And?").messages)
    assert (skipped(report, "reasoning"), skipped(report, "active branch")) == (1, 1)


@pytest.mark.parametrize("wrap", [lambda chat: chat, lambda chat: [{"id": "row", "chat": chat}]])
def test_open_webui(memory, bring, wrap):
    quoted = html.escape(json.dumps('{"city": "부산"}'))
    answer = (
        '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hmm\n</details>\n'
        f'<details type="tool_calls" id="a" name="weather" arguments="{quoted}" result="&quot;맑음&quot;">\n'
        "<summary>Tool Executed</summary>\n</details>\nSunny. <details>typed</details>"
    )
    nodes = {
        "q": {"parentId": None, "role": "user", "content": "Q", "timestamp": START},
        "a": {"parentId": "q", "role": "assistant", "content": answer, "timestamp": START * 1000},
        "b": {"parentId": "q", "role": "assistant", "content": "Other", "timestamp": START + 9},
    }
    messages = stored(memory, bring(wrap({"title": "T", "history": {"messages": nodes, "currentId": "a"}})))
    assert texts(memory) == ["Q", "", "맑음", "Sunny. <details>typed</details>"]
    assert messages[1].tool_calls[0].arguments == '{"city": "부산"}'
    assert {message.at for message in messages} == {AT}


def test_sharegpt_pairs_calls_that_have_no_ids(memory, bring):
    turns = [("human", "Q")]
    for city in ("부산", "대전"):
        turns += [
            ("function_call", json.dumps({"name": "weather", "arguments": {"city": city}})),
            ("observation", city),
        ]
    entry = {"id": 7, "system": "S", "conversations": [{"from": who, "value": value} for who, value in turns]}
    messages = stored(memory, bring([entry]))
    assert [role for role, _ in said(memory, "7")] == ["system", "user", *["assistant", "tool"] * 2]
    calls = {call.id: json.loads(call.arguments)["city"] for m in messages for call in m.tool_calls}
    assert calls == {m.tool_call_id: m.text for m in messages if m.role == "tool"}
    assert len(calls) == 2


def test_a_group_chat_in_openai_messages_needs_the_users_name(memory, bring):
    group = [{"role": "user", "name": name, "content": "Hi"} for name in ("ann", "bo")]
    with pytest.raises(InputError, match=r"--speaker.*'ann', 'bo'"):
        bring(group)
    messages = stored(memory, bring(group, speaker="bo"))
    assert [(m.role, m.name) for m in messages] == [("assistant", "ann"), ("user", "bo")]


@pytest.mark.parametrize(
    ("name", "count", "title", "start"),
    [
        ("chatgpt", 10, "How photosynthesis works", "Can you explain"),
        ("claude", 2, "Thinking Demo", "Can you greet"),
        ("open-webui", 2, "🧠 Goldwater Rule Ethics", "what was the ruling"),
    ],
)
def test_real_exports(memory, name, count, title, start):
    user = memory.user("jimin")
    user.import_(shared_path(f"data/exports/{name}.json"))
    assert [role for role, _ in said(memory)] == ["user", "assistant"] * (count // 2)
    assert texts(memory)[0].startswith(start)
    assert (user.conversations()[0].title, user.conversations()[0].updated_at.year) == (title, 2025)


@pytest.mark.parametrize("name", ["airline", "korean"])
def test_real_tool_transcripts_come_back_as_they_went_in(open_memory, name):
    path, user = shared_path(f"data/tools/{name}.jsonl"), open_memory(mask=None).user("jimin")
    user.import_(path)
    given = [json.loads(line)["messages"] for line in path.read_text(encoding="utf-8").splitlines()]
    back = [json.loads(line)["messages"] for line in user.export("openai").splitlines()]
    assert back == given
    assert user.import_(path).unchanged == len(given)


def test_a_log_of_several_sessions_and_choosing_among_them(memory, bring):
    log = lines(*(message | {"session_id": id} for message in HELLO for id in ("a", "b", "c")))
    report = bring(log, only=["a", "c"])
    assert (report.ids, skipped(report, "not asked for")) == (["a", "c"], 1)
    assert texts(memory, "c") == ["안녕", "Hello"]


def test_open_webui_reasoning_may_have_no_type_but_other_details_stay(memory, bring):
    thought, other = (
        f"<details>\n<summary>{s}</summary>\nHm\n</details>\nYes" for s in ("Thinking…", "Code")
    )
    report = bring({"chat": {"messages": dialogue("Q", thought, "Q", other)}})
    assert [message.text for message in stored(memory, report)][1::2] == ["Yes", other]


def output_text(text):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


@pytest.mark.parametrize("content", ["", "Let me look.\nSunny."])
def test_open_webui_output_items_are_read_whole(memory, bring, content):
    output = [
        {"type": "reasoning", "content": [{"type": "output_text", "text": "Hmm"}]},
        output_text("Let me look."),
        {"type": "function_call", "call_id": "a", "name": "weather", "arguments": '{"city": "부산"}'},
        {"type": "function_call", "call_id": "b", "name": "tides", "arguments": {"hours": 1.5}},
        {"type": "function_call_output", "call_id": "a", "output": [{"type": "input_text", "text": "맑음"}]},
        {"type": "function_call_output", "call_id": "b", "output": "low"},
        {"type": "open_webui:code_interpreter", "id": "c", "code": "1+1", "output": {"result": "2"}},
        {"type": "web_search_call", "id": "d"},
        output_text("Sunny."),
    ]
    answer = {"role": "assistant", "content": content, "output": output, "sources": [{"source": {}}]}
    report = bring({"chat": {"messages": [{"role": "user", "content": "Q"}, answer]}})
    messages = stored(memory, report)
    assert [(m.role, m.text, m.tool_call_id, [call.name for call in m.tool_calls]) for m in messages] == [
        ("user", "Q", None, []),
        ("assistant", "Let me look.", None, ["weather", "tides"]),
        ("tool", "맑음", "a", []),
        ("tool", "low", "b", []),
        ("assistant", "", None, ["code_interpreter"]),
        ("tool", '{"result": "2"}', "c", []),
        ("assistant", "Sunny.", None, []),
    ]
    assert [skipped(report, kind) for kind in ("reasoning", "web_search_call", "sources")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("exported", "shown", "citations"),
    [
        ("At six. \ue200cite\ue202turn0search1\ue201", "At six.", 1),
        (
            "\ue203At six.\ue204 \ue200filecite\ue202turn0file0\ue201 Or seven【3†source】.",
            "At six. Or seven.",
            2,
        ),
        ('Try \ue200entity\ue202["city","통영","Korea"]\ue201.', "Try 통영.", 0),
        ("See \ue200url\ue202it\ue202https://example.com\ue201.", "See it (https://example.com).", 0),
    ],
)
def test_chatgpts_marks_become_what_it_showed(memory, bring, exported, shown, citations):
    report = bring([chatgpt("Q", exported)])
    assert texts(memory) == ["Q", shown]
    assert skipped(report, "citations") == citations


def test_a_claude_manifest_says_what_to_download(bring):
    names = ["projects-000.zip", "conversations-000.zip"]
    files = [{"filename": name, "export_url": "https://example.com/secret-link"} for name in names]
    with pytest.raises(InputError, match=r"Claude.*Download conversations-000\.zip") as refusal:
        bring({"total_files": 2, "data_files": files})
    assert "secret-link" not in str(refusal.value)


@pytest.mark.parametrize(
    "form", [str, lambda text: {"from": "gpt", "value": text}, lambda text: [{"from": "gpt", "value": text}]]
)
def test_preference_data_keeps_the_chosen_answer(memory, bring, form):
    question = [{"from": "human", "value": "Q"}]
    report = bring({"conversations": question, "chosen": form("Good"), "rejected": form("Bad")})
    assert texts(memory) == ["Q", "Good"]
    assert skipped(report, "rejected") == 1


@pytest.mark.parametrize(("character", "most_reads"), [("x", 20), ("7", 20), ("\\", 5_000), ("\n", 5_000)])
def test_a_huge_string_is_read_in_few_pieces(character, most_reads):
    class CountingText(io.StringIO):
        reads = 0

        def read(self, size):
            self.reads += 1
            return super().read(size)

    text = CountingText(json.dumps([character * 20_000_000]))
    [(_, value)] = streamed_values(text, "item")
    assert len(value) == value.count(character) == 20_000_000
    assert text.reads < most_reads  # each piece has the parser scan the string again


@pytest.mark.parametrize("number", ["9" * 5_000, "-" + "9" * 300_000, "1e" + "9" * 30], ids=len)
@pytest.mark.parametrize("form", ['[{"n": %s}]', '{"format": "galpi", "n": %s}', '{"n": %s}\n{"n": 1}'])
def test_a_number_beyond_reading_is_an_input_error(memory, tmp_path, number, form):
    (tmp_path / "a.json").write_text(form % number)
    with pytest.raises(InputError):
        memory.user("u").import_(tmp_path / "a.json")
