"""Durable, budgeted memory for LLM chatbots."""

from importlib import import_module
from typing import TYPE_CHECKING

from galpi.context.context import Context
from galpi.context.fitting import fit
from galpi.context.policy import Policy
from galpi.context.trace import Trace
from galpi.errors import (
    BudgetError,
    BusyError,
    ConflictError,
    ErasedError,
    GalpiError,
    InputError,
    MissingExtraError,
    ModelError,
    NotFoundError,
    StoreError,
)
from galpi.messages.message import Message
from galpi.privacy.masking import Mask
from galpi.privacy.retention import FOREVER, Retention

if TYPE_CHECKING:
    from galpi.conversation import Conversation
    from galpi.facts.profile import Fact
    from galpi.memory import Memory
    from galpi.turn import Turn
    from galpi.user import User
else:
    # These need the stores and all that derives from them, so a program that only calls `fit` is spared them.
    _LAZY_MODULES = {
        "Conversation": "galpi.conversation",
        "Fact": "galpi.facts.profile",
        "Memory": "galpi.memory",
        "Turn": "galpi.turn",
        "User": "galpi.user",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module 'galpi' has no attribute {name!r}")
        return getattr(import_module(_LAZY_MODULES[name]), name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *_LAZY_MODULES])


__all__ = [
    "FOREVER",
    "BudgetError",
    "BusyError",
    "ConflictError",
    "Context",
    "Conversation",
    "ErasedError",
    "Fact",
    "GalpiError",
    "InputError",
    "Mask",
    "Memory",
    "Message",
    "MissingExtraError",
    "ModelError",
    "NotFoundError",
    "Policy",
    "Retention",
    "StoreError",
    "Trace",
    "Turn",
    "User",
    "fit",
]
