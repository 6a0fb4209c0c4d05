"""Signing in and out."""

import re
from typing import Annotated
from urllib.parse import parse_qs, urlsplit

from fastapi import APIRouter, Depends, Form, Query, Request, Response

from galpi.server.auth import Caller
from galpi.server.errors import Refusal
from galpi.server.inspector.access import credential_of, end_session, refuse_other_sites, start_session
from galpi.server.inspector.rendering import link, page, redirect, see_other

_OWN_ADDRESS = re.compile(r"(/|(/[a-z]+)+)(\?.*)?")  # under the inspector's root, so never another site's

Destination = Annotated[str | None, Query(alias="next")]

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(request: Request, destination: Destination = None) -> Response:
    return sign_in_form(request, destination)


@router.post("/sign-in", dependencies=[Depends(refuse_other_sites)])
def sign_in(
    request: Request, destination: Destination = None, credential: Annotated[str, Form()] = ""
) -> Response:
    try:
        caller = request.app.state.keyring.identify(credential.strip())
    except Refusal as refusal:
        response = sign_in_form(request, destination, refusal, rejected=True)
        end_session(request, response)  # someone else is at the browser now
        return response
    response = see_other(link(request, "") + _first_page(caller, destination or "/"))
    start_session(request, response, caller)
    return response


@router.post("/sign-out", dependencies=[Depends(refuse_other_sites)])
def sign_out(request: Request) -> Response:
    """It needs no seal, since another tab may have begun a new session."""
    request.app.state.keyring.identify(credential_of(request))
    response = redirect(request, "/sign-in")
    end_session(request, response)
    return response


def sign_in_form(
    request: Request, destination: str | None, refusal: Refusal | None = None, *, rejected: bool = False
) -> Response:
    """`destination` is the address to go on to. `rejected` is whether a credential was just refused."""
    here = link(request, "/sign-in", next=destination)
    return page(request, "sign_in", refusal, here, rejected=rejected)


def _first_page(caller: Caller, destination: str) -> str:
    """The address asked for, if this caller can open it."""
    if not _OWN_ADDRESS.fullmatch(destination):
        return "/"
    address = urlsplit(destination)
    is_own_page = address.path == "/user" and parse_qs(address.query).get("user") == [caller.user]
    return destination if caller.user is None or is_own_page else "/"
