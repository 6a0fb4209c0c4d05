"""The geometry of the two charts, in percent. It goes in SVG attributes, as inline styles are forbidden."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

from galpi import Trace
from galpi.context.trace import Usage

GRID_LINES = 4
AXIS_LABELS = 8


@dataclass(frozen=True)
class BarSegment:
    """One part of a context, in the stacked bar of its budget."""

    part: str
    tokens: int
    x: float
    width: float


@dataclass(frozen=True)
class ChartColumn:
    """One turn's column in the usage chart."""

    turn: Usage
    x: float
    top: float


@dataclass(frozen=True)
class UsageChart:
    """The tokens sent in each turn, against a line for the whole history."""

    columns: list[ChartColumn]
    column_width: float
    history_line: str  # the points of an SVG polyline
    grid: list[tuple[int, float]]  # tokens, and how far from the top
    axis: list[tuple[int, float]]  # a turn's number, and how far from the left
    tokens: int
    unabridged: int


def segments(trace: Trace) -> list[BarSegment]:
    """One for each part that was sent, as a share of the budget."""
    parts: dict[str, int] = {}
    for entry in trace.entries:
        if entry.sent:
            parts[entry.part] = parts.get(entry.part, 0) + entry.tokens
    stacked = []
    used = 0
    for part, tokens in parts.items():
        stacked.append(BarSegment(part, tokens, _percent(used, trace.budget), _percent(tokens, trace.budget)))
        used += tokens
    return stacked


def usage_chart(turns: Sequence[Usage]) -> UsageChart | None:
    if not turns:
        return None
    highest = max(turn.unabridged for turn in turns)
    step = _round_step(highest / GRID_LINES)
    ceiling = step * ceil(highest / step)
    count = len(turns)

    def depth(tokens: int) -> float:
        return _percent(ceiling - tokens, ceiling)

    points = [(_percent(n + 0.5, count), depth(turn.unabridged)) for n, turn in enumerate(turns)]
    labelled = _round_step(count / AXIS_LABELS)
    axis = [(turn.turn, x) for turn, (x, _) in zip(turns, points, strict=True)]
    return UsageChart(
        columns=[ChartColumn(turn, _percent(n, count), depth(turn.tokens)) for n, turn in enumerate(turns)],
        column_width=_percent(1, count),
        history_line=" ".join(f"{x},{y}" for x, y in [(0, points[0][1]), *points, (100, points[-1][1])]),
        grid=[(tokens, depth(tokens)) for tokens in range(0, ceiling + 1, step)],
        axis=[(number, x) for number, x in axis if number % labelled == 0] or axis[:1],
        tokens=sum(turn.tokens for turn in turns),
        unabridged=sum(turn.unabridged for turn in turns),
    )


def _round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20... that is large enough."""
    unit: int = 10 ** floor(log10(max(least, 1)))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)


def _percent(part: float, whole: int) -> float:
    return round(100 * part / whole, 3)
