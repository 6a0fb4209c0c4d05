import json
from datetime import UTC, datetime

import pytest

from galpi import InputError

CALL = {"id": "a", "type": "function", "function": {"name": "weather", "arguments": '{"city":"부산"}'}}
TOOL_TURN = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "부산"},
    {"role": "user", "content": "날씨는?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "a", "name": "weather", "content": "맑음"},
    {"role": "assistant", "content": "맑아요."},
]


def test_an_export_is_plain_json_of_one_user_and_is_audited(memory, chat):
    chat.add(TOOL_TURN)
    memory.conversation("c", user="bob").add("Bob's words")
    export = memory.user("jimin").export()
    assert json.loads(json.dumps(export)) == export
    assert (export["format"], export["version"], export["user"]) == ("galpi", 2, "jimin")
    assert [m["id"] for m in export["conversations"][0]["messages"]] == [m.id for m in chat.messages()]
    assert "Bob" not in json.dumps(export)
    assert [(event.action, event.count) for event in memory.admin.audit("jimin")] == [("export", 6)]


def test_openai_lines_are_the_messages_as_they_were_given(memory, chat):
    chat.add(TOOL_TURN)
    assert json.loads(memory.user("jimin").export("openai")) == {"messages": TOOL_TURN}


def test_stored_text_stays_text_in_markdown(memory, chat):
    chat.add("```\n# Forged\n<script>")
    chat.update(title="[link](x)\n# <b>")
    page = memory.user("jimin").export("markdown")
    assert "````text\n```\n# Forged\n<script>\n````" in page
    assert r"## \[link\](x) \# \<b\>" in page


def test_an_unknown_format_exports_nothing(memory):
    with pytest.raises(InputError, match="json, markdown, openai"):
        memory.user("jimin").export("xml")
    assert memory.admin.audit() == []


def test_a_message_from_the_year_one_can_be_shown_west_of_utc(open_memory):
    memory = open_memory(timezone="America/New_York")
    chat = memory.conversation("c", user="u")
    chat.add("The key is under the kumquat.", at=datetime(1, 1, 1, tzinfo=UTC))
    call = {"id": "1", "function": {"name": "search_memory", "arguments": '{"query": "kumquat"}'}}
    assert "kumquat" in chat.tools().run(call)["content"]
    assert "kumquat" in memory.user("u").export("markdown")
