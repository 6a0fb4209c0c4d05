"""A session for the OpenAI Agents SDK."""

import threading
from typing import Any

from msgspec.structs import replace

from galpi.conversation import Conversation
from galpi.extras import needs_extra
from galpi.integrations.past import NO_ANSWER, answered, past, pieces
from galpi.messages.calls import units
from galpi.messages.formats import responses
from galpi.messages.limits import checked_count
from galpi.messages.message import Message
from galpi.messages.reading import read_messages
from galpi.threads import in_thread

with needs_extra("agents"):
    from agents import SessionABC, SessionSettings

_LONGEST_UNIT = 256  # messages: one answer's calls and their results
_MOST_WAITING = 64  # questions that `recall` has seen and the SDK has not yet stored


class GalpiSession(SessionABC):
    """The SDK gets the history that fits `budget`, with the profile, pins and summary.

    The runner passes `wrapper` if all four methods take it. That tells its calls from the application's.
    """

    def __init__(self, chat: Conversation, *, budget: int | None = None) -> None:
        self.session_id = chat.id
        self.session_settings = SessionSettings()
        self._chat = chat
        self._budget = budget
        self._popping = threading.Lock()
        self._asked: list[tuple[Any, Any]] = []  # each question as sent, and as typed
        self._added_by_hand = False  # the last items, which a run with no input may be about to answer

    async def get_items(self, limit: int | None = None, *, wrapper: object = None) -> list[Any]:
        """With `limit`, the latest items as they are stored."""
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        if limit is not None:
            return await in_thread(lambda: self._latest(limit))
        return await in_thread(self._history if wrapper is None else self._history_for_run)

    async def add_items(self, items: list[Any], *, wrapper: object = None) -> None:
        if items:
            await self._chat.aadd(_plain_answer(items) or [self._as_typed(item) for item in items])
            self._added_by_hand = wrapper is None

    async def pop_item(self, *, wrapper: object = None) -> Any | None:
        return await in_thread(self._pop)

    async def clear_session(self, *, wrapper: object = None) -> None:
        await self._chat.aerase()

    async def recall(self, history: list[Any], new: list[Any]) -> list[Any]:
        """For `RunConfig(session_input_callback=session.recall)`, which adds recalled passages."""
        if not new and history[-1:] == responses.items_of([NO_ANSWER]):
            return history[:-1]
        if len(new) != 1 or new[0].get("role") != "user" or not read_messages(new)[0].opens_turn:
            return history + new
        context = await self._chat.acontext(new, budget=self._budget)
        *earlier, question = context.unwritten
        [sent] = _repaired_items([question])
        self._asked = [*self._asked[-_MOST_WAITING:], (sent, new[0])]
        return [*history, dict(sent)] if earlier else [dict(sent)]

    def _as_typed(self, item: Any) -> Any:
        """A question without the passages that `recall` added to it. Any other item as it is."""
        pair = next((pair for pair in self._asked if pair[0] == item), None)
        if pair is None:
            return item
        self._asked.remove(pair)
        return pair[1]

    def _history(self) -> list[Any]:
        return [item for piece in pieces(past(self._chat, self._budget)) for item in _repaired_items(piece)]

    def _history_for_run(self) -> list[Any]:
        messages = past(self._chat, self._budget)
        return _repaired_items(messages if self._added_by_hand else answered(messages))

    def _latest(self, limit: int) -> list[Any]:
        messages = self._chat.messages(limit=checked_count(limit, "limit") + _LONGEST_UNIT)
        return responses.items_of(messages)[-limit:] if limit else []

    def _pop(self) -> Any | None:
        """galpi deletes calls and results together, so the rest of their unit is stored again."""
        with self._popping:
            latest = self._chat.messages(limit=_LONGEST_UNIT)
            if not latest:
                return None
            unit = list(units(latest))[-1]
            *kept, last = unit
            other_items = responses.items_of([last])[:-1]  # one message can be several items
            rest = [*kept, *(replace(message, at=last.at) for message in read_messages(other_items))]
            self._chat.delete(last)
            if rest:
                self._chat.add([replace(message, position=0, nonce="", source_id=None) for message in rest])
        return (responses.items_of(unit) or [{"role": last.role, "content": ""}])[-1]


def _repaired_items(messages: list[Message]) -> list[Any]:
    return list(responses.write("", messages, ())["input"])


def _plain_answer(items: list[Any]) -> list[Any]:
    """An answer that is only text, without the id that only reasoning needs. It reads back faster."""
    match items:
        case [{"role": "assistant", "content": [{"type": "output_text", "text": str(text)} as part]} as item]:
            if not (item.get("phase") or part.get("annotations")):
                return [{"role": "assistant", "content": text}]
    return []
