"""Durable, budgeted memory for LLM chatbots."""

from galpi.context.context import Context
from galpi.context.fitting import fit
from galpi.context.policy import Policy
from galpi.context.trace import Trace
from galpi.conversation import Conversation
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
from galpi.facts.profile import Fact
from galpi.memory import Memory
from galpi.messages.message import Message
from galpi.privacy.masking import Mask
from galpi.privacy.retention import FOREVER, Retention
from galpi.turn import Turn
from galpi.user import User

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
