"""Adding, editing and forgetting facts. A form that is sent twice acts once."""

from contextlib import suppress
from hashlib import sha256
from typing import Annotated

from fastapi import APIRouter, Form, Response

from galpi import NotFoundError
from galpi.facts.service import LONGEST_FACT
from galpi.server.errors import Refusal
from galpi.server.inspector.access import WRITES, ReachedUser
from galpi.server.inspector.forms import TypedText
from galpi.server.inspector.place import CurrentPlace

router = APIRouter(dependencies=WRITES)


@router.post("/fact/add")
def add(
    user: ReachedUser, place: CurrentPlace, text: TypedText, nonce: Annotated[str, Form()] = ""
) -> Response:
    """`nonce` differs each time that the form is shown."""
    request_id = sha256(f"{nonce} {text}".encode()).hexdigest() if nonce else None
    user.remember(_checked(text), request_id=request_id)
    return place.confirm(user, "added")


@router.post("/fact/edit")
def edit(user: ReachedUser, place: CurrentPlace, fact: str, text: TypedText) -> Response:
    wordings = {held.id: held.text.split() for held in user.facts()}
    if wordings.get(fact) == text.split():
        return place.confirm(user, "saved")
    try:
        user.correct(fact, _checked(text))
    except NotFoundError:  # an edit gives it a new id, so this may be the same form again
        if not any(held.text.split() == text.split() for held in user.facts()):
            return place.confirm(user, "stale")
    return place.confirm(user, "saved")


@router.post("/fact/forget")
def forget(user: ReachedUser, place: CurrentPlace, fact: str) -> Response:
    with suppress(NotFoundError):
        user.forget(fact)
    return place.confirm(user, "forgotten")


def _checked(text: str) -> str:
    if len(text.strip()) > LONGEST_FACT:
        raise Refusal(400, "invalid_input", "That is too long. Please shorten it.")
    return text
