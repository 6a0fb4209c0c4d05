"""One turn through the upstream. The client sees an answer end only once it is stored."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import msgspec
from fastapi import Response
from starlette.types import Receive, Scope, Send

from galpi import GalpiError, ModelError, Turn
from galpi.messages.message import Json
from galpi.models.chunks import StreamedAnswer
from galpi.server.errors import Refusal, refusal_for
from galpi.server.proxy import wire
from galpi.server.proxy.upstream import Upstream, passed_headers, passed_on


class _UpstreamRefused(Exception):
    """It ends the turn with no answer, and holds the upstream's own words for the client."""

    def __init__(self, response: Response) -> None:
        self.response = response


class Relay(Response):
    """The turn runs inside the response, so that it ends as soon as the client leaves."""

    def __init__(self, turn: Turn, upstream: Upstream, request: Json) -> None:
        super().__init__()
        self._turn = turn
        self._upstream = upstream
        self._request = request
        self._streaming = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        work = asyncio.create_task(self._respond(scope, receive, send))
        left = asyncio.ensure_future(receive())  # the body has been read, so only a disconnection can come
        left.add_done_callback(lambda _: work.cancel())
        try:
            await asyncio.wait([work])
        finally:
            left.cancel()
            await asyncio.wait([work])  # at a shutdown too, the turn stores what it has
        if not work.cancelled():
            work.result()

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            ending = await self._run(send)
        except _UpstreamRefused as refused:
            ending = refused.response
        except (GalpiError, Refusal) as error:
            if not self._streaming:
                raise
            ending = Response(b"\n" + wire.event(refusal_for(error).body().model_dump()))
        if self._streaming:
            await send({"type": "http.response.body", "body": ending.body})
        else:
            await ending(scope, receive, send)

    async def _run(self, send: Send) -> Response:
        """The whole response, or the end of one that has been streaming."""
        async with self._turn as turn:
            if turn.answer:
                return wire.replayed(turn.answer, self._request)
            body = msgspec.json.encode(self._request | {"messages": turn.messages})
            headers = {"x-context-tokens": str(turn.context.tokens)}
            async with self._upstream.call("POST", "chat/completions", body) as response:
                if not response.ok:
                    raise _UpstreamRefused(await passed_on(response))
                if self._request.get("stream") and response.content_type != "application/json":
                    await self._begin_stream(send, passed_headers(response) | headers)
                    answer, ending = await self._stream(response, send)
                else:
                    answer = _completion_in(ending := await passed_on(response))
            with _as_the_upstreams_fault():
                stored = await turn.areply(answer)
        if turn.replayed and not self._streaming:  # a retry overtook it
            return wire.replayed(stored, self._request)
        ending.headers.update(headers | {"x-message-id": stored.id})
        return ending

    async def _begin_stream(self, send: Send, headers: dict[str, str]) -> None:
        headers |= {"content-type": wire.EVENT_STREAM, "cache-control": "no-cache", "x-accel-buffering": "no"}
        raw = [(name.encode(), value.encode(errors="replace")) for name, value in headers.items()]
        self._streaming = True
        await send({"type": "http.response.start", "status": 200, "headers": raw})

    async def _stream(self, response: aiohttp.ClientResponse, send: Send) -> tuple[Json, Response]:
        """Pass events on as they are, but hold back those from the finish on."""
        answer = StreamedAnswer()
        withheld: list[bytes] = []  # the stream's end, sent once the answer is stored
        async for lines in wire.lines_of(response.content.iter_any()):
            ready: list[bytes] = []
            try:
                for line in lines:
                    self._take(line, answer)
                    (withheld if answer.finish_reason else ready).append(line)
            finally:
                if ready:
                    await send({"type": "http.response.body", "body": b"".join(ready), "more_body": True})
        return answer.choice(), Response(b"".join(withheld))

    def _take(self, line: bytes, answer: StreamedAnswer) -> None:
        if wire.is_done(line):  # some servers give no reason
            answer.finish_reason = answer.finish_reason or "stop"
        elif chunk := wire.chunk_in(line):
            if chunk.get("error"):
                raise _UpstreamRefused(Response(wire.event(chunk)))
            with _as_the_upstreams_fault():
                self._turn.write(answer.take(chunk))


def _completion_in(response: Response) -> Json:
    if not (completion := wire.answer_in(bytes(response.body))).get("choices"):
        raise _UpstreamRefused(Response(response.body, 502, media_type="application/json"))
    return completion


@contextmanager
def _as_the_upstreams_fault() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, AttributeError) as error:  # JSON of another shape than OpenAI's
        raise ModelError(f"The upstream's answer cannot be read: {error}") from error
