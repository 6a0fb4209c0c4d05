"""Finding what a request names among words that were said in passing, and never kept as a fact."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from galpi.facts.forgetting.naming import Description
from galpi.facts.forgetting.requests import request_in
from galpi.facts.records import FactRecord
from galpi.messages.message import Message
from galpi.session.records import NEVER
from galpi.session.session import UserSession
from galpi.summaries.latest import LatestConversations

MESSAGES_BACK = 2_000  # the request's turn waits while they are read
_MOST_STATEMENTS = 3
_WORDS_BETWEEN = 2
_SPEAKER = re.compile(
    r"\b(?:i|im|my|me|we|our|here|it'?s|[나저]는?|[난전]|[내제]가?|우리|저희|여기는?)\b", re.IGNORECASE
)
_CLAUSE_BREAK = re.compile(r", (?=[a-z])|; | (?:and|but|so) |(?<=[는인]데) ")


def unkept_statements(
    session: UserSession,
    conversation: str,
    request: Message,
    description: Description,
    until: datetime | None,
) -> list[FactRecord]:
    """The speaker's latest clauses that fit the description, each as the fact that it would have been."""
    found = (
        FactRecord(clause, at=said.at or NEVER, conversation=where, position=said.position)
        for where, said in islice(_earlier_messages(session, conversation, request), MESSAGES_BACK)
        if said.role == "user" and said.name == request.name
        if where == conversation or until is None or (said.at or NEVER) <= until
        for clause in _fitting_clauses(said, description)
    )
    return list(islice(found, _MOST_STATEMENTS))


def _earlier_messages(
    session: UserSession, conversation: str, request: Message
) -> Iterator[tuple[str, Message]]:
    """Newest first: those before the request, then those of the other conversations."""
    for said in session.log.without_media.stream(conversation, last=request.position - 1, backward=True):
        yield conversation, said
    latest = list(islice(session.slot(LatestConversations).newest_first(session), MESSAGES_BACK))
    for other in latest:
        if other == conversation:
            continue
        for said in session.log.without_media.stream(other, backward=True):
            yield other, said


def _fitting_clauses(said: Message, description: Description) -> list[str]:
    if not description.mentions(said.text) or request_in(said):
        return []
    # Their patterns take a while to compile, so `import galpi` leaves them.
    from galpi.text.own_words import own_sentences

    clauses = (clause for sentence in own_sentences(said.text) for clause in _CLAUSE_BREAK.split(sentence))
    return [clause for clause in clauses if description.fit(clause) and _is_speakers_own(clause, description)]


def _is_speakers_own(clause: str, description: Description) -> bool:
    """Whether the subject is tied to the speaker: "my name" is, and "the hero's name" is not."""
    for mention in description.mentions(clause):
        lead_up = clause[: mention.start()].split()[-_WORDS_BETWEEN:]
        if _SPEAKER.search(" ".join([*lead_up, mention[0]])):
            return True
        if not lead_up and re.search(r"\d", clause):  # a bare label and its value: "연봉 5200"
            return True
    return False
