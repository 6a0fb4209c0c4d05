"""The model's server. Only the operator names it, and none of a caller's headers reach it."""

from collections.abc import AsyncIterator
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
_PASSED_HEADERS = ("content-type", "retry-after", "x-request-id", "x-ratelimit-", "x-should-retry")


class Upstream:
    """An HTTP client for the model's OpenAI-compatible server."""

    def __init__(self, url: str, key: str | None = None) -> None:
        self._url = _base_url(url)
        self._headers = {"Content-Type": "application/json"}
        if key := (key or "").strip():  # one that is read from a file ends in a line break
            self._headers["Authorization"] = f"Bearer {key}"

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),  # or one user's cookies would go with another's request
            headers=self._headers,
        )

    @asynccontextmanager
    async def call(
        self, method: str, path: str, body: bytes | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        url = (self._url / path).with_query(self._url.query)
        try:
            async with self._session.request(method, url, data=body, allow_redirects=False) as response:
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
