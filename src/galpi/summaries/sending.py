"""A stored summary as a context gets it."""

from functools import lru_cache, partial

from galpi.context.inputs import Summary
from galpi.digest.records import Summaries
from galpi.messages.tokenizer import Tokenizer
from galpi.session.session import UserSession
from galpi.summaries.summariser import text_of, within

MOST_KEPT = 16


class _Sent:
    """The summaries last sent, by conversation, so that each turn need not count their lines again."""

    def __init__(self) -> None:
        self.latest: dict[str, tuple[Summaries, Summary]] = {}

    @property
    def nbytes(self) -> int:
        return 8_000 * len(self.latest)


def summary_to_send(session: UserSession, conversation: str) -> Summary | None:
    if not (held := session.table(Summaries).get(conversation)):
        return None
    latest = session.slot(_Sent).latest
    if not (sent := latest.get(conversation)) or sent[0] is not held:
        if len(latest) >= MOST_KEPT:
            latest.clear()
        first, last = held.written.first or held.extracted.first, held.extracted.last or held.written.last
        text = lru_cache(maxsize=4)(partial(_text, held, session.tokenizer))
        sent = latest[conversation] = held, Summary(first, last, text)
    return sent[1]


def _text(held: Summaries, tokenizer: Tokenizer, room: int) -> str:
    """The model's lines, then the extracted ones, which have a third of the room at least."""
    if not held.written.lines:
        return text_of(within(held.extracted.lines, room - 1, tokenizer))
    reserved = min(room // 3, tokenizer.count(text_of(held.extracted.lines)))
    start = text_of(within(held.written.lines, room - reserved, tokenizer))
    start = start or tokenizer.clip(text_of(held.written.lines), max(room - reserved - 2, 0))
    rest = text_of(within(held.extracted.lines, room - tokenizer.count(start) - 1, tokenizer))
    return f"{start}\n{rest}".strip()
