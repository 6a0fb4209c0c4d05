"""As many excerpts as fit, as the text that a model reads."""

from collections.abc import Mapping

from galpi.recall.excerpts import Excerpt
from galpi.recall.rank.shortlist import Shortlist
from galpi.recall.results import Hit, Recalled


def pack(shortlist: Shortlist, excerpts: Mapping[int, Excerpt], room: int) -> Recalled:
    """The best excerpts that fit in `room`, under their dates and in the order said."""
    lines: list[str] = []
    hits: list[Hit] = []
    day = ""
    tokens = 0
    for excerpt, score in sorted(_choose(shortlist, excerpts, room), key=lambda chosen: chosen[0].location):
        if excerpt.day != day:
            day = excerpt.day
            lines.append(day)
            tokens += excerpt.day_tokens
        lines.append(excerpt.text)
        tokens += excerpt.tokens
        hit = Hit(excerpt.location.conversation, excerpt.message, excerpt.text, excerpt.tokens, score)
        if hits and hits[-1].message is hit.message:
            hits[-1] = _join(hits[-1], hit)
        else:
            hits.append(hit)
    return Recalled("\n".join(lines), tokens, hits)


def _choose(shortlist: Shortlist, excerpts: Mapping[int, Excerpt], room: int) -> list[tuple[Excerpt, float]]:
    """The excerpts that fit, with their scores: the corrections first, then the others by value."""
    chosen: list[tuple[Excerpt, float]] = []
    texts_by_day: dict[str, set[str]] = {}

    def take(excerpt: Excerpt, score: float) -> bool:
        """Choose it if it fits and is no repeat. Returns whether its text will be shown."""
        nonlocal room
        that_day = texts_by_day.get(excerpt.day, ())
        if excerpt.text in that_day:
            return True
        needed = excerpt.tokens if that_day else excerpt.tokens + excerpt.day_tokens
        if needed > room:
            return False
        room -= needed
        texts_by_day.setdefault(excerpt.day, set()).add(excerpt.text)
        chosen.append((excerpt, score))
        return True

    for row, score in shortlist.corrections.items():
        if row not in excerpts or not take(excerpts[row], score):
            break
    ranked = [
        (value, excerpts[row].location, row, score)
        for value, row, score in shortlist.others
        if row in excerpts
    ]
    for _, _, row, score in sorted(ranked, reverse=True):
        take(excerpts[row], score)
    return chosen


def _join(first: Hit, second: Hit) -> Hit:
    """Two hits in the same message, as one."""
    return Hit(
        first.conversation,
        first.message,
        text=f"{first.text}\n{second.text}",
        tokens=first.tokens + second.tokens,
        score=max(first.score, second.score),
    )
