import json
from urllib.parse import quote

import pytest

from galpi.testing import FakeModel
from tests.serving import bearer, serving

USER = "/v1/users/jimin"
CHAT = USER + "/conversations/c"


@pytest.fixture
def api(server):
    def api(method, path, body=None, *, status=None, key=None, **params):
        headers = {"Idempotency-Key": key} if key else {}
        response = server.http.request(method, path, json=body, params=params, headers=headers)
        assert response.status_code == status if status else response.is_success, response.text
        return response.json() if response.content else None

    return api


def pages(api, path, **params):
    found = [api("GET", path, limit=2, **params)]
    while found[-1]["next"]:
        found.append(api("GET", path, limit=2, cursor=found[-1]["next"], **params))
    return [page["items"] for page in found]


def texts(chat):
    return [message.text for message in chat.messages()]


def test_a_turn_with_the_callers_own_model(api, chat):
    turn = api("POST", CHAT + "/turns", {"question": "My card is 4111 1111 1111 1111.", "answer": "Noted."})
    assert (turn["answer"]["id"], turn["masked"]) == (chat.messages()[1].id, ["card"])
    context = api(
        "POST", CHAT + "/context", {"question": "Which?", "system": "Be brief.", "format": "anthropic"}
    )
    expected = chat.context("Which?", system="Be brief.")
    assert (context["request"], context["tokens"]) == (expected.to("anthropic"), expected.tokens)
    assert [entry["part"] for entry in context["trace"]["entries"]] == [
        e.part for e in expected.trace.entries
    ]
    trace = api("GET", f"{CHAT}/messages/{turn['answer']['id']}/trace")
    assert trace["tokens"] == api("GET", CHAT + "/usage")["items"][0]["tokens"] > 0
    assert trace["messages"] == [{"role": "user", "content": chat.messages()[0].text}]
    api("POST", CHAT + "/turns", {"replace": turn["answer"]["id"], "answer": "Again."})
    assert texts(chat)[1:] == ["Again."]


def test_a_tool_loop_spans_requests(api, chat):
    call = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    turn = api(
        "POST",
        CHAT + "/turns",
        {"question": "Weather?", "answer": {"role": "assistant", "tool_calls": [call]}},
    )
    assert turn["answer"]["tool_calls"] == [{"id": "1", "name": "weather", "arguments": "{}"}]
    results = [{"role": "tool", "tool_call_id": "1", "content": "sunny"}]
    assert api("POST", CHAT + "/context", {"question": results})["request"]["messages"][-1] == results[0]
    api("POST", CHAT + "/turns", {"question": results, "answer": "Sunny."})
    assert texts(chat) == ["Weather?", "", "sunny", "Sunny."]


def test_ask_uses_the_servers_model(open_memory, chat):
    with serving(open_memory(model=FakeModel("Hello."))) as served:
        assert served.http.post(CHAT + "/ask", json={"question": "Hi"}).json() == {"text": "Hello."}
    assert texts(chat) == ["Hi", "Hello."]


def test_each_write_that_could_happen_twice_takes_an_idempotency_key(api, chat, memory):
    for path, body in [
        (CHAT + "/messages", {"messages": ["q1", {"role": "assistant", "content": "a1"}]}),
        (CHAT + "/turns", {"question": "q2", "answer": "a2"}),
        (CHAT + "/turns", {"question": "q3", "answer": "a3"}),
        (CHAT + "/undo", None),
        (USER + "/facts", {"text": "Likes tea."}),
    ]:
        for _ in range(2):
            api("POST", path, body, key=json.dumps(body))
    assert texts(chat) == ["q1", "a1", "q2", "a2"]
    assert len(memory.user("jimin").facts(history=True)) == 1


