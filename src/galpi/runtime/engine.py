"""The parts of one `Memory`, put together."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo

from galpi.context.policy import Policy
from galpi.digest.digest import Digest
from galpi.digest.records import Said
from galpi.digest.worker import Worker
from galpi.errors import BusyError, StoreError
from galpi.ledger import expiry, lockers
from galpi.ledger.ledger import Ledger
from galpi.ledger.shelf import Shelf
from galpi.messages.message import Json, Message
from galpi.models.model import Model
from galpi.privacy.masking import Mask
from galpi.recall.recaller import Recaller
from galpi.runtime import recent


class Engine:
    def __init__(
        self,
        shelf: Shelf,
        *,
        policy: Policy,
        model: Model | None,
        digest_model: Model | None,
        recaller: Recaller,
        mask: Mask | None,
        long_term: bool,
        timezone: tzinfo,
    ) -> None:
        self.shelf, self.tokenizer = shelf, shelf.common.tokenizer
        self.policy, self.model, self.mask = policy, model, mask
        self.long_term, self.timezone = long_term, timezone
        self.recaller, self.digest = recaller, Digest(policy, self.tokenizer, digest_model, mask, timezone)
        self.worker = Worker(shelf, [*recaller.jobs, *self.digest.jobs])
        self.recent_values = recent.RecentValues(shelf)
        self.closed = False
        shelf.common.removal_hooks += [
            recaller.on_removal,
            self.digest.on_removal,
            lockers.on_removal,
            recent.on_removal,
        ]
        shelf.common.perishable.append(Said)

    def check_open(self) -> None:
        if self.closed:
            raise StoreError("This Memory is closed. Open a new one.")

    def ledger(self, user: str) -> Ledger:
        self.check_open()
        return self.shelf.ledger(user)

    def crosses(self, ledger: Ledger) -> bool:
        """Whether this user's memory may cross conversations."""
        consent = ledger.account.consent
        return self.long_term if consent is None else consent

    def masked(self, messages: Sequence[Message], previous: Message | None = None) -> list[Message]:
        return self.mask.messages(messages, previous)[0] if self.mask else list(messages)

    def masked_for(self, user: str, messages: Sequence[Message], previous: Message | None) -> list[Message]:
        """For a commit: a value that the user's latest commits gave away is masked in this one too."""
        if not self.mask:
            return list(messages)
        masked = self.mask._masker.messages(messages, previous, self.recent_values.of(user))
        if masked.values:
            self.recent_values.add(user, masked.values)
        return masked.messages

    def masked_text(self, text: str) -> str:
        return self.mask.text(text) if self.mask else text

    def masked_metadata(self, metadata: Json) -> Json:
        return dict(self.mask.json(metadata)) if self.mask and metadata else metadata

    def written(self, ledger: Ledger, conversation: str, messages: Sequence[Message] = ()) -> None:
        """What follows each commit to a conversation."""
        self.worker.notify(ledger.user, conversation)
        # The commit stands. The worker catches up on the first, and the next call on the second.
        with suppress(StoreError, BusyError):
            self.digest.on_written(ledger, conversation, messages)
            expiry.sweep(ledger)

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.recent_values.lapse(math.inf)
            self.worker.close()
            self.shelf.leases.close()
            self.shelf.store.close()
            if self.model:
                self.model.close()
            if self.digest.model and self.digest.model is not self.model:
                self.digest.model.close()
