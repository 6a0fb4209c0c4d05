"""The list of users, and what is remembered about one."""

from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Form, Query, Request, Response

from galpi import Memory
from galpi.server.errors import Refusal
from galpi.server.inspector.access import APPLICATION_ONLY, WRITES, ReachedUser, SignedIn
from galpi.server.inspector.rendering import HEADERS, page, redirect

PAGE = 20
MOST_RESULTS = 30
CONSENT = {"yes": True, "no": False, "default": None}

router = APIRouter()


@router.get("/")
def users(request: Request, caller: SignedIn, prefix: str = "", after: str | None = None) -> Response:
    if caller.user is not None:
        return redirect(request, "/user", user=caller.user, lang=request.query_params.get("lang"))
    memory: Memory = request.app.state.memory
    prefix = prefix if prefix.strip() else ""
    ids = _ids_starting_with(memory, prefix, after)
    rows = [(user := memory.user(id), user.conversations()) for id in ids[:PAGE]]
    return page(request, "users", rows=rows, prefix=prefix, after=after, more=len(ids) > PAGE)


@router.get("/user")
def user_page(
    request: Request,
    user: ReachedUser,
    before: str | None = None,
    skip: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    conversations = user.conversations(PAGE + 1, before)
    facts = user.facts()[::-1]
    return page(
        request,
        "user",
        user=user,
        conversations=conversations[:PAGE],
        before=before,
        more=len(conversations) > PAGE,
        facts=facts[skip : skip + PAGE],
        fact_count=len(facts),
        newer_facts=max(skip - PAGE, 0) if skip else None,
        older_facts=skip + PAGE if skip + PAGE < len(facts) else None,
        consent=user.consented(),
    )


@router.get("/user/search", dependencies=APPLICATION_ONLY)
def search_page(request: Request, user: ReachedUser) -> Response:
    return page(request, "search", user=user, query="", results=[])


@router.post("/user/search", dependencies=APPLICATION_ONLY)
def search(request: Request, user: ReachedUser, query: Annotated[str, Form()] = "") -> Response:
    return page(request, "search", user=user, query=query, results=user.search(query, MOST_RESULTS))


@router.post("/user/export")
def export(user: ReachedUser) -> Response:
    headers = HEADERS | {"Content-Disposition": 'attachment; filename="galpi-export.json"'}
    return Response(msgspec.json.encode(user.export()), headers=headers, media_type="application/json")


@router.post("/user/consent", dependencies=WRITES)
def consent(
    request: Request, user: ReachedUser, choice: Annotated[Literal["yes", "no", "default"], Form()]
) -> Response:
    user.consent(CONSENT[choice])
    return redirect(request, "/user", user)


@router.post("/user/erase", dependencies=WRITES)
def erase(request: Request, user: ReachedUser) -> Response:
    user.erase()
    return redirect(request, "/")


@router.post("/fact/add", dependencies=WRITES)
def add_fact(request: Request, user: ReachedUser, text: Annotated[str, Form()]) -> Response:
    user.remember(text)
    return redirect(request, "/user", user)


@router.post("/fact/edit", dependencies=WRITES)
def edit_fact(request: Request, user: ReachedUser, fact: str, text: Annotated[str, Form()]) -> Response:
    old = next((stored for stored in user.facts() if stored.id == fact), None)
    if old is None:
        raise Refusal(404, "not_found", "There is no such fact. It may have been changed or forgotten.")
    if text.split() != old.text.split():
        user.correct(old, text.replace("\r\n", "\n"))
    return redirect(request, "/user", user)


@router.post("/fact/forget", dependencies=WRITES)
def forget_fact(request: Request, user: ReachedUser, fact: str) -> Response:
    user.forget(fact)
    return redirect(request, "/user", user)


def _ids_starting_with(memory: Memory, prefix: str, after: str | None) -> list[str]:
    """A page of them, and one more if there is one."""
    ids = [id for id in memory.users(PAGE + 1, after or prefix or None) if id.startswith(prefix)]
    if prefix and not after and ((exact := memory.user(prefix)).conversations(1) or exact.facts()):
        return [prefix, *ids]
    return ids
