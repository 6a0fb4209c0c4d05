"""A user's data, in and out."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from galpi import InputError
from galpi.server.access import OneUser, WholeStore, caller_of

router = APIRouter(prefix="/v1/users/{user:id}", tags=["transfer"])

_EXPORT_TYPES = {"json": "application/json", "markdown": "text/markdown", "openai": "application/jsonl"}
_FILE = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}
_PLAIN_NAME = r"^[^./\\:\x00][^/\\:\x00]*$"


class Skip(BaseModel):
    """Something in the file that was not stored, and why."""

    place: str
    reason: str
    count: int


class ImportReport(BaseModel):
    """What an import did, or on a dry run would do."""

    dry_run: bool
    conversations: int = Field(description="New ones.")
    extended: int
    unchanged: int
    messages: int = Field(description="Added.")
    known: int = Field(description="Messages that were stored already.")
    unindexed: int = Field(description="Added messages whose index, facts and summaries wait for /flush.")
    facts: int
    ids: list[str] = Field(description="Of the file's conversations, as stored.")
    skipped: list[Skip]
    failed: list[Skip]


@router.get("/export", responses={200: {"content": {kind: {} for kind in _EXPORT_TYPES.values()}}})
def export(user: OneUser, format: Literal["json", "markdown", "openai"] = "json") -> Response:
    """All that is held on the user."""
    body = msgspec.json.encode(user.export()) if format == "json" else user.export(format)
    return Response(body, media_type=_EXPORT_TYPES[format])


@router.post("/import", response_model=ImportReport, openapi_extra={"requestBody": _FILE})
async def import_file(
    request: Request,
    user: OneUser,
    name: Annotated[
        str, Query(pattern=_PLAIN_NAME, max_length=60, description="The file's name.")
    ] = "upload",
    format: str | None = None,
    speaker: str | None = None,
    encoding: str | None = None,
    only: Annotated[list[str] | None, Query(description="The source's ids of the conversations.")] = None,
    prefix: str = "",
    index: Annotated[
        bool | None, Query(description="Start background work on it. By default, unless it is large.")
    ] = None,
    dry_run: bool = False,
) -> object:
    """Add what is new in the file that is the body. Only the application may."""
    caller_of(request).allow(None)  # a small archive can unpack to a great deal of work
    body = await request.body()

    def run() -> object:
        with TemporaryDirectory(prefix="galpi-import-") as folder:
            (path := Path(folder, name)).write_bytes(body)
            try:
                return user.import_(
                    path,
                    format=format,
                    speaker=speaker,
                    encoding=encoding,
                    only=only,
                    prefix=prefix,
                    index=index,
                    dry_run=dry_run,
                )
            except InputError as error:
                raise InputError(str(error).replace(str(path), name)) from None

    return await run_in_threadpool(run)


@router.post("/flush", status_code=204, responses={202: {"description": "Work failed, and will be retried."}})
def flush(memory: WholeStore, user: str, response: Response) -> None:
    """Finish the user's pending index, facts and summaries. Only the application may."""
    if not memory.flush(user):
        response.status_code = 202
