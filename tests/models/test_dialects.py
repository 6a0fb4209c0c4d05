"""Where one provider differs from the others, in what it sends and in what it wants back."""

import openai
import pytest
from langchain_core.messages import AIMessage

from galpi import Policy, fit
from galpi.messages.reading import read_messages
from galpi.models.choice import model_for
from tests.dialogue import A, T, U, calls, png
from tests.provider_rules import check_anthropic, check_chat, check_responses

TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}]
CALL = [("look_up", {})]
THOUGHT = {"type": "thinking", "thinking": "Let me see.", "signature": "sig"}


PICTURE = png(1024, 1024)
PICTURE_URL = f"data:image/png;base64,{PICTURE}"


@pytest.fixture
def chat_with(open_memory, provider):
    def open_chat(model, **options):
        options |= {"base_url": provider.url, "api_key": "k"}
        return open_memory(model=f"openai:{model}", model_options=options).conversation("c", user="u")

    return open_chat


def answer_call(chat):
    return chat.ask([T(call.id) for call in chat.messages()[-1].tool_calls], tools=TOOLS)


def answers_in(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


@pytest.mark.parametrize("stream", [False, True])
def test_deepseek_gets_every_earlier_answers_reasoning(chat_with, provider, stream):
    chat = chat_with("deepseek-v4-pro")
    chat.add([U("Before"), A("By another model")])
    chat.pin(chat.messages()[0])
    for thought in ("First thought", ""):
        provider.answers = [{"content": "Fine.", "message": {"reasoning_content": thought}}]
        "".join((chat.stream if stream else chat.ask)("Go on", tools=TOOLS, documents=["A fact."]))
    chat.ask("And?", tools=TOOLS, system="Changed")
    assert [answer["reasoning_content"] for answer in answers_in(provider.requests[-1])] == [
        "",
        "First thought",
        "",
    ]


def test_reasoning_text_stays_for_an_unnamed_model_only_with_tools(open_memory):
    chat = open_memory(policy=Policy.window(turns=1)).conversation("c", user="u")
    chat.add([U("q1"), A("a1"), U("q2"), A("a2") | {"reasoning_content": "Hm."}])
    assert chat.context("q3", tools=TOOLS).messages[1]["reasoning_content"] == "Hm."
    assert chat.context("q3", tools=TOOLS).to("langchain")[1].additional_kwargs == {
        "reasoning_content": "Hm."
    }
    assert chat.context("q3").messages[1] == A("a2")
    assert chat.context("q3", tools=TOOLS, model="gpt-5").messages[1] == A("a2")


@pytest.mark.parametrize("closing_text", ["", "Let me see."])
def test_litellms_thinking_goes_back_with_its_call(chat_with, provider, closing_text):
    chat = chat_with("litellm/claude-sonnet-5")
    redacted = {"type": "redacted_thinking", "data": "sealed"}
    pieces = [THOUGHT | {"thinking": piece, "signature": None} for piece in ("Let me ", "see.")]
    pieces += [
        THOUGHT | {"thinking": closing_text},
        redacted,
        THOUGHT,
        {"type": "thinking", "thinking": "Cut"},
    ]
    provider.answers = [
        {"calls": CALL, "deltas": [{"thinking_blocks": [piece]} for piece in pieces]},
        {"calls": CALL, "message": {"thinking_blocks": [THOUGHT]}},
    ]
    list(chat.stream("Find", tools=TOOLS))
    answer_call(chat)
    answer_call(chat)
    sent = [answer["thinking_blocks"] for answer in answers_in(provider.requests[-1])]
    assert sent == [[THOUGHT, redacted, THOUGHT], [THOUGHT]]


def test_openrouters_fragments_are_merged_by_index(chat_with, provider):
    chat = chat_with("google/gemini-3-pro")
    text = {"type": "reasoning.text", "format": "f", "index": 0}
    summary = {"type": "reasoning.summary", "index": 1}
    sealed = {"type": "reasoning.encrypted", "data": "sealed", "id": "r", "index": 0}
    fragments = [text | {"text": "Let "}, summary | {"summary": "In "}, text | {"text": "me."}]
    fragments += [text | {"signature": "sig"}, summary | {"summary": "short."}, sealed]
    provider.answers = [{"calls": CALL, "deltas": [{"reasoning_details": [piece]} for piece in fragments]}]
    list(chat.stream("Find", tools=TOOLS))
    answer_call(chat)
    assert answers_in(provider.requests[-1])[0]["reasoning_details"] == [
        text | {"text": "Let me.", "signature": "sig"},
        summary | {"summary": "In short."},
        sealed,
    ]


def test_mistrals_content_lists_are_read_and_go_back_only_to_mistral(chat_with, provider):
    def thinking(text):
        return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}

    chat = chat_with("magistral-medium-latest", user="jimin")
    contents = [[thinking("Let me ")], [thinking("see."), {"type": "text", "text": "It is "}], "four."]
    provider.answers = [{"deltas": [{"content": content} for content in contents]}]
    assert list(chat.stream("Two and two?")) == ["It is ", "four."]
    assert chat.messages()[-1].text == "It is four."
    chat.ask("Sure?")
    [sent] = answers_in(provider.requests[-1])
    assert sent["content"] == [thinking("Let me see."), {"type": "text", "text": "It is four."}]
    assert chat.context("Next").messages[1] == A("It is four.")
    check_anthropic(chat.context("Next").to("anthropic"))


