"""Where a visitor is in the lists of a user's page, so that a form can bring them back there."""

from typing import Annotated, Literal

from fastapi import Depends, Query, Request, Response

from galpi import User
from galpi.server.inspector.rendering import redirect

Outcome = Literal["consent", "added", "saved", "stale", "forgotten", "erased", "emptied"]


class Place:
    """The page of conversations, the page of facts, and the row that was acted on."""

    def __init__(
        self,
        request: Request,
        before: str | None = None,
        skip: Annotated[int, Query(ge=0)] = 0,
        row: Annotated[int, Query(ge=0)] = 0,
    ) -> None:
        self._request = request
        self.before = before
        self.skip = skip
        self.row = row

    def confirm(self, user: User, done: Outcome, conversation: str | None = None) -> Response:
        """Go back to this place, where a notice says what was done."""
        return redirect(
            self._request,
            "/user#notice",
            user,
            before=self.before,
            skip=self.skip or None,
            row=self.row or None,
            done=done,
            conversation=conversation,
        )


CurrentPlace = Annotated[Place, Depends()]
