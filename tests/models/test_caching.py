"""Each provider's cache marks, and counts for the model in use."""

import copy
from datetime import UTC, datetime, timedelta

import anthropic
import openai
import pytest

from galpi import InputError, Message, Policy, fit
from galpi.billing import RULES, Bill
from galpi.comparing import replayed
from galpi.messages.model_traits import traits_of
from galpi.messages.tokenizer import tokenizer_for
from tests.dialogue import A, S, T, U, calls
from tests.provider_rules import check_anthropic, check_chat, check_responses, holders_of

TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}]
HISTORY = [U("q1"), A("a1"), U("q2"), A("a2")]
HOUR = {"type": "ephemeral", "ttl": "1h"}
BREAKPOINT = "prompt_cache_breakpoint"


def marked(field, request):
    in_order = [request.get(key) for key in ("tools", "system", "messages", "input")]
    return [block.get("text") or block.get("name") or block["type"] for block in holders_of(field, in_order)]


def text(words, **mark):
    return {"type": "text", "text": words, **mark}


@pytest.fixture
def chat(open_memory):
    chat = open_memory().conversation("c", user="u")
    chat.add(HISTORY)
    return chat


@pytest.mark.parametrize(
    ("format", "model", "field", "expected"),
    [
        ("chat", "gpt-5.6-sol", BREAKPOINT, ["Rules", "a1", "a2"]),
        ("responses", "openai/gpt-6-luna", BREAKPOINT, ["Rules", "q1", "q2"]),
        ("anthropic", None, "cache_control", ["Rules", "a1", "a2"]),
        ("chat", "anthropic/claude-sonnet-5", "cache_control", ["Rules", "a1", "a2"]),
    ],
)
def test_the_system_text_and_the_history_are_marked(chat, format, model, field, expected):
    request = chat.context("q3", system="Rules").to(format, model=model)
    assert marked(field, request) == expected
    assert request == chat.context("q3", system="Rules", model=model).to(format)
    assert (request.get("prompt_cache_options") == {"mode": "explicit"}) == (field == BREAKPOINT)


@pytest.mark.parametrize("model", [None, "gpt-5", "gpt-5.5", "gpt-35-turbo", "gpt-oss-120b", "llama3.2"])
def test_a_model_that_takes_no_marks_gets_none(chat, model):
    assert chat.context("q3", system="Rules", model=model).to("chat") == {
        "messages": [S("Rules"), *HISTORY, U("q3")]
    }


@pytest.mark.parametrize(
    ("model", "field"), [("openai:gpt-5.6", BREAKPOINT), ("anthropic:m", "cache_control")]
)
def test_ask_marks_for_the_memorys_model(open_memory, provider, model, field):
    base_url = provider.url if field == BREAKPOINT else provider.root
    memory = open_memory(model=model, model_options={"base_url": base_url, "api_key": "k"})
    chat = memory.conversation("c", user="u")
    chat.add(HISTORY)
    chat.ask("q3", system="Rules")
    assert marked(field, provider.requests[0]) == ["Rules", "a1", "a2"]


def test_the_requests_own_options_stay(open_memory, provider):
    options = {"base_url": provider.url, "api_key": "k", "prompt_cache_options": {"ttl": "30m"}}
    open_memory(model="openai:gpt-5.6", model_options=options).conversation("c", user="u").ask("Hi")
    assert provider.requests[0]["prompt_cache_options"] == {"mode": "explicit", "ttl": "30m"}
    options = {"base_url": provider.root, "api_key": "k", "cache_control": HOUR}
    open_memory(model="anthropic:m", model_options=options).conversation("c", user="u").ask(
        "Hi", system="Rules"
    )
    assert provider.requests[1]["system"] == [text("Rules", cache_control=HOUR)]


def test_a_tool_loop_is_marked_to_its_end_through_each_sdk(chat, provider):
    gpt = openai.OpenAI(base_url=provider.url, api_key="k")
    claude = anthropic.Anthropic(base_url=provider.root, api_key="k")
    loop = [calls("a"), T("a", "first"), calls("b", "c"), T("b", "second"), T("c", "third")]
    context = fit([*HISTORY, U("q3"), *loop], 2000, system="Rules", tools=TOOLS)
    gpt.chat.completions.create(model="gpt-5.6", **context.to("chat", model="gpt-5.6"))
    gpt.responses.create(model="gpt-5.6", **context.to("responses", model="gpt-5.6"))
    claude.messages.create(
        model="m", max_tokens=9, cache_control={"type": "ephemeral"}, **context.to("anthropic")
    )
    assert marked(BREAKPOINT, provider.requests[0]) == ["Rules", "a2", "first", "third"]
    assert marked(BREAKPOINT, provider.requests[1]) == ["Rules", "q2", "first", "third"]
    assert marked("cache_control", provider.requests[2]) == ["Rules", "tool_result", "tool_result"]


def test_the_callers_marks_are_sent_and_never_stored(chat):
    tools = [{"name": "look_up", "input_schema": {"type": "object"}, "cache_control": HOUR}]
    messages = [
        S([text("Fixed", cache_control=HOUR), text("Varying")]),
        U([text("A long contract", cache_control=HOUR), text("Is it fair?")]),
    ]
    given = copy.deepcopy([tools, messages])
    with chat.turn_for(messages, tools=tools) as turn:
        request = turn.context.to("anthropic")
        check_chat(turn.context.to("chat", model="gpt-5") | {"model": "gpt-5"})
        check_responses(turn.context.to("responses") | {"model": "gpt-5"})
        turn.reply("Yes.")
    check_anthropic(request)
    assert marked("cache_control", request) == ["look_up", "Fixed", "a2", "A long contract"]
    assert "".join(block["text"] for block in request["system"]) == "Fixed\nVarying"
    assert "cache_control" not in str(chat.messages())
    assert [tools, messages] == given


