"""The parts of one `Memory`, put together."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import tzinfo

from galpi import recent_secrets as recent
from galpi.context.policy import Policy
from galpi.errors import BusyError, StoreError
from galpi.facts import format1
from galpi.facts.forgetting import hiding
from galpi.facts.forgetting.records import HiddenFact
from galpi.facts.forgetting.service import Forgetting
from galpi.facts.prompt import Guidance
from galpi.facts.records import FactRecord
from galpi.facts.service import FactService
from galpi.facts.superseded import SupersededFact
from galpi.messages.message import Json, Message
from galpi.models.model import Model, with_time_limit
from galpi.privacy.masking.mask import Mask, mask_with_known_values
from galpi.recall.retriever import Retriever
from galpi.session import buckets, erasures, expiry, signed_reasoning
from galpi.session.cache import SessionCache
from galpi.session.checkpoints import job as checkpoints
from galpi.session.inline_media import InlineMediaJob
from galpi.session.jobs import Job, LocalJob
from galpi.session.session import UserSession
from galpi.session.withheld import Withheld, awaits_deletion
from galpi.summaries.service import SummaryService
from galpi.worker import Worker


class Engine:
    """What all calls on one `Memory` share: its options, the sessions, and the services built on them.

    This is where a service's background jobs and removal hooks are registered.
    """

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
        profile_guidance: Guidance,
    ) -> None:
        self.sessions = sessions
        self.tokenizer = sessions.tokenizer
        self.policy = policy
        self.model = model
        self.mask = mask
        self.long_term = long_term
        self.timezone = timezone
        self.retriever = retriever
        self.digest_model = digest_model
        background_model = digest_model and with_time_limit(digest_model)
        self.facts = FactService(policy, background_model, profile_guidance, mask, timezone, self.crosses)
        self.forgetting = Forgetting(self.facts.rules, lambda user, id: self.worker.notify(user, id))
        self.summaries = SummaryService(
            policy, self.tokenizer, background_model, mask, timezone, self.facts.rules
        )
        self.recent_values = recent.RecentValues(sessions)
        self.closed = False
        # Every kind of background job is listed here. A flush runs them in this order.
        jobs: list[Job | LocalJob] = [
            expiry.ExpiryJob(),
            InlineMediaJob(),
            *retriever.jobs,
            self.facts.rules,
            self.forgetting,
            *self.summaries.jobs,
            *self.facts.model_jobs,
            *self.summaries.note_jobs,
            *self.facts.view_jobs,
        ]
        self.worker = Worker(sessions, jobs)
        # Whatever keeps something derived from messages must remove it when they go.
        sessions.hooks.on_removal += [
            self.facts.on_removal,
            hiding.on_removal,
            self.summaries.on_removal,
            buckets.on_removal,
            recent.on_removal,
            signed_reasoning.on_removal,
        ]
        sessions.hooks.perishable_kinds.extend([FactRecord, HiddenFact, SupersededFact])
        sessions.hooks.on_removals += [retriever.on_removals, checkpoints.on_removals]
        sessions.hooks.migrations.extend([format1.MIGRATION, erasures.migration()])

    def check_open(self) -> None:
        if self.closed:
            raise StoreError("This Memory is closed. Open a new one.")

    def session(self, user: str) -> UserSession:
        self.check_open()
        return self.sessions.session(user)

    @contextmanager
    def session_for_turn(self, user: str, conversation: str) -> Iterator[UserSession]:
        """The locked session, for work that a user waits for: it does no bulk deletion."""
        with self.session(user) as session, expiry.in_turn(conversation):
            yield session
            if awaits_deletion(session):
                self.worker.notify(user, conversation)

    def crosses(self, session: UserSession) -> bool:
        """Whether this user's memory may cross conversations."""
        if self.forgetting.is_sweeping(session) or session.slot(Withheld).overflows:
            return False
        consent = session.account.consent
        return self.long_term if consent is None else consent

    @property
    def masks_before_model(self) -> bool:
        """Whether the model, too, gets only masked text."""
        return bool(self.mask and self.mask.before_model)

    def masked(self, messages: Sequence[Message], previous: Message | None = None) -> list[Message]:
        """Mask messages by themselves. `previous` comes before them, and may have asked for a value."""
        if not self.mask:
            return list(messages)
        masked, _ = self.mask.messages(messages, previous)
        return masked

    def masked_for(self, user: str, messages: Sequence[Message], previous: Message | None) -> list[Message]:
        """Mask messages that are to be stored, hiding values that the user gave away recently too."""
        if not self.mask:
            return list(messages)
        masked = mask_with_known_values(self.mask, messages, previous, self.recent_values.of(user))
        if masked.values:
            self.recent_values.add(user, masked.values)
        return masked.messages

    def masked_text_for(self, user: str, text: str) -> str:
        """Like `masked_for`, for a title or a fact."""
        return self.masked_for(user, [Message("user", text)], None)[0].text

    def masked_metadata_for(self, user: str, metadata: Json) -> Json:
        """Like `masked_for`, for a conversation's metadata."""
        return self.masked_for(user, [Message("user", metadata=metadata)], None)[0].metadata

    def masked_text(self, text: str) -> str:
        return self.mask.text(text) if self.mask else text

    def masked_metadata(self, metadata: Json) -> Json:
        return dict(self.mask.json(metadata)) if self.mask and metadata else metadata

    def written(self, session: UserSession, conversation: str, messages: Sequence[Message] = ()) -> None:
        """After each commit to a conversation: notify the worker, find facts and apply retention."""
        self.worker.notify(session.user, conversation)
        # The commit stands even if these fail: the worker finds the facts, and the next call sweeps.
        with suppress(StoreError, BusyError):
            self.forgetting.on_written(session, conversation, messages)
            self.facts.on_written(session, conversation, messages)
            expiry.sweep(session)

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        self.recent_values.clear()
        self.worker.close()
        self.sessions.leases.close()
        self.sessions.store.close()
        if self.model:
            self.model.close()
        if self.digest_model and self.digest_model is not self.model:
            self.digest_model.close()
