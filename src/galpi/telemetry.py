"""Timed steps, for OpenTelemetry and for listeners. They carry numbers and kinds, never text or ids."""

import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer

listeners: list[Callable[["Step"], None]] = []  # each is called as a step ends, on that step's thread
_UNOBSERVED = nullcontext()


class Step:
    """A timed piece of work, which begins when it is made.

    Its span is never made the current one, since a turn may outlive its task's context.
    """

    def __init__(self, name: str, parent: "Step | None" = None) -> None:
        self.name = name
        self.values: dict[str, str | float] = {}
        self.error = ""  # its type; the message could quote a user
        self.seconds = 0.0
        self._began = time.perf_counter()
        # Only an application that has imported OpenTelemetry can have set it up.
        traced = "opentelemetry.trace" in sys.modules
        self._span: Span | None = _span(name, parent._span if parent else None) if traced else None

    @property
    def observed(self) -> bool:
        return bool(self._span or listeners)

    def part(self, name: str) -> AbstractContextManager[object]:
        """Time a part of this step. It costs nothing if nobody observes."""
        return Step(name, self) if self.observed else _UNOBSERVED

    def end(self, error: BaseException | None = None) -> None:
        """Stop the clock, export the span and tell the listeners."""
        self.seconds = time.perf_counter() - self._began
        self.error = type(error).__name__ if error else ""
        if self._span:
            self._export(self._span)
        for listener in listeners:
            listener(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.end(error)

    def _export(self, span: "Span") -> None:
        from opentelemetry.trace import StatusCode

        span.set_attributes({f"galpi.{key}": value for key, value in self.values.items()})
        if self.error:
            span.set_attribute("error.type", self.error)
            span.set_status(StatusCode.ERROR)
        span.end()


def _span(name: str, parent: "Span | None") -> "Span | None":
    trace = sys.modules["opentelemetry.trace"]
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return None  # imported by some library, but not set up
    span = _tracer().start_span(f"galpi.{name}", trace.set_span_in_context(parent) if parent else None)
    return span if span.is_recording() else None


@cache
def _tracer() -> "Tracer":
    from opentelemetry.trace import get_tracer

    return get_tracer("galpi")
