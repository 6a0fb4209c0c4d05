"""Turning new messages into stored segments."""

from collections import defaultdict
from functools import partial

from galpi.recall.index.backlog import next_batch
from galpi.recall.index.catalog import read_catalog
from galpi.recall.index.live import LiveIndex
from galpi.recall.index.segment import segments_from
from galpi.recall.index.storage import add_segments
from galpi.session.session import UserSession

_BATCH_CHARACTERS = 1_400_000


def seal_new_messages(session: UserSession, conversations: list[str]) -> None:
    """Store segments for those of their messages that have none yet."""
    while conversations:
        conversations = _seal_batch(session, conversations)


def _seal_batch(session: UserSession, conversations: list[str]) -> list[str]:
    """Seal one batch, and return the conversations that may have more.

    What the index in memory holds is copied from it. The session is unlocked while segments are built.
    """
    indexed: dict[str, list[int]] = defaultdict(list)  # positions by conversation
    unindexed = []
    with session:
        batch = next_batch(session, conversations, read_catalog(session).coverage, _BATCH_CHARACTERS)
        live = session.slot(LiveIndex)
        for conversation, message in batch.messages:
            if live.holds(conversation, message.position, batch.parts[conversation].rewrites):
                indexed[conversation].append(message.position)
            else:
                unindexed.append((conversation, message))
        in_memory = live.index.segments() if indexed else []

    copied = [segment.only(indexed) for segment in in_memory]
    segments = [segment for segment in copied if segment.size] + segments_from(unindexed)
    with session:
        session.update(partial(add_segments, batch, segments))
    return batch.unfinished
