"""The parts of one `Memory`, put together."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo

from galpi import recent_secrets as recent
from galpi.context.policy import Policy
from galpi.errors import BusyError, StoreError
from galpi.facts.records import FactRecord
from galpi.facts.service import FactService
from galpi.messages.message import Json, Message
from galpi.models.model import Model
from galpi.privacy.masking import Mask
from galpi.recall.retriever import Retriever
from galpi.session import buckets, expiry
from galpi.session.cache import SessionCache
from galpi.session.session import UserSession
from galpi.summaries.service import SummaryService
from galpi.worker import Worker


class Engine:
    def __init__(
        self,
        sessions: SessionCache,
        *,
        policy: Policy,
        model: Model | None,
        digest_model: Model | None,
        retriever: Retriever,
        mask: Mask | None,
        long_term: bool,
        timezone: tzinfo,
    ) -> None:
        self.sessions, self.tokenizer = sessions, sessions.tokenizer
        self.policy, self.model, self.mask = policy, model, mask
        self.long_term, self.timezone = long_term, timezone
        self.retriever = retriever
        self.digest_model = digest_model
        self.facts = FactService(policy, digest_model, mask, timezone)
        self.summaries = SummaryService(
            policy, self.tokenizer, digest_model, mask, timezone, self.facts.rules
        )
        self.worker = Worker(
            sessions, [*retriever.jobs, self.facts.rules, *self.summaries.jobs, *self.facts.model_jobs]
        )
        self.recent_values = recent.RecentValues(sessions)
        self.closed = False
        sessions.hooks.on_removal += [
            retriever.on_removal,
            self.facts.on_removal,
            self.summaries.on_removal,
            buckets.on_removal,
            recent.on_removal,
        ]
        sessions.hooks.perishable_kinds.append(FactRecord)

    def check_open(self) -> None:
        if self.closed:
            raise StoreError("This Memory is closed. Open a new one.")

    def session(self, user: str) -> UserSession:
        self.check_open()
        return self.sessions.session(user)

    def crosses(self, session: UserSession) -> bool:
        """Whether this user's memory may cross conversations."""
        consent = session.account.consent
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

    def written(self, session: UserSession, conversation: str, messages: Sequence[Message] = ()) -> None:
        """What follows each commit to a conversation."""
        self.worker.notify(session.user, conversation)
        # The commit stands. The worker catches up on the first, and the next call on the second.
        with suppress(StoreError, BusyError):
            self.facts.on_written(session, conversation, messages)
            expiry.sweep(session)

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.recent_values.lapse(math.inf)
            self.worker.close()
            self.sessions.leases.close()
            self.sessions.store.close()
            if self.model:
                self.model.close()
            if self.digest_model and self.digest_model is not self.model:
                self.digest_model.close()
