"""A whole request in any format, as the model that it is for wants it."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from galpi.errors import InputError
from galpi.messages.formats import anthropic, chat, langchain, responses
from galpi.messages.formats.caching import (
    MOST_MARKS,
    CallerMark,
    MarkedPrompt,
    lengthen_lifetimes,
    marked_blocks,
)
from galpi.messages.formats.fields import CACHE_FIELDS, without
from galpi.messages.message import Json, Message
from galpi.messages.model_traits import UNNAMED, CacheField, ModelTraits

FORMATS = ("chat", "openai", "responses", "anthropic", "langchain")
# Anthropic refuses a fifth mark, so galpi leaves room for the request's own `cache_control`.
# LangChain's caching middleware marks the tools as well.
_MOST_FOR_ANTHROPIC = 3
_MOST_FOR_LANGCHAIN = 2
# By default OpenAI also caches the question and its passages, at a surcharge, though nothing will read them.
ONLY_MARKED = {"mode": "explicit"}
_LANGCHAIN_ROLES = {"human": "user", "ai": "assistant"}


class Target(Struct, frozen=True):
    """What a request needs to know beside its content."""

    model: ModelTraits = UNNAMED
    marks: Sequence[CallerMark] = ()
    history_repeats: bool = True  # False if the next turn's history starts elsewhere, as in a sliding window


def write_request(
    format: str, system: str, messages: Sequence[Message], tools: Sequence[Json], target: Target
) -> Any:
    """Keyword arguments for an SDK call, or for "langchain" a list of messages."""
    match format:
        case "chat" | "openai":
            return _for_chat(chat.write(system, messages, tools), target)
        case "responses":
            return _for_responses(responses.write(system, messages, tools), target)
        case "anthropic":
            return _for_anthropic(anthropic.write(system, messages, tools), target)
        case "langchain":
            return _for_langchain(langchain.write(system, messages), target)
    raise InputError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")


def with_options(written: Json, options: Json, model: ModelTraits) -> Json:
    """A written request with the caller's other fields, such as `temperature`. The prompt is `written`'s."""
    request = options | written
    if "prompt_cache_options" in written and isinstance(options.get("prompt_cache_options"), dict):
        request["prompt_cache_options"] = written["prompt_cache_options"] | options["prompt_cache_options"]
    if options.get("cache_control"):
        lengthen_lifetimes(request)
    if model.is_mistral:
        for field in ("user", "safety_identifier"):  # its API refuses them
            request.pop(field, None)
    return request


def _for_chat(request: Json, target: Target) -> Json:
    model = target.model
    if not model.is_mistral:
        _drop_earlier_thinking_chunks(request["messages"])
    if "tools" in request:
        _fill_in_reasoning(request["messages"], model)
    # Gateways such as OpenRouter and LiteLLM take Anthropic's marks in this format, for several models.
    is_gateway = bool(model.name) and not (model.is_openai or model.is_mistral)
    if "tools" in request and not is_gateway:
        request["tools"] = list(map(without, request["tools"]))
    accepted = _breakpoints(model)
    if is_gateway:
        accepted.append("cache_control")
    _mark(request, MarkedPrompt(request["messages"]), target, accepted)
    return request


def _for_responses(request: Json, target: Target) -> Json:
    if "tools" in request:
        request["tools"] = list(map(without, request["tools"]))
    accepted = _breakpoints(target.model)
    marks_system = any(mark.in_system and mark.field in accepted for mark in target.marks)
    if "instructions" in request and (marks_system or target.model.cache_field in accepted):
        request["input"].insert(
            0, {"role": "system", "content": request.pop("instructions")}
        )  # to hold a mark
    prompt = MarkedPrompt(request["input"], text_type="input_text", marks_answers=False)
    _mark(request, prompt, target, accepted)
    return request


def _for_anthropic(request: Json, target: Target) -> Json:
    entries = list(request["messages"])
    if "system" in request:
        request["system"] = [{"type": "text", "text": request["system"]}]
        entries.insert(0, {"role": "system", "content": request["system"]})
    claude = Target(ModelTraits(cache_field="cache_control"), target.marks, target.history_repeats)
    _mark(request, MarkedPrompt(entries), claude, ["cache_control"])
    return request


def _for_langchain(messages: list[Any], target: Target) -> list[Any]:
    if target.model.wants_reasoning:
        for answer in (message for message in messages if message.type == "ai"):
            answer.additional_kwargs.setdefault("reasoning_content", "")
    field = target.model.cache_field
    if not (field or target.marks):
        return messages
    entries = [{"role": _LANGCHAIN_ROLES.get(m.type, m.type), "content": m.content} for m in messages]
    # An OpenAI model may be called through Responses, where an answer cannot hold a mark.
    prompt = MarkedPrompt(entries, marks_answers=field != "prompt_cache_breakpoint")
    accepted = [field] if field else CACHE_FIELDS
    _mark({"messages": entries}, prompt, target, accepted, most_for_anthropic=_MOST_FOR_LANGCHAIN)
    for message, entry in zip(messages, entries, strict=True):
        message.content = entry["content"]
    return messages


def _breakpoints(model: ModelTraits) -> list[CacheField]:
    """OpenAI's kind of mark, unless the model is known not to take it."""
    refuses = bool(model.tokenizer) and model.cache_field != "prompt_cache_breakpoint"
    return [] if refuses else ["prompt_cache_breakpoint"]


def _mark(
    request: Json,
    prompt: MarkedPrompt,
    target: Target,
    accepted: Sequence[CacheField],
    most_for_anthropic: int = _MOST_FOR_ANTHROPIC,
) -> None:
    """Keep the caller's marks of the accepted kinds, and add galpi's in the room that they leave."""
    prompt.keep([mark for mark in target.marks if mark.field in accepted])
    field = target.model.cache_field
    if field is None or field not in accepted:
        return
    taken = len(marked_blocks(request, field)) if target.marks or "tools" in request else 0
    if field == "cache_control":
        room = max(most_for_anthropic - taken, min(MOST_MARKS - taken, 1))
        prompt.add(field, room, history_repeats=target.history_repeats)
        if taken:
            lengthen_lifetimes(request)
    else:
        prompt.add(field, MOST_MARKS - taken, history_repeats=target.history_repeats)
        request["prompt_cache_options"] = dict(ONLY_MARKED)


def _fill_in_reasoning(messages: list[Json], model: ModelTraits) -> None:
    """With tools, DeepSeek refuses an answer that has no `reasoning_content`. An empty one will do."""
    answers = [message for message in messages if message["role"] == "assistant"]
    shows_it = not model.name and any("reasoning_content" in answer for answer in answers)
    if model.wants_reasoning or shows_it:
        for answer in answers:
            answer.setdefault("reasoning_content", "")


def _drop_earlier_thinking_chunks(messages: list[Json]) -> None:
    """Only Mistral takes thinking in an answer's content. In the running turn, the same model wrote it."""
    for index, message in enumerate(messages):
        if type(message["content"]) is not list or message["role"] != "assistant":
            continue
        if any(later["role"] == "user" for later in messages[index:]):
            message["content"] = message["content"][-1].get("text")
