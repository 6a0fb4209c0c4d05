"""A conversation replayed under a policy: what it would have cost, and what stays within reach."""

import re
from collections.abc import Sequence
from math import ceil

from msgspec import Struct, field
from msgspec.structs import replace

from galpi.billing import RULES, Bill
from galpi.context.context import Context
from galpi.context.policy import Policy
from galpi.conversation import Conversation
from galpi.errors import BudgetError, InputError
from galpi.memory import Memory
from galpi.messages.message import Message
from galpi.messages.reading import read_messages
from galpi.messages.tokenizer import tokenizer_for
from galpi.messages.transcript import as_text
from galpi.messages.turns import split_turns
from galpi.text.sentences import split_sentences
from galpi.text.words import content_words

MOST_DETAILS = 40
_DETAIL = re.compile(r"(?<![A-Za-z\d])(?:\d[\d,.:-]*\d|(?<=[a-z가-힣] )[A-Z][A-Za-z]{2,})")


class Replay(Struct):
    """The figures of one replay."""

    tokens: list[int]  # of each turn's context
    bills: dict[str, int] = field(default_factory=dict)  # their worth under each provider's rules for caching
    billed: int = 0  # where caching is automatic, as for GPT-5
    refused: int = 0  # turns whose question did not fit; they count 0
    details: int = 0  # names and numbers from early on that were asked about at the end
    reachable: int = 0  # those that the context then had


def replayed(messages: Sequence[Message], policy: Policy, *, pauses: bool = True) -> Replay:
    """Replay a conversation under a policy, with no model and with background work done between turns.

    With `pauses`, a cache expires where the messages' times are far enough apart.
    """
    if not any(message.opens_turn for message in messages):
        raise InputError("There is no user message to replay.")
    replay = Replay([])
    tokenizer = tokenizer_for(policy.tokenizer)
    bills = {name: Bill(rules, tokenizer) for name, rules in RULES.items()}
    with Memory(":memory:", policy=policy) as memory:
        chat = memory.conversation("replay", user="replay")
        for turn in split_turns(messages):
            if turn[0].opens_turn:
                context = _context(chat, turn[0])
                replay.tokens.append(context.tokens if context else 0)
                if context is None:
                    replay.refused += 1
                else:
                    for bill in bills.values():
                        bill.add(context, turn[0].at if pauses else None)
            chat.add(turn)
            memory.flush()
        for detail, question in _early_details(messages):
            context = _context(chat, Message("user", question))
            replay.details += 1
            if context is not None and _as_word(detail).search(_prompt(context)):
                replay.reachable += 1
    replay.bills = {name: round(bill.total) for name, bill in bills.items()}
    replay.billed = replay.bills["GPT-5"]
    return replay


def _context(chat: Conversation, question: Message) -> Context | None:
    """The context for a question, or None if it does not fit the budget."""
    try:
        return chat.context(replace(question, at=None), at=question.at)
    except BudgetError:
        return None


def _prompt(context: Context) -> str:
    return "".join(f"{m.role}\n{as_text(m)}\n" for m in read_messages(context.messages))


def _early_details(messages: Sequence[Message]) -> list[tuple[str, str]]:
    """Names and numbers that come up only in the first third, each with a query made of words near it."""
    third = ceil(len(messages) / 3)
    later = set(_DETAIL.findall("\n".join(map(as_text, messages[third:]))))
    found: dict[str, str] = {}
    for message in messages[:third]:
        if message.role != "user":
            continue
        for sentence in split_sentences(message.text):
            near = [word for word in content_words(_DETAIL.sub(" ", sentence[:500])) if len(word) > 1][:6]
            for detail in _DETAIL.findall(sentence[:500]):
                if near and detail not in later:
                    found.setdefault(detail, " ".join(near) + "?")
    step = max(1, ceil(len(found) / MOST_DETAILS))
    return list(found.items())[::step]


def _as_word(detail: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z\d]){re.escape(detail)}(?![A-Za-z\d])")
