"""The model's server. Only the operator names it, and no credential of a caller's reaches it."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property

import aiohttp
from fastapi import Response
from yarl import URL

from galpi import InputError, ModelError
from galpi.server.errors import Refusal

CONNECT_SECONDS = 10
SILENCE_SECONDS = 600
_IDLE_SECONDS = 4  # below the 5 s after which uvicorn and Node close an idle connection
_PASSED_HEADERS = (
    *("content-type", "retry-after", "x-request-id", "x-ratelimit-", "x-should-retry"),
    *("request-id", "anthropic-ratelimit-"),
)
_ANTHROPIC_VERSION = "2023-06-01"


class Upstream:
    """An HTTP client for the model's server."""

    def __init__(self, url: str, key: str | None = None) -> None:
        self._url = _base_url(url)
        self._key = (key or "").strip()  # one that is read from a file ends in a line break

    def openai_headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._key}"} if self._key else {}

    def anthropic_headers(self, callers: Mapping[str, str]) -> dict[str, str]:
        """The key, and the version and betas that say how to read the caller's request."""
        headers = {"anthropic-version": callers.get("anthropic-version", _ANTHROPIC_VERSION)}
        if "anthropic-beta" in callers:
            headers["anthropic-beta"] = callers["anthropic-beta"]
        if self._key:
            headers["x-api-key"] = self._key
        # Other servers that speak this protocol often want their key as OpenAI does.
        return headers if self._url.host == "api.anthropic.com" else headers | self.openai_headers()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),  # or one user's cookies would go with another's request
            headers={"Content-Type": "application/json"},
        )

    @asynccontextmanager
    async def call(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        url = (self._url / path).with_query(self._url.query)
        try:
            request = self._session.request(method, url, headers=headers, data=body, allow_redirects=False)
            async with request as response:
                if 300 <= response.status < 400:
                    raise ModelError("The upstream answered with a redirect. Correct --upstream.")
                yield response
        except TimeoutError:
            raise Refusal(504, "upstream_timeout", "The upstream did not answer in time.") from None
        except aiohttp.ClientError as error:  # its message names the host, which is the operator's to know
            raise ModelError(f"The connection to the upstream failed ({type(error).__name__}).") from None

    async def close(self) -> None:
        await self._session.close()
        del self._session


def passed_headers(response: aiohttp.ClientResponse) -> dict[str, str]:
    return {
        k.lower(): value for k, value in response.headers.items() if k.lower().startswith(_PASSED_HEADERS)
    }


async def passed_on(response: aiohttp.ClientResponse) -> Response:
    return Response(await response.read(), response.status, passed_headers(response))


def _base_url(text: str) -> URL:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.user:
        raise InputError(
            "The upstream must be a base URL with no password in it, such as https://api.openai.com/v1."
        )
    return url.with_path("/v1", keep_query=True) if url.path == "/" else url
