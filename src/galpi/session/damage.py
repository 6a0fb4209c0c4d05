"""Naming the stored values that turn out to be damaged. Readers go on without them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from galpi.session.records import STATE, Account, ConversationRecord, messages_log, traces_log

log = logging.getLogger("galpi")


class Address(NamedTuple):
    """Where a value is stored: a log and a position, or a space and a key."""

    name: str
    key: int | str

    def __str__(self) -> str:
        if self.name.startswith(messages_log("")):
            conversation = self.name.removeprefix(messages_log(""))
            return f"message {damaged_message_id(int(self.key))} of conversation {conversation!r}"
        if self.name.startswith(traces_log("")):
            return f"the trace at {self.key} of conversation {self.name.removeprefix(traces_log(''))!r}"
        if self.name != STATE:
            return f"the value {self.key!r} in {self.name!r}"
        kind, _, id = str(self.key).partition("/")
        if kind == Account.KIND:
            return "the record of consent"
        if kind == ConversationRecord.KIND:
            return f"the record of conversation {id!r}"
        return f"the {kind} {id!r}"


def damaged_message_id(position: int) -> str:
    """An id by which a damaged message can be deleted. Its own went with it, and works too."""
    return f"{position}-00000000"


class DamageLog:
    """Logs each of a user's damaged values once, and tells those who are watching."""

    def __init__(self, user: str) -> None:
        self._user = user
        self._logged: set[Address] = set()
        self._watchers: dict[int, set[Address]] = {}  # by identity
        self.logs = True  # a caller that reports damage itself turns this off
        self.count = 0  # grows with each read of a damaged value

    def note(self, address: Address) -> None:
        self.count += 1
        for found in self._watchers.values():
            found.add(address)
        if self.logs and address not in self._logged:
            self._logged.add(address)
            log.warning("User %r: %s is damaged, and is left out. Run `galpi doctor`.", self._user, address)

    @contextmanager
    def watching(self) -> Iterator[set[Address]]:
        """A set that receives the address of each damaged value that is read meanwhile."""
        found: set[Address] = set()
        self._watchers[id(found)] = found
        try:
            yield found
        finally:
            del self._watchers[id(found)]
