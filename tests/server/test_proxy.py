import json
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest

from galpi.server.app import Upstream
from tests.serving import bearer, serving

PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": PARAMETERS}}]
SCRIPT = [
    "반가워요, 지민 님.",
    {"calls": [("weather", {"city": "부산"})]},
    "부산은 맑아요.",
    "지민 님이에요.",
]
CONVERSATION = [
    ("user", "제 이름은 지민입니다."),
    ("assistant", "반가워요, 지민 님."),
    ("user", "부산 날씨는요?"),
    ("assistant", ""),
    ("tool", "맑음"),
    ("assistant", "부산은 맑아요."),
    ("user", "제 이름은요?"),
    ("assistant", "지민 님이에요."),
]


def user(text):
    return {"role": "user", "content": text}


def say(client, *messages, stream=False, headers=None, **fields):
    """The assistant's message, as the SDK puts it together."""
    request = {"model": "m", "messages": list(messages), "user": "jimin", "extra_headers": headers, **fields}
    if not stream:
        return client.chat.completions.create(**request).choices[0].message
    with client.chat.completions.stream(**request) as events:
        return events.get_final_completion().choices[0].message


def stored(chat):
    return [(message.role, message.text) for message in chat.messages()]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("resends", [False, True])
def test_the_python_client_holds_a_conversation_with_tools(client, provider, chat, stream, resends):
    provider.answers, history = list(SCRIPT), []

    def send(message):
        history.append(message)
        system = {"role": "system", "content": "Be brief."}
        history.append(say(client, system, *(history if resends else [message]), stream=stream, tools=TOOLS))
        return history[-1]

    send(user("제 이름은 지민입니다."))
    [call] = send(user("부산 날씨는요?")).tool_calls
    assert json.loads(call.function.arguments) == {"city": "부산"}
    assert send({"role": "tool", "tool_call_id": call.id, "content": "맑음"}).content == "부산은 맑아요."
    send(user("제 이름은요?"))
    assert stored(chat) == CONVERSATION
    sent = provider.requests[-1]["messages"]
    assert [m["role"] for m in sent] == ["system", *(role for role, _ in CONVERSATION[:-1])]
    assert sent[0]["content"] == "Be brief."


@pytest.mark.parametrize(
    ("script", "package", "options"),
    [("conversation.cjs", "openai", []), ("vercel.cjs", "ai", []), ("vercel.cjs", "ai", ["unstored"])],
)
def test_node_clients_hold_a_streamed_conversation_with_tools(
    proxy, provider, memory, chat, script, package, options
):
    modules = Path(os.environ.get("GALPI_CLIENTS", "/opt/galpi-clients"))
    if not (shutil.which("node") and (modules / "node_modules" / package).exists()):
        stop = pytest.fail if os.environ.get("GALPI_REQUIRE_SERVERS") else pytest.skip
        stop(f"Node or its {package} package is missing. Run .ci/install-clients.")
    provider.answers = list(SCRIPT)
    ran = subprocess.run(
        ["node", Path(__file__).with_name(script), proxy.url + "/v1", proxy.key, *options],
        env=os.environ | {"NODE_PATH": str(modules / "node_modules")},
        capture_output=True,
        encoding="utf-8",
    )
    assert ran.stdout == "반가워요, 지민 님.\n부산은 맑아요.\n지민 님이에요.\n", ran.stderr
    assert stored(chat) == CONVERSATION
    assert len(memory.user("jimin").conversations()) == 1
    assert "item_reference" not in str(provider.requests)
    assert str(provider.requests[-1]).count("반가워요") == 1


def test_other_fields_pass_through_and_the_callers_headers_do_not(client, proxy, provider):
    say(
        client,
        user("Hi"),
        temperature=0.3,
        extra_body={"top_k": 7},
        headers={"Cookie": "a=b", "Idempotency-Key": "k"},
    )
    [request], [headers] = provider.requests, provider.headers
    assert request == {
        "model": "m",
        "messages": [user("Hi")],
        "user": "jimin",
        "temperature": 0.3,
        "top_k": 7,
    }
    assert headers["Authorization"] == "Bearer the-upstreams-key"
    assert proxy.key not in str(headers)
    assert not {"cookie", "x-conversation-id", "idempotency-key"} & {name.lower() for name in headers}


def test_an_upstream_without_a_key_gets_none(memory, provider):
    with serving(memory, upstream=Upstream(provider.root)) as served:
        body = {"model": "m", "user": "jimin", "messages": [user("Hi")]}
        assert served.http.post(
            "/v1/chat/completions", json=body, headers={"X-Conversation-Id": "c"}
        ).is_success
    assert "Authorization" not in provider.headers[0]


def test_models_are_the_upstreams(client):
    assert [model.id for model in client.models.list()] == ["m"]


@pytest.mark.parametrize("stream", [False, True])
def test_upstream_errors_keep_their_status_and_store_nothing(client, provider, chat, stream):
    for status in (400, 401, 429, 500, 503):
        provider.answers = [status]
        with pytest.raises(openai.APIStatusError, match="It failed") as raised:
            say(client, user("Hi"), stream=stream)
        assert (raised.value.status_code, raised.value.response.headers["retry-after-ms"]) == (status, "1")
    assert not chat.exists()


def test_an_upstream_that_is_down_is_a_502(memory):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with serving(memory, upstream=Upstream(f"http://127.0.0.1:{unused.getsockname()[1]}")) as served:
            response = served.http.get("/v1/models")
    assert response.status_code == 502 and "127.0.0.1" not in response.text


