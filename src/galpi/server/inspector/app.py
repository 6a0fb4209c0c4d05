"""The inspector as an application to mount."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from galpi import GalpiError, Memory
from galpi.server.auth import Keyring
from galpi.server.errors import refusal_for
from galpi.server.inspector.rendering import page
from galpi.server.inspector.routes import conversations, messages, signing, trial, users

ROUTERS = [module.router for module in (signing, users, conversations, messages, trial)]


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
    response = page(
        request,
        "sign_in" if refusal.status_code == 401 else "error",
        refusal=refusal,
    )
    response.status_code = refusal.status_code
    response.headers.update(refusal.headers or {})
    return response
