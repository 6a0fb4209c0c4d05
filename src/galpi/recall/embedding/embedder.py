"""Every kind of embedder behind one checked type."""

import time
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from galpi.bulkheads import Bulkhead
from galpi.errors import InputError, ModelError
from galpi.models.openai import PROVIDERS, openai_client
from galpi.recall.index.rows import Array

_BATCH_SIZE = 64
_QUESTION_SECONDS = 3.0  # a turn waits for the question's vector
_BATCH_SECONDS = 300.0
_SLOW_FAILURE_SECONDS = 1.0
_COOLDOWN_SECONDS = 30.0  # after a slow failure
_PROBE = "The quick brown fox, 다람쥐 헌 쳇바퀴."


class EmbeddingBackend(Protocol):
    """What each kind of embedder supplies: a function, an HTTP endpoint or a local model."""

    question_seconds: float  # how long a turn waits for it

    @property
    def name(self) -> str:
        """Vectors are comparable only under one name."""

    def embed(self, texts: list[str], *, question: bool) -> object:
        """A vector for each text, as the model gave them. `Embedder` checks them."""

    def can_read(self, text: str) -> bool:
        """False if its vector for this text is known to be noise."""


class Embedder:
    """Turns texts into unit vectors, with whichever backend `Memory(embedder=...)` names."""

    def __init__(self, choice: object) -> None:
        self._backend = _backend_for(choice)
        self._bulkhead = Bulkhead()
        self._name: str | None = None
        self._cooldown_ends = 0.0

    @property
    def name(self) -> str:
        """Learning it may call the model. It is known once a question has been embedded."""
        if self._name is None:
            self._name = self._bulkhead.call(lambda: self._backend.name, _BATCH_SECONDS)
        return self._name

    def embed_passages(self, texts: list[str]) -> Array:
        """A matrix with one unit vector for each text."""
        vectors = []
        for start in range(0, len(texts), _BATCH_SIZE):
            batch = texts[start : start + _BATCH_SIZE]
            answer = self._bulkhead.call(partial(self._backend.embed, batch, question=False), _BATCH_SECONDS)
            vectors.append(_unit_vectors(answer, len(batch)))
        return np.concatenate(vectors) if vectors else np.zeros((0, 0), np.float32)

    def embed_question(self, text: str) -> Array | None:
        """None for a text that the model cannot read. After a slow failure, it fails fast for a while."""
        began = time.monotonic()
        if began < self._cooldown_ends:
            raise TimeoutError("The embedder has just failed.")
        try:
            return self._bulkhead.call(partial(self._question_vector, text), self._backend.question_seconds)
        except Exception:
            if time.monotonic() - began > _SLOW_FAILURE_SECONDS:
                self._cooldown_ends = time.monotonic() + _COOLDOWN_SECONDS
            raise

    def _question_vector(self, text: str) -> Array | None:
        self._name = self._backend.name
        if not self._backend.can_read(text):
            return None
        vector: Array = _unit_vectors(self._backend.embed([text], question=True), 1)[0]
        return vector


class _FunctionBackend:
    """The application's own function, sync or async, from a list of texts to their vectors."""

    question_seconds = _QUESTION_SECONDS

    def __init__(self, function: Callable[[list[str]], Any]) -> None:
        self._function = function

    @cached_property
    def name(self) -> str:
        """Its `name`, or else a fingerprint: every model's function is called `encode` or `<lambda>`."""
        given = getattr(self._function, "name", None)
        if isinstance(given, str):
            return given
        vector = _unit_vectors(self.embed([_PROBE], question=False), 1)[0]
        largest_dimensions = (-np.abs(vector)).argsort(kind="stable")[:3]
        label = getattr(self._function, "__qualname__", type(self._function).__qualname__)
        return f"{label} {len(vector)} {sorted(largest_dimensions.tolist())}"

    def embed(self, texts: list[str], *, question: bool) -> object:
        result = self._function(texts)
        if isinstance(result, Awaitable):
            from galpi.threads import awaited

            return awaited(result)
        return result

    def can_read(self, text: str) -> bool:
        return True


class _EndpointBackend:
    """An OpenAI-compatible embeddings endpoint."""

    question_seconds = _QUESTION_SECONDS

    def __init__(self, provider: str, model: str) -> None:
        self.name = f"{provider}:{model}"
        self._model = model
        self._client = openai_client(provider, {})
        self._question_client = self._client.with_options(timeout=_QUESTION_SECONDS, max_retries=0)

    def embed(self, texts: list[str], *, question: bool) -> object:
        client = self._question_client if question else self._client
        answer = client.embeddings.create(model=self._model, input=texts)
        # Gemini leaves the index out when it is 0.
        return [item.embedding for item in sorted(answer.data, key=lambda item: item.index or 0)]

    def can_read(self, text: str) -> bool:
        return True


def _backend_for(choice: object) -> EmbeddingBackend:
    """The backend for a function, for "provider:model", or for an ONNX model's name or folder."""
    if callable(choice):
        return _FunctionBackend(choice)
    if isinstance(choice, str) and choice.strip():
        provider, colon, model = choice.partition(":")
        if model and provider in PROVIDERS:
            return _EndpointBackend(provider, model)
        if not colon or len(provider) == 1:  # one letter is a Windows drive
            from galpi.recall.embedding.onnx import OnnxModel

            return OnnxModel(choice)
    raise InputError(
        'An embedder is the name or folder of a Hugging Face ONNX model, "openai:name", "ollama:name", '
        f"or a function from a list of texts to their vectors; not {choice!r:.60}."
    )


def _unit_vectors(answer: object, count: int) -> Array:
    """Check that a backend's answer is `count` vectors, and scale each to length 1."""
    try:
        vectors = np.asarray(answer, np.float32)
    except (TypeError, ValueError) as error:
        raise ModelError("The embedder's answer is not a list of vectors of one length.") from error
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size or not np.isfinite(vectors).all():
        raise ModelError(f"The embedder must give {count} vectors of finite numbers, one for each text.")
    units: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-20)
    return units
