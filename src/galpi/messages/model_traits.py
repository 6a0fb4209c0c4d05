"""What a model's name says about how to count and write its prompt."""

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from galpi.errors import InputError

CacheField = Literal["cache_control", "prompt_cache_breakpoint"]

# Claude up to 4.6, in all its spellings: claude-3-5-haiku, claude-opus-4-20250514, claude-sonnet-4.5.
_EARLIER_CLAUDE = r"claude-?([a-z]+-)?(v?[123](?!\d)|4(?!\d|[-.]([7-9]|\d\d)(?!\d)))"
_FROM_GPT_5_6 = r"gpt-?(5\.([6-9]|\d\d)|[6-9](?!\d))"
_OPENAI = r"gpt-|(^|[/:])o\d"
_MISTRAL = r"(mis|mix|minis|magis|devs|codes|pix|vox)tral"

# The first match decides. Where a vocabulary is not public, a costly one with a margin stands in.
_TOKENIZERS = {
    _EARLIER_CLAUDE: "cl100k_base+35%",
    r"claude|^anthropic:": "claude",
    r"gemini": "gemma3+5%",
    r"gpt-3\.5|gpt-4(?!o|\.)": "cl100k_base",
    _OPENAI: "o200k_base",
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


class ModelTraits(Struct, frozen=True):
    """How one model differs from the others. The defaults are for a model that is not named."""

    name: str = ""
    tokenizer: str | None = None  # if it is known
    cache_field: CacheField | None = None  # how a prefix is marked, if only marked prefixes are cached
    is_openai: bool = False
    is_mistral: bool = False
    cuts_silently: bool = False  # its server drops the start of a prompt that outgrows a small window
    wants_reasoning: bool = False  # with tools, it refuses an earlier answer that lacks `reasoning_content`


UNNAMED = ModelTraits()


def traits_of(model: object) -> ModelTraits:
    """The traits for a name such as "gpt-5.6", "openai:gpt-5.6" or "anthropic/claude-opus-5"."""
    if not isinstance(model, str | None):
        raise InputError(f'model must be a name, such as "gpt-5.6", not {type(model).__name__}.')
    return _traits_of(model[:200].lower()) if model else UNNAMED


@lru_cache(maxsize=256)
def _traits_of(name: str) -> ModelTraits:
    def matches(pattern: str) -> bool:
        return re.search(pattern, name) is not None

    cache_field: CacheField | None = None
    if matches("claude"):
        cache_field = "cache_control"
    elif matches(_FROM_GPT_5_6):
        cache_field = "prompt_cache_breakpoint"
    return ModelTraits(
        name=name,
        tokenizer=next((tokenizer for pattern, tokenizer in _TOKENIZERS.items() if matches(pattern)), None),
        cache_field=cache_field,
        is_openai=matches(_OPENAI),
        is_mistral=matches(_MISTRAL),
        cuts_silently=name.startswith("ollama:"),
        wants_reasoning=matches("deepseek|kimi|mimo"),
    )
