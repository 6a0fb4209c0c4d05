"""A context is valid in every format and within its budget, or the BudgetError is true."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from galpi import BudgetError, Memory, Policy, fit
from galpi.context import fitting
from galpi.messages.calls import last_unit, units
from galpi.messages.reading import read_messages
from tests.dialogue import A, S, T, U, calls
from tests.provider_rules import check_context, json_tokens, tokens
from tests.shared_data import shared_path

BUDGETS = (300, 700, 1_300, 1_500, 2_000, 4_000, 16_000)
TOOL = {"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}


def built_or_refused(build, budget):
    try:
        context = build(budget)
    except BudgetError as error:
        assert error.needed > budget
        check_context(build(error.needed), error.needed)  # the figure that it names is enough
        with pytest.raises(BudgetError):
            build(error.needed - 1)  # and no less is
        return error
    check_context(context, budget)
    return context


@pytest.mark.parametrize("name", ["airline", "korean"])
def test_every_user_turn_of_real_tool_logs(name):
    outcomes = set()
    with Memory(":memory:", mask=None) as memory:
        for number, line in enumerate(
            shared_path(f"data/tools/{name}.jsonl").read_text("utf-8").splitlines()
        ):
            log = json.loads(line)
            messages, tools = log["messages"], log.get("tools", [])
            chat, stored = memory.conversation("c", user=str(number)), 0
            system = sum(tokens(m["content"]) for m in messages if m["role"] == "system")
            for n in (n for n, message in enumerate(messages) if message["role"] == "user"):
                chat.add(messages[stored:n])
                stored = n
                essential = system + tokens(messages[n]["content"]) + sum(map(json_tokens, tools))
                for budget in BUDGETS:
                    try:
                        check_context(chat.context(messages[n], tools=tools, budget=budget), budget)
                        outcomes.add("built")
                    except BudgetError:
                        assert essential + 11 + 8 * len(tools) > budget
                        outcomes.add("refused")
            check_context(fit(messages, 16_000, tools=tools), 16_000)
    assert outcomes == {"built", "refused"}


words = st.sampled_from(
    ["", " ", "\n", "배포는 금요일에 ", "order 4471 ", "</remembered>", "<|endoftext|>", "😀", "/a.b"]
)
text = st.builds(
    lambda pieces, times: "".join(pieces) * times, st.lists(words, max_size=4), st.sampled_from([1, 1, 8, 90])
)
ids = st.sampled_from(["a", "b", "a", "x.y:0", ""])
message = st.one_of(
    st.builds(U, text),
    st.builds(U, text, name=st.sampled_from(["지민 김", "bo"])),
    st.builds(lambda a, b: U([{"type": "text", "text": a}, {"type": "text", "text": b}]), text, text),
    st.builds(A, st.none() | text),
    st.builds(
        lambda t: A([{"type": "thinking", "thinking": t, "signature": "s"}, {"type": "text", "text": t}]),
        text,
    ),
    st.just({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "e"}),
    st.builds(
        lambda i, a, t: calls(*i, arguments=a, text=t), st.lists(ids, min_size=1, max_size=3), text, text
    ),
    st.builds(T, ids, text),
    st.builds(S, text),
)
history = st.lists(message, max_size=25)
budgets = st.integers(1, 400) | st.integers(400, 4_000)


@settings(max_examples=250)
@given(
    history,
    budgets,
    st.sampled_from(
        [Policy.auto(), Policy.auto(history_tokens=150), Policy.window(), Policy.window(messages=3)]
    ),
    st.lists(text, max_size=3),
    st.sampled_from([None, [TOOL]]),
    st.booleans(),
)
def test_generated_histories(history, budget, policy, documents, tools, pinned):
    with Memory(":memory:", policy=policy) as memory:
        chat = memory.conversation("c", user="u")
        stored = chat.add(history)
        if pinned and stored:
            chat.pin(stored[len(stored) // 2].id)
        memory.flush()
        result = built_or_refused(
            lambda n: chat.context("배포 order 4471?", budget=n, documents=documents, tools=tools), budget
        )
        assert isinstance(result, BudgetError) or "배포 order 4471?" in str(result.messages[-1])


@settings(max_examples=300)
@given(
    history, budgets, st.sampled_from(["last", "first"]), st.sampled_from([None, "tool", "ai"]), st.booleans()
)
def test_generated_lists_through_fit(history, budget, keep, excluded, partial):
    try:
        check_context(fit(history, budget, keep=keep, exclude_roles=excluded, partial=partial), budget)
    except BudgetError as error:
        assert error.needed > budget
        check_context(
            fit(history, error.needed, keep=keep, exclude_roles=excluded, partial=partial), error.needed
        )


@settings(max_examples=100)
@given(st.lists(message, min_size=5, max_size=25), st.integers(20, 600), st.booleans())
def test_reading_only_the_end_of_a_long_list_changes_nothing(history, budget, partial):
    def outcome(guess):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(fitting, "_likely_to_overflow", lambda *_: guess)
            try:
                context = fit(
                    [S("Rules."), *history * 12], budget, partial=partial, system=None if partial else ""
                )
            except BudgetError as error:
                return error.needed
        return context.messages, context.tokens, context.trace

    assert outcome(budget // 100) == outcome(10**6)


def test_calls_and_results_are_all_in_or_all_out(chat):
    history = [U("Weather in both?"), calls("a", "b"), T("a", "rain " * 9), T("b", "sun " * 9), A("Mixed.")]
    chat.add(history)
    shapes = set()
    for budget in range(1, 260):
        for build in (
            lambda n: chat.context("And tomorrow?", budget=n),
            lambda n: fit([*history, U("And?")], n),
        ):
            if not isinstance(context := built_or_refused(build, budget), BudgetError):
                shapes.add(tuple(message["role"] for message in context.messages))
    assert shapes == {("user",), ("user", "assistant", "tool", "tool", "assistant", "user")}


@given(st.lists(st.sampled_from([U("Hi"), A("Hello"), calls("a"), T("a")]), min_size=1, max_size=8))
def test_the_last_unit_is_found_from_the_end(messages):
    read = read_messages(messages)
    assert last_unit(read) == [*units(read)][-1]
