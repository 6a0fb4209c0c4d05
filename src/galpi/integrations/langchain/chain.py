"""Follows `RunnableWithMessageHistory` through LangChain's callbacks.

Such a chain reads its history in two of its steps, and passes it nothing. A callback handler learns which
step is reading, and what the chain's input was.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.runnables import ensure_config
from langchain_core.tracers.context import register_configure_hook

# The names that the two steps have in a trace.
LOADING = "load_history"  # reads the history for the prompt
RUNNING = "check_sync_or_async"  # runs the wrapped chain, then may read the history again to store the turn


@dataclass
class ChainStep:
    """One of the two steps, while it runs."""

    name: str
    input: Any
    # Gets the step's input and output when it ends, before the next step does. It may change the output.
    on_end: Callable[[Any, list[BaseMessage]], None] | None = None
    failure: Exception | None = None  # of storing the turn, which LangChain would only log


class _StepTracker(BaseCallbackHandler):
    """Keeps the running steps by their run's id, and ignores all other runs."""

    run_inline = True
    raise_error = True
    ignore_llm = True
    ignore_chat_model = True

    def __init__(self) -> None:
        self.steps: dict[UUID | None, ChainStep] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **details: Any) -> None:
        if details.get("name") in (LOADING, RUNNING):
            self.steps[run_id] = ChainStep(details["name"], inputs)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        step = self.steps.pop(run_id, None)
        if step and step.failure:
            raise step.failure
        if step and step.on_end:
            step.on_end(details.get("inputs", step.input), outputs)  # a stream reports its input only now

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        self.steps.pop(run_id, None)


_tracker = _StepTracker()


@cache
def track_chains() -> None:
    """Have LangChain add the handler to every run from now on. A history cannot reach only its own."""
    register_configure_hook(ContextVar("galpi_chain_steps", default=_tracker), inheritable=True)


def current_step() -> ChainStep | None:
    """The step that is calling, or None if the caller is the application."""
    callbacks = ensure_config().get("callbacks")
    return _tracker.steps.get(getattr(callbacks, "parent_run_id", None))
