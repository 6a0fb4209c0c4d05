"""What the rest of galpi asks of a conversation's summary."""

from datetime import tzinfo
from functools import lru_cache, partial

from msgspec.structs import replace

from galpi.context.inputs import Summary
from galpi.context.policy import Policy
from galpi.messages.tokenizer import Tokenizer
from galpi.models.model import Model
from galpi.privacy.masking import Mask
from galpi.session.jobs import Job
from galpi.session.session import Removal, Transaction, UserSession
from galpi.summaries.extractive import ExtractiveSummariser
from galpi.summaries.job import FactReader, SummaryJob
from galpi.summaries.records import Summaries, SummaryPart
from galpi.summaries.summariser import text_of, within
from galpi.summaries.written import PROMPT, ModelSummariser

MOST_CACHED = 16


class SummaryService:
    """Reads and removes summaries; its job writes them. Its methods take a locked and current session."""

    def __init__(
        self,
        policy: Policy,
        tokenizer: Tokenizer,
        model: Model | None,
        mask: Mask | None,
        zone: tzinfo,
        facts: FactReader,
    ) -> None:
        self.jobs: list[Job] = []
        if policy.summary_share:
            prompt = policy.summary_prompt or PROMPT
            masked = mask.text if mask else str
            writer = partial(ModelSummariser, model, prompt, tokenizer, masked) if model else None
            self.jobs.append(SummaryJob(policy, facts, ExtractiveSummariser(tokenizer, zone), writer))

    def for_context(self, session: UserSession, conversation: str) -> Summary | None:
        """The summary in a form that a context can cut to the room it has."""
        stored = session.table(Summaries).get(conversation)
        if not stored:
            return None
        cache = session.slot(_SummaryCache).latest
        cached = cache.get(conversation)
        if cached and cached[0] is stored:
            return cached[1]
        if len(cache) >= MOST_CACHED:
            cache.clear()
        summary = Summary(
            first=stored.written.first or stored.extracted.first,
            last=stored.extracted.last or stored.written.last,
            within=lru_cache(maxsize=4)(partial(_text_within, stored, session.tokenizer)),
        )
        cache[conversation] = stored, summary
        return summary

    def text(self, session: UserSession, conversation: str) -> str:
        """The model's summary in full, or else the extracted one."""
        stored = session.table(Summaries).get(conversation, Summaries())
        return text_of(stored.written.lines or stored.extracted.lines)

    def on_removal(self, transaction: Transaction, removal: Removal) -> None:
        """What goes when messages do: every line that may have come from them."""
        conversation = removal.conversation
        removed = removal.positions
        stored = transaction.get(Summaries, conversation)
        if not stored:
            return
        if removed is None or _covers_any(stored.written, removed):
            transaction.remove(Summaries, conversation)  # any of a model's lines may draw on any message
        elif _covers_any(stored.extracted, removed):
            lines = tuple(line for line in stored.extracted.lines if line.first not in removed)
            kept = SummaryPart() if removal.cause == "edited" else replace(stored.extracted, lines=lines)
            transaction.put(conversation, replace(stored, extracted=kept))


class _SummaryCache:
    """The summaries last sent, by conversation, so that each turn need not count their lines again."""

    def __init__(self) -> None:
        self.latest: dict[str, tuple[Summaries, Summary]] = {}

    @property
    def nbytes(self) -> int:
        return 8_000 * len(self.latest)


def _text_within(stored: Summaries, tokenizer: Tokenizer, room: int) -> str:
    """The model's lines, then the extracted ones, which have a third of the room at least."""
    written = stored.written.lines
    extracted = stored.extracted.lines
    if not written:
        return text_of(within(extracted, room - 1, tokenizer))
    reserved = min(room // 3, tokenizer.count(text_of(extracted)))
    start = text_of(within(written, room - reserved, tokenizer))
    start = start or tokenizer.clip(text_of(written), max(room - reserved - 2, 0))
    rest = text_of(within(extracted, room - tokenizer.count(start) - 1, tokenizer))
    return f"{start}\n{rest}".strip()


def _covers_any(part: SummaryPart, positions: frozenset[int]) -> bool:
    return any(part.first <= position <= part.last for position in positions)
