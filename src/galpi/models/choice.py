"""From what a caller names to a model."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from galpi.errors import InputError
from galpi.models.anthropic import anthropic_model
from galpi.models.function import function_model
from galpi.models.langchain import ChatModel, langchain_model, name_of
from galpi.models.model import Model
from galpi.models.openai import PROVIDERS, openai_model

ModelChoice = str | Callable[..., Any] | ChatModel

# The first match decides. Where a vocabulary is not public, a costly one with a margin stands in.
_TOKENIZERS = {
    r"claude": "cl100k_base+35%",
    r"gemini": "gemma3+5%",
    r"gpt-3\.5|gpt-4(?!o|\.)": "cl100k_base",
    r"gpt-|^o\d": "o200k_base",
    r"qwen|qwq": "qwen3",
    r"llama-?3": "llama3",
    r"llama-?2|tinyllama|vicuna": "llama2",
    r"deepseek": "deepseek_v3",
    r"gemma-?2": "gemma2",
    r"gemma-?4": "gemma4",
    r"gemma-?3": "gemma3",
    r"phi-?4": "phi4",
    r"glm-?4": "glm4",
    r"kimi": "kimi",
    r"mistral-(nemo|small|medium)|ministral|magistral|devstral": "mistral_v3",
    r"mistral|mixtral": "mistral_v1",
}


def tokenizer_of(name: str) -> str | None:
    """The tokenizer that suits a model's name, if one is known."""
    for pattern, tokenizer in _TOKENIZERS.items():
        if re.search(pattern, name.lower()):
            return tokenizer
    return None


def model_for(choice: ModelChoice, options: Mapping[str, Any] | None = None) -> Model:
    """The model for a function, a LangChain chat model or a name such as "openai:gpt-4o"."""
    if isinstance(choice, Model):
        return choice
    options = dict(options or {})
    if isinstance(choice, ChatModel):
        return langchain_model(choice, options, tokenizer_of(name_of(choice)))
    if callable(choice):
        return function_model(choice, options)
    provider, _, name = choice.partition(":") if isinstance(choice, str) else ("", "", "")
    if name and provider in PROVIDERS:
        return openai_model(provider, name, options, tokenizer_of(name))
    if name and provider == "anthropic":
        return anthropic_model(name, options, tokenizer_of("claude"))
    raise InputError(
        'A model is a function, a LangChain chat model, or "openai:name", "ollama:name" or "anthropic:name"; '
        f"not {choice!r:.60}. "
        'For another server that speaks OpenAI\'s protocol, use "openai:name" with the option base_url.'
    )
