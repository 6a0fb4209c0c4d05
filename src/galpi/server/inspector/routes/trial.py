"""The context that a question would get at some budget and policy. Nothing is stored."""

from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from galpi import BudgetError, Conversation, Policy
from galpi.messages.reading import read_messages
from galpi.server.inspector.access import APPLICATION_ONLY, ReachedConversation
from galpi.server.inspector.rendering import page

Preset = Literal["auto", "window", "summary", "hybrid", "tiered", "buffer"]
MOST_MESSAGES_SHOWN = 100


class Trial(BaseModel):
    """The form's fields: a question, and the settings to try it with."""

    question: str
    budget: int
    policy: Preset | Literal[""] = ""  # empty for the server's own
    system: str = ""


router = APIRouter(dependencies=APPLICATION_ONLY)


@router.get("/try")
def trial_page(request: Request, chat: ReachedConversation, turn: str | None = None) -> Response:
    """`turn` is a stored message whose turn's question and budget fill the form."""
    if turn is None:
        usage = chat.usage(limit=1)
        return _page(request, chat, Trial(question="", budget=usage[0].budget if usage else Policy().budget))
    trace = chat.trace(turn)
    asked = [id for entry in trace.entries if entry.part == "question" for id in entry.ids]
    question = chat.message(asked[0]).text if asked else ""
    return _page(request, chat, Trial(question=question, budget=trace.budget))


@router.post("/try")
def run_trial(request: Request, chat: ReachedConversation, trial: Annotated[Trial, Form()]) -> Response:
    policy = getattr(Policy, trial.policy)(budget=trial.budget) if trial.policy else None
    try:
        context = chat.context(
            trial.question, system=trial.system or None, budget=trial.budget, policy=policy
        )
    except BudgetError as error:
        return _page(request, chat, trial, shortfall=error)
    sent = read_messages(context.messages[-MOST_MESSAGES_SHOWN:])
    return _page(request, chat, trial, trace=context.trace, sent=sent, count=len(context.messages))


def _page(request: Request, chat: Conversation, trial: Trial, **result: object) -> Response:
    title = chat.title or chat.id
    return page(request, "trial", chat=chat, title=title, trial=trial, presets=get_args(Preset), **result)
