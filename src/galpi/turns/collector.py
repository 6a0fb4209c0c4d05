"""Work that the garbage collector sets off, as when it closes a stream that was dropped half way.

The collector can interrupt any line, also one that holds a lock which that work needs.
"""

import gc
import threading
from collections.abc import Callable

_collecting_thread: int | None = None


def outside_collector(work: Callable[[], None]) -> None:
    """Do the work now, or in a thread of its own if the collector has interrupted this one."""
    if _collecting_thread == threading.get_ident():
        threading.Thread(target=work, name="galpi-dropped-turn").start()
    else:
        work()


def _note_phase(phase: str, _: object) -> None:
    global _collecting_thread
    _collecting_thread = threading.get_ident() if phase == "start" else None


gc.callbacks.append(_note_phase)
