"""The routes that a model's client calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Request, Response

from galpi import InputError, Memory
from galpi.context.documents import Attachment
from galpi.messages.cost import CONTEXT_FRAME, cost, tools_cost
from galpi.messages.limits import checked_id
from galpi.messages.message import Json
from galpi.messages.reading import read_messages
from galpi.server.access import IdempotencyKey, caller_of, decoded_id, memory_for
from galpi.server.errors import Refusal
from galpi.server.proxy import open_webui
from galpi.server.proxy.prefill import Prefill, continues_last_answer, split_prefill
from galpi.server.proxy.protocols.anthropic import Messages
from galpi.server.proxy.protocols.base import Protocol, listed, system_messages
from galpi.server.proxy.protocols.chat import ChatCompletions
from galpi.server.proxy.protocols.responses import Responses
from galpi.server.proxy.relay import ClientCall, PassThrough, Relay
from galpi.server.proxy.upstream import Upstream, passed_on
from galpi.server.proxy.wire import EVENT_STREAM, json_object
from galpi.threads import in_thread
from galpi.turns.request import ContextOptions, read_context_options

router = APIRouter(prefix="/v1", tags=["proxy"])

_CHAT = ChatCompletions()
_RESPONSES = Responses()
_MESSAGES = Messages()


@dataclass
class _TurnHeaders:
    """What a client may say of a turn in headers."""

    conversation: str | None
    budget: int | None
    replace_last: bool
    request_id: str | None


async def _turn_headers(
    x_conversation_id: Annotated[
        str | None, Header(description="Required, but not of Open WebUI. Percent-encode what is not ASCII.")
    ] = None,
    x_context_budget: Annotated[int | None, Header(ge=1, le=10**9, description="Input tokens.")] = None,
    x_replace_last_turn: Annotated[
        bool, Header(description="Regenerate or edit, where no resent history shows it.")
    ] = False,
    idempotency_key: IdempotencyKey = None,
) -> _TurnHeaders:
    return _TurnHeaders(x_conversation_id, x_context_budget, x_replace_last_turn, idempotency_key)


TurnHeaders = Annotated[_TurnHeaders, Depends(_turn_headers)]


def _described(protocol: Protocol) -> dict[str, Any]:
    """A route's OpenAPI description. The body is read by hand, so that unknown fields pass through."""
    history = {"type": "array", "items": {"type": "object"}, "description": "What is new, or all again."}
    schema = {
        "type": "object",
        "description": f"{protocol.user_field} says whose memory. A user's token need not.",
        "required": ["model", protocol.history_field],
        "properties": {
            "model": {"type": "string"},
            protocol.history_field: history,
            "documents": {"type": "array", "items": {}, "description": "Retrieved texts, best first."},
            "stream": {"type": "boolean"},
        },
    }
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    return {"openapi_extra": {"requestBody": body}, "responses": {200: {"content": {EVENT_STREAM: {}}}}}


@router.post("/chat/completions", **_described(_CHAT))
async def complete(request: Request, headers: TurnHeaders) -> Response:
    """OpenAI's Chat Completions, with `messages` replaced by the context. Other fields pass through."""
    return await _relay(_CHAT, request, headers)


@router.post("/responses", **_described(_RESPONSES))
async def respond(request: Request, headers: TurnHeaders) -> Response:
    """OpenAI's Responses, with `input` replaced by the context. Other fields pass through."""
    return await _relay(_RESPONSES, request, headers)


@router.post("/messages", **_described(_MESSAGES))
async def create_message(request: Request, headers: TurnHeaders) -> Response:
    """Anthropic's Messages, with `messages` replaced by the context. Other fields pass through."""
    return await _relay(_MESSAGES, request, headers)


@router.post("/messages/count_tokens")
async def count_tokens(request: Request) -> dict[str, int]:
    """An upper bound on the tokens of a Messages request as it stands. Nothing is stored or sent upstream."""
    fields = await _fields_in(request)
    memory = memory_for(request, caller_of(request).user, write=False)
    messages = [*system_messages(fields.get("system")), *listed(fields, "messages", required=True)]

    def count() -> int:
        options = _options(memory, fields, None, _MESSAGES.tools_in(fields))
        dialogue = sum(cost(message, options.tokenizer) for message in read_messages(messages))
        return CONTEXT_FRAME + dialogue + tools_cost(options.tools, options.tokenizer)

    return {"input_tokens": await in_thread(count)}


