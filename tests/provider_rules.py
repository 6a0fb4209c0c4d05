"""What providers accept, written apart from galpi's own code. Each check returns the request's tokens."""

import json
import re
from functools import cache
from itertools import pairwise

from splintr import Tokenizer

ENCODE = Tokenizer.from_pretrained("o200k_base").encode_ordinary


@cache
def tokens(text):
    return len(ENCODE(text))


def json_tokens(value):
    return tokens(json.dumps(value, ensure_ascii=False))


def content_tokens(content):
    assert content, "no content"
    parts = [{"text": content}] if isinstance(content, str) else content
    assert all(part["text"].strip() for part in parts if "text" in part), "an empty text block"
    return sum(tokens(part["text"]) for part in parts if "text" in part)


def tools_tokens(request):
    return sum(map(json_tokens, request.get("tools", ())))


def holders_of(field, value):
    """Every object that has this field, at any depth, in order."""
    if isinstance(value, list):
        return [holder for inner in value for holder in holders_of(field, inner)]
    if not isinstance(value, dict):
        return []
    return holders_of(field, list(value.values())) + ([value] if field in value else [])


def check_openai_marks(request):
    model = request.get("model", "m")
    breakpoints = holders_of("prompt_cache_breakpoint", request)
    assert len(breakpoints) <= 4, "too many breakpoints"
    assert all(block.get("type") != "output_text" for block in breakpoints), "a breakpoint on an answer"
    if model != "m" and not re.search(r"gpt-(5\.6|6)", model):
        assert not breakpoints and "prompt_cache_options" not in request, "breakpoints are not supported"
    if model.startswith(("gpt-", "mistral", "magistral")):
        assert not holders_of("cache_control", request), "unknown field cache_control"


def check_chat_dialect(request):
    """The rules of the other providers that speak this protocol. The model's name says which it is."""
    model = request.get("model", "m")
    is_mistral = model.startswith(("mistral", "magistral"))
    assert not (is_mistral and "user" in request), "unknown field user"
    for answer in (message for message in request["messages"] if message["role"] == "assistant"):
        if "deepseek" in model and request.get("tools"):
            assert isinstance(answer.get("reasoning_content"), str), "reasoning_content must be passed back"
        if model.startswith("litellm/") and answer is last_answer(request) and answer.get("tool_calls"):
            assert answer.get("thinking_blocks"), "a call without its thinking"
        for block in answer.get("thinking_blocks", ()):
            assert block.get("signature") or block.get("data"), "thinking without a signature"
        details = [(detail["type"], detail.get("index")) for detail in answer.get("reasoning_details", ())]
        assert len(set(details)) == len(details), "reasoning_details in fragments"
        if isinstance(answer["content"], list) and model != "m" and not is_mistral:
            assert all(part["type"] == "text" for part in answer["content"]), "an unknown content type"


def last_answer(request):
    """The answer that the request's closing results belong to, if it closes with any."""
    return next(message for message in reversed(request["messages"]) if message["role"] != "tool")


def check_chat(request):
    check_openai_marks(request)
    check_chat_dialect(request)
    messages, total, waiting, used = request["messages"], 3, [], set()
    dialogue = messages[1:] if messages and messages[0]["role"] == "system" else messages
    assert all(m["role"] != "system" for m in dialogue), "a second system message"
    assert not dialogue or dialogue[0]["role"] == "user", "the first message is not the user's"
    assert all(a["role"] != b["role"] or a["role"] == "tool" for a, b in pairwise(dialogue)), "roles repeat"
    for message in messages:
        total += 3 + tokens(message.get("name", ""))
        if message["role"] == "tool":
            assert message["tool_call_id"] in waiting, "a result without its call"
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting, "a call without its result"
        for call in message.get("tool_calls", ()):
            assert call["id"] and call["id"] not in used, "a repeated call id"
            assert len(call["id"]) <= 40, "a call id is too long"
            used.add(call["id"])
            waiting.append(call["id"])
            total += 8 + tokens(call["function"]["name"]) + tokens(call["function"]["arguments"])
        if message["content"] is not None or not message.get("tool_calls"):
            total += content_tokens(message["content"])
    assert not waiting, "a call without its result"
    assert all(set(tool) - {"cache_control"} == {"type", "function"} for tool in request.get("tools", ())), (
        "a malformed tool"
    )
    return total + tools_tokens(request)


