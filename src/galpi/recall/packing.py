"""As many excerpts as fit, as the text that a model reads."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache

from galpi.messages.tokenizer import Tokenizer
from galpi.recall.excerpts import Excerpt
from galpi.recall.rank.shortlist import Unit
from galpi.recall.results import Hit, Recalled
from galpi.recall.wording import GAP

_DEPTHS = (1.15, 4)  # repeats and forks' copies are shown once, which can leave room for a second read
_SPARE_TOKENS = 120
_LEAST_REPEAT = 8  # characters; a shorter line, such as "yes", may mean something else each time


def pack(
    units: Iterator[Unit],
    read: Callable[[list[int]], Mapping[int, Excerpt]],
    room: int,
    tokenizer: Tokenizer,
    sent: str,
) -> Recalled:
    """The first units that fit in `room`, less what has been `sent` already. `read` may ask the store."""
    packer = _Packer(room, tokenizer.recount(f"{GAP}\n"), sent)
    for depth in _DEPTHS:
        batch, rows = _next_batch(units, packer.free, depth)
        excerpts = read(rows)
        for unit in batch:
            packer.offer(unit, excerpts)
        if packer.free < room / 4:
            break
    return packer.finish()


def _next_batch(units: Iterator[Unit], room: int, depth: float) -> tuple[list[Unit], list[int]]:
    """Enough units to fill the room `depth` times, going by estimates, and their rows."""
    batch = []
    estimates: dict[int, int] = {}
    left = depth * room + _SPARE_TOKENS
    for unit in units:
        if unit.estimates[unit.row] > 1.5 * room:
            continue
        batch.append(unit)
        left -= sum([tokens for row, tokens in unit.estimates.items() if row not in estimates])
        estimates |= unit.estimates
        if left <= 0:
            break
    return batch, list(estimates)


class _Packer:
    """Takes units in the order offered, each whole or not at all, and lays them out in the order said."""

    def __init__(self, room: int, gap_tokens: int, sent: str) -> None:
        self.free = room
        self._room = room
        self._gap_tokens = gap_tokens
        self._was_sent = cache(sent.__contains__)  # each passage is asked about several times
        self._chosen: list[list[tuple[Excerpt, float]]] = []  # by unit, with their scores
        self._shown: set[tuple[str, str]] = set()
        self._days: set[tuple[tuple[float, str], str]] = set()  # of each sitting
        self._messages: set[tuple[str, int]] = set()
        self._elsewhere: set[tuple[str, int]] = set()  # messages that another part quotes
        self._awaited: set[tuple[str, int]] = set()  # the message before each of those

    def offer(self, unit: Unit, excerpts: Mapping[int, Excerpt]) -> None:
        """Take a unit's changes, and then the unit if they all fit. Rows with no excerpt are passed over."""
        if unit.row not in excerpts:
            return
        excerpt = excerpts[unit.row]
        if unit.is_filler and (excerpt.location.conversation, excerpt.previous) in self._elsewhere:
            return  # it would seem to answer another line
        for row in unit.changes:
            if row in excerpts and not self._take([excerpts[row]], unit.score):
                return
        if self._is_sent(excerpt):
            self._elsewhere.add(excerpt.location.place)
        elif self._identity(excerpt) not in self._shown:
            self._take([excerpts[row] for row in (unit.row, *unit.lead_in) if row in excerpts], unit.score)

    def finish(self) -> Recalled:
        """The text. Its dates and gaps were only estimated, so the last units may have to go."""
        while (recalled := self._laid_out()).tokens > self._room:
            self._chosen.pop()
        return recalled

    def _take(self, excerpts: list[Excerpt], score: float) -> bool:
        """Choose all of these, which are of one sitting, if they fit. Returns whether they will be shown."""
        new = [excerpt for excerpt in excerpts if not self._is_shown(excerpt)]
        if not new:
            return True
        day = (new[0].sitting, new[0].day)
        needed = sum([excerpt.tokens for excerpt in new])
        needed += self._gaps_added(new) * self._gap_tokens if day in self._days else new[0].day_tokens
        if needed > self.free:
            return False
        self.free -= needed
        self._days.add(day)
        for excerpt in new:
            self._shown.add(self._identity(excerpt))
            self._messages.add(excerpt.location.place)
            self._awaited.add((excerpt.location.conversation, excerpt.previous))
        self._chosen.append([(excerpt, score) for excerpt in new])
        return True

    def _gaps_added(self, run: list[Excerpt]) -> int:
        """A run of excerpts, newest first, opens a gap, or joins its neighbours and may close one."""
        last = run[0].location
        if last.place in self._messages:
            return 0
        joins = [last.place in self._awaited, (last.conversation, run[-1].previous) in self._messages]
        return 1 - joins.count(True)

    def _is_shown(self, excerpt: Excerpt) -> bool:
        return self._identity(excerpt) in self._shown or self._is_sent(excerpt)

    def _is_sent(self, excerpt: Excerpt) -> bool:
        return len(excerpt.passage) >= _LEAST_REPEAT and self._was_sent(excerpt.passage)

    @staticmethod
    def _identity(excerpt: Excerpt) -> tuple[str, str]:
        """A line is shown once a day. A short one is shown each time, but for a fork's copy of it."""
        return (excerpt.day if len(excerpt.passage) >= _LEAST_REPEAT else excerpt.message.id, excerpt.text)

    def _laid_out(self) -> Recalled:
        """The chosen excerpts under their dates, one sitting after another."""
        chosen = [each for unit in self._chosen for each in unit]
        chosen.sort(key=lambda each: (each[0].sitting, each[0].location.position, each[0].location.start))
        lines: list[str] = []
        hits: list[Hit] = []
        tokens = 0
        last: Excerpt | None = None
        for excerpt, score in chosen:
            after_gap = False
            if last is None or excerpt.day != last.day:
                lines.append(excerpt.day)
                tokens += excerpt.day_tokens
            elif not _adjoins(last, excerpt):
                after_gap = True
                lines.append(GAP)
                tokens += self._gap_tokens
            lines.append(excerpt.text)
            tokens += excerpt.tokens
            conversation = excerpt.location.conversation
            hit = Hit(
                conversation,
                excerpt.message,
                excerpt.text,
                excerpt.passages,
                excerpt.tokens,
                score,
                after_gap,
            )
            if hits and hits[-1].message is hit.message:
                hits[-1] = _join(hits[-1], hit)
            else:
                hits.append(hit)
            last = excerpt
        return Recalled("\n".join(lines), tokens, hits)


def _adjoins(first: Excerpt, second: Excerpt) -> bool:
    """Whether no message lies between them. A cut within a message has an ellipsis of its own."""
    position = first.location.position
    return first.sitting == second.sitting and position in (second.previous, second.location.position)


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
