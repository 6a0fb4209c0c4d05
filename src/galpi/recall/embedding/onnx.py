"""Sentence vectors from a local ONNX model."""

import re
from functools import cached_property
from pathlib import Path

import numpy as np
import splintr

from galpi.extras import needs_extra
from galpi.recall.index.rows import Array

with needs_extra("embeddings"):
    import onnxruntime
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

_MAX_TOKENS = 256
_HIEROGLYPH = "\U00013000"  # in no vocabulary, so it shows the id of the unknown token
_NOT_LATIN = re.compile(r"[^\W\x00-\u024f]+")


class OnnxModel:
    """A Hugging Face repository or a folder with `tokenizer.json` and `onnx/model.onnx`."""

    def __init__(self, name: str) -> None:
        self.name = name
        # An ONNX export does not record how its model was trained to be used; these two families differ.
        family = re.split(r"[-_.]", Path(name).name.lower())
        self._needs_prefix = "e5" in family
        self._pools_first_token = "bge" in family  # the others take the mean of all tokens

    def embed(self, texts: list[str], *, question: bool) -> list[Array]:
        prefix = ""
        if self._needs_prefix:
            prefix = "query: " if question else "passage: "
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
        feed = {node.name: np.array([inputs[node.name]], np.int64) for node in self._session.get_inputs()}
        tokens = np.atleast_2d(self._session.run(None, feed)[0][0])
        return np.asarray(tokens[0] if self._pools_first_token else tokens.mean(axis=0))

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
        if Path(self.name).is_dir():
            return str(Path(self.name, path))
        # The cached copy comes first: stored vectors would not match a newer revision's.
        cached = try_to_load_from_cache(self.name, path)
        return cached if isinstance(cached, str) else hf_hub_download(self.name, path)
