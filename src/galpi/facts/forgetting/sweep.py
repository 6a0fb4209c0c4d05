"""Finding all that a target reaches in one conversation."""

from collections.abc import Collection, Iterator, Sequence

from galpi.facts.forgetting.echoes import has_word, searchable_text
from galpi.facts.forgetting.records import ForgetTarget
from galpi.messages.message import Message
from galpi.messages.turns import split_turns, without_system
from galpi.session.lookup import branches_of
from galpi.session.muting import TITLE
from galpi.session.records import NEVER
from galpi.session.session import UserSession

_BATCH_CONVERSATIONS = 50
_BATCH_MESSAGES = 2_000
_MOST_BATCHES = 100  # each rewrites the index's catalog, so more would take quadratic time


def batches(session: UserSession, conversations: Sequence[str]) -> Iterator[list[str]]:
    """The conversations, in groups that one commit can sweep without holding a turn up."""
    size = max(_BATCH_CONVERSATIONS, len(conversations) // _MOST_BATCHES)
    batch: list[str] = []
    messages = 0
    for conversation in conversations:
        batch.append(conversation)
        messages += session.conversation(conversation).messages
        if len(batch) >= size or messages >= _BATCH_MESSAGES:
            yield batch
            batch = []
            messages = 0
    if batch:
        yield batch


def fits_one_batch(session: UserSession, conversations: Collection[str]) -> bool:
    if len(conversations) > _BATCH_CONVERSATIONS:
        return False
    return sum(session.conversation(name).messages for name in conversations) <= _BATCH_MESSAGES


def positions_reached(session: UserSession, conversation: str, target: ForgetTarget, last: int) -> list[int]:
    """The positions up to `last` that say or repeat the target, with `TITLE` if the title does."""
    record = session.conversation(conversation)
    positions: list[int] = []
    is_whole = True
    for turn in split_turns(without_system(session.log.without_media.stream(conversation, last=last))):
        reached = [] if _is_later(turn[0], target) else list(reached_in_turn(turn, conversation, target))
        positions += [message.position for message in reached]
        is_whole = is_whole and len(reached) == len(turn)
    title = record.title or record.hidden_title
    if title and ((is_whole and positions) or any(clue.is_in(title, personal=True) for clue in target.clues)):
        positions.append(TITLE)
    if record.moved.runs:  # a client may return to them
        for branch in branches_of(session, conversation):
            reached_there = positions_reached(session, branch, target, last)
            positions += [position for position in reached_there if position in record.moved]
    return positions


def reached_in_turn(turn: Sequence[Message], conversation: str, target: ForgetTarget) -> Iterator[Message]:
    """The whole turn if its question says it. Else those of its answers, calls and results that do."""
    question = turn[0] if turn[0].opens_turn else None
    speaker = question.name or "" if question else ""
    is_own = target.speaker in (None, speaker)
    if is_own and (
        target.everything or turn[0].id in target.messages or (question and _says(question, target))
    ):
        yield from turn
        return
    asked = question.text if question else ""
    telling_calls: set[str] = set()
    for answer in turn[1:] if question else turn:
        text = searchable_text(answer) if target.clues else ""
        if not (is_own or (target.speaker and target.speaker in text)):
            continue  # it is about another speaker, who may well live in the same town
        repeats = any(clue.is_in_answer(answer, text, asked, conversation) for clue in target.clues)
        if repeats:
            telling_calls.update(call.id for call in answer.tool_calls)
        elif answer.tool_call_id in telling_calls:
            repeats = any(has_word(text, key) for clue in target.clues for key in clue.keys)
        if repeats or answer.id in target.messages:
            yield answer


def _says(question: Message, target: ForgetTarget) -> bool:
    text = searchable_text(question)
    if len(target.words) > 1 and all(has_word(text, word) for word in target.words):
        return True
    return any(clue.is_in(text) for clue in target.clues)


def _is_later(message: Message, target: ForgetTarget) -> bool:
    is_named = message.id in target.messages
    return target.until is not None and (message.at or NEVER) > target.until and not is_named
