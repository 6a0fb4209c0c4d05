"""The job that stores the views of many facts: see `galpi.facts.stored_views`."""

from collections.abc import Callable, Collection
from datetime import tzinfo
from functools import partial

from galpi.facts import stored_views
from galpi.facts.index import messages_with_facts
from galpi.facts.records import FactRecord
from galpi.facts.stored_views import LEAST_STORED
from galpi.facts.view import View
from galpi.facts.views import Audience, Views, audience_of
from galpi.session.jobs import Effort
from galpi.session.session import Transaction, UserSession


class ViewJob:
    """Stores the view of each conversation that was written to, once it has enough new facts."""

    name = "views"

    def __init__(self, zone: tzinfo, crosses: Callable[[UserSession], bool]) -> None:
        self._zone = zone
        self._crosses = crosses

    def pending(self, session: UserSession, conversations: Collection[str], effort: Effort) -> bool:
        return bool(self._due(session, conversations))

    def run(self, session: UserSession, conversations: Collection[str], effort: Effort) -> None:
        with session:
            due = self._due(session, conversations)
        for audience in due:
            with session:
                view = session.update(partial(self._store, audience), current=True)
                if stored_views.is_behind(view):
                    view.stored = len(view.lines)

    def _due(self, session: UserSession, conversations: Collection[str]) -> list[Audience]:
        """Those with many facts, but for any whose view is cached, and so is known to be stored."""
        if len(session.table(FactRecord)) < LEAST_STORED:
            return []
        crosses = self._crosses(session)
        due = []
        for audience in {audience_of(session, conversation, crosses) for conversation in conversations}:
            if view := session.slot(Views).cached(audience, session.tokenizer):
                is_due = stored_views.is_behind(view)
            else:
                is_due = crosses or messages_with_facts(session, audience.conversation or "") >= LEAST_STORED
            if is_due:
                due.append(audience)
        return due

    def _store(self, audience: Audience, transaction: Transaction) -> View:
        session = transaction.session
        view = session.slot(Views).for_audience(session, audience, session.tokenizer, self._zone)
        if stored_views.is_behind(view):
            stored_views.save(transaction, audience.conversation, view)
        return view
