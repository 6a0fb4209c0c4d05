"""Keeping out the lines that say what has since changed."""

from collections.abc import Mapping, Sequence

from galpi.session.log import Place
from galpi.summaries.records import SummaryLine
from galpi.text.words import word_keys

Outdated = Mapping[Place, str]  # statements that were later changed, by the message that made each


def still_true(lines: Sequence[SummaryLine], conversation: str, outdated: Outdated) -> list[SummaryLine]:
    """The lines that quote no outdated statement."""
    if not outdated:
        return list(lines)
    return [line for line in lines if not _is_outdated(line, conversation, outdated)]


def _is_outdated(line: SummaryLine, conversation: str, outdated: Outdated) -> bool:
    if line.spans:
        return any((conversation, position) in outdated for position, _, _ in line.spans)
    # A model's line names no source, so it goes by its words.
    keys = word_keys(line.text)
    for (source, position), statement in outdated.items():
        if source == conversation and line.first <= position <= line.last:
            stated = word_keys(statement)
            if 2 * len(keys & stated) >= len(stated) > 0:
                return True
    return False
