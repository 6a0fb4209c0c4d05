"""As many excerpts as fit, as the text that a model reads."""

from collections.abc import Callable, Iterator, Mapping
from operator import itemgetter

from galpi.messages.tokenizer import Tokenizer
from galpi.recall.excerpts import Excerpt
from galpi.recall.rank.shortlist import Unit
from galpi.recall.results import Hit, Recalled
from galpi.recall.wording import GAP
from galpi.session.log import Place

_DEPTHS = (1.15, 4)  # repeats and forks' copies are shown once, which can leave room for a second read
_SPARE_TOKENS = 120


def pack(
    units: Iterator[Unit],
    estimate: Callable[[int], int],
    read: Callable[[list[int]], Mapping[int, Excerpt]],
    room: int,
    tokenizer: Tokenizer,
    sent: str,
) -> Recalled:
    """The first units that fit in `room`, less what has been `sent` already.

    `estimate` gives roughly a row's tokens. `read` may ask the store.
    """
    packer = _Packer(room, tokenizer.recount(f"{GAP}\n"), sent)
    for depth in _DEPTHS:
        batch, rows = _next_batch(units, estimate, packer.free, depth)
        excerpts = read(rows)
        for unit in batch:
            packer.offer(unit, excerpts)
        if packer.free < room / 4:
            break
    return packer.finish()


def _next_batch(
    units: Iterator[Unit], estimate: Callable[[int], int], room: int, depth: float
) -> tuple[list[Unit], list[int]]:
    """Enough units to fill the room `depth` times, going by estimates, and their rows."""
    batch = []
    rows: set[int] = set()
    left = depth * room + _SPARE_TOKENS
    for unit in units:
        if estimate(unit.row) > 1.5 * room:
            continue
        batch.append(unit)
        for row in (unit.row, *unit.lead_in, *unit.changes):
            if row not in rows:
                rows.add(row)
                left -= estimate(row)
        if left <= 0:
            break
    return batch, list(rows)


class _Packer:
    """Takes units in the order offered, each whole or not at all, and lays them out in the order said."""

    def __init__(self, room: int, gap_tokens: int, sent: str) -> None:
        self.free = room
        self._room = room
        self._gap_tokens = gap_tokens
        self._sent = sent
        self._chosen: list[tuple[list[Excerpt], float]] = []  # runs of excerpts, with their unit's score
        self._shown: set[tuple[str, str]] = set()  # the identities of those, and of the ones sent already
        self._days: set[tuple[tuple[float, str], str]] = set()  # of each sitting
        self._messages: set[Place] = set()
        self._awaited: set[Place] = set()  # the message before each of those
        self._elsewhere: set[Place] = set()  # messages that another part quotes

    def offer(self, unit: Unit, excerpts: Mapping[int, Excerpt]) -> None:
        """Take a unit's changes, and then the unit if they all fit. Rows with no excerpt are passed over."""
        excerpt = excerpts.get(unit.row)
        if excerpt is None:
            return
        if unit.is_filler and excerpt.previous in self._elsewhere:
            return  # it would seem to answer another line
        for row in unit.changes:
            change = excerpts.get(row)
            if change and self._is_new(change) and not self._take([change], unit.score):
                return
        if self._is_new(excerpt):
            run = [excerpt]
            for row in unit.lead_in:
                if row in excerpts and self._is_new(excerpts[row]):
                    run.append(excerpts[row])
            self._take(run, unit.score)

    def finish(self) -> Recalled:
        """The text. Its dates and gaps were only estimated, so the last units may have to go."""
        while (recalled := self._laid_out()).tokens > self._room:
            self._chosen.pop()
        return recalled

    def _is_new(self, excerpt: Excerpt) -> bool:
        """Whether the context lacks it so far."""
        if excerpt.identity in self._shown:
            return False
        if excerpt.words and excerpt.words in self._sent:
            self._shown.add(excerpt.identity)
            self._elsewhere.add(excerpt.place)
            return False
        return True

    def _take(self, run: list[Excerpt], score: float) -> bool:
        """Choose these excerpts of one sitting, newest first, if they all fit. Returns whether they do."""
        last = run[0]
        day = (last.sitting, last.day)
        needed = self._gaps_added(run) * self._gap_tokens if day in self._days else last.day_tokens
        for excerpt in run:
            needed += excerpt.tokens
        if needed > self.free:
            return False
        self.free -= needed
        self._days.add(day)
        for excerpt in run:
            self._shown.add(excerpt.identity)
            self._messages.add(excerpt.place)
            self._awaited.add(excerpt.previous)
        self._chosen.append((run, score))
        return True

    def _gaps_added(self, run: list[Excerpt]) -> int:
        """A run opens a gap, or joins its neighbours and may close one."""
        if run[0].place in self._messages:
            return 0
        joins = [run[0].place in self._awaited, run[-1].previous in self._messages]
        return 1 - joins.count(True)

    def _laid_out(self) -> Recalled:
        """The chosen excerpts under their dates, one sitting after another."""
        chosen = [(excerpt.order, excerpt, score) for run, score in self._chosen for excerpt in run]
        chosen.sort(key=itemgetter(0))
        lines: list[str] = []
        hits: list[Hit] = []
        tokens = 0
        last: Excerpt | None = None
        for _, excerpt, score in chosen:
            after_gap = False
            if last is None or excerpt.day != last.day:
                lines.append(excerpt.day)
                tokens += excerpt.day_tokens
            # A cut within a message has an ellipsis of its own.
            elif last.place not in (excerpt.previous, excerpt.place) or last.sitting != excerpt.sitting:
                after_gap = True
                lines.append(GAP)
                tokens += self._gap_tokens
            lines.append(excerpt.text)
            tokens += excerpt.tokens
            hit = Hit(
                excerpt.place[0],
                excerpt.message,
                excerpt.text,
                excerpt.passages,
                excerpt.tokens,
                score,
                after_gap,
            )
            if last and last.message is excerpt.message:
                hits[-1] = _join(hits[-1], hit)
            else:
                hits.append(hit)
            last = excerpt
        return Recalled("\n".join(lines), tokens, hits)


def _join(first: Hit, second: Hit) -> Hit:
    """Two hits in the same message, as one."""
    return Hit(
        first.conversation,
        first.message,
        text=f"{first.text}\n{second.text}",
        passages=[*first.passages, *second.passages],
        tokens=first.tokens + second.tokens,
        score=max(first.score, second.score),
        after_gap=first.after_gap,
    )
