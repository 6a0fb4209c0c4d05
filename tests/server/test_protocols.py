"""The proxy's three protocols, through the official Python clients."""

import json

import anthropic
import openai
import pytest

from galpi import Mask
from galpi.server.app import Upstream
from tests.dialogue import filler
from tests.provider_rules import tokens
from tests.server.test_proxy import CONVERSATION, PARAMETERS, SCRIPT, TOOLS, say, stored, user
from tests.server.test_resending import CARD, assistant
from tests.serving import serving


class Responses:
    """A client's calls in one protocol. `send` returns what the client adds to its history."""

    error = openai.APIError

    def __init__(self, client):
        self.client = client

    def send(self, history, *, stream=False, **fields):
        tools = [{"type": "function", "name": "weather", "parameters": PARAMETERS, "strict": False}]
        request = {"model": "m", "input": history, "instructions": "Be brief.", "tools": tools, **fields}
        request["safety_identifier"] = "jimin"
        if not stream:
            response = self.client.responses.create(**request)
        else:
            *_, last = self.client.responses.create(**request, stream=True)
            response = last.response
        return [item.model_dump(exclude_none=True) for item in response.output]

    def result(self, answer):
        assert json.loads(answer[-1]["arguments"]) == {"city": "부산"}
        return {"type": "function_call_output", "call_id": answer[-1]["call_id"], "output": "맑음"}


class Messages:
    """The same, in Anthropic's."""

    error = anthropic.APIError

    def __init__(self, client):
        self.client = client

    def send(self, history, *, stream=False, **fields):
        request = {"model": "m", "max_tokens": 99, "messages": history, "system": "Be brief.", **fields}
        request |= {"tools": [{"name": "weather", "input_schema": PARAMETERS}]}
        request |= {"metadata": {"user_id": "jimin"}}
        if not stream:
            message = self.client.messages.create(**request)
        else:
            with self.client.messages.stream(**request) as events:
                message = events.get_final_message()
        return [{"role": "assistant", "content": [b.model_dump(exclude_none=True) for b in message.content]}]

    def result(self, answer):
        call = answer[-1]["content"][-1]
        assert call["input"] == {"city": "부산"}
        return user([{"type": "tool_result", "tool_use_id": call["id"], "content": "맑음"}])


@pytest.fixture
def claude(proxy):
    headers = {"X-Conversation-Id": "c"}
    with anthropic.Anthropic(
        base_url=proxy.url, api_key=proxy.key, default_headers=headers, max_retries=0
    ) as client:
        yield Messages(client)


@pytest.fixture(params=["responses", "messages"])
def sdk(request, client):
    return Responses(client) if request.param == "responses" else request.getfixturevalue("claude")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("resends", [False, True])
def test_a_conversation_with_tools_and_reasoning(sdk, provider, memory, chat, stream, resends):
    provider.answers = [SCRIPT[0], SCRIPT[1] | {"thinking": "Look it up."}, *SCRIPT[2:]]
    history = []

    def send(message):
        history.append(message)
        answer = sdk.send(history if resends else [message], stream=stream)
        history.extend(answer)
        return answer

    send(user("제 이름은 지민입니다."))
    send(sdk.result(send(user("부산 날씨는요?"))))
    assert "'signature': 'sig'" in str(provider.requests[-1]) or "'sealed'" in str(provider.requests[-1])
    send(user("제 이름은요?"))
    assert stored(chat) == CONVERSATION
    assert len(memory.user("jimin").conversations()) == 1
    assert [str(provider.requests[-1]).count(text) for text in ("Be brief.", "반가워요")] == [1, 1]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("answer", SCRIPT[:2], ids=["text", "calls"])
def test_a_retry_gets_the_stored_answer(sdk, provider, stream, answer):
    provider.answers = [answer]
    options = {"stream": stream, "extra_headers": {"Idempotency-Key": "k"}}
    first = sdk.send([user("Hi")], **options)
    assert (sdk.send([user("Hi")], **options), len(provider.requests)) == (first, 1)


def test_a_stream_that_breaks_off_is_an_error_and_an_interrupted_turn(sdk, provider, chat):
    provider.answers = [{"content": "Once upon a time", "drop": True}]
    with pytest.raises(sdk.error, match="ended before"):
        sdk.send([user("Go.")], stream=True)
    assert [(m.text, m.interrupted) for m in chat.messages()] == [("Go.", False), ("Once ", True)]


def test_an_upstreams_error_keeps_its_status(sdk, provider, chat):
    provider.answers = [429]
    with pytest.raises(sdk.error) as raised:
        sdk.send([user("Hi")])
    assert (raised.value.status_code, chat.messages()) == (429, [])


def test_documents_go_into_the_context_and_not_into_the_store(sdk, provider, chat):
    sdk.send([user("When do you open?")], extra_body={"documents": [{"title": "Hours", "text": "At nine."}]})
    assert "documents" not in provider.requests[0] and "At nine." in str(provider.requests[0])
    assert "nine" not in str(chat.messages())


def test_anthropic_gets_its_headers_and_the_callers_cache_marks(claude, proxy, provider):
    mark = {"type": "ephemeral", "ttl": "1h"}
    claude.send(
        [user("Hi")],
        system=[{"type": "text", "text": "Be brief.", "cache_control": mark}],
        extra_body={"cache_control": {"type": "ephemeral"}},
        extra_headers={"anthropic-beta": "one,two"},
    )
    [request], [headers] = provider.requests, provider.headers
    assert (request["system"][0]["cache_control"], request["cache_control"]) == (mark, {"type": "ephemeral"})
    assert (headers["x-api-key"], headers["anthropic-beta"]) == ("the-upstreams-key", "one,two")
    assert headers["anthropic-version"] and proxy.key not in str(headers)