@router.get("/models")
async def list_models(request: Request) -> Response:
    """The upstream's list, as it is."""
    upstream = _upstream(request)
    is_anthropics = "anthropic-version" in request.headers
    headers = upstream.anthropic_headers(request.headers) if is_anthropics else upstream.openai_headers()
    async with upstream.call("GET", "models", headers) as response:
        return await passed_on(response)


async def _fields_in(request: Request) -> Json:
    fields = json_object(await request.body())
    if fields is None:
        raise InputError("The body must be a JSON object.")
    return fields


async def _relay(protocol: Protocol, request: Request, headers: _TurnHeaders) -> Response:
    fields = await _fields_in(request)
    user = _user_in(protocol, fields, request)
    memory = memory_for(request, user, write=True)
    call = _call(protocol, fields, request)
    history = fields.get(protocol.history_field)
    if isinstance(history, list) and open_webui.is_side_request(request.headers, history, stream=call.stream):
        call.fields = fields | {protocol.history_field: _masked_for_model(memory, history)}
        return PassThrough(call)

    chat = memory.conversation(_conversation_in(request, headers), user=user)
    sent = await protocol.messages_in(fields, chat)
    messages, prefill = split_prefill(sent)
    budget = headers.budget
    if prefill:
        options = _options(memory, fields, budget)
        call.prefill = Prefill.of(prefill, _masked_for_model(memory, prefill), sent[-1], options)
        budget = call.prefill.budget_left(options)
    documents = listed(fields, "documents")
    is_open_webui = open_webui.CHAT_HEADER in request.headers
    if is_open_webui:
        messages, retrieved = open_webui.without_retrieved_text(messages)
        documents = [*map(Attachment, retrieved), *documents]
    continues = not is_open_webui and await continues_last_answer(chat, prefill)  # its history shows it
    turn = chat.turn_for(
        messages,
        tools=protocol.tools_in(fields),
        documents=documents,
        budget=budget,
        model=fields.get("model"),
        request_id=headers.request_id,
        replace_last=headers.replace_last or continues,
        whole_history=is_open_webui,
    )
    return Relay(call, turn)


def _options(memory: Memory, fields: Json, budget: int | None, tools: Sequence[Any] = ()) -> ContextOptions:
    """The budget and the tokenizer that a turn would use for this request."""
    model = fields.get("model")
    return read_context_options(
        memory._engine, system=None, tools=tools, documents=None, budget=budget, model=model
    )


def _call(protocol: Protocol, fields: Json, request: Request) -> ClientCall:
    upstream = _upstream(request)
    sent = upstream.anthropic_headers(request.headers) if protocol is _MESSAGES else upstream.openai_headers()
    return ClientCall(protocol, fields, upstream, sent)


def _upstream(request: Request) -> Upstream:
    upstream: Upstream | None = request.app.state.upstream
    if upstream is None:
        raise Refusal(404, "no_upstream", "This server is no proxy. Start it with --upstream URL.")
    return upstream


def _user_in(protocol: Protocol, fields: Json, request: Request) -> str:
    if header := request.headers.get(open_webui.USER_HEADER):
        return checked_id(decoded_id(header), "user id")
    user = protocol.user_in(fields)
    if user is None:
        user = caller_of(request).user
    if user is None:
        raise InputError(
            f"Say whose conversation it is, in the body's {protocol.user_field} field. "
            "In Open WebUI, set ENABLE_FORWARD_USER_INFO_HEADERS=true."
        )
    return checked_id(user, "user id")


def _conversation_in(request: Request, headers: _TurnHeaders) -> str:
    id = request.headers.get(open_webui.CHAT_HEADER) if headers.conversation is None else headers.conversation
    if id is None:
        raise InputError("Say which conversation it is, in the x-conversation-id header.")
    return decoded_id(id)


def _masked_for_model(memory: Memory, value: Any) -> Any:
    """Mask what goes upstream outside a context: a side request, which quotes the chat, or a prefill."""
    mask = memory._engine.masking.mask
    if not (mask and mask.before_model):
        return value
    if isinstance(value, list):
        return [_masked_for_model(memory, item) for item in value]
    if isinstance(value, dict):
        texts = {key: value[key] for key in ("content", "text", "output", "arguments") if key in value}
        return value | {key: _masked_for_model(memory, text) for key, text in texts.items()}
    return mask.text(value) if isinstance(value, str) else value
