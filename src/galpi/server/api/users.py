"""One user: search, facts, consent and erasure."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import AwareDatetime, BaseModel, Field, StrictBool

import galpi
from galpi.server.access import IdempotencyKey, OneUser
from galpi.server.api.shapes import PAGE, Cursor, Given, Limit, mirrored, page_of_list, paged

router = APIRouter(prefix="/v1/users/{user:id}", tags=["users"])
Fact = mirrored(galpi.Fact)


class Found(BaseModel):
    """A message that a search found."""

    conversation: str
    id: str = Field(description="The message's.")
    role: str
    at: datetime | None
    text: str = Field(description="The passage that matched.")
    score: float


class NewFact(Given):
    """A fact to remember about the user."""

    text: str
    key: str | None = Field(None, description="A key replaces its earlier value.")


class Consent(Given):
    """Whether the user agrees to long-term memory."""

    consent: StrictBool | None = Field(description="Null leaves it to the server's --long-term.")


@router.get("/search", response_model=list[Found])
def search(
    user: OneUser,
    query: str = "",
    limit: Limit = 10,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
    conversation: str | None = None,
) -> object:
    """The best passages of the user's conversations. With no query, the latest messages of the period."""
    return user.search(query, limit, since=since, until=until, conversation=conversation)


@router.get("/facts", response_model=paged(Fact))
def list_facts(
    user: OneUser, history: bool = False, about: str | None = None, limit: Limit = PAGE, cursor: Cursor = None
) -> object:
    """What holds now, oldest first. With `history`, also what was replaced; with `about`, the best few."""
    return page_of_list(user.facts(history=history, about=about), limit, cursor)


@router.post("/facts", status_code=201, response_model=Fact)
def remember(user: OneUser, fact: NewFact, idempotency_key: IdempotencyKey = None) -> object:
    """Keep a fact for all conversations."""
    return user.remember(fact.text, fact.key, request_id=idempotency_key)


@router.delete("/facts/{fact:id}", status_code=204)
def forget(user: OneUser, fact: str) -> None:
    """Remove a fact, and keep the turns that it came from out of recall and summaries."""
    user.forget(fact)


@router.get("/consent")
def get_consent(user: OneUser) -> Consent:
    """Whether memory may cross the user's conversations."""
    return Consent(consent=user.consented())


@router.put("/consent")
def set_consent(user: OneUser, choice: Consent) -> Consent:
    """Give, withdraw or clear consent."""
    user.consent(choice.consent)
    return choice


@router.delete("", status_code=204)
def erase_user(user: OneUser) -> None:
    """Delete all that is held on the user."""
    user.erase()
