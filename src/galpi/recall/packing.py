"""As many lines as fit, as the text that a model reads."""

from collections.abc import Mapping

from galpi.recall.excerpts import Line
from galpi.recall.rank.shortlist import Shortlist
from galpi.recall.results import Hit, Recalled


def packed(shortlist: Shortlist, lines: Mapping[int, Line], room: int) -> Recalled:
    """The best lines that fit in `room`, under their dates and in the order said."""
    texts: list[str] = []
    hits: list[Hit] = []
    day, total = "", 0
    for line, score in sorted(_fitting(shortlist, lines, room), key=lambda chosen: chosen[0].moment):
        if line.day != day:
            day = line.day
            texts.append(day)
            total += line.day_tokens
        text, tokens = line.text, line.tokens
        texts.append(text)
        total += tokens
        if hits and hits[-1].message is line.message:
            first = hits.pop()
            text, tokens, score = f"{first.text}\n{text}", first.tokens + tokens, max(first.score, score)
        hits.append(Hit(line.conversation, line.message, text, tokens, score))
    return Recalled("\n".join(texts), total, hits)


def _fitting(shortlist: Shortlist, lines: Mapping[int, Line], room: int) -> list[tuple[Line, float]]:
    chosen: list[tuple[Line, float]] = []
    shown: dict[str, set[str]] = {}

    def take(line: Line, score: float) -> bool:
        """Whether its text is shown."""
        nonlocal room
        if line.text in (that_day := shown.get(line.day, ())):
            return True
        if (needed := line.tokens if that_day else line.tokens + line.day_tokens) > room:
            return False
        room -= needed
        shown.setdefault(line.day, set()).add(line.text)
        chosen.append((line, score))
        return True

    for row, score in shortlist.story.items():
        if row not in lines or not take(lines[row], score):
            break
    ranked = [
        (value, line.moment, line, score)
        for value, row, score in shortlist.others
        if (line := lines.get(row))
    ]
    for _, _, line, score in sorted(ranked, reverse=True):
        take(line, score)
    return chosen
