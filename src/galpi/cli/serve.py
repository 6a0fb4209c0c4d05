"""`galpi serve` and `galpi mcp`."""

import os
import secrets
from enum import StrEnum
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from galpi import InputError, Memory
from galpi.cli import options, output
from galpi.extras import needs_extra
from galpi.session.cache import DEFAULT_CACHE_BYTES

if TYPE_CHECKING:
    from fastapi import FastAPI

SETTINGS = "GALPI_WORKER_SETTINGS"  # workers are new processes, so this is how the options reach them
SHUTDOWN_SECONDS = 30
KEEP_ALIVE_SECONDS = 75  # longer than clients and load balancers keep an idle connection
SHORT_KEY = 20

Embedder = Annotated[str | None, typer.Option(help="An ONNX model's name, or provider:name.")]


class Masking(StrEnum):
    """The choices of `--mask`."""

    secrets = "secrets"
    all = "all"
    none = "none"


class _ServerOptions(msgspec.Struct):
    """The options of `galpi serve`, in a form that can be passed to each worker process."""

    store: str
    upstream: str | None
    model: str | None
    base_url: str | None
    embedder: str | None
    policy: str
    budget: int | None
    tokenizer: str | None
    long_term: bool
    mask: Masking
    timezone: str | None
    cache_mib: int
    max_body_mib: int
    max_requests: int

    def memory(self) -> Memory:
        return options.opened(
            self.store,
            create=True,
            model=self.model,
            model_options={"base_url": self.base_url} if self.base_url else None,
            embedder=self.embedder,
            policy=options.policy_named(self.policy, self.budget, self.tokenizer),
            long_term=self.long_term,
            mask=None if self.mask is Masking.none else self.mask.value,
            timezone=self.timezone,
            cache_bytes=self.cache_mib * 2**20,
        )


def serve(
    store: options.Store = "galpi.db",
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes.")] = 1,
    upstream: Annotated[
        str | None,
        typer.Option(envvar="GALPI_UPSTREAM", help="The base URL to proxy. Its key is GALPI_UPSTREAM_KEY."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(envvar="GALPI_MODEL", help="provider:name, for summaries, facts and /ask.")
    ] = None,
    base_url: Annotated[str | None, typer.Option(help="Where that model's server is.")] = None,
    embedder: Embedder = None,
    policy: options.Preset = "auto",
    budget: options.Budget = None,
    tokenizer: options.Tokenizer = None,
    long_term: options.LongTerm = False,
    mask: Annotated[Masking, typer.Option(help="What is never stored.")] = Masking.secrets,
    timezone: Annotated[str | None, typer.Option(help='Resolves "yesterday".')] = None,
    cache_mib: Annotated[int, typer.Option(min=0, help="In each worker.")] = DEFAULT_CACHE_BYTES >> 20,
    max_body_mib: Annotated[int, typer.Option(min=1, help="The largest request.")] = 32,
    max_requests: Annotated[int, typer.Option(min=1, help="Running or waiting, in each worker.")] = 1000,
) -> None:
    """Serve the REST API, the inspector, and a proxy for OpenAI and Anthropic. The key is GALPI_API_KEY."""
    settings = msgspec.convert(locals(), _ServerOptions)
    if workers > 1 and store == ":memory:":
        raise InputError("Workers cannot share :memory:. Name a file or a database.")
    with needs_extra("server"):
        import uvicorn

        import galpi.server.app  # noqa: F401
    os.environ["GALPI_API_KEY"] = _api_key()
    os.environ[SETTINGS] = msgspec.json.encode(settings).decode()
    app = worker_app()  # here too, so that a mistake is reported once and not by every worker
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    output.say(
        f"Serving {options.shown(store)}. API: {url}/v1, described at /docs. Inspector: {url}/inspector/"
    )
    run = partial(
        uvicorn.run,
        host=host,
        port=port,
        workers=workers,
        access_log=False,  # URLs hold ids and search words
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    if workers == 1:
        return run(app)
    app.state.memory.close()
    with TemporaryDirectory(prefix="galpi-metrics-") as metrics:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        return run(f"{__name__}:{worker_app.__name__}", factory=True)


def worker_app() -> "FastAPI":
    from galpi.server.app import Upstream, create_app

    settings = msgspec.json.decode(os.environ[SETTINGS], type=_ServerOptions)
    upstream = (
        Upstream(settings.upstream, os.environ.get("GALPI_UPSTREAM_KEY")) if settings.upstream else None
    )
    app = create_app(
        memory := settings.memory(),
        os.environ["GALPI_API_KEY"],
        upstream=upstream,
        max_body_bytes=settings.max_body_mib * 2**20,
        max_requests=settings.max_requests,
    )
    app.state.at_shutdown.push_async_callback(memory.aclose)
    return app


def mcp(
    store: options.Store = None, user: options.User = options.DEFAULT_USER, embedder: Embedder = None
) -> None:
    """Offer one user's memory to an MCP client, over stdio."""
    with needs_extra("mcp"):
        from galpi.server.mcp import create_mcp
    with options.opened(store, create=True, embedder=embedder) as memory:
        create_mcp(memory.user(user)).run("stdio")


def _api_key() -> str:
    if key := os.environ.get("GALPI_API_KEY"):
        if len(key) < SHORT_KEY:
            output.say(
                "GALPI_API_KEY is short enough to guess. Make one with: openssl rand -hex 32", "yellow"
            )
        return key
    path = Path(typer.get_app_dir("galpi")) / "api-key"
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600, exist_ok=False)
            path.write_text(key := f"galpi-{secrets.token_urlsafe(32)}")
            output.say(f"Made an API key: {key}", "bold")
        output.say(f"The API key is in {path}. GALPI_API_KEY overrides it.")
        return path.read_text().strip()
    except OSError as error:
        raise InputError(
            f"The API key cannot be kept in {path} ({error.strerror}). Set GALPI_API_KEY."
        ) from None
