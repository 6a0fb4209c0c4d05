"""The context that a question would get at some budget and policy. Nothing is stored."""

from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from galpi import BudgetError, Conversation, Policy
from galpi.context.policy import DefaultBudget
from galpi.server.inspector.access import APPLICATION_ONLY, ReachedConversation
from galpi.server.inspector.rendering import page
from galpi.turns.trials import try_question

Preset = Literal["auto", "window", "summary", "hybrid", "tiered", "buffer"]


class Trial(BaseModel):
    """The form's fields: a question, and the settings to try it with."""

    question: str
    budget: int | Literal[""] = ""  # empty for the server's own
    policy: Preset | Literal[""] = ""  # empty for the server's own
    system: str = ""


router = APIRouter(dependencies=APPLICATION_ONLY)


@router.get("/try")
def trial_page(request: Request, chat: ReachedConversation, turn: str | None = None) -> Response:
    """`turn` is a stored message whose turn's question and budget fill the form."""
    if turn is None:
        usage = chat.usage(limit=1)
        budget = _budget_to_repeat(chat, usage[0].budget, usage[0].tokens) if usage else None
        return _page(request, chat, Trial(question="", budget=budget or ""))
    trace = chat.trace(turn)
    asked = [id for entry in trace.entries if entry.part == "question" for id in entry.ids]
    question = chat.message(asked[0]).text if asked else ""
    budget = _budget_to_repeat(chat, trace.budget, trace.tokens)
    return _page(request, chat, Trial(question=question, budget=budget or ""))


@router.post("/try")
def run_trial(request: Request, chat: ReachedConversation, trial: Annotated[Trial, Form()]) -> Response:
    engine = chat._engine
    budget = None if trial.budget == "" else trial.budget
    policy = getattr(Policy, trial.policy)(budget=engine.policy.budget) if trial.policy else None
    try:
        with engine.session(chat.user) as session:
            result = try_question(
                engine,
                session,
                chat.id,
                trial.question,
                system=trial.system or None,
                budget=budget,
                policy=policy,
            )
    except BudgetError as error:
        return _page(request, chat, trial, shortfall=error)
    return _page(request, chat, trial, result=result)


def _budget_to_repeat(chat: Conversation, budget: int, tokens: int) -> int | None:
    """None for a turn that had no budget set: giving the same number would send less."""
    own = chat._engine.policy.budget
    return None if isinstance(own, DefaultBudget) and budget == max(own, tokens) else budget


def _page(request: Request, chat: Conversation, trial: Trial, **result: object) -> Response:
    title = chat.title or chat.id
    return page(request, "trial", chat=chat, title=title, trial=trial, presets=get_args(Preset), **result)
