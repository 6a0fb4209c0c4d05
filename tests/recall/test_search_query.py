import asyncio

import pytest

from galpi import Message
from tests.dialogue import A, U

LEAVE = [U("작년 연차 규정이 어떻게 돼?"), A("15일입니다.")]
REFUNDS = [
    U("What is the refund policy for the Aurora tent?"),
    A("Thirty days."),
    U("And after that?"),
    A("None."),
]


@pytest.mark.parametrize(
    ("history", "question", "terms"),
    [(LEAVE, "올해도 같아?", ["연차", "규정"]), (REFUNDS, "Is it the same in Canada?", ["refund", "Aurora"])],
)
def test_a_follow_up_gets_the_subjects_terms(chat, history, question, terms):
    chat.add(history)
    query = chat.query(question)
    assert query.startswith(question)
    assert all(term in query for term in terms)
    assert len(chat.messages()) == len(history)


@pytest.mark.parametrize("question", ["How do I reset a router password?", "법인카드 한도 신청 방법 알려줘"])
def test_a_whole_question_stays_as_it_is(chat, question):
    assert chat.query("And that?") == "And that?"
    chat.add(REFUNDS)
    assert chat.query(question) == question


def test_a_model_rewrites_it(open_memory):
    chat = open_memory(model=lambda _: '"올해 연차 규정"').conversation("c", user="u")
    chat.add(LEAVE)
    assert chat.query("올해도 같아?") == "올해 연차 규정"


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "As an assistant I am glad to help",
        "연차\n규정",
        Message("assistant", "올해 연차", interrupted=True),
    ],
)
def test_a_poor_rewrite_gives_way_to_the_terms(open_memory, answer):
    chat = open_memory(model=lambda _: answer).conversation("c", user="u")
    chat.add(LEAVE)
    assert chat.query("올해도 같아?").startswith("올해도 같아? ")


def test_async_queries_that_wait_for_the_model_leave_the_store_free(open_memory):
    async def main():
        waiting, answer = asyncio.Semaphore(0), asyncio.Event()

        async def model(messages):
            waiting.release()
            await answer.wait()
            return "refund policy for shoes"

        chat = open_memory(model=model).conversation("c", user="jimin")
        await chat.aadd("What is the refund policy?")
        queries = asyncio.gather(*(chat.aquery("And for shoes?") for _ in range(40)))
        try:
            async with asyncio.timeout(10):
                for _ in range(40):
                    await waiting.acquire()
                assert await chat.aexists()
        finally:
            answer.set()
        return await queries

    assert set(asyncio.run(main())) == {"refund policy for shoes"}
