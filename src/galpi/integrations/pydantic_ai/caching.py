"""Cache marks in Pydantic AI's terms: `CachePoint`s in the messages, and the `cache` setting."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from pydantic_ai import messages as ai
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.settings import ModelSettings

from galpi.integrations.pydantic_ai.messages import is_question
from galpi.messages.formats.request import Target


def keep_callers_points(request: ModelRequestContext, asked: ai.ModelMessage) -> None:
    """Put each `CachePoint` of the run's own prompt back, after the item that it followed."""
    for item, point in pairwise(_items(asked)):
        if isinstance(point, ai.CachePoint):
            last = _questions(request.messages)[-1]
            items = _items(request.messages[last])
            places = [index for index, sent in enumerate(items) if _ends_as(sent, item)]
            if places:
                items.insert(places[-1] + 1, point)
                request.messages[last] = _with_items(request.messages[last], items)


def mark_for_caching(request: ModelRequestContext, target: Target) -> None:
    """Mark what the next request repeats. The caller's own cache settings stay as they are."""
    settings: ModelSettings = {**(request.model.settings or {}), **(request.model_settings or {})}
    if target.model.cache_field is None or settings.get("cache") is False:
        return
    questions = _questions(request.messages)
    # A point at the start of a question marks all before it. Claude finds the last turn's mark by itself.
    latest = 1 if target.model.cache_field == "cache_control" else 2
    for index in questions[1:][-latest:] if target.history_repeats else ():
        question = request.messages[index]
        request.messages[index] = _with_items(question, [ai.CachePoint(), *_items(question)])
    if "cache" not in settings:  # this marks the instructions and the tools, and in a tool loop its end
        in_loop = questions[-1] < len(request.messages) - 1
        request.model_settings = {**(request.model_settings or {}), "cache": {"messages": in_loop}}


def _questions(messages: Sequence[ai.ModelMessage]) -> list[int]:
    return [index for index, message in enumerate(messages) if is_question(message)]


def _items(question: ai.ModelMessage) -> list[ai.UserContent]:
    contents = [part.content for part in question.parts if isinstance(part, ai.UserPromptPart)]
    return [item for content in contents for item in ([content] if isinstance(content, str) else content)]


def _with_items(question: ai.ModelMessage, items: list[ai.UserContent]) -> ai.ModelRequest:
    """A question that galpi wrote, which has one prompt, with other content."""
    assert isinstance(question, ai.ModelRequest)
    parts = [replace(p, content=items) if isinstance(p, ai.UserPromptPart) else p for p in question.parts]
    return replace(question, parts=parts)


def _ends_as(sent: ai.UserContent, given: ai.UserContent) -> bool:
    """Recalled passages may have been put before a text."""
    text = given.content if isinstance(given, ai.TextContent) else given
    return sent.endswith(text) if isinstance(sent, str) and isinstance(text, str) else sent is given
