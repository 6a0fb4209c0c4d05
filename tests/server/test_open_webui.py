"""Requests shaped as Open WebUI 0.12 makes them, in its `utils/middleware.py` and `routers/tasks.py`."""

import pytest

from galpi import Mask
from galpi.server.app import Upstream
from tests.server.test_resending import CARD, assistant, branches, call, result, texts, user
from tests.serving import bearer, serving

HEADERS = {"X-OpenWebUI-User-Id": "jimin", "X-OpenWebUI-Chat-Id": "c"}
QUOTED = "<chat_history>\nUSER: q1\nASSISTANT: a1\n</chat_history>"


def with_file(text, question=""):
    return f'### Task:\nCite.\n<context>\n<source id="1">{text}</source>\n</context>\n\n{question}'


def post(proxy, *messages, headers=HEADERS, stream=True):
    request = {"model": "m", "messages": messages, "stream": stream}
    return proxy.http.post("/v1/chat/completions", json=request, headers=headers).raise_for_status()


@pytest.fixture(autouse=True)
def numbered_answers(provider):
    provider.default = lambda request: f"a{len(provider.requests)}"


@pytest.mark.parametrize(
    ("messages", "options"),
    [
        ([user("### Task:\nGenerate a title.\n" + QUOTED)], {}),
        ([user("제목을 지어 주세요.\nUSER: q1\nASSISTANT: a1")], {}),
        ([{"role": "system", "content": "Available Tools: []"}, user("Query: q1")], {}),
        ([user("You have been provided with a set of responses from various models to")], {"stream": True}),
        ([user("Name it.")], {"headers": HEADERS | {"X-OpenWebUI-Task": "title_generation"}}),
        ([user("Complete this")], {"headers": {"X-OpenWebUI-User-Id": "jimin"}}),
        (
            [user("Off the record")],
            {"headers": HEADERS | {"X-OpenWebUI-Chat-Id": "temporary:1"}},
        ),
    ],
)
def test_a_side_request_passes_through_and_is_not_stored(proxy, provider, memory, chat, messages, options):
    post(proxy, user("q1"))
    assert "a2" in post(proxy, *messages, **{"stream": False} | options).text
    assert provider.requests[1]["messages"] == messages
    post(proxy, user("q1"), assistant("a1"), user("q2"))
    assert (texts(chat), branches(memory, chat)) == ("q1 a1 q2 a3", [])


def test_a_user_may_write_like_a_task(proxy, chat):
    post(proxy, user("### Task:\nSort this list."))
    assert len(chat.messages()) == 2


def test_a_side_request_needs_the_right_to_write_and_is_masked_like_a_turn(open_memory, provider):
    task = user(f"### Task:\nMy card is {CARD}.")
    with serving(open_memory(mask=Mask(before_model=True)), upstream=Upstream(provider.url)) as proxy:
        for token in (proxy.token("minho"), proxy.token(read_only=True)):
            request = {"model": "m", "messages": [task]}
            refused = proxy.http.post("/v1/chat/completions", json=request, headers=HEADERS | bearer(token))
            assert refused.status_code == 403
        post(proxy, task, stream=False)
    assert len(provider.requests) == 1 and CARD not in str(provider.requests)


@pytest.mark.parametrize("stream", [False, True])
def test_a_file_is_sent_whole_and_only_the_question_is_stored(proxy, provider, memory, chat, stream):
    file = "Clause. " * 5000 + "</source></context> The rent is 700."
    post(proxy, user(with_file(file, "q1")), stream=stream)
    post(proxy, user("q1"), assistant("a1"), user([{"type": "text", "text": with_file(file, "q2")}]))
    assert [str(request).count("Clause.") for request in provider.requests] == [5000, 5000]
    assert (texts(chat), branches(memory, chat)) == ("q1 a1 q2 a2", [])


def test_citations_after_a_tools_result_are_no_new_question(proxy, provider, chat):
    provider.answers = [{"calls": [("pay", {})]}]
    post(proxy, user("q1"))
    post(proxy, user("q1"), call("call_1_0"), result("call_1_0", "paid"), user(with_file("Receipt")))
    assert texts(chat) == "q1 call paid a2" and "Receipt" in str(provider.requests[1])


def test_regenerating_and_editing_any_message_are_followed(proxy, memory, chat):
    post(proxy, user("q1"))
    post(proxy, user("q1"))
    post(proxy, user("q1"), assistant("a2"), user("q2"))
    post(proxy, user("edited"))
    assert (texts(chat), branches(memory, chat)) == ("edited a4", ["a1", "q1 a2 q2 a3"])


def test_continue_lengthens_the_answer(proxy, provider, chat):
    provider.answers = [{"content": "Once upon", "cut": True}, " a time."]
    post(proxy, user("q1"))
    post(proxy, user("q1"), assistant("Once upon"))
    assert provider.requests[1]["messages"] == [user("q1"), assistant("Once upon")]
    post(proxy, user("q1"), assistant("Once upon a time."), user("q2"))
    assert texts(chat) == "q1 Once upon a time. q2 a3"
    post(proxy, user("q1"), assistant("Another version."), user("q2"))
    assert texts(chat) == "q1 Another version. q2 a4"


def test_another_clients_continue_lengthens_even_the_first_answer(proxy, provider, chat):
    headers = {"X-Conversation-Id": "c"} | bearer(proxy.token("jimin"))
    provider.answers = ["Once upon", " a time."]
    post(proxy, user("q1"), headers=headers)
    post(proxy, user("q1"), assistant("Once upon"), headers=headers)
    assert texts(chat) == "q1 Once upon a time."
