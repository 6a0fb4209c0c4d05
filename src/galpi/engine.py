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
from galpi.masking import Masking
from galpi.messages.message import Message
from galpi.models.model import Model, with_time_limit
from galpi.privacy.masking.mask import Mask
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
        self.masking = Masking(mask, sessions)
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
        sessions.hooks.after_all_removals += [
            retriever.after_all_removals,
            checkpoints.after_all_removals,
            lambda transaction, _: self.worker.update_checkpoint(transaction.session.user),
        ]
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
        self.masking.recent_values.clear()
        self.worker.close()
        self.sessions.leases.close()
        self.sessions.store.close()
        if self.model:
            self.model.close()
        if self.digest_model and self.digest_model is not self.model:
            self.digest_model.close()