def test_a_stream_that_breaks_off_is_an_error_and_an_interrupted_turn(client, provider, chat):
    provider.answers = [{"content": "one two three four", "drop": True}]
    with pytest.raises(openai.APIError, match="ended before"):
        say(client, user("Count."), stream=True)
    assert [(m.text, m.interrupted) for m in chat.messages()] == [("Count.", False), ("one two ", True)]


def test_results_can_be_sent_again_after_the_upstream_failed(client, provider, chat):
    provider.answers = [SCRIPT[1], 500, "맑아요."]
    asking = say(client, user("날씨는요?"), tools=TOOLS)
    history = [
        user("날씨는요?"),
        asking,
        {"role": "tool", "tool_call_id": asking.tool_calls[0].id, "content": "맑음"},
    ]
    with pytest.raises(openai.InternalServerError):
        say(client, *history, tools=TOOLS)
    say(client, *history, tools=TOOLS)
    assert [(m.text, m.interrupted) for m in chat.messages()[2:]] == [("맑음", False), ("맑아요.", False)]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("answer", SCRIPT[:2], ids=["text", "calls"])
def test_only_an_idempotency_key_marks_a_retry(client, provider, chat, stream, answer):
    provider.default = lambda request: answer

    def yes(headers=None):
        message = say(client, user("yes"), stream=stream, headers=headers)
        return message.content or None, [(c.id, c.function.arguments) for c in message.tool_calls or ()]

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(yes, [{"Idempotency-Key": "k"}] * 3)
    assert (others, len(provider.requests), len(chat.messages())) == ([first] * 2, 1, 2)
    yes()
    assert len(chat.messages()) == 4
    with pytest.raises(openai.ConflictError):
        say(client, user("no"), headers={"Idempotency-Key": "k"})


def test_regenerating_and_rewriting_are_followed(client, provider, chat):
    provider.answers = ["a0", "a1", "a2", "again"]
    say(client, user("q1"))
    history = [user("q1"), say(client, user("q1"), headers={"X-Replace-Last-Turn": "true"}), user("q2")]
    say(client, *history)
    last = say(client, *history)
    assert [text for _, text in stored(chat)] == ["q1", "a1", "q2", "again"]
    say(client, user("other"), *history[1:], last, user("q3"))
    assert [text for _, text in stored(chat)] == ["other", "a1", "q2", "again", "q3", "Noted."]


def test_a_users_token_names_the_user_and_ids_may_be_korean(proxy, memory):
    headers = bearer(proxy.token("지민")) | {"X-Conversation-Id": "%EC%B2%AB/1"}
    response = proxy.http.post(
        "/v1/chat/completions", json={"model": "m", "messages": [user("Hi")]}, headers=headers
    )
    assert response.headers["X-Message-Id"] == memory.conversation("첫/1", user="지민").messages()[1].id


def test_the_budget_holds(client, provider, chat):
    chat.add([("user", "word " * 500), ("assistant", "Noted.")])
    say(client, user("Hi"), headers={"X-Context-Budget": "100"})
    assert chat.trace(chat.messages()[-1]).budget == 100 and len(str(provider.requests[0])) < 1000
    with pytest.raises(openai.BadRequestError, match="the budget is 100"):
        say(client, user("word " * 500), headers={"X-Context-Budget": "100"})


@pytest.mark.parametrize(
    ("body", "conversation", "named"),
    [
        (b'{"messages": ["Hi"], "user": "jimin"}', None, "x-conversation-id"),
        (b'{"messages": ["Hi"]}', "c", "`user`"),
        (b'{"messages": ["Hi"], "user": {}}', "c", "user id"),
        (b'{"messages": ["Hi"], "user": "jimin", "tools": 1}', "c", "`tools`"),
        (b'{"messages": [{"role": "pilot", "content": ""}], "user": "jimin"}', "c", "pilot"),
        (b'{"messages": ["Hi"], "user": "jimin"}', "%ff", "UTF-8"),
        (b'{"user": "jimin"}', "c", "`messages`"),
        (b"[", "c", "JSON"),
    ],
)
def test_a_bad_request_says_what_is_wrong(proxy, body, conversation, named):
    headers = {"X-Conversation-Id": conversation} if conversation else {}
    response = proxy.http.post("/v1/chat/completions", content=body, headers=headers)
    assert response.status_code == 400 and named in response.json()["error"]["message"]


def test_half_an_emoji_is_stored_as_a_replacement_character(proxy, chat):
    headers = {"X-Conversation-Id": "c", "Content-Type": "application/json"}
    for path, body in [
        ("/v1/chat/completions", {"model": "m", "user": "jimin", "messages": [user("Hi \ud83d")]}),
        ("/v1/users/jimin/conversations/c/turns", {"question": "Hi \ud83d", "answer": "Hello."}),
    ]:
        assert proxy.http.post(path, content=json.dumps(body), headers=headers).is_success
    assert [message.text for message in chat.messages(role="user")] == ["Hi \ufffd"] * 2


def test_an_upstream_key_from_a_file_may_end_in_a_line_break(memory, provider):
    with serving(memory, upstream=Upstream(provider.url, "the-upstreams-key\n")) as served:
        body = {"model": "m", "user": "jimin", "messages": [{"role": "user", "content": "Hi."}]}
        served.http.post("/v1/chat/completions", json=body, headers={"X-Conversation-Id": "c"})
    assert provider.headers[0]["Authorization"] == "Bearer the-upstreams-key"


def test_a_replay_names_the_stored_message(proxy, chat):
    body = {"model": "m", "user": "jimin", "messages": [{"role": "user", "content": "Hi."}]}
    headers = {"X-Conversation-Id": "c", "Idempotency-Key": "r"}
    responses = [proxy.http.post("/v1/chat/completions", json=body, headers=headers) for _ in range(2)]
    assert {response.headers["x-message-id"] for response in responses} == {chat.messages()[-1].id}