def check_anthropic(request):
    messages, waiting, used = request["messages"], set(), set()
    total = 3 + (content_tokens(request["system"]) if "system" in request else 0)
    assert [m["role"] for m in messages] == [("user", "assistant")[n % 2] for n in range(len(messages))], (
        "roles"
    )
    for message in messages:
        blocks = message["content"]
        blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
        assert {block.get("tool_use_id") for block in blocks[: len(waiting)]} == waiting, (
            "results must come first"
        )
        assert sum(block["type"] == "tool_result" for block in blocks) == len(waiting), (
            "a result without its call"
        )
        total, waiting = total + 3 + content_tokens(blocks), set()
        for block in blocks:
            if block["type"] == "tool_use":
                assert re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]) and block["id"] not in used, (
                    "a bad call id"
                )
                assert isinstance(block["input"], dict), "input is not an object"
                used.add(block["id"])
                waiting.add(block["id"])
                total += 8 + tokens(block["name"]) + json_tokens(block["input"])
            elif block["type"] == "tool_result":
                total += 3 + content_tokens(block["content"])
            elif block["type"] == "thinking":
                assert block.get("signature") and "cache_control" not in block, "a changed thinking block"
                total += tokens(block["thinking"])
    assert not waiting, "a call without its result"
    in_order = [request.get("tools"), request.get("system"), messages]
    marked = holders_of("cache_control", in_order) + ([request] if "cache_control" in request else [])
    assert len(marked) <= 4, "too many cache marks"
    lifetimes = [holder["cache_control"].get("ttl", "5m") for holder in marked]
    assert ("5m", "1h") not in pairwise(lifetimes), "a longer-lived mark after a shorter one"
    assert all("input_schema" in tool for tool in request.get("tools", ())), "a malformed tool"
    return total + tools_tokens(request)


def check_built_in_calls(items):
    for kind in ("shell_call", "local_shell_call", "apply_patch_call", "computer_call"):
        calls = [item["call_id"] for item in items if item.get("type") == kind]
        outputs = [
            item.get("call_id") or item["id"] for item in items if item.get("type") == f"{kind}_output"
        ]
        assert calls == outputs, f"a {kind} and its output must come together"
    ids = {item.get("id") for item in items}
    for item in items:
        if item.get("type") == "web_search_call":  # "ws_1" was made after the reasoning "rs_1"
            assert item["id"].replace("ws_", "rs_") in ids, "a web_search_call without its reasoning"


def check_responses(request):
    items, waiting, used = request["input"], set(), set()
    total = 3 + tokens(request.get("instructions") or "")
    check_openai_marks(request)
    first = next((i for i in items if i.get("role") not in ("system", "developer")), {"role": "user"})
    assert first.get("role") == "user", "the first item is not the user's"
    check_built_in_calls(items)
    for item, following in pairwise([*items, {}]):
        total += 3
        if item.get("type") == "reasoning":
            assert item["encrypted_content"], "reasoning as a bare id"
            follower = following.get("role") or following.get("type", "")
            assert follower.endswith(("assistant", "_call", "reasoning")), "reasoning without its item"
        elif item.get("type") == "function_call":
            assert item["call_id"] and item["call_id"] not in used, "a repeated call id"
            used.add(item["call_id"])
            waiting.add(item["call_id"])
            total += tokens(item["name"]) + tokens(item["arguments"])
        elif item.get("type") == "function_call_output":
            waiting.remove(item["call_id"])
            total += content_tokens(item["output"])
        elif "content" in item:
            assert item["role"] == "assistant" or not waiting, "a call without its result"
            total += content_tokens(item["content"])
    assert not waiting, "a call without its result"
    assert all({"name", "parameters", "strict"} <= set(tool) for tool in request.get("tools", ()))
    return total + tools_tokens(request)


def check_context(context, budget):
    assert context.to("chat")["messages"] == context.messages
    for format, check in (
        ("chat", check_chat),
        ("anthropic", check_anthropic),
        ("responses", check_responses),
    ):
        assert check(context.to(format)) <= context.tokens <= budget, format
    assert context.trace.tokens == context.tokens
