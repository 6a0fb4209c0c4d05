"""The inspector as an application to mount."""

from pathlib import Path
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from galpi import GalpiError, Memory
from galpi.server.auth import Keyring
from galpi.server.errors import refusal_for
from galpi.server.inspector.rendering import link, page
from galpi.server.inspector.routes import conversations, facts, messages, search, signing, trial, users

ROUTERS = [module.router for module in (signing, users, facts, search, conversations, messages, trial)]


def create_inspector(memory: Memory, keyring: Keyring) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.memory = memory
    app.state.keyring = keyring
    for router in ROUTERS:
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HTTPException, RequestValidationError, GalpiError, Exception):
        app.add_exception_handler(kind, _error_page)
    return app


def _error_page(request: Request, error: Exception) -> Response:
    refusal = refusal_for(error)
    address = _last_page(request)
    if refusal.status_code == 401:
        return signing.sign_in_form(request, None if address == "/" else address, refusal)
    return page(request, "error", refusal, link(request, "") + address)


def _last_page(request: Request) -> str:
    """The page that was asked for, or that a form was sent from, as an address under the inspector's root."""
    root = link(request, "")
    try:
        url = urlsplit(str(request.url) if request.method == "GET" else request.headers.get("referer", ""))
    except ValueError:
        return "/"
    if not url.path.startswith(f"{root}/") or url.path.startswith("//"):
        return "/"
    path = url.path.removeprefix(root)
    return f"{path}?{url.query}" if url.query else path
