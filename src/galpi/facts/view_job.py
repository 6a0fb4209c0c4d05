"""The job that stores the views of many facts: see `galpi.facts.stored_views`."""

from collections.abc import Callable, Collection
from datetime import tzinfo
from functools import partial

from galpi.facts import stored_views
from galpi.facts.index import messages_with_facts
from galpi.facts.records import FactRecord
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
        if len(session.table(FactRecord)) < stored_views.LEAST_STORED:
            return []
        crosses = self._crosses(session)
        session.slot(Views).follow(session, self._zone)
        audiences = {audience_of(session, conversation, crosses) for conversation in conversations}
        return [audience for audience in audiences if _may_be_behind(session, audience)]

    def _store(self, audience: Audience, transaction: Transaction) -> View:
        session = transaction.session
        view = session.slot(Views).for_audience(session, audience, session.tokenizer, self._zone)
        if stored_views.is_behind(view):
            stored_views.save(transaction, audience.conversation, view)
        return view


def _may_be_behind(session: UserSession, audience: Audience) -> bool:
    """Only a cached view knows how much of it is stored. Any other is made, if it has many facts."""
    if view := session.slot(Views).cached(audience, session.tokenizer):
        return stored_views.is_behind(view)
    if audience.conversation is None:
        return True
    return messages_with_facts(session, audience.conversation) >= stored_views.LEAST_STORED
