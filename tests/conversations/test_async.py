import asyncio
import inspect
import time
from contextlib import aclosing

import anyio
import pytest

from galpi import Conversation, Mask, Memory, Policy, User
from galpi.testing import FakeModel
from tests.dialogue import texts


async def asay(chat, question, **options):
    async with chat.turn(question, **options) as turn:
        await asyncio.sleep(0)
        return (await turn.areply(str(len(turn.messages)))).text


@pytest.mark.parametrize(
    ("kind", "without_io"),
    [(Memory, {"conversation", "user"}), (Conversation, {"turn", "turn_for", "tools"}), (User, set())],
)
def test_every_call_with_io_has_an_async_form(kind, without_io):
    methods = {name for name, _ in inspect.getmembers(kind, inspect.isfunction) if not name.startswith("_")}
    assert {name for name in methods if f"a{name}" not in methods and name[1:] not in methods} == without_io


def test_many_waiters_starve_no_one_and_keep_their_order(open_memory):
    chat = open_memory(policy=Policy.buffer()).conversation("c", user="u")

    async def main():
        return await asyncio.gather(*(asay(chat, str(n)) for n in range(100)))

    assert asyncio.run(main()) == [str(2 * n + 1) for n in range(100)]


def test_cancelling_keeps_the_part_and_frees_the_lease(chat):
    async def main():
        writing = asyncio.Event()

        async def answer():
            async with chat.turn("Tell me") as turn:
                turn.write("Once upon")
                writing.set()
                await asyncio.sleep(60)

        holder = asyncio.create_task(answer())
        await writing.wait()
        waiter = asyncio.create_task(asay(chat, "Waiting"))
        await asyncio.sleep(0.05)
        for task in (waiter, holder):
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
        await asay(chat, "Next", timeout=0)

    asyncio.run(main())
    assert [(m.text, m.interrupted) for m in chat.messages()[:3]] == [
        ("Tell me", False),
        ("Once upon", True),
        ("Next", False),
    ]


def test_a_cancellation_at_any_moment_leaves_whole_turns(chat):
    async def main():
        for n in range(60):
            task = asyncio.create_task(asay(chat, "Hi", timeout=0))
            await asyncio.sleep(n * 0.0001)
            task.cancel()
            [outcome] = await asyncio.gather(task, return_exceptions=True)
            assert isinstance(outcome, str | asyncio.CancelledError)
        await asay(chat, "Hi", timeout=0)

    asyncio.run(main())
    assert [m.role for m in chat.messages()] == ["user", "assistant"] * (len(chat.messages()) // 2)


def test_a_deadline_takes_effect_after_the_commit(open_memory):
    chat = open_memory(mask=Mask(function=lambda text: time.sleep(0.05) or text)).conversation("c", user="u")

    async def main():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.01):
                await chat.aadd("One")
        assert texts(chat) == ["One"]
        with pytest.raises(TimeoutError), anyio.fail_after(0.01):
            await chat.aadd("Two")
        assert texts(chat) == ["One", "Two"]

    asyncio.run(main())


def test_an_error_that_is_falsy_is_still_raised(open_memory):
    class Problems(Exception):
        def __len__(self):
            return 0

    def refuse(text):
        raise Problems

    with pytest.raises(Problems):
        asyncio.run(open_memory(mask=Mask(function=refuse)).conversation("c", user="u").aadd("Hi"))


def test_aask_and_astream(open_memory):
    chat = open_memory(model=FakeModel("Hello", "One two", "Three four")).conversation("c", user="u")

    async def main():
        assert await chat.aask("Hi") == "Hello"
        assert [piece async for piece in chat.astream("Count")] == ["One ", "two"]
        async with aclosing(chat.astream("More")) as pieces:
            await anext(pieces)

    asyncio.run(main())
    assert texts(chat) == ["Hi", "Hello", "Count", "One two", "More", "Three "]


def test_async_model_functions_run_on_the_callers_loop_or_without_one(open_memory):
    loops = []

    async def whole(messages, tone):
        loops.append(asyncio.get_running_loop())
        return f"{tone} answer"

    async def pieces(messages):
        yield "a"
        yield "b"

    chat = open_memory(model=whole, model_options={"tone": "dry"}, policy=Policy.window()).conversation(
        "c", user="u"
    )

    async def main():
        return await chat.aask("Hi"), asyncio.get_running_loop()

    assert asyncio.run(main()) == ("dry answer", loops[0])
    assert chat.ask("Hi") == "dry answer"
    assert list(open_memory(model=pieces).conversation("d", user="u").stream("Hi")) == ["a", "b"]
