"""The list of users, and what is remembered about one."""

import secrets
from typing import Annotated, Literal, NamedTuple

import msgspec
from fastapi import APIRouter, Form, Request, Response

from galpi import Fact, Memory, NotFoundError, User
from galpi.facts.service import LONGEST_FACT
from galpi.server.inspector.access import WRITES, AllowedUser, ReachedUser, SignedIn
from galpi.server.inspector.place import CurrentPlace, Outcome
from galpi.server.inspector.rendering import HEADERS, page, redirect
from galpi.user import ConversationInfo

PAGE = 20
CONSENT = {"yes": True, "no": False, "default": None}

router = APIRouter()


class HeldFact(NamedTuple):
    """A fact in the store, in use or not."""

    fact: Fact
    state: Literal["current", "ended", "hidden"]


@router.get("/")
def users(
    request: Request,
    caller: SignedIn,
    prefix: str = "",
    after: str | None = None,
    done: Outcome | None = None,
) -> Response:
    if caller.user is not None:
        return redirect(request, "/user", user=caller.user, lang=request.query_params.get("lang"))
    memory: Memory = request.app.state.memory
    prefix = prefix if prefix.strip() else ""
    ids = _ids_starting_with(memory, prefix, after)
    rows = [(user := memory.user(id), user.conversations()) for id in ids[:PAGE]]
    return page(request, "users", rows=rows, prefix=prefix, after=after, more=len(ids) > PAGE, done=done)


@router.get("/user")
def user_page(
    request: Request,
    user: ReachedUser,
    place: CurrentPlace,
    done: Outcome | None = None,
    conversation: str | None = None,
) -> Response:
    """`done` is what to confirm. `conversation` is one that has just been erased."""
    memory: Memory = request.app.state.memory
    conversations = _conversations_before(user, place.before)
    facts = _held_facts(user)
    last_page = max(len(facts) - 1, 0) // PAGE * PAGE
    skip = min(place.skip, last_page)
    forks = memory.conversation(conversation, user=user.id).forks() if conversation else []
    return page(
        request,
        "user",
        user=user,
        done=done,
        row=place.row if skip == place.skip else PAGE,
        conversations=conversations[:PAGE],
        before=place.before,
        more=len(conversations) > PAGE,
        forks=[memory.conversation(id, user=user.id) for id in forks],
        facts=facts[skip : skip + PAGE],
        fact_count=len(facts),
        skip=skip or None,
        newer_facts=max(skip - PAGE, 0) if skip else None,
        older_facts=skip + PAGE if skip + PAGE < len(facts) else None,
        longest_fact=LONGEST_FACT,
        nonce=secrets.token_hex(8),
        consent=user.consented(),
        long_term=memory.long_term,
    )


@router.post("/user/export")
def export(user: ReachedUser) -> Response:
    headers = HEADERS | {"Content-Disposition": 'attachment; filename="galpi-export.json"'}
    return Response(msgspec.json.encode(user.export()), headers=headers, media_type="application/json")


@router.post("/user/consent", dependencies=WRITES)
def consent(
    user: ReachedUser, place: CurrentPlace, choice: Annotated[Literal["yes", "no", "default"], Form()]
) -> Response:
    user.consent(CONSENT[choice])
    return place.confirm(user, "consent")


@router.post("/user/erase", dependencies=WRITES)
def erase(request: Request, caller: SignedIn, user: AllowedUser) -> Response:
    user.erase()
    if caller.user is None:
        return redirect(request, "/#notice", done="emptied")
    return redirect(request, "/user#notice", user, done="emptied")


@router.post("/conversation/erase", dependencies=WRITES)
def erase_conversation(
    request: Request, user: ReachedUser, place: CurrentPlace, conversation: str
) -> Response:
    memory: Memory = request.app.state.memory
    chat = memory.conversation(conversation, user=user.id)
    if chat.exists():  # the form may be sent twice
        chat.erase()
    return place.confirm(user, "erased", conversation)


def _ids_starting_with(memory: Memory, prefix: str, after: str | None) -> list[str]:
    """A page of them, and one more if there is one."""
    ids = [id for id in memory.users(PAGE + 1, after or prefix or None) if id.startswith(prefix)]
    if prefix and not after and memory.user(prefix).exists():
        return [prefix, *ids]
    return ids


def _conversations_before(user: User, before: str | None) -> list[ConversationInfo]:
    """A page of them and one more. The first page, if the one asked for has been erased."""
    try:
        conversations = user.conversations(PAGE + 1, before)
    except NotFoundError:
        conversations = []
    if before and not conversations:
        return user.conversations(PAGE + 1)
    return conversations


def _held_facts(user: User) -> list[HeldFact]:
    """Those in use, then the ended ones, then the hidden ones, each newest first."""
    shown = user.facts(history=True)[::-1]
    return [
        *(HeldFact(fact, "current") for fact in shown if not fact.ended_at),
        *(HeldFact(fact, "ended") for fact in shown if fact.ended_at),
        *(HeldFact(fact, "hidden") for fact in reversed(user.hidden_facts())),
    ]