def test_thinking_without_a_signature_is_not_sent_to_anthropic():
    answer = A([THOUGHT | {"signature": ""}, {"type": "tool_use", "id": "a", "name": "look_up", "input": {}}])
    context = fit([U("Find"), answer, T("a")], 1000)
    check_anthropic(context.to("anthropic"))
    assert "thinking" not in str(context.to("langchain"))


def test_an_answer_that_filled_the_context_window_is_cut_off():
    reason = {"stop_reason": "model_context_window_exceeded"}
    answers = [A("Half") | reason, AIMessage("Half", response_metadata=reason)]
    assert [message.interrupted for message in read_messages(answers)] == [True, True]


def test_galpis_own_requests_do_not_take_a_refusal_for_an_answer():
    refusing = model_for(lambda messages: {"role": "assistant", "content": None, "refusal": "I cannot."})
    assert refusing([U("Summarise")]).interrupted


def test_a_large_image_costs_what_current_claude_models_charge():
    image = U([{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{png(2576, 1456)}"}}])
    assert 1_600 <= fit([image], 9000).tokens < 1_700
    assert 4_784 <= fit([image], 9000, model="claude-opus-5").tokens < 4_900
    image["content"][0]["image_url"]["detail"] = "original"
    assert 81 * 46 <= fit([image], 9000).tokens < 4_600


def test_deepseek_gets_its_thinking_in_anthropics_format_too(open_memory):
    chat = open_memory(policy=Policy.window(turns=1)).conversation("c", user="u")
    chat.add([U("q1"), A("a1"), U("q2"), A([THOUGHT, {"type": "text", "text": "a2"}])])
    for model in ("deepseek-v4-pro", "claude-opus-5"):
        request = chat.context("q3", tools=TOOLS, model=model).to("anthropic")
        assert (THOUGHT in request["messages"][1]["content"]) == ("deepseek" in model)


SCREENSHOT = {"type": "computer_screenshot", "image_url": PICTURE_URL}
SOURCE = {"type": "base64", "media_type": "image/png", "data": PICTURE}
SEARCH_RESULT = {"type": "web_search_result", "title": "A", "encrypted_content": PICTURE[:6000]}


@pytest.mark.parametrize(
    "message",
    [
        {"type": "image_generation_call", "id": "ig", "status": "completed", "result": PICTURE},
        {"type": "computer_call_output", "call_id": "a", "output": SCREENSHOT},
        {
            "type": "computer_call_output",
            "call_id": "a",
            "output": {"type": "computer_screenshot", "file_id": "f"},
        },
        {"type": "code_interpreter_call", "id": "ci", "outputs": [{"type": "image", "url": PICTURE_URL}]},
        A([{"type": "web_search_tool_result", "tool_use_id": "a", "content": [SEARCH_RESULT]}]),
        A(
            [
                {
                    "type": "mcp_tool_result",
                    "tool_use_id": "a",
                    "content": [{"type": "image", "source": SOURCE}],
                }
            ]
        ),
        U([{"type": "video_url", "video_url": {"url": f"data:video/mp4;base64,{PICTURE}"}}]),
        U([{"type": "video_url", "video_url": {"url": "https://example.com/a.mp4"}}]),
    ],
    ids=range(8),
)
def test_media_inside_any_block_is_counted_as_media(message):
    assert 1_300 < fit([U("Look"), message], 10**7).tokens < 3_200


SHELL = {"type": "shell_call", "id": "sh_1", "call_id": "a", "action": {"commands": ["ls"]}}


@pytest.mark.parametrize(
    ("item", "sent"),
    [
        (SHELL, ["shell_call", "shell_call_output"]),
        (SHELL | {"type": "local_shell_call"}, ["local_shell_call", "local_shell_call_output"]),
        (SHELL | {"type": "apply_patch_call"}, ["apply_patch_call", "apply_patch_call_output"]),
        (SHELL | {"type": "computer_call"}, []),
        ({"type": "shell_call_output", "call_id": "a", "output": []}, []),
    ],
)
def test_a_built_in_call_and_its_output_come_together(item, sent):
    request = fit([U("Run"), item, U("Well?")], 1000).to("responses")
    check_responses(request)
    assert [item["type"] for item in request["input"] if "type" in item] == sent


@pytest.mark.parametrize("sealed", ["sealed", None])
def test_a_search_is_sent_only_with_its_reasoning(sealed):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": sealed}
    search = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search"}}
    request = fit([U("News?"), reasoning, search, A("None."), U("Well?")], 1000).to("responses")
    check_responses(request)
    assert (search in request["input"]) == bool(sealed)


def test_responses_audio_and_additional_tools_go_back_as_they_came(open_memory):
    sound = {
        "type": "input_audio",
        "audio_url": "data:audio/wav;base64,AAAA",
        "format": {"type": "audio/wav"},
    }
    items = [U([sound]), {"type": "additional_tools", "role": "developer", "tools": [{"type": "web_search"}]}]
    chat = open_memory().conversation("c", user="u")
    chat.add([*items, A("Heard.")])
    assert chat.context("Next").to("responses")["input"][:2] == items


def test_long_call_ids_are_shortened_apart():
    ids = [f"chatcmpl-tool-{'0' * 31}{n}" for n in range(2)]
    context = fit([U("Find"), calls(*ids), *map(T, ids)], 1000)
    check_chat(context.to("chat"))


@pytest.mark.parametrize("stream", [False, True])
def test_a_spoken_answers_text_is_its_transcript(chat_with, provider, stream):
    audio = {"id": "audio_1", "data": "AAAA", "expires_at": 1, "transcript": "Hello there."}
    deltas = [{"audio": audio | {"transcript": piece}} for piece in ("Hello ", "there.")]
    provider.answers = [{"message": {"audio": audio}, "deltas": deltas}]
    chat = chat_with("gpt-audio")
    assert "".join((chat.stream if stream else chat.ask)("Speak")) == "Hello there."
    assert chat.messages()[-1].text == "Hello there."


def test_content_may_be_one_part():
    result = {"type": "tool_result", "tool_use_id": "a", "content": {"type": "image", "source": SOURCE}}
    asked, answer, shown, data = read_messages(
        [
            U({"type": "text", "text": "Hi"}),
            A({"type": "text", "text": "Yes"}),
            U(result),
            T("b", {"type": "file"}),
        ]
    )
    assert (asked.text, answer.text, shown.parts[0].url, data.text) == (
        "Hi",
        "Yes",
        PICTURE_URL,
        '{"type":"file"}',
    )


def test_an_image_that_a_shortened_result_loses_is_noted():
    result = T(
        "a", [{"type": "text", "text": "word " * 3000}, {"type": "image_url", "image_url": PICTURE_URL}]
    )
    assert "[image" in fit([U("Find"), calls("a"), result], 500).messages[-1]["content"]


@pytest.mark.parametrize("format", ["anthropic", "responses"])
def test_speakers_keep_their_names_where_there_is_no_field(format):
    request = str(
        fit([U("Hi") | {"name": "Ana"}, A("Hello") | {"name": "Critic"}, U("So?")], 1000).to(format)
    )
    assert "Ana: Hi" in request
    assert "Critic: Hello" in request


def test_langchain_gets_back_the_phase_and_geminis_signatures(open_memory):
    kept = {"phase": "commentary", "__gemini_function_call_thought_signatures__": {"a": "c2ln"}}
    answer = AIMessage(
        "Looking.", tool_calls=[{"id": "a", "name": "look_up", "args": {}}], additional_kwargs=kept
    )
    chat = open_memory().conversation("c", user="u")
    chat.add([U("Find"), answer, T("a"), A("Done.")])
    context = chat.context("Next")
    assert context.to("langchain")[1].additional_kwargs == kept
    assert context.to("langchain")[1].content[0]["phase"] == "commentary"
    assert context.to("responses")["input"][1]["phase"] == "commentary"
    assert context.messages[1]["tool_calls"][0]["extra_content"] == {"google": {"thought_signature": "c2ln"}}


@pytest.mark.parametrize(
    "request_",
    [
        {"model": "deepseek-v4-pro", "tools": TOOLS, "messages": [U("a"), A("b"), U("c")]},
        {"model": "litellm/claude", "messages": [U("a"), calls("x"), T("x")]},
        {"model": "mistral-small", "user": "u", "messages": [U("a")]},
        {"model": "gpt-5", "messages": [U([{"type": "text", "text": "a", "prompt_cache_breakpoint": {}}])]},
        {"model": "m", "messages": [U("a"), calls("x" * 41), T("x" * 41)]},
    ],
)
def test_the_server_refuses_what_each_dialect_refuses(provider, request_):
    with pytest.raises(openai.BadRequestError):
        openai.OpenAI(base_url=provider.url, api_key="k").chat.completions.create(**request_)


def test_signed_thinking_that_holds_a_secret_is_dropped_and_never_changed(open_memory):
    chat = open_memory().conversation("c", user="u")
    secret = THOUGHT | {"thinking": "The card is 4111 1111 1111 1111."}
    chat.add([U("Pay"), A("Paid.") | {"thinking_blocks": [secret]}])
    assert chat.context("Next").messages[1] == A("Paid.")
