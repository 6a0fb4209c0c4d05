"""One question and its answer."""

import time
from collections.abc import Mapping
from concurrent.futures import Future, wait
from types import TracebackType
from typing import Any, Self

from msgspec.structs import replace

from galpi.async_twin import async_twin
from galpi.context.context import Context
from galpi.engine import Engine
from galpi.errors import BusyError, GalpiError, InputError
from galpi.facts.profile import Fact
from galpi.messages.calls import last_unit
from galpi.messages.cost import with_content
from galpi.messages.limits import MAX_MESSAGE_BYTES, check_size, checked_metadata, clean_text
from galpi.messages.message import Message, Text
from galpi.messages.reading import read_messages
from galpi.turns.collector import outside_collector
from galpi.turns.request import TurnRequest
from galpi.turns.run import TurnRun
from galpi.turns.state import answers_waiting_calls


class Turn:
    """Use it with `with` or `async with`. Entering waits for the conversation and builds the context."""

    def __init__(self, engine: Engine, request: TurnRequest, timeout: float) -> None:
        if not isinstance(timeout, int | float) or not timeout >= 0:
            raise InputError(f"timeout must be a number of seconds, not {timeout!r}.")
        self._engine = engine
        self._request = request
        self._timeout = timeout
        self._run: TurnRun | None = None
        self._written: list[str] = []  # the pieces given to `write`
        self._written_bytes = 0
        self._before_calls: list[str] = []  # written before the calls that were added last

    @property
    def context(self) -> Context:
        """What to send now, with its trace and its other formats."""
        return self._entered.context()

    @property
    def messages(self) -> list[Any]:
        """What to send now, as OpenAI Chat dicts."""
        return self.context.messages

    @property
    def masked(self) -> frozenset[str]:
        """The kinds of personal data in the question, which will not be stored."""
        return self._entered.masked_kinds()

    @property
    def hidden(self) -> list[Fact]:
        """The facts that this turn hid because the user asked to forget them. Empty until it is stored."""
        return self._entered.hidden

    @property
    def request_id(self) -> str:
        """The one given, or else a generated one."""
        return self._entered.request_id

    @property
    def replayed(self) -> bool:
        """Whether the `request_id` had been answered already."""
        return self._entered.replayed

    @property
    def answer(self) -> Message | None:
        """The stored answer, once there is one."""
        return self._entered.answer

    def add(self, message: object) -> None:
        """Note tool calls or their results. They are stored with the reply."""
        if not self._is_open():
            return
        added = self._checked(read_messages(message, "assistant"))
        self._entered.extend(added)
        only_calls = added and all(message.tool_calls for message in added)
        self._before_calls = [*self._before_calls, *self._written] if only_calls else []
        self._written = []
        self._written_bytes = 0

    def write(self, text: str | None) -> None:
        """Note a piece of a streamed answer. `reply()` with no argument stores the pieces."""
        if not isinstance(text, str | None):
            raise InputError(f"turn.write takes a string, not {type(text).__name__}.")
        if self._is_open() and text:
            size = len(text.encode(errors="replace"))
            check_size(self._written_bytes + size, MAX_MESSAGE_BYTES)
            self._written_bytes += size
            self._written.append(text)

    def reply(self, answer: object = None, *, metadata: Mapping[str, Any] | None = None) -> Message:
        """Commit the turn, and return its stored answer. On a replay, that is the first attempt's."""
        if not self._is_open():
            assert self.answer
            return self.answer
        if hasattr(answer, "__next__"):
            raise InputError("turn.reply takes a whole answer. Pass each piece of a stream to turn.write.")
        run = self._entered
        ending = self._partial_text() if answer is None else self._checked(read_messages(answer, "assistant"))
        added = run.state.unstored
        if (
            added
            and added[-1].role == "assistant"
            and [m.content for m in ending] in ([], [added[-1].content])
        ):
            ending = [run.state.messages.pop()]  # the answer was given to `add`
        if not ending or ending[-1].role != "assistant":
            raise InputError(
                "turn.reply needs the assistant's answer, or text given to turn.write before it."
            )
        if metadata is not None:
            ending[-1] = replace(ending[-1], metadata=ending[-1].metadata | checked_metadata(metadata))
        return run.commit(ending, done=True)

    areply = async_twin(reply)

    def __enter__(self) -> Self:
        run = self._new_run()
        try:
            while ahead := run.try_begin():
                signal, seconds = self._pause(run, ahead)
                wait([signal], seconds)
        except BaseException as error:
            run.report(error)
            run.lease.release()
            raise
        self._run = run
        return self

    async def __aenter__(self) -> Self:
        from galpi.threads import in_order, in_thread, signalled

        run = self._new_run()
        try:
            async with in_order((id(self._engine), self._request.user, self._request.conversation)):
                ahead = await in_thread(run.try_begin)
            while ahead:
                await signalled(*self._pause(run, ahead))
                ahead = await in_thread(run.try_begin)
        except BaseException as error:
            run.report(error)
            await in_thread(run.lease.release)
            raise
        self._run = run
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        run = self._entered
        if run.answer:
            run.report(error)
            return
        cause = error or InputError("The turn ended without turn.reply(), so it has no answer.")
        if run.lease.ended:  # its Memory was closed
            run.report(cause)
        else:
            outside_collector(lambda: self._give_up(run, cause))
        if error is None:
            raise cause

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self.answer:
            self.__exit__(kind, error, traceback)  # no I/O is left
        else:
            await async_twin(self.__exit__)(kind, error, traceback)

    @property
    def _entered(self) -> TurnRun:
        if self._run is None:
            raise InputError("Enter the turn first: `with chat.turn(...) as turn:`.")
        return self._run

    def _new_run(self) -> TurnRun:
        if self._run:
            raise InputError("A turn runs once. Call chat.turn() again.")
        return TurnRun(self._engine, self._request)

    def _pause(self, run: TurnRun, ahead: str) -> tuple[Future[None], float]:
        """What to wait for before the next try, and for how long. Raises once the timeout has passed."""
        left = run.lease.began + self._timeout - time.monotonic()
        if left <= 0:
            raise BusyError(
                f"Another turn held the conversation {run.request.conversation!r} for over "
                f"{self._timeout:g} seconds. Try again, or raise the timeout."
            )
        signal, seconds = run.lease.pause_behind(ahead)
        return signal, min(seconds, left)

    def _is_open(self) -> bool:
        """False on a replay, where all that the caller does is ignored. Raises if the turn has ended."""
        run = self._entered
        if run.replayed:
            return False
        if run.lease.ended:
            run.engine.check_open()
            raise InputError("This turn has ended. Start another with chat.turn().")
        return True

    def _partial_text(self) -> list[Message]:
        return [Message("assistant", clean_text("".join(self._written)))] if self._written else []

    def _checked(self, messages: list[Message]) -> list[Message]:
        """Refuse what cannot come next. Text written before a call becomes part of its message."""
        unit = last_unit(self._entered.state.messages)
        for message in messages:
            if message.role not in ("assistant", "tool"):
                raise InputError(
                    f"A turn takes the assistant's messages and tool results, not a {message.role} message."
                )
            if message.role == "tool" and not answers_waiting_calls(unit, [message]):
                raise InputError(
                    f"No call with the id {message.tool_call_id!r} is waiting for a result. "
                    "Give the assistant's message with the call to turn.add() first."
                )
            unit = last_unit([*unit, message])
        if self._written and messages and messages[0].tool_calls and not messages[0].text:
            messages[0] = with_content(messages[0], (Text(self._partial_text()[0].text), *messages[0].parts))
        return messages

    def _give_up(self, run: TurnRun, cause: BaseException) -> None:
        """End a turn that has no answer, keeping what a retry can use."""
        self._written[:0] = self._before_calls  # calls with no result are dropped, but not the text shown
        try:
            run.interrupt(self._partial_text())
        except GalpiError as failure:
            cause.add_note(f"The interrupted turn could not be stored: {failure}")
        finally:
            run.lease.release()
            run.report(cause)
