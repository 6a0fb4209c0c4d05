"""The `a`-prefixed form of a method. asyncio is imported only when one is called."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def async_twin(method: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        from galpi.threads import in_thread

        return await in_thread(lambda: method(*args, **kwargs))

    return twin