def test_a_wrong_anthropic_key_is_refused(claude):
    with pytest.raises(anthropic.AuthenticationError):
        Messages(claude.client.with_options(api_key="wrong")).send([user("Hi")])


def test_the_upstream_is_not_asked_to_add_a_history_of_its_own(client, provider):
    first = client.responses.create(model="m", input="One", user="jimin")
    client.responses.create(model="m", input="Two", user="jimin", previous_response_id=first.id)
    assert "previous_response_id" not in provider.requests[1] and "One" in str(provider.requests[1])
    with pytest.raises(openai.BadRequestError, match="background"):
        client.responses.create(model="m", input="Three", user="jimin", background=True)


def test_tools_that_are_added_before_the_first_question_stay_in_front(client, provider):
    added = {"type": "additional_tools", "role": "developer", "tools": [{"type": "function", "name": "f"}]}
    client.responses.create(model="m", input=[added, user("Hi")], user="jimin")
    assert provider.requests[0]["input"] == [added, user("Hi")] and "tools" not in provider.requests[0]


def test_a_prefill_goes_upstream_and_begins_the_stored_answer(claude, provider, chat):
    provider.answers = ['"ok": true}']
    claude.send([user("As JSON?"), {"role": "assistant", "content": "{"}])
    assert provider.requests[0]["messages"][-1] == {"role": "assistant", "content": "{"}
    assert chat.messages()[1].text == '{"ok": true}'


def test_a_prefill_counts_against_the_budget(proxy, provider, chat):
    chat.add(filler(60))

    def post(budget):
        messages = [user("Go on."), assistant("Once upon a time. " * 100)]
        headers = {"X-Conversation-Id": "c", "X-Context-Budget": str(budget)}
        request = {"model": "gpt-5", "user": "jimin", "messages": messages}
        return proxy.http.post("/v1/chat/completions", json=request, headers=headers)

    assert post(300).json()["error"]["code"] == "context_length_exceeded"
    counted = int(post(700).headers["X-Context-Tokens"])
    assert 500 < sum(tokens(message["content"]) for message in provider.requests[0]["messages"]) <= counted
    assert counted <= 700


def test_a_prefill_keeps_the_flag_that_its_provider_needs(client, provider):
    prefill = assistant("{") | {"prefix": True}
    client.chat.completions.create(model="deepseek-chat", user="jimin", messages=[user("JSON?"), prefill])
    assert provider.requests[0]["messages"][-1] == prefill


def test_a_prefill_is_masked_before_the_model(open_memory, provider):
    memory = open_memory(mask=Mask(before_model=True))
    request = {"model": "m", "user": "jimin", "messages": [user("Go on."), assistant(f"Your card {CARD} is")]}
    with serving(memory, upstream=Upstream(provider.url)) as proxy:
        proxy.http.post("/v1/chat/completions", json=request, headers={"X-Conversation-Id": "c"})
    assert provider.requests[0]["messages"][-1]["content"] == "Your card [masked card 1111] is"


def test_tokens_are_counted_with_nothing_stored_or_sent(claude, provider, chat):
    def count(**fields):
        return claude.client.messages.count_tokens(model="claude-opus-5", **fields).input_tokens

    text = "안녕하세요, 저는 부산에 살아요. " * 20
    plain = count(messages=[user(text)])
    assert plain > tokens(text)
    assert count(messages=[user(text)], system=text) > plain + tokens(text)
    assert count(messages=[user(text)], tools=[{"name": "weather", "input_schema": PARAMETERS}]) > plain
    assert not provider.requests and not chat.messages()


def test_the_requests_model_decides_counts_and_marks(client, proxy, provider, chat):
    chat.add([("user", "안녕하세요, 저는 부산에 살아요. " * 20), ("assistant", "반가워요.")])

    def counted(model):
        request = {"model": model, "user": "jimin", "messages": [user("Hi")]}
        response = proxy.http.post("/v1/chat/completions", json=request, headers={"X-Conversation-Id": "c"})
        chat.undo()
        return int(response.headers["X-Context-Tokens"])

    assert counted("anthropic/claude-opus-5") > 1.4 * counted("gpt-5") and counted("gpt-5.6")
    marks = [("cache_control" in str(r), "prompt_cache_breakpoint" in str(r)) for r in provider.requests]
    assert marks == [(True, False), (False, False), (False, True)]


@pytest.mark.parametrize("field", ["user", "safety_identifier"])
@pytest.mark.parametrize(("model", "forwarded"), [("gpt-5", True), ("mistral-large-latest", False)])
def test_either_field_names_the_user(client, provider, chat, field, model, forwarded):
    client.chat.completions.create(model=model, messages=[user("Hi")], **{field: "jimin"})
    assert (len(chat.messages()), field in provider.requests[0]) == (2, forwarded)


@pytest.mark.parametrize("stream", [False, True])
def test_deepseek_gets_back_the_reasoning_that_a_client_dropped(client, provider, stream):
    provider.answers = [{"content": "a1", "message": {"reasoning_content": "Hm."}}]
    options = {"model": "deepseek-chat", "tools": TOOLS, "stream": stream}
    say(client, user("q1"), **options)
    say(client, user("q1"), {"role": "assistant", "content": "a1"}, user("q2"), **options)
    assert provider.requests[1]["messages"][1]["reasoning_content"] == "Hm."