def test_messages_are_read_edited_pinned_and_deleted(api, chat):
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    first, _ = api(
        "POST", CHAT + "/messages", {"messages": [{"role": "user", "content": ["Look.", image]}, "Nice?"]}
    )
    path = f"{CHAT}/messages/{first['id']}"
    assert api("GET", path)["attachments"] == [{"type": "image", "url": "https://example.com/a.png"}]
    assert api("PATCH", path, {"text": "See.", "metadata": {"a": 1}})["edited_at"]
    for method, pinned in (("PUT", True), ("DELETE", False)):
        api(method, path + "/pin")
        chat.add([("user", "word " * 3000), ("assistant", "Noted.")])
        assert ("pins" in [entry.part for entry in chat.context("Hi").trace.entries]) == pinned
    api("DELETE", path)
    assert api("GET", path, status=404)["error"]["code"] == "not_found"


def test_conversations_are_updated_forked_and_erased(api, chat):
    api("GET", CHAT, status=404)
    first = chat.add([("user", "q1"), ("assistant", "a1"), ("user", "q2"), ("assistant", "a2")])[0]
    assert api("POST", CHAT + "/forks", {"id": "d", "at_message": first.id})["title"] == "q1"
    api("POST", CHAT + "/forks", {"id": "d"}, status=409)
    api("PATCH", CHAT, {"title": "Tea", "metadata": {"a": 1}, "retention": {"max_turns": 1, "ttl": "P30D"}})
    assert api("GET", CHAT) == {"id": "c", "title": "Tea", "metadata": {"a": 1}, "summary": ""}
    assert texts(chat) == ["q2", "a2"]
    api("DELETE", CHAT)
    [listed] = api("GET", USER + "/conversations")["items"]
    assert listed["id"] == "d"
    assert listed["note"].endswith("user: q1")


def test_search_facts_consent_export_and_erasure(api, server, chat, memory):
    chat.add([("user", "주문 번호는 7731이에요."), ("assistant", "확인했습니다.")])
    assert "7731" in api("GET", USER + "/search", query="주문 번호")[0]["text"]
    assert "7731" in api("POST", CHAT + "/query", {"text": "그건 언제 와요?"})["text"]
    fact = api("POST", USER + "/facts", {"text": "Busan", "key": "city"})
    assert api("GET", USER + "/facts", about="Busan")["items"] == [fact]
    api("DELETE", f"{USER}/facts/{fact['id']}")
    api("DELETE", f"{USER}/facts/{fact['id']}", status=404)
    api("PUT", USER + "/consent", {"consent": True})
    assert api("GET", USER + "/consent") == {"consent": True} and memory.user("jimin").consented()
    for format in ("json", "markdown", "openai"):
        assert "7731" in server.http.get(USER + "/export", params={"format": format}).text
    api("DELETE", USER)
    assert api("GET", "/v1/users")["items"] == api("POST", "/v1/prune") == []
    assert api("GET", "/v1/audit", user="jimin")["items"][-1]["action"] == "erase user"


def test_pages_cover_everything_once(api, memory, chat):
    for n in range(5):
        memory.conversation(f"c{n}", user=f"u{n}").add("Hi")
        memory.conversation(f"c{n}", user="u0").add("Hi")
        memory.user("u0").remember(f"Fact {n}")
        with chat.turn(f"q{n}") as turn:
            turn.reply(f"a{n}")

    def each(field, path, **params):
        return ["".join(item[field][-1] for item in page) for page in pages(api, path, **params)]

    assert pages(api, "/v1/users") == [["jimin", "u0"], ["u1", "u2"], ["u3", "u4"]]
    assert each("id", "/v1/users/u0/conversations") == ["43", "21", "0"]
    assert each("text", "/v1/users/u0/facts") == ["01", "23", "4"]
    assert each("text", CHAT + "/messages", role="user") == ["34", "12", "0"]
    assert each("text", CHAT + "/messages", role="user", after=chat.messages()[1].id) == ["12", "34"]
    assert [len(page) for page in pages(api, CHAT + "/usage")] == [2, 2, 1]


def test_paging_survives_the_erasure_of_its_place(api, memory):
    for id in "abc":
        memory.conversation(id, user="jimin").add("Hi")
    cursor = api("GET", USER + "/conversations", limit=2)["next"]
    memory.conversation("b", user="jimin").erase()
    assert [item["id"] for item in api("GET", USER + "/conversations", cursor=cursor)["items"]] == ["a"]


