"""What a caller asks of a turn, read and checked before anything touches the store."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from galpi.context.documents import Document, read_documents
from galpi.context.policy import DefaultBudget, Policy
from galpi.context.reasoning import KeptReasoning, kept_reasoning
from galpi.engine import Engine
from galpi.errors import InputError
from galpi.messages.cost import with_content
from galpi.messages.formats.caching import CallerMark
from galpi.messages.formats.request import Target
from galpi.messages.formats.tools import read_tools
from galpi.messages.limits import checked_count, checked_text
from galpi.messages.message import Json, Message
from galpi.messages.model_traits import ModelTraits, traits_of
from galpi.messages.reading import read_messages
from galpi.messages.tokenizer import Tokenizer, tokenizer_for
from galpi.summaries.records import Summaries

_ENDLESS = 2**60  # for a policy that must send everything, if no budget was set


class ContextOptions(Struct, frozen=True, kw_only=True):
    """What the caller asks of a context, apart from the question."""

    system: str | None  # None: the conversation's stored system messages
    tools: list[Json]
    documents: list[Document]
    budget: int
    stretches: bool  # no budget was set, so what must be sent comes on top of it
    policy: Policy
    tokenizer: Tokenizer
    target: Target
    kept_reasoning: KeptReasoning
    summaries: Summaries | None = None  # in place of the stored ones, for a trial


class ClientMessages(Struct, frozen=True, kw_only=True):
    """A chat client's message list, which may repeat the whole conversation."""

    system: str | None
    history: list[Message]  # all before the question, a running turn's calls included
    question: list[Message]
    replace_last: bool
    whole_history: bool  # whether the client always sends all of it, so that a lone question is the first


class TurnRequest(Struct, frozen=True, kw_only=True):
    """One call of `Conversation.turn` or `Conversation.turn_for`."""

    user: str
    conversation: str
    question: list[Message] | None  # None regenerates the last answer
    options: ContextOptions
    id: str | None = None  # the caller's `request_id`
    replace: str | None = None  # the id of a message in the turn to replace
    client: ClientMessages | None = None
    at: datetime | None = None  # when it is said, if not now


def read_context_options(
    engine: Engine,
    *,
    system: str | None,
    tools: Iterable[object] | None,
    documents: Iterable[object] | None,
    budget: int | None,
    policy: Policy | None = None,
    model: str | None = None,
    marks: Sequence[CallerMark] = (),
) -> ContextOptions:
    """Check the caller's arguments, and fill in the Memory's defaults."""
    if not isinstance(policy, Policy | None):
        raise InputError(f"policy must be a Policy, such as Policy.window(), not {policy!r:.60}.")
    named = traits_of(model)
    in_use = engine.model.traits if engine.model and not named.name else named
    tokenizer = _tokenizer(engine, policy, named)
    schemas = read_tools(tools)
    policy = policy or engine.policy
    stretches = budget is None and isinstance(policy.budget, DefaultBudget) and not in_use.cuts_silently
    if budget is None:
        budget = _ENDLESS if stretches and policy.whole else int(policy.budget)
    return ContextOptions(
        system=None if system is None else checked_text(system, "system"),
        tools=schemas,
        documents=[] if documents is None else read_documents(documents, tokenizer),
        budget=checked_count(budget, "The budget", 1),
        stretches=stretches,
        policy=policy,
        tokenizer=tokenizer,
        target=Target(named, marks),
        kept_reasoning=kept_reasoning(in_use, schemas),
    )


def _tokenizer(engine: Engine, policy: Policy | None, model: ModelTraits) -> Tokenizer:
    """One that a policy chose, or else the named model's, or else the Memory's."""
    if policy and policy.tokenizer:
        return tokenizer_for(policy.tokenizer)
    if model.tokenizer and not engine.policy.tokenizer:
        return tokenizer_for(model.tokenizer)
    return engine.tokenizer


def read_question(value: object) -> list[Message]:
    """Read a question: one user message, or tool results that a user message may follow."""
    messages = read_messages(value)
    results = [message for message in messages if message.role == "tool"]
    from_user = messages[len(results) :]
    if any(message.role != "user" for message in from_user):
        raise InputError(
            "A question is the user's message, or the results of an open turn's tool calls. "
            "Pass system text as system=, and earlier messages to chat.add()."
        )
    if len(from_user) > 1:
        parts = tuple(part for message in from_user for part in message.parts)
        from_user = [with_content(from_user[0], parts)]
    has_content = from_user[0].opens_turn if from_user else bool(results)
    if not has_content:
        raise InputError("The question is empty.")
    return [_as_unstored(message) for message in (*results, *from_user)]


def read_client_messages(value: object, *, replace_last: bool, whole_history: bool) -> ClientMessages:
    """Split a client's message list into its system text, its history and its question."""
    messages = read_messages(value)
    system = [message.text for message in messages if message.role == "system"]
    dialogue = [message for message in messages if message.role != "system"]
    if not dialogue or dialogue[-1].role == "assistant":
        raise InputError("The last message must be the user's, or a tool result.")
    question = trailing(dialogue, dialogue[-1].role)
    return ClientMessages(
        system="\n\n".join(system) if system else None,
        history=dialogue[: -len(question)],
        question=read_question(question),
        replace_last=replace_last,
        whole_history=whole_history,
    )


def trailing(messages: Sequence[Message], role: str) -> list[Message]:
    """The unbroken run of one role's messages at the end."""
    return list(takewhile(lambda message: message.role == role, reversed(messages)))[::-1]


def _as_unstored(message: Message) -> Message:
    """A stored message that is asked again is a new message."""
    return replace(message, position=0, nonce="", interrupted=False) if message.position else message
