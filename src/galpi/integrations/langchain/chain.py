"""What `RunnableWithMessageHistory` is doing when it reads a history.

It passes its history nothing, and no callback or config holds a streamed input, so only its stack frame
tells. The functions are named here so that a release without them fails on import.
"""

import inspect
from typing import Any, Literal

from langchain_core.runnables.history import RunnableWithMessageHistory as Chain

Moment = Literal["starting", "storing", "outside"]

_MOMENTS: dict[object, Moment] = {
    Chain._enter_history.__code__: "starting",
    Chain._aenter_history.__code__: "starting",
    Chain._exit_history.__code__: "storing",
    Chain._aexit_history.__code__: "storing",
}


def reader() -> tuple[Moment, Any]:
    """The moment, and when a run is starting, its input."""
    frame = inspect.currentframe()
    while frame and frame.f_code not in _MOMENTS:
        frame = frame.f_back
    if frame is None:
        return "outside", None
    moment = _MOMENTS[frame.f_code]
    return moment, frame.f_locals["value"] if moment == "starting" else None