@pytest.mark.parametrize("id", ["a/b", "../x", "지민", "100%", "%2F", "a b?#", "a/", "c/messages"])
def test_any_id_works_in_a_path(api, memory, id):
    encoded = quote(id, safe="")
    api("POST", f"/v1/users/{encoded}/conversations/{encoded}/messages", {"messages": "Hi"})
    assert texts(memory.conversation(id, user=id)) == ["Hi"]


def test_an_empty_id_deletes_nothing(server, chat):
    chat.add("Hi")
    for path in (USER + "/", CHAT + "/", CHAT + "/messages/"):
        assert server.http.delete(path, follow_redirects=True).status_code == 404
    assert chat.exists()


def test_every_error_has_one_shape(open_memory, chat):
    with serving(open_memory(), max_body_bytes=1000) as served, chat.turn("Hold.") as turn:
        http, turns = served.http, CHAT + "/turns"
        responses = [
            (400, "invalid_input", http.post(turns, json={"question": "q", "answer": "a", "buget": 9})),
            (
                400,
                "invalid_input",
                http.post(turns, content=b"{", headers={"Content-Type": "application/json"}),
            ),
            (
                400,
                "context_length_exceeded",
                http.post(CHAT + "/context", json={"question": "q", "budget": 1}),
            ),
            (401, "unauthorized", http.get("/v1/users", headers=bearer("c"))),
            (404, "not_found", http.get("/v2")),
            (404, "no_upstream", http.get("/v1/models")),
            (405, "method_not_allowed", http.put("/v1/users")),
            (413, "too_large", http.post(turns, json={"question": "q" * 1000})),
            (413, "too_large", http.post(turns, content=iter([b" " * 600] * 2))),
            (429, "busy", http.post(turns, json={"question": "q", "answer": "a", "timeout": 0})),
        ]
        turn.reply("Done.")
    for status, code, response in responses:
        error = response.json()["error"]
        assert (response.status_code, error["code"], set(error)) == (
            status,
            code,
            {"code", "message", "type"},
        )


def test_json_without_its_content_type_is_told_so(server):
    assert (
        "Content-Type"
        in server.http.post(CHAT + "/query", content=b'{"text": "Hi"}').json()["error"]["message"]
    )


def test_the_reference_names_every_route_and_loads_nothing(server):
    page = server.http.get("/docs", auth=("", server.key)).text
    assert all(path in page for path in server.http.get("/openapi.json").json()["paths"])
    assert "http://" not in page and "https://" not in page and "<script" not in page


def test_an_export_is_imported_again(server, memory, chat):
    chat.add([("user", "q1"), ("assistant", "a1")])
    exported = server.http.get(USER + "/export").content
    reports = [server.http.post("/v1/users/copy/import", content=exported).json() for _ in range(2)]
    assert [report["messages"] for report in reports] == [2, 0]
    assert texts(memory.conversation("c", user="copy")) == ["q1", "a1"]
    assert server.http.post(USER + "/import?name=../a", content=exported).status_code == 400
    unreadable = server.http.post(USER + "/import?name=a.json", content=b"{")
    assert unreadable.json()["error"]["message"].startswith("a.json")


def test_an_import_takes_some_conversations_and_leaves_its_index_to_a_flush(server, memory, chat):
    chat.add("q1")
    memory.conversation("d", user="jimin").add("My name is Jimin.")
    exported, copy = server.http.get(USER + "/export").content, "/v1/users/copy"
    report = server.http.post(copy + "/import?only=d&index=false", content=exported).json()
    assert (report["ids"], report["unindexed"]) == (["d"], 1)
    assert server.http.post(copy + "/flush", headers=bearer(server.token("copy"))).status_code == 403
    assert server.http.post(copy + "/flush").status_code == 204
    assert ["Jimin" in fact.text for fact in memory.user("copy").facts()] == [True]
