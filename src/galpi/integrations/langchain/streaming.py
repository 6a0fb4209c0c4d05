"""The text of an answer that is being streamed, kept in case the call breaks off."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import merge_configs, var_child_runnable_config
from langgraph.config import get_config

from galpi.turn import Turn


class _Listener(BaseCallbackHandler):
    """Collects the text that a model streams."""

    run_inline = True

    def __init__(self) -> None:
        self.pieces: list[str] = []

    def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        self.pieces = []  # a retry or a fallback starts the answer again

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        self.pieces.append(chunk.text if chunk else token)


@contextmanager
def keeping_streamed_text(turn: Turn) -> Iterator[None]:
    """Around a model call. It listens to a stream, and starts none."""
    listener = _Listener()
    outer = var_child_runnable_config.set(merge_configs(get_config(), {"callbacks": [listener]}))
    try:
        yield
    except BaseException:
        turn.write("".join(listener.pieces))
        raise
    finally:
        var_child_runnable_config.reset(outer)
