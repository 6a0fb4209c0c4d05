"""Sentence vectors from a local ONNX model."""

import json
import re
from functools import cached_property
from pathlib import Path

import numpy as np
import splintr
from msgspec.structs import astuple

from galpi.extras import needs_extra
from galpi.recall.embedding.usage import Usage, guessed_usage, read_usage
from galpi.recall.index.rows import Array

with needs_extra("embeddings"):
    import onnxruntime
    from huggingface_hub import _CACHED_NO_EXIST, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

_MAX_TOKENS = 256
_HIEROGLYPH = "\U00013000"  # in no vocabulary, so it shows the id of the unknown token
_NOT_LATIN = re.compile(r"[^\W\x00-\u024f]+")


class OnnxModel:
    """A Hugging Face repository or a folder with `tokenizer.json` and `onnx/model.onnx`."""

    question_seconds = 60.0  # the first question loads it

    def __init__(self, name: str) -> None:
        self._source = name

    @cached_property
    def name(self) -> str:
        """Vectors that were made with other pooling or prefixes must not pass for this model's."""
        usage = self._usage
        return self._source if usage == guessed_usage(self._source) else f"{self._source} {astuple(usage)}"

    def embed(self, texts: list[str], *, question: bool) -> list[Array]:
        prefix = self._usage.question_prefix if question else self._usage.passage_prefix
        # One at a time, so that no work goes on padding and no vector depends on its batch.
        return [self._vector(prefix + text) for text in texts]

    def can_read(self, text: str) -> bool:
        """False where much of the text is in a script that the vocabulary can only spell out or skip."""
        foreign = " ".join(_NOT_LATIN.findall(text))
        foreign_ids = self._tokenizer.encode_raw(foreign)
        unknown_id = self._tokenizer.encode_raw(_HIEROGLYPH)[-1]
        spelled_out = len(foreign_ids) > len(foreign)
        if not spelled_out and unknown_id not in foreign_ids:
            return True
        return 3 * len(foreign_ids) < len(self._tokenizer.encode_raw(text))

    def _vector(self, text: str) -> Array:
        ids = self._tokenizer.encode(text)
        del ids[_MAX_TOKENS - 1 : -1]  # truncate, but keep the closing token
        inputs = {"input_ids": ids, "attention_mask": [1] * len(ids), "token_type_ids": [0] * len(ids)}
        inputs["position_ids"] = list(range(len(ids)))
        feed = {node.name: np.array([inputs[node.name]], np.int64) for node in self._session.get_inputs()}
        tokens = np.atleast_2d(self._session.run(None, feed)[0][0])
        return _pooled(tokens, self._usage.pooling)

    @cached_property
    def _usage(self) -> Usage:
        return read_usage(self._source, self._config)

    def _config(self, path: str) -> object:
        """One of the model's JSON files. None if it has none, or none that can be had offline."""
        try:
            return json.loads(Path(self._file(path)).read_bytes())
        except (FileNotFoundError, EntryNotFoundError):
            return None

    @cached_property
    def _tokenizer(self) -> splintr.AnyTokenizer:
        return splintr.from_json_bytes(Path(self._file("tokenizer.json")).read_bytes())

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise spin, and take the cores from the application.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(self._file("onnx/model.onnx"), options, ["CPUExecutionProvider"])

    def _file(self, path: str) -> str:
        """The local path of one of the model's files, which is downloaded if need be."""
        if Path(self._source).is_dir():
            return str(Path(self._source, path))
        # The cached copy comes first: stored vectors would not match a newer revision's.
        cached = try_to_load_from_cache(self._source, path)
        if cached is _CACHED_NO_EXIST:
            raise FileNotFoundError(f"{self._source} has no {path}.")
        return cached if isinstance(cached, str) else hf_hub_download(self._source, path)


def _pooled(tokens: Array, pooling: str) -> Array:
    """One vector from those of a text's tokens."""
    match pooling:
        case "cls":
            return np.asarray(tokens[0])
        case "lasttoken":
            return np.asarray(tokens[-1])
        case "max":
            return np.asarray(tokens.max(axis=0))
        case "weightedmean":
            return np.asarray(np.average(tokens, axis=0, weights=np.arange(1, len(tokens) + 1)))
    return np.asarray(tokens.mean(axis=0))
