"""Cutting texts to size, always with a visible mark."""

from collections.abc import Callable, Sequence

from galpi.messages.cost import cost, counted, with_content
from galpi.messages.message import File, Image, Message, Text
from galpi.messages.tokenizer import Tokenizer
from galpi.messages.transcript import as_text

CUT_MARK = "[… truncated]"
JOIN_TOKENS = 2  # two texts joined can take more tokens than the two apart
STUB_FROM_TOKENS = 150

Cuttable = Callable[[Message], bool]  # which messages may be shortened: `is_result` or `is_text`


def is_result(message: Message) -> bool:
    return message.role == "tool"


def is_text(message: Message) -> bool:
    """Whether it is a tool result, or holds nothing but text."""
    return message.role == "tool" or all(isinstance(part, Text) for part in message.parts)


def shorten_text(text: str, tokens: int, tokenizer: Tokenizer, *, keep_end: bool = False) -> str:
    """Its start, or its end, in at most `tokens` with the mark."""
    kept = tokenizer.clip(text, tokens - tokenizer.count(f" {CUT_MARK} ") - JOIN_TOKENS, keep_end=keep_end)
    return (f"{CUT_MARK} {kept.lstrip()}" if keep_end else f"{kept.rstrip()} {CUT_MARK}").strip()


def possible_saving(messages: Sequence[Message], tokenizer: Tokenizer, cuttable: Cuttable) -> int:
    """The most tokens that `shorten` could take from these messages."""
    return sum(_spare_tokens(message, tokenizer) for message in messages if cuttable(message))


def shorten(
    messages: Sequence[Message],
    excess: int,
    tokenizer: Tokenizer,
    cuttable: Cuttable,
    *,
    keep_end: bool = False,
) -> list[Message] | None:
    """The messages, `excess` tokens lighter, the longest cut first. None if that cannot be done."""
    spares = [_spare_tokens(message, tokenizer) if cuttable(message) else 0 for message in messages]
    allowance = sum(spares) - excess  # the spare tokens that may stay
    if allowance < 0:
        return None
    result = list(messages)
    shortest_first = sorted(range(len(spares)), key=lambda index: spares[index])
    for done, index in enumerate(shortest_first):
        # Each gets an equal share of what is left, so what a short one does not need goes to the longer.
        share = min(spares[index], allowance // (len(spares) - done))
        allowance -= share
        if share < spares[index]:
            tokens = share + tokenizer.count(CUT_MARK)
            text = shorten_text(
                _with_media_noted(result[index], keep_end), tokens, tokenizer, keep_end=keep_end
            )
            result[index] = counted(with_content(result[index], text), tokenizer)
    return result


def _with_media_noted(message: Message, keep_end: bool) -> str:
    """Its text, with a note for each image or file at the end that is kept: shortening drops them all."""
    media = [part for part in message.parts if isinstance(part, Image | File)]
    if not media:
        return as_text(message)
    notes = " ".join(f"[{'image' if isinstance(part, Image) else 'file'} not shown]" for part in media)
    return f"{message.text}\n{notes}" if keep_end else f"{notes}\n{message.text}"


def stubbed(message: Message, tokenizer: Tokenizer) -> Message:
    """A large tool result as one dated line; any other message as it is."""
    if message.role != "tool":
        return message
    tokens = cost(message, tokenizer)
    if tokens < STUB_FROM_TOKENS:
        return message
    dated = f" from {message.at:%Y-%m-%d}" if message.at else ""
    named = f' Its id is "{message.id}".' if message.id else ""
    return counted(with_content(message, f"[Old result{dated} omitted: {tokens} tokens.{named}]"), tokenizer)


def _spare_tokens(message: Message, tokenizer: Tokenizer) -> int:
    """What would be saved if only the mark were left of it."""
    return max(0, cost(message, tokenizer) - cost(with_content(message, CUT_MARK), tokenizer))
