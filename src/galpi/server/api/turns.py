"""Contexts and turns. No request holds a conversation beyond its own end."""

from typing import Literal

from fastapi import APIRouter
from msgspec.structs import asdict
from pydantic import AwareDatetime, BaseModel, Field

from galpi.context.trace import Usage
from galpi.conversation import TurnOptions
from galpi.server.access import Chat, ChatToRead, IdempotencyKey
from galpi.server.api.shapes import (
    PAGE,
    Cursor,
    Given,
    Json,
    Limit,
    Message,
    Messages,
    Trace,
    mirrored,
    paged,
)
from galpi.server.api.users import Fact

router = APIRouter(prefix="/v1/users/{user:id}/conversations/{conversation:id}", tags=["turns"])


class _ContextOptions(Given):
    """What the caller adds to a context, and its budget."""

    system: str | None = None
    tools: list[Json] | None = None
    documents: list[str | Json] | None = Field(None, description="Your retrieved texts, best first.")
    budget: int | None = Field(None, ge=1, le=10**9, description="Input tokens.")


class ContextRequest(_ContextOptions):
    """A question to build a context for, without storing it."""

    question: Messages | None = Field(None, description="Leave it out for a bot that speaks first.")
    at: AwareDatetime | None = Field(None, description="Stands for now.")
    format: Literal["chat", "responses", "anthropic"] = "chat"


class Context(BaseModel):
    """A context, ready to send to a provider."""

    request: Json = Field(description="The fields to send to the provider, such as `messages` and `tools`.")
    tokens: int
    trace: Trace


class Question(_ContextOptions):
    """The question that starts a turn."""

    question: Messages | None = Field(None, description="Or tool results. To regenerate, leave it out.")
    metadata: Json | None = None
    replace: str | None = Field(None, description="A message of the last turn, to regenerate or edit it.")
    at: AwareDatetime | None = Field(None, description="When the turn is said, if not now.")
    timeout: float = Field(60, ge=0, le=600, description="Seconds to wait for a busy conversation.")

    def options(self, request_id: str | None) -> TurnOptions:
        return TurnOptions(
            system=self.system,
            tools=self.tools,
            documents=self.documents,
            budget=self.budget,
            request_id=request_id,
            metadata=self.metadata,
            replace=self.replace,
            at=self.at,
            timeout=self.timeout,
        )


class NewTurn(Question):
    """A question and its answer, to store as one turn."""

    answer: Messages = Field(description="Your model's answer; or its calls, their results and its answer.")


class Turn(BaseModel):
    """A stored turn."""

    answer: Message
    replayed: bool = Field(description="Whether the Idempotency-Key had been answered already.")
    masked: list[str] = Field(
        description="The kinds of personal data in the question, which were not stored."
    )
    hidden: list[Fact] = Field(description="The facts that it asked to forget.")


class Text(Given):
    """A body that is only a text."""

    text: str


@router.post("/context", response_model=Context)
def build_context(chat: ChatToRead, asked: ContextRequest) -> object:
    """What to send to your own model. Nothing is stored."""
    context = chat.context(
        asked.question,
        system=asked.system,
        tools=asked.tools,
        documents=asked.documents,
        budget=asked.budget,
        at=asked.at,
    )
    return {"request": context.to(asked.format), "tokens": context.tokens, "trace": context.trace}


@router.post("/turns", status_code=201)
async def store_turn(chat: Chat, new: NewTurn, idempotency_key: IdempotencyKey = None) -> Turn:
    """Store a question with your model's answer, in one commit. Tool calls leave the turn open."""
    async with chat.turn(new.question, **new.options(idempotency_key)) as turn:
        answer = await turn.areply(new.answer)
    hidden = list(map(asdict, turn.hidden))
    return Turn(answer=Message.of(answer), replayed=turn.replayed, masked=sorted(turn.masked), hidden=hidden)


@router.post("/ask")
async def ask(chat: Chat, asked: Question, idempotency_key: IdempotencyKey = None) -> Text:
    """A whole turn through the server's --model."""
    return Text(text=await chat.aask(asked.question, **asked.options(idempotency_key)))


@router.post("/query")
async def rewrite_as_query(chat: Chat, question: Text) -> Text:
    """A follow-up as a stand-alone query, for your own retriever. It may call the server's --model."""
    return Text(text=await chat.aquery(question.text))


@router.post("/undo")
def undo(chat: Chat, idempotency_key: IdempotencyKey = None) -> list[Message]:
    """Remove the last turn and return its messages."""
    return list(map(Message.of, chat.undo(request_id=idempotency_key)))


@router.get("/usage", response_model=paged(mirrored(Usage)))
def list_usage(chat: Chat, limit: Limit = PAGE, cursor: Cursor = None) -> object:
    """Each turn's tokens, paged like messages."""
    found = chat.usage(before=cursor, limit=limit + 1)
    return {"items": found[-limit:], "next": found[1].message_id if len(found) > limit else None}
