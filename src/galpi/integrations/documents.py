"""The `documents` that an adapter takes."""

import inspect
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable

from galpi.errors import InputError
from galpi.messages.limits import checked_list
from galpi.threads import in_model_thread

Documents = Iterable[object] | Callable[[str], Iterable[object]] | None  # a function gets the question
_TURNS_KEPT = 64


class DocumentSource:
    """Fixed documents, or a retriever's. It is asked once a turn, so that a loop's prefix stays the same."""

    def __init__(self, documents: Documents) -> None:
        if inspect.iscoroutinefunction(documents):
            raise InputError("documents takes a plain function, which runs in a thread, not an async one.")
        self._retrieve = documents if callable(documents) else None
        self._fixed = [] if self._retrieve else checked_list(documents, "documents")
        self._by_turn: OrderedDict[Hashable, list[object]] = OrderedDict()
        self._lock = threading.Lock()

    def for_turn(self, turn: Hashable, question: str) -> list[object]:
        """`turn` is whatever tells this turn from all others, of any user."""
        if self._retrieve is None:
            return self._fixed
        documents = self._by_turn.get(turn)
        if documents is None:
            documents = checked_list(self._retrieve(question), "documents")
            with self._lock:
                self._by_turn[turn] = documents
                if len(self._by_turn) > _TURNS_KEPT:
                    self._by_turn.popitem(last=False)
        return documents

    async def afor_turn(self, turn: Hashable, question: str) -> list[object]:
        if self._retrieve is None:
            return self._fixed
        return await in_model_thread(lambda: self.for_turn(turn, question))
