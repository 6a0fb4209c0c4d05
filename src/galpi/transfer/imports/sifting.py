"""Which of a conversation's messages are new, and why each of the others stays out."""

from collections import Counter
from datetime import UTC, datetime

from msgspec import Struct, field

from galpi.messages.message import Message
from galpi.privacy.retention import Retention
from galpi.transfer.imports.held import Held, whole_id
from galpi.transfer.imports.preparing import Prepared

DELETED = "messages that were deleted here, and stay deleted"
ERASED = "messages of a conversation that was erased here, and stays erased unless it gets a prefix"
PASSED = "messages that have expired or been replaced here, or belong before those stored"
EXPIRED = "messages that the store's retention does not keep"


class NewMessages(Struct):
    new: list[Message] = field(default_factory=list)
    known: int = 0
    skipped: Counter[str] = field(default_factory=Counter)


def new_messages(held: Held, entry: Prepared, retention: Retention) -> NewMessages:
    sifted, erased = NewMessages(), held.record.erased
    start = _first_unseen(held, entry)
    for number, message in enumerate(entry.messages):
        if held.copy_of(message):
            sifted.known += 1
        elif held.was_deleted(message):
            sifted.skipped[DELETED] += 1
        elif erased and (message.at is None or message.at <= erased):
            sifted.skipped[ERASED] += 1
        elif number < start:
            sifted.skipped[PASSED] += 1
        else:
            sifted.new.append(message)
    kept = _retained(sifted.new, retention)
    sifted.skipped[EXPIRED] += len(sifted.new) - len(kept)
    sifted.new = kept
    return sifted


def _first_unseen(held: Held, entry: Prepared) -> int:
    """Messages can only be appended, so all up to the last one that the store has seen are past."""
    mark, messages = held.mark, entry.messages
    if held.record.next == 1:
        return 0
    if mark and mark.exported_at and entry.source.exported_at and entry.source.exported_at < mark.exported_at:
        return len(messages)  # what only the older export has was undone or replaced since
    # A file that lacks the last import's last message is older than that import, or starts later.
    by_time = mark and whole_id(mark.id) not in entry.source.abandoned and held.goes_beyond(messages)

    def is_past(message: Message) -> bool:
        if held.copy_of(message) or held.was_deleted(message):
            return True
        if mark is None:
            return 0 < message.position < held.record.next  # it was exported from here
        return not (message.at and mark.at and message.at > mark.at) if by_time else mark.is_on(message)

    return next((n for n in range(len(messages), 0, -1) if is_past(messages[n - 1])), 0)


def _retained(messages: list[Message], retention: Retention) -> list[Message]:
    """Whole turns go. System messages stay as long as any turn does."""
    if not (retention.max_age or retention.max_turns):
        return messages
    now, kept, keeps = datetime.now(UTC), [], None
    turns_left = sum(message.opens_turn for message in messages)
    for message in messages:
        if message.role != "system" and (message.opens_turn or keeps is None):
            too_old = retention.max_age and message.at and now - message.at >= retention.max_age
            keeps = not too_old and turns_left <= (retention.max_turns or turns_left)
            turns_left -= message.opens_turn
        if keeps or message.role == "system":
            kept.append(message)
    return kept if any(message.role != "system" for message in kept) else []
