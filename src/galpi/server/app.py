"""The web application."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from galpi import Memory, StoreError
from galpi.extras import needs_extra

with needs_extra("server"):
    from fastapi import FastAPI, Request
    from fastapi.responses import RedirectResponse

    from galpi.server import gate, metrics, reference
    from galpi.server.api import conversations, messages, store, tools, transfer, turns, users
    from galpi.server.auth import Keyring
    from galpi.server.errors import ERROR_RESPONSES, Refusal, answer_errors_in_one_shape
    from galpi.server.inspector import create_inspector
    from galpi.server.proxy import routes as proxy
    from galpi.server.proxy.upstream import Upstream

__all__ = ["Upstream", "create_app"]

_AREAS = (proxy, turns, tools, messages, conversations, users, transfer, store, metrics)
_DESCRIPTION = "Send the API key or a token as 'Authorization: Bearer'. Percent-encode the ids in a path."


def create_app(
    memory: Memory,
    key: str,
    *,
    upstream: Upstream | None = None,
    max_body_bytes: int = gate.MAX_BODY_BYTES,
    max_requests: int = gate.MAX_REQUESTS,
) -> FastAPI:
    """An ASGI application over `memory`, which stays the caller's to close."""
    keyring = Keyring(key)
    app = FastAPI(
        title="galpi",
        version="1",
        description=_DESCRIPTION,
        openapi_tags=[{"name": tag} for area in _AREAS for tag in area.router.tags],
        generate_unique_id_function=lambda route: route.name,
        docs_url=None,
        redoc_url=None,
        lifespan=_lifespan,
        telemetry={"logs": False},  # a validation failure quotes the request
    )
    app.state.memory = memory
    app.state.keyring = keyring
    app.state.upstream = upstream
    app.state.at_shutdown = AsyncExitStack()
    if upstream:
        app.state.at_shutdown.push_async_callback(upstream.close)
    app.add_middleware(gate.Gate, keyring, max_body_bytes, max_requests)
    answer_errors_in_one_shape(app)
    for area in _AREAS:
        app.include_router(area.router, responses=ERROR_RESPONSES, dependencies=[gate.DECLARED])
    app.include_router(reference.router)
    app.mount(gate.INSPECTOR, create_inspector(memory, keyring))

    @app.get("/", include_in_schema=False)
    async def home(request: Request) -> RedirectResponse:
        return RedirectResponse(f"{request.scope.get('root_path', '')}{gate.INSPECTOR}/")

    @app.get("/healthz", tags=["operations"])
    async def health() -> dict[str, str]:
        """Whether the store answers. It needs no key."""
        try:
            await memory.ausers(limit=1)
        except StoreError:  # its message names the database, and anyone may ask
            raise Refusal(503, "store_failed", "The store does not answer.") from None
        return {"status": "ok"}

    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with app.state.at_shutdown:
        yield
