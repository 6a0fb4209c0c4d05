"""How an embedding model was trained to be used. An ONNX export does not record it."""

import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from msgspec import Struct

from galpi.errors import ModelError

# Sentence Transformers' names for pooling: as a flag of its own, and as the value of `pooling_mode`.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean",  # the same, once vectors are scaled to length 1
    "pooling_mode_max_tokens": "max",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


class Usage(Struct, frozen=True):
    """How token vectors become one, and what goes before a text."""

    pooling: str
    question_prefix: str
    passage_prefix: str


def guessed_usage(name: str) -> Usage:
    """For a model whose files do not say. Many exports leave them out, and E5's own name no prefixes."""
    family = re.split(r"[-_.]", PurePath(name).name.lower())
    pooling = "cls" if "bge" in family else "mean"
    return Usage(pooling, "query: ", "passage: ") if "e5" in family else Usage(pooling, "", "")


def read_usage(name: str, config: Callable[[str], Any]) -> Usage:
    """What the model's Sentence Transformers files say. `config` gives one's JSON, if it is there."""
    guess = guessed_usage(name)
    folders = (
        module["path"] for module in config("modules.json") or () if module["type"].endswith("Pooling")
    )
    pooling = _pooling(name, config(f"{next(folders, '1_Pooling')}/config.json") or {}) or guess.pooling

    settings = config("config_sentence_transformers.json") or {}
    prompts = settings.get("prompts") or {}
    default = prompts.get(settings.get("default_prompt_name"), "")
    question = prompts.get("query") or default
    passage = next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), default)
    if question or passage:
        return Usage(pooling, question, passage)
    return Usage(pooling, guess.question_prefix, guess.passage_prefix)


def _pooling(name: str, config: dict[str, Any]) -> str | None:
    modes = config.get("pooling_mode") or [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)]
    modes = [modes] if isinstance(modes, str) else modes
    if len(modes) > 1 or not set(modes) <= set(_POOLING_FLAGS.values()):
        raise ModelError(f"{name} pools by {' and '.join(modes)}, which galpi cannot. Pass it as a function.")
    return modes[0] if modes else None
