"""From what a caller names to a model."""

from collections.abc import Callable, Mapping
from typing import Any

from galpi.errors import InputError
from galpi.models.anthropic import anthropic_model
from galpi.models.function import function_model
from galpi.models.langchain import ChatModel, langchain_model
from galpi.models.model import Model
from galpi.models.openai import PROVIDERS, openai_model

ModelChoice = str | Callable[..., Any] | ChatModel


def model_for(choice: ModelChoice, options: Mapping[str, Any] | None = None) -> Model:
    """The model for a function, a LangChain chat model or a name such as "openai:gpt-4o"."""
    if isinstance(choice, Model):
        return choice
    options = dict(options or {})
    if isinstance(choice, ChatModel):
        return langchain_model(choice, options)
    if callable(choice):
        return function_model(choice, options)
    provider, _, name = choice.partition(":") if isinstance(choice, str) else ("", "", "")
    if name and provider in PROVIDERS:
        return openai_model(provider, name, options)
    if name and provider == "anthropic":
        return anthropic_model(name, options)
    raise InputError(
        'A model is a function, a LangChain chat model, or "openai:name", "ollama:name" or "anthropic:name"; '
        f"not {choice!r:.60}. "
        'For another server that speaks OpenAI\'s protocol, use "openai:name" with the option base_url.'
    )
