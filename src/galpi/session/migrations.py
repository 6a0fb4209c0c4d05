"""Bringing one user's records up from an older format, when they are first read.

To add a step, write a `Migration` beside the data that it converts, and list it in `Engine`.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from galpi.session.session import Transaction, UserSession


class Migration(NamedTuple):
    """One step. It tells from the records themselves whether it is needed, so a new user pays no write."""

    is_needed: Callable[["UserSession"], bool]  # asked at every read, so it must be quick
    apply: Callable[["Transaction"], None]  # after it, `is_needed` is false


def migrate(session: "UserSession") -> None:
    """Apply the steps that are needed, in order. Each is one commit, so a crash leaves none half done."""
    for step in session.hooks.migrations:
        if step.is_needed(session):
            _apply(session, step)


def _apply(session: "UserSession", step: Migration) -> None:
    def plan(transaction: "Transaction") -> None:
        if step.is_needed(session):  # another process may have come first
            transaction.exclusive()
            step.apply(transaction)

    with session.expiry_paused():
        session.update(plan, current=True)
