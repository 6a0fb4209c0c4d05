"""State that a child of `fork()` must not inherit: locks, caches and the records of its parent's threads."""

import os
from typing import Protocol
from weakref import WeakSet


class Resettable(Protocol):
    """An object that can drop its state, as it must in a child process."""

    def reset(self) -> None: ...


_owners: WeakSet[Resettable] = WeakSet()


def reset_now_and_in_children(owner: Resettable) -> None:
    owner.reset()
    _owners.add(owner)


def _reset_all() -> None:
    for owner in list(_owners):
        owner.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all)