def test_the_callers_breakpoint_is_sent_unless_the_model_refuses_it(chat):
    mark = {"mode": "explicit", "ttl": "12h"}
    context = chat.context(U([text("A long contract", **{BREAKPOINT: mark}), text("Is it fair?")]))
    for format in ("chat", "responses"):
        assert [block[BREAKPOINT] for block in holders_of(BREAKPOINT, context.to(format))] == [mark]
        assert holders_of(BREAKPOINT, context.to(format, model="my-azure-deployment"))
        assert not holders_of(BREAKPOINT, context.to(format, model="gpt-5"))


def test_a_caller_who_uses_all_four_marks_gets_no_fifth(chat):
    blocks = [text(f"part {n}", cache_control={"type": "ephemeral"}) for n in range(4)]
    request = chat.context(U(blocks), system="Rules").to("anthropic")
    assert marked("cache_control", request) == [block["text"] for block in blocks]


def test_a_sliding_window_pays_for_no_write_that_it_cannot_read(chat):
    context = chat.context("q3", system="Rules", policy=Policy.window(turns=1))
    assert marked("cache_control", context.to("anthropic")) == ["Rules"]


def test_each_bill_follows_its_providers_rules():
    tokenizer = tokenizer_for()
    history = [U("word " * 2000), A("Yes.")]
    now = datetime.now(UTC)
    for name, (first, again) in {"GPT-5": (1, 0.14), "GPT-5.6": (1.25, 0.1), "Claude": (1.25, 0.1)}.items():
        bill = Bill(RULES[name], tokenizer)
        for question, minutes, price in (("One?", 0, first), ("Two?", 1, again), ("Three?", 60, first)):
            before = bill.total
            bill.add(fit([*history, U(question)], 4000), now + timedelta(minutes=minutes))
            assert (bill.total - before) / 2020 == pytest.approx(price, abs=0.02), name


def test_the_default_policy_halves_every_providers_bill():
    messages = [
        Message(
            role,
            f"On day {n} the {role} had a fair amount to say about topic {n % 17}, and said it at length.",
        )
        for n in range(300)
        for role in ("user", "assistant")
    ]
    window, default = (replayed(messages, preset(budget=4000)) for preset in (Policy.window, Policy.auto))
    assert all(default.bills[name] <= window.bills[name] / 2 for name in RULES), (default.bills, window.bills)


@pytest.mark.parametrize(
    ("name", "is_current"),
    [
        *[
            (name, False)
            for name in ("claude-3-5-haiku-latest", "claude-opus-4-20250514", "claude-sonnet-4.6")
        ],
        *[
            (name, False)
            for name in ("claude-haiku-4-5-20251001", "us.anthropic.claude-opus-4-1-20250805-v1:0")
        ],
        *[(name, True) for name in ("claude-opus-4-7", "anthropic/claude-opus-4.8", "claude-fable-5-2")],
    ],
)
def test_claude_counts_otherwise_from_4_7_on(name, is_current):
    assert (traits_of(name).tokenizer == "claude") == is_current


def test_a_turn_is_counted_and_fitted_for_the_model_that_it_names(open_memory):
    memory = open_memory(long_term=True)
    for n in range(40):
        memory.user("u").remember(
            f"I keep {n} internationalization spreadsheets about Mediterranean architecture."
        )
    chat = memory.conversation("c", user="u")
    chat.add(
        [say(f"Tell me about number {n}, extraordinarily thoroughly.") for n in range(150) for say in (U, A)]
    )
    memory.flush()
    claude = tokenizer_for("claude")
    for budget in (400, 900, 2000):
        for model in ("claude-opus-5", None, "claude-opus-5"):
            context = chat.context("What about number 3?", budget=budget, model=model)
            counted = sum(claude.count(m.text) for m in context.unwritten)
            assert (counted <= context.tokens <= budget) == bool(model)
    with pytest.raises(InputError, match="must be a name"):
        chat.context("Hi", model=5)


def test_the_window_moves_no_more_often_for_a_model_that_only_the_turn_names(open_memory):
    def moves(memory, conversation, model):
        chat = memory.conversation(conversation, user=conversation)
        openings = set()
        for n in range(120):
            with chat.turn(
                f"What happened on day {n}, and what did topic {n % 17} mean?", model=model
            ) as turn:
                openings.add(turn.context.unwritten[0].text)
                turn.reply(f"On day {n} there was a fair amount to say about it, and it was said at length.")
            memory.flush()
        return len(openings)

    by_turn = moves(open_memory(budget=2000), "a", "claude-opus-5")
    by_policy = moves(open_memory(policy=Policy.auto(budget=2000, tokenizer="claude")), "b", None)
    assert by_turn <= by_policy * 1.2


def test_turns_too_long_for_the_window_to_hold_two_are_not_marked(chat):
    chat.add([message for n in range(5) for message in (U(f"q{n}"), A("word " * 700))])
    assert not marked("cache_control", chat.context("Next", budget=1500).to("anthropic"))
