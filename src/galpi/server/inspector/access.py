"""Who is at the browser, and what they may reach. Routes get users and conversations only from here."""

import hashlib
import hmac
from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import Depends, Request, Response

from galpi import Conversation, Memory, User
from galpi.server.auth import Caller, Keyring
from galpi.server.errors import Refusal

COOKIE = "galpi_session"
LONGEST_SESSION = timedelta(hours=12)
_FORGED = "This form did not come from this page. Reload it and try again."


def start_session(request: Request, response: Response, caller: Caller) -> None:
    """The cookie holds a new token of the same reach, so that the key never rests in a browser."""
    keyring: Keyring = request.app.state.keyring
    left = LONGEST_SESSION if caller.expires is None else caller.expires - datetime.now(UTC)
    token = keyring.mint(min(left, LONGEST_SESSION), user=caller.user, read_only=caller.read_only)
    path = request.scope["root_path"]
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, token, path=path, secure=secure, httponly=True, samesite="lax")


def end_session(request: Request, response: Response) -> None:
    response.delete_cookie(COOKIE, path=request.scope["root_path"])


def refuse_other_sites(request: Request) -> None:
    """Browsers send `Sec-Fetch-Site` only over HTTPS and on loopback, and `Origin` everywhere."""
    site = request.headers.get("sec-fetch-site")
    origin = request.headers.get("origin")
    same_host = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not (site == "same-origin" if site else same_host):
        raise Refusal(403, "forged", _FORGED)


def credential_of(request: Request) -> str:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    return bearer.strip() if scheme.lower() == "bearer" else request.cookies.get(COOKIE, "")


async def _signed_in(request: Request) -> Caller:
    credential = credential_of(request)
    caller: Caller = request.app.state.keyring.identify(credential)
    seal = hashlib.sha256(f"galpi form {credential}".encode()).hexdigest()
    request.state.caller = caller
    request.state.seal = seal
    if request.method == "POST":
        refuse_other_sites(request)
        if not hmac.compare_digest(str((await request.form()).get("seal")).encode(), seal.encode()):
            raise Refusal(403, "forged", _FORGED)
    return caller


SignedIn = Annotated[Caller, Depends(_signed_in)]


def _store(request: Request, caller: SignedIn) -> Memory:
    caller.allow(None)
    memory: Memory = request.app.state.memory
    return memory


def _allowed_user(request: Request, caller: SignedIn, user: str) -> User:
    caller.allow(user)
    memory: Memory = request.app.state.memory
    return memory.user(user)


def _user(caller: SignedIn, user: "AllowedUser") -> User:
    """A user has their own page even while nothing is stored. To anyone else, the id is a mistake."""
    if caller.user is None and not user.exists():
        raise Refusal(404, "not_found", "There is no such user. They may have been erased.")
    return user


def _conversation(request: Request, user: "AllowedUser", conversation: str) -> Conversation:
    memory: Memory = request.app.state.memory
    chat = memory.conversation(conversation, user=user.id)
    if not chat.exists():
        raise Refusal(404, "not_found", "There is no such conversation. It may have been erased.")
    return chat


def _writing(caller: SignedIn) -> None:
    caller.allow(caller.user, write=True)


WholeStore = Annotated[Memory, Depends(_store)]
AllowedUser = Annotated[User, Depends(_allowed_user)]
ReachedUser = Annotated[User, Depends(_user)]
ReachedConversation = Annotated[Conversation, Depends(_conversation)]

WRITES = [Depends(_writing)]
APPLICATION_ONLY = [Depends(_store)]
