"""The one shape of an error. It is OpenAI's, so that their clients show the message."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

import galpi

_LIBRARY_ERRORS: dict[type[Exception], tuple[int, str]] = {
    galpi.NotFoundError: (404, "not_found"),
    galpi.InputError: (400, "invalid_input"),
    galpi.BudgetError: (400, "context_length_exceeded"),
    galpi.ConflictError: (409, "conflict"),
    galpi.ErasedError: (410, "erased"),
    galpi.BusyError: (429, "busy"),
    galpi.MissingExtraError: (501, "missing_extra"),
    galpi.ModelError: (502, "model_failed"),
    galpi.StoreError: (503, "store_failed"),
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    409: {"X-Should-Retry": "false"},  # OpenAI's clients would try a 409 twice more
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


class Problem(BaseModel):
    """What went wrong."""

    code: str
    message: str
    type: str


class ErrorBody(BaseModel):
    """The body of every error response."""

    error: Problem


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "Refused."},
    "5XX": {"model": ErrorBody, "description": "The store or the model failed, or the server is full."},
}


class Refusal(HTTPException):
    """An HTTP error with a machine-readable code."""

    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, message, headers or _HEADERS.get(status))
        self.code = code

    def body(self) -> ErrorBody:
        kind = "invalid_request_error" if self.status_code < 500 else "server_error"
        message = self.detail.encode(errors="replace").decode()
        return ErrorBody(error=Problem(code=self.code, message=message, type=kind))

    def response(self) -> JSONResponse:
        return JSONResponse(self.body().model_dump(), self.status_code, self.headers)


def refusal_for(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, HTTPException):
        return Refusal(
            error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail, error.headers
        )
    if isinstance(error, RequestValidationError):
        if isinstance(error.body, bytes):
            return Refusal(400, "invalid_input", "Send the body with 'Content-Type: application/json'.")
        faults = (f"{'.'.join(map(str, fault['loc'])):.80}: {fault['msg']}." for fault in error.errors()[:5])
        return Refusal(400, "invalid_input", " ".join(faults))
    if isinstance(error, ClientDisconnect):
        return Refusal(400, "invalid_input", "The request ended before its body did.")
    for kind, (status, code) in _LIBRARY_ERRORS.items():
        if isinstance(error, kind):
            return Refusal(status, code, str(error))
    return Refusal(500, "internal_error", "The server failed. Its log says why.")


def answer_errors_in_one_shape(app: FastAPI) -> None:
    async def answer(request: Request, error: Exception) -> JSONResponse:
        return refusal_for(error).response()

    # Starlette raises the last kind again after answering, so that it is logged.
    for kind in (HTTPException, RequestValidationError, ClientDisconnect, galpi.GalpiError, Exception):
        app.add_exception_handler(kind, answer)
