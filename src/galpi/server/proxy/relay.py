"""One call through the upstream, in any protocol. The client sees an answer end only once it is stored."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import dataclass, field

import aiohttp
import msgspec
from fastapi import Response
from starlette.types import Receive, Scope, Send

from galpi import GalpiError, Message, ModelError, Turn
from galpi.messages.message import Json
from galpi.server.errors import Refusal, refusal_for
from galpi.server.proxy import wire
from galpi.server.proxy.prefill import Prefill, after_prefill, without_prefill
from galpi.server.proxy.protocols.base import AnswerStream, Protocol
from galpi.server.proxy.upstream import Upstream, passed_headers, passed_on


@dataclass
class ClientCall:
    """A client's request, and where it is to go."""

    protocol: Protocol
    fields: Json
    upstream: Upstream
    upstream_headers: dict[str, str]
    prefill: Prefill = field(default_factory=Prefill)

    @property
    def stream(self) -> bool:
        return bool(self.fields.get("stream"))

    def send(self, context: Json) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """Call the upstream with these fields in the place of the client's."""
        if self.prefill.text:
            context[self.protocol.history_field].append(self.prefill.message)
        return self.post(self.protocol.upstream_request(context, self.fields))

    def post(self, request: Json) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        body = msgspec.json.encode(request)
        return self.upstream.call("POST", self.protocol.path, self.upstream_headers, body)

    def is_streamed(self, response: aiohttp.ClientResponse) -> bool:
        return self.stream and response.ok and response.content_type != "application/json"


class _UpstreamRefused(Exception):
    """It ends the turn with no answer, and holds the upstream's own words for the client."""

    def __init__(self, response: Response) -> None:
        self.response = response


class _UpstreamResponse(Response, ABC):
    """The call runs inside the response, so that it ends as soon as the client leaves."""

    def __init__(self, call: ClientCall) -> None:
        super().__init__()
        self._call = call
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
            problem = refusal_for(error).body().error.model_dump()
            ending = Response(b"\n" + wire.event(self._call.protocol.failure_event(problem)))
        if self._streaming:
            await send({"type": "http.response.body", "body": ending.body})
        else:
            await ending(scope, receive, send)

    @abstractmethod
    async def _run(self, send: Send) -> Response:
        """The whole response, or the end of one that has been streaming."""

    async def _begin_stream(self, send: Send, headers: dict[str, str]) -> None:
        headers |= {"content-type": wire.EVENT_STREAM, "cache-control": "no-cache", "x-accel-buffering": "no"}
        raw = [(name.encode(), value.encode(errors="replace")) for name, value in headers.items()]
        self._streaming = True
        await send({"type": "http.response.start", "status": 200, "headers": raw})


class PassThrough(_UpstreamResponse):
    """A call that is no turn. It gets no context, and nothing is stored."""

    async def _run(self, send: Send) -> Response:
        async with self._call.post(self._call.fields) as response:
            if not self._call.is_streamed(response):
                return await passed_on(response)
            await self._begin_stream(send, passed_headers(response))
            async for piece in response.content.iter_any():
                await send({"type": "http.response.body", "body": piece, "more_body": True})
        return Response()


class Relay(_UpstreamResponse):
    """A turn: the upstream gets its context, and its answer is stored."""

    def __init__(self, call: ClientCall, turn: Turn) -> None:
        super().__init__(call)
        self._turn = turn

    async def _run(self, send: Send) -> Response:
        call = self._call
        async with self._turn as turn:
            if turn.answer:
                return self._replayed(turn.answer)
            headers = {"x-context-tokens": str(turn.context.tokens + call.prefill.tokens)}
            async with call.send(turn.context.to(call.protocol.format)) as response:
                if call.is_streamed(response):
                    await self._begin_stream(send, passed_headers(response) | headers)
                    answer, ending = await self._stream(response, send)
                else:
                    ending = await passed_on(response)
                    answer = self._answer_in(ending)
            with _as_the_upstreams_fault():
                prefill = call.prefill.text
                stored = await turn.areply(after_prefill(prefill, answer) if prefill else answer)
        if turn.replayed and not self._streaming:  # a retry overtook it
            return self._replayed(stored)
        ending.headers.update(headers | {"x-message-id": stored.id})
        return ending

    def _answer_in(self, response: Response) -> Json:
        if response.status_code >= 400:
            raise _UpstreamRefused(response)
        answer = wire.answer_in(bytes(response.body))
        if not self._call.protocol.is_answer(answer):
            raise _UpstreamRefused(Response(response.body, 502, media_type="application/json"))
        return answer

    async def _stream(self, response: aiohttp.ClientResponse, send: Send) -> tuple[Json, Response]:
        """Pass events on as they are, but hold back those from the finish on."""
        answer = self._call.protocol.new_stream()
        withheld: list[bytes] = []  # an event's name until its data has come, and then the stream's end
        async for lines in wire.lines_of(response.content.iter_any()):
            ready: list[bytes] = []
            try:
                for line in lines:
                    self._take(line, answer)
                    withheld.append(line)
                    if not (answer.finished or line.startswith(b"event:")):
                        ready += withheld
                        withheld.clear()
            finally:
                if ready:
                    await send({"type": "http.response.body", "body": b"".join(ready), "more_body": True})
        return answer.answer(), Response(b"".join(withheld))

    def _take(self, line: bytes, answer: AnswerStream) -> None:
        if wire.is_done(line):
            answer.take_done()
        elif event := wire.chunk_in(line):
            if self._call.protocol.is_failure(event):
                raise _UpstreamRefused(Response(wire.event(event)))
            with _as_the_upstreams_fault():
                self._turn.write(answer.take(event))

    def _replayed(self, answer: Message) -> Response:
        """The stored answer, in the form that the request asked for."""
        call = self._call
        if call.prefill.text:
            answer = without_prefill(call.prefill.text, answer)
        headers = {"Idempotent-Replayed": "true", "X-Message-Id": answer.id}
        response = call.protocol.response_for(answer, call.fields.get("model") or "")
        if not call.stream:
            return Response(msgspec.json.encode(response), headers=headers, media_type="application/json")
        events = b"".join(map(wire.event, call.protocol.events_for(response)))
        done = b"data: [DONE]\n\n" if call.protocol.ends_with_done else b""
        return Response(events + done, headers=headers, media_type=wire.EVENT_STREAM)


@contextmanager
def _as_the_upstreams_fault() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, AttributeError, KeyError) as error:  # JSON of another shape
        raise ModelError(f"The upstream's answer cannot be read: {error}") from error
