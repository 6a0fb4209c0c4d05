"""What one conversation's tools may reach, how the model names it, and how much they may say."""

from collections.abc import Sequence
from datetime import datetime

from galpi.context.compaction import LOOP_CEILING
from galpi.context.policy import DefaultBudget
from galpi.engine import Engine
from galpi.errors import NotFoundError
from galpi.messages.lookups import is_memory_result
from galpi.messages.message import Message
from galpi.messages.quoting import escape_tags
from galpi.session.lookup import position_in
from galpi.session.session import UserSession
from galpi.text.periods import local_time
from galpi.turns.running import running_turn

LONGEST_SEARCH = 2_000  # tokens


class Reach:
    """One call's view of a locked, up-to-date session: what a context of `conversation` could hold.

    With no conversation it is all that may cross conversations, unless the user has refused that.
    """

    def __init__(self, engine: Engine, session: UserSession, conversation: str) -> None:
        self.engine = engine
        self.session = session
        self.conversation = conversation
        if conversation:
            engine.forgetting.settle(session, conversation)
            self.crosses = engine.crosses(session)
        else:
            engine.forgetting.finish(session)
            self.crosses = session.account.consent is not False

        run = running_turn(engine, session.user, conversation)
        self.turn = run
        self.running: Sequence[Message] = run.state.messages if run else ()  # not masked
        self.tokenizer = run.request.options.tokenizer if run else engine.tokenizer
        if run:
            budget = run.request.options.budget
            stretches = run.request.options.stretches
        else:  # between the commits of a turn, the last one tells its budget
            budget = session.conversation(conversation).budget or engine.policy.budget
            stretches = isinstance(engine.policy.budget, DefaultBudget) and budget == engine.policy.budget
        self.search_room = min(budget // 2, LONGEST_SEARCH)
        self.result_room = (LOOP_CEILING if stretches else budget) // 2

    def allows(self, conversation: str, message: Message) -> bool:
        """Whether the model may be shown this stored message."""
        record = self.session.conversation(conversation)
        if conversation != self.conversation and (record.isolated or not self.crosses):
            return False
        if message.role == "system" or is_memory_result(message):
            return False
        return message.position not in record.muted

    def id_of(self, conversation: str, message: Message) -> str:
        """The id that the model is shown, which `locate` takes."""
        return message.id if conversation == self.conversation else f"{conversation}/{message.id}"

    def locate(self, id: str) -> tuple[str, Message] | None:
        """The conversation and the message with this id, if it is within reach."""
        conversation, _, message_id = id.rpartition("/")
        place = (conversation or self.conversation, position_in(message_id))
        if not (place[1] and self.session.conversation(place[0]).exists):
            return None
        message = self.session.log.without_media.pick([place]).get(place)
        if message and message.id == message_id and self.allows(place[0], message):
            return place[0], message
        return None

    def line(self, conversation: str, message: Message, text: str) -> str:
        """Some text of a stored message, as the model is shown it."""
        assert message.at
        return self.labelled(self.id_of(conversation, message), message.at, text)

    def labelled(self, id: str, at: datetime, text: str) -> str:
        """The text after its id and date. Its own lines are indented, so none poses as a hit."""
        line = f"[{id}] {local_time(at, self.engine.timezone):%Y-%m-%d} {text}"
        return "\n  ".join(escape_tags(line).splitlines())


def with_speaker(message: Message, text: str) -> str:
    speaker = f"{message.role} ({message.name})" if message.name else message.role
    return f"{speaker}: {text}"


def not_found(id: str) -> NotFoundError:
    """The same for what is hidden as for what never was, so that it gives nothing away."""
    return NotFoundError(f"Nothing has the id {id!r:.80}. Take an id from search_memory, exactly as shown.")
