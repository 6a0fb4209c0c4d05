"""The whole store: its users, its upkeep, and tokens."""

from datetime import UTC, datetime, timedelta
from types import GenericAlias

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from galpi.server.access import WholeStore, caller_of
from galpi.server.api.shapes import PAGE, Cursor, Given, Limit, Page, mirrored, page, page_of_list, paged
from galpi.server.errors import Refusal
from galpi.session.audit import Event
from galpi.session.expiry import Expired

router = APIRouter(prefix="/v1", tags=["store"])

LONGEST_TOKEN_SECONDS = 366 * 24 * 3600


class TokenLimits(Given):
    """What a new token may do, and for how long."""

    user: str | None = Field(None, description="The only user whom the token reaches.")
    read_only: bool = False
    expires_in: int = Field(3600, ge=1, le=LONGEST_TOKEN_SECONDS, description="Seconds.")


class Token(BaseModel):
    """A bearer token and its expiry."""

    token: str
    expires_at: datetime


@router.post("/tokens", status_code=201)
def mint_token(request: Request, _: WholeStore, limits: TokenLimits) -> Token:
    """Make a token that is limited to one user, to reading, or to both. Only the key may."""
    if not caller_of(request).holds_key:
        raise Refusal(403, "forbidden", "Only the API key can make tokens.")
    if limits.user is None and not limits.read_only:  # an unset variable must not open the whole store
        raise Refusal(400, "invalid_input", "Limit the token with `user`, `read_only` or both.")
    lifetime = timedelta(seconds=limits.expires_in)
    expires_at = (datetime.now(UTC) + lifetime).replace(microsecond=0)
    token = request.app.state.keyring.mint(lifetime, user=limits.user, read_only=limits.read_only)
    return Token(token=token, expires_at=expires_at)


@router.get("/users", response_model=Page[str])
def list_users(memory: WholeStore, limit: Limit = PAGE, cursor: Cursor = None) -> object:
    """User ids, in order."""
    return page(memory.users(limit + 1, cursor), limit, str)


@router.get("/audit", response_model=paged(mirrored(Event)))
def list_events(
    memory: WholeStore, user: str | None = None, limit: Limit = PAGE, cursor: Cursor = None
) -> object:
    """Consent, exports and deletions, oldest first."""
    return page_of_list(memory.admin.audit(user), limit, cursor)


@router.post("/prune", response_model=GenericAlias(list, mirrored(Expired)))
def prune(memory: WholeStore, dry_run: bool = False) -> object:
    """Delete what has expired, for users who have not come back too."""
    return memory.admin.prune(dry_run=dry_run)
