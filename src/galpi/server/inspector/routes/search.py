"""Searching one user's messages."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Form, Query, Request, Response

from galpi.recall.results import Found
from galpi.server.inspector.access import APPLICATION_ONLY, ReachedUser
from galpi.server.inspector.highlighting import Span, matching_spans, write_spans
from galpi.server.inspector.rendering import page

PAGE = 30

router = APIRouter(dependencies=APPLICATION_ONLY)


class Hit(NamedTuple):
    """A result, and where its words are."""

    found: Found
    in_passage: list[Span]
    in_message: str  # as a link carries them


@router.get("/user/search")
def search_page(request: Request, user: ReachedUser) -> Response:
    return page(request, "search", user=user, query="", hits=[], more=None)


@router.post("/user/search")
def search(
    request: Request,
    user: ReachedUser,
    query: Annotated[str, Form()] = "",
    limit: Annotated[int, Query(ge=1)] = PAGE,
) -> Response:
    results = user.search(query, limit + 1)
    hits = [_hit(query, found) for found in results[:limit]]
    more = limit + PAGE if len(results) > limit else None
    return page(request, "search", user=user, query=query, hits=hits, more=more)


def _hit(query: str, found: Found) -> Hit:
    in_passage = matching_spans(query, found.text, found.text)
    in_message = matching_spans(query, found.message.text, found.text)
    return Hit(found, in_passage, write_spans(in_message))
