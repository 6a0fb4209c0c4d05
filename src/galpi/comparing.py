"""A conversation replayed under a policy: what it would have cost, and what stays within reach."""

import re
from collections.abc import Sequence
from math import ceil
from os.path import commonprefix

from msgspec import Struct
from msgspec.structs import replace

from galpi.context.context import Context
from galpi.context.policy import Policy
from galpi.conversation import Conversation
from galpi.errors import BudgetError, InputError
from galpi.memory import Memory
from galpi.messages.message import Message
from galpi.messages.reading import read_messages
from galpi.messages.tokenizer import Tokenizer, tokenizer_for
from galpi.messages.transcript import as_text
from galpi.messages.turns import split_turns
from galpi.text.sentences import split_sentences
from galpi.text.words import content_words

CACHED_PRICE = 0.1
LEAST_CACHED_TOKENS = 1_024
MOST_DETAILS = 40
_DETAIL = re.compile(r"(?<![A-Za-z\d])(?:\d[\d,.:-]*\d|(?<=[a-z가-힣] )[A-Z][A-Za-z]{2,})")


class Replay(Struct):
    """The figures of one replay."""

    tokens: list[int]  # of each turn's context
    billed: int = 0  # their sum, with cached prefixes at their price
    refused: int = 0  # turns whose question did not fit; they count 0
    details: int = 0  # names and numbers from early on that were asked about at the end
    reachable: int = 0  # those that the context then had


def replayed(messages: Sequence[Message], policy: Policy) -> Replay:
    """Replay a conversation under a policy, with no model and with background work done between turns."""
    if not any(message.opens_turn for message in messages):
        raise InputError("There is no user message to replay.")
    replay = Replay([])
    tokenizer = tokenizer_for(policy.tokenizer)
    previous_prompt = ""
    with Memory(":memory:", policy=policy) as memory:
        chat = memory.conversation("replay", user="replay")
        for turn in split_turns(messages):
            if turn[0].opens_turn:
                context = _context(chat, turn[0])
                replay.tokens.append(context.tokens if context else 0)
                if context is None:
                    replay.refused += 1
                else:
                    prompt = _prompt(context)
                    replay.billed += context.tokens - _discount(previous_prompt, prompt, tokenizer)
                    previous_prompt = prompt
            chat.add(turn)
            memory.flush()
        for detail, question in _early_details(messages):
            context = _context(chat, Message("user", question))
            replay.details += 1
            if context is not None and _as_word(detail).search(_prompt(context)):
                replay.reachable += 1
    return replay


def _context(chat: Conversation, question: Message) -> Context | None:
    """The context for a question, or None if it does not fit the budget."""
    try:
        return chat.context(replace(question, at=None), at=question.at)
    except BudgetError:
        return None


def _prompt(context: Context) -> str:
    return "".join(f"{m.role}\n{as_text(m)}\n" for m in read_messages(context.messages))


def _discount(previous_prompt: str, prompt: str, tokenizer: Tokenizer) -> int:
    """The tokens' worth that a provider's prompt cache saves on the prefix that two prompts share."""
    shared = commonprefix([previous_prompt, prompt])  # noqa: RUF071 (these are texts, not paths)
    repeated = tokenizer.count(shared)
    return int(repeated * (1 - CACHED_PRICE)) if repeated >= LEAST_CACHED_TOKENS else 0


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
