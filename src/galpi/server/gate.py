"""What each request passes before a route sees it: who is calling, how many are waiting, how large it is."""

from base64 import b64decode
from contextlib import suppress

from fastapi import Security
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from galpi.server.auth import Caller, Keyring
from galpi.server.errors import Refusal

MAX_BODY_BYTES = 32 * 2**20
MAX_REQUESTS = 1000
INSPECTOR = "/inspector"  # its pages sign in with a cookie, and check it themselves
DECLARED = Security(HTTPBearer(auto_error=False))  # only tells OpenAPI what the gate does


class Gate:
    """ASGI middleware that authenticates requests, and limits their number and size."""

    def __init__(self, app: ASGIApp, keyring: Keyring, max_body_bytes: int, max_requests: int) -> None:
        self._app = app
        self._keyring = keyring
        self._max_body_bytes = max_body_bytes
        self._max_requests = max_requests
        # Counted apart, so that those who have not signed in cannot crowd out the API.
        self._running = {"api": 0, "pages": 0}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _path(scope) == "/healthz":
            return await self._app(scope, receive, send)
        door = _door(_path(scope))
        try:
            self._admit(scope, door)
        except Refusal as refusal:
            return await refusal.response()(scope, receive, send)
        self._running[door] += 1
        try:
            return await self._app(scope, self._limited(receive), send)
        finally:
            self._running[door] -= 1

    def _admit(self, scope: Scope, door: str) -> None:
        headers = Headers(scope=scope)
        path = _path(scope)
        if door == "api":
            as_anthropic_sends_it = "Bearer " + headers["x-api-key"] if "x-api-key" in headers else ""
            scope["caller"] = self._identify(headers.get("authorization", as_anthropic_sends_it), path)
        if path.startswith("/v1/users/"):
            scope["path"] = scope["raw_path"].decode("latin-1")  # so that an id may hold a slash
            if scope["path"].endswith("/"):  # a redirect would send a DELETE to what holds it
                raise Refusal(404, "not_found", "The path ends with an empty id.")
        self._check_size(int(headers.get("content-length", 0)))
        if self._running[door] >= self._max_requests:
            raise Refusal(503, "overloaded", "Too many requests are waiting. Try again shortly.")

    def _identify(self, authorization: str, path: str) -> Caller:
        scheme, _, credential = authorization.partition(" ")
        if scheme.lower() == "bearer":
            return self._keyring.identify(credential.strip())
        if path != "/docs":
            return self._keyring.identify("")
        # A browser sends Basic by itself once it has it, so Basic opens only this page.
        with suppress(ValueError, Refusal):
            return self._keyring.identify(b64decode(credential).decode().partition(":")[2])
        challenge = {"WWW-Authenticate": 'Basic realm="galpi"'}
        raise Refusal(401, "unauthorized", "Give the API key or a token as the password.", challenge)

    def _limited(self, receive: Receive) -> Receive:
        """Starlette's own limit would answer in plain text."""
        size = 0

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            self._check_size(size)
            return message

        return receive_within_limit

    def _check_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            raise Refusal(413, "too_large", f"The body is over the limit of {self._max_body_bytes:,} bytes.")


def _path(scope: Scope) -> str:
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def _door(path: str) -> str:
    return "pages" if path in ("/", INSPECTOR) or path.startswith(INSPECTOR + "/") else "api"
