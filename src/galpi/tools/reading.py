"""The tool `read_memory`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from galpi.context.shortening import JOIN_TOKENS
from galpi.context.steps import READ_TOOL, ResultNames
from galpi.errors import InputError
from galpi.messages.lookups import is_memory_result
from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.messages.transcript import as_text
from galpi.messages.turns import split_turns_backward, without_system
from galpi.tools.reach import Reach, not_found, with_speaker

NEIGHBOURS = 4  # messages on each side
TURNS_SEARCHED = 20  # for a call's id; older results are read by their message's id
_PAGE = re.compile(r"(?P<id>.+)@(?P<start>[0-9]{1,9})")


def read(reach: Reach, spare: int, id: str) -> str:
    """A message among its neighbours, or a tool's result. `spare` tokens of the room are left unused.

    A text that is too long comes in pages. The id of a later page is "id@start", in characters.
    """
    start = 0
    if page := _PAGE.fullmatch(id):
        id = page["id"]
        start = int(page["start"])
    located = reach.locate(id)
    message = located[1] if located else _result_named(reach, id)
    if message is None:
        raise not_found(id)
    if message.role == "tool" or not located:
        return _page(reach, id, escape_tags(as_text(message)), start, reach.result_room - spare)

    conversation = located[0]
    line = reach.line(conversation, message, with_speaker(message, as_text(message)))
    room = reach.search_room - spare - reach.tokenizer.count(line)
    if start or room < 0:
        return _page(reach, id, line, start, reach.result_room - spare)
    lines = {message.position: line} | dict(_neighbour_lines(reach, conversation, message.position, room))
    return "\n".join(lines[position] for position in sorted(lines))


def _result_named(reach: Reach, name: str) -> Message | None:
    """The result that a stub names: in the running turn, or else in one of the latest stored turns."""
    if result := _among(reach.running, name):
        if is_memory_result(result):
            raise InputError("That result came from memory. Repeat its call.")
        if result.position:  # stored, so it may have been deleted or hidden since
            located = reach.locate(result.id)
            return located[1] if located else None
        # Masked whole, since a secret that a page cuts in two would no longer be found.
        return _among(reach.engine.masking.messages(reach.running), name)
    stored = without_system(reach.session.log.newest_first(reach.conversation))
    for turn in islice(split_turns_backward(stored), TURNS_SEARCHED):
        if result := _among(turn, name):
            return result if reach.allows(reach.conversation, result) else None
    return None


def _among(turn: Sequence[Message], name: str) -> Message | None:
    names = ResultNames()
    return next((m for m in turn if m.role == "tool" and names.take(m) == name), None)


def _page(reach: Reach, id: str, text: str, start: int, room: int) -> str:
    if start and start >= len(text):
        raise InputError(f"That text has only {len(text)} characters.")
    tokenizer = reach.tokenizer
    rest = text[start:]
    if tokenizer.count(rest) <= room:
        return rest
    page = tokenizer.clip(rest, room - tokenizer.count(_continuation(id, len(text))) - JOIN_TOKENS)
    if not page:
        raise InputError("The budget leaves no room for that text.")
    return page + _continuation(id, start + len(page))


def _continuation(id: str, start: int) -> str:
    return f"\n[It goes on: call {READ_TOOL}({json.dumps(f'{id}@{start}', ensure_ascii=False)}).]"


def _neighbour_lines(reach: Reach, conversation: str, position: int, room: int) -> Iterator[tuple[int, str]]:
    """Positions and lines, nearest first. One that is too long gives only its start."""
    log = reach.session.log.without_media
    after = _nearest(log.stream(conversation, position + 1))
    before = _nearest(log.stream(conversation, last=position - 1, backward=True))
    longest = room // 3
    for pair in zip_longest(after, before):
        for message in pair:
            if message is None or not reach.allows(conversation, message):
                continue
            line = reach.line(conversation, message, with_speaker(message, as_text(message)))
            shown = reach.tokenizer.clip(line, longest)
            if shown != line:
                shown += " […]"
            room -= reach.tokenizer.count(shown) + JOIN_TOKENS
            if room < 0:
                return
            yield message.position, shown


def _nearest(messages: Iterable[Message]) -> list[Message]:
    return list(islice(messages, NEIGHBOURS))
