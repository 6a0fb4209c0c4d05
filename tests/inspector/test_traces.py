"""A developer looks into a bad answer at turn 150 of 200."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from galpi import Memory, Policy
from galpi.messages.transcript import chat_text
from tests.context.test_sent_again import prose
from tests.dialogue import A, T, U, calls, filler, say
from tests.inspector.chromium import follow, sign_in, submit, tab_to

CHAT = "conversation?user=jimin&conversation=c"


def talk(memory, turns, budget=None):
    """Returns what each turn was sent."""
    rng = random.Random(7)
    chat = memory.conversation("c", user="jimin")
    sent = []
    for number in range(1, turns + 1):
        with chat.turn(f"Question {number}. {prose(rng, 2)}", budget=budget) as turn:
            sent.append(turn.context)
            turn.reply(prose(rng, 4))
        memory.flush()
    return sent


def go_to_turn(page, number):
    page.get_by_label("Go to turn").fill(str(number))
    submit(page, "Go")


def shown_messages(page):
    return page.locator("#sent .text").all_text_contents()


def test_an_old_turn_is_found_and_shows_the_summary_that_it_was_sent(page, memory, chat):
    sent = talk(memory, 200, budget=1_000)
    page.goto(CHAT)
    expect(page.locator("#usage .axis").last).to_have_text("200")
    go_to_turn(page, 150)
    expect(page.locator("#trace h2")).to_contain_text("Turn 150")
    expect(page.locator(".turn.selected")).to_contain_text("Question 150.")
    expect(page.locator("#usage .selected title")).to_contain_text("Turn 150")
    expect(page.locator("#trace .warning")).to_have_count(0)
    [summary] = [entry.content for entry in sent[149].trace.entries if entry.part == "summary"]
    assert summary not in chat.summary
    assert page.locator("tr.part-summary .text").all_text_contents() == summary.splitlines()
    assert shown_messages(page) == list(map(chat_text, sent[149].messages))

    go_to_turn(page, 3)  # before the 120 turns that were charted
    expect(page.locator("#usage .selected title")).to_contain_text("Turn 3 ")
    assert shown_messages(page) == list(map(chat_text, sent[2].messages))


def test_a_recalled_row_shows_the_sentence_that_was_recalled(page, chat):
    opening = "At first we refused to pay anything in advance. "
    deep = "In the end the deposit for the marquee was 350 euros."
    chat.add([U(f"{opening}{prose(random.Random(1), 40)} {deep}"), A("Noted."), *filler(40)])
    with chat.turn("How much was the marquee deposit?", budget=500) as turn:
        turn.reply("350 euros.")
    page.goto(CHAT)
    row = page.locator("tr.part-recalled", has_text=deep)
    expect(row.get_by_text(deep)).to_be_visible()
    expect(row).not_to_contain_text(opening)
    with page.expect_navigation():
        row.get_by_role("link", name="Source").click()
    expect(page.locator(".sought")).to_contain_text(opening)


def test_by_keyboard_a_row_opens_in_full_and_recent_messages_are_marked(page, memory):
    sent = talk(memory, 14, budget=700)
    page.goto(CHAT)
    tab_to(page, page.get_by_label("Go to turn"))
    page.keyboard.type("13")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    tab_to(page, page.get_by_role("link", name="Previous turn"))
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator("#trace h2")).to_contain_text("Turn 12")

    [recent] = [entry for entry in sent[11].trace.entries if entry.part == "recent"]
    text = page.locator("tr.part-recent .text")
    expect(text).to_be_hidden()
    tab_to(page, page.locator("tr.part-recent summary"))
    page.keyboard.press("Enter")
    expect(text).to_be_visible()
    assert text.text_content() == recent.content
    expect(page.locator(".message.part-recent")).to_have_count(recent.messages)
    expect(page.locator(".message.part-recent.user").last).to_contain_text("Question 11.")

    tab_to(page, page.locator("#sent summary"))
    page.keyboard.press("Enter")
    expect(page.locator("#sent .text").last).to_be_visible()


def test_a_turn_with_a_tool_call_counts_once(page, chat):
    say(chat, "Hello")
    with chat.turn("Look it up.") as turn:
        turn.reply(calls("a"))
    with chat.turn(T("a", "It is 4711.")) as turn:
        turn.reply("4711.")
    say(chat, "Thanks")
    page.goto(CHAT)
    expect(page.locator("#usage .bar")).to_have_count(3)
    expect(page.locator("#usage .axis")).to_have_text(["1", "2", "3"])
    expect(page.locator(".turn-number")).to_have_text(["Turn 1", "Turn 2", "Turn 3"])
    go_to_turn(page, 2)
    expect(page.locator("tr.part-calls")).to_contain_text("It is 4711.")


@pytest.mark.parametrize(("preset", "budget"), [("auto", 2_000), ("summary", 1_500), ("tiered", 600)])
def test_a_trial_shows_what_running_with_its_settings_would_send(page, memory, preset, budget):
    question = "How long did the tax form take?"
    talk(memory, 33, budget=1_000)
    with Memory(":memory:", policy=getattr(Policy, preset)(budget=budget)) as running:
        talk(running, 33)
        expected = running.conversation("c", user="jimin").context(question)
    page.goto(CHAT)
    follow(page, "a:text-is('Try a question')")
    page.get_by_label("Question").fill(question)
    page.get_by_label("Budget").fill(str(budget))
    page.select_option("select", preset)
    submit(page, "Build the context")
    assert shown_messages(page) == list(map(chat_text, expected.messages))
    expect(page.locator("#trace .figure")).to_have_text(f"{expected.tokens:,} of {budget:,} tokens")
    expect(page.locator("#differences")).to_contain_text("The summary was made again")


def test_notes_plans_facts_and_what_was_hidden_show_with_their_sources(page, phone, server, memory, chat):
    monday = datetime(2026, 3, 2, 9, tzinfo=UTC)
    memory.user("jimin").consent(True)
    memory.conversation("earlier", user="jimin").add(
        [
            *(U("I'm allergic to peanuts."), A("Noted.")),
            *(U("The dentist appointment is on Friday."), A("Good luck.")),
            *(U("Help me choose between a gravel bike and a road bike."), A("Take the gravel bike.")),
        ],
        at=monday,
    )
    memory.flush()
    for said in ("What do I have planned this week?", "Forget that I'm allergic to peanuts."):
        with chat.turn(said, at=monday + timedelta(days=1)) as turn:
            turn.reply("All right.")
    page.goto(CHAT)
    expect(page.locator("tr.left-out", has_text="hidden")).to_contain_text("allergic to peanuts")

    go_to_turn(page, 1)
    expect(page.locator("#trace .warning")).to_have_count(0)
    expect(page.locator("tr.part-due")).to_contain_text("2026-03-06 Friday")
    expect(page.locator("tr.part-note")).to_contain_text("2026-03-02 user: ")
    fact = page.locator("tr.part-profile li", has_text="peanuts")
    expect(fact).to_contain_text("2026-03-02")

    sign_in(phone, server, server.key)
    phone.goto(page.url)
    expect(phone.locator("#trace h2")).to_contain_text("1번째 턴")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 375

    with page.expect_navigation():
        fact.get_by_role("link", name="Source").click()
    expect(page.locator(".sought")).to_contain_text("I'm allergic to peanuts.")
