import json

import pytest
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect

from tests.dialogue import A, T, U, calls, filler, say, texts
from tests.inspector.chromium import confirm, follow, press, sign_in, submit
from tests.serving import listening

MARKUP = "\"'></textarea></title><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}{0}"


def test_a_search_leads_to_a_turn_and_its_trace(page, chat):
    chat.add([U("The locker code is 4711."), A("Noted."), *filler(40)])
    with chat.turn("What is the locker code?", budget=400) as turn:
        trace = chat.trace(turn.reply("It is 4711."))
    page.reload()
    follow(page, "a:text-is('jimin')")
    page.fill("[name=query]", "locker")
    submit(page, "Search")
    follow(page, "a:has-text('What is the locker code?')")

    expect(page.locator("#trace .figure")).to_have_text(f"{trace.tokens} of 400 tokens")
    expect(page.locator("tr.part-recalled", has_text="is 4711.")).to_contain_text("matches the question")
    expect(page.locator("tr.left-out")).to_contain_text("no room in the budget")
    filled = sum(rect.bounding_box()["width"] for rect in page.locator(".budget rect").all())
    assert filled / page.locator(".budget").bounding_box()["width"] == pytest.approx(trace.tokens / 400, 0.01)
    expect(page.locator("#usage .legend")).to_contain_text(f"Full history {trace.unabridged:,}")

    page.go_back(wait_until="commit")
    expect(page.locator(".rows")).to_contain_text("The locker code is 4711.")


def test_messages_are_edited_and_deleted_and_the_trace_says_so(page, chat):
    say(chat, "\nfirst\nline", "Yes.")
    say(chat, "And then?", "No.")
    page.goto("conversation?user=jimin&conversation=c")
    expect(page.locator("#trace .warning")).to_have_count(0)
    follow(page, ".message a:text-is('Edit')")
    page.fill("textarea", page.input_value("textarea") + " 둘")
    submit(page, "Save")
    assert chat.messages()[0].text == "\nfirst\nline 둘"
    follow(page, "#usage a:last-of-type")
    expect(page.locator("tr.part-recent")).to_contain_text("Deleted or replaced since")

    follow(page, ".message a:text-is('Edit')")
    press(page, "Delete")
    confirm(page, "Delete")
    expect(page.locator(".message .text")).to_have_text(["Yes.", "And then?", "No."])
    press(page, "Erase")
    confirm(page, "Erase")
    assert not chat.exists()


def test_a_question_is_tried_at_another_budget_and_policy(page, chat):
    chat.add(filler(40))
    say(chat, "What about item 3?", "Routine.")
    before = chat.messages()
    page.goto("conversation?user=jimin&conversation=c")
    follow(page, "a:text-is('Try a question')")
    expect(page.get_by_label("Question")).to_have_value("What about item 3?")
    page.fill("[name=budget]", "200")
    page.select_option("select", "window")
    submit(page, "Build the context")
    expect(page.locator("#trace .figure")).to_contain_text("of 200 tokens")
    expect(page.locator("#sent")).to_contain_text("Answer 39")
    expect(page.locator("#sent")).not_to_contain_text("Answer 3:")
    page.select_option("select", "buffer")
    submit(page, "Build the context")
    expect(page.get_by_role("alert")).to_contain_text("but the budget is 200")
    assert chat.messages() == before


def test_a_user_looks_after_their_own_memory(page, server, memory, chat):
    say(chat, "I live in Busan.", "Lovely.")
    memory.conversation("c", user="minseo").add(U("Hello."))
    memory.flush()
    user = memory.user("jimin")
    sign_in(page, server, server.token("jimin"))
    expect(page.locator("h1")).to_have_text("What is remembered about me")

    press(page, "Edit")
    page.fill(":popover-open textarea", "Lives in Seoul")
    confirm(page, "Save")
    page.get_by_label("Something to remember").fill("Likes tea")
    submit(page, "Remember")
    assert [fact.text for fact in user.facts(history=True)] == ["Lives in Seoul", "Likes tea"]
    press(page, "Forget")
    confirm(page, "Forget")
    assert [fact.text for fact in user.facts()] == ["Lives in Seoul"]

    for label, consent in (("Allow", True), ("Refuse", False), ("App's default (off)", None)):
        submit(page, label)
        expect(page.locator("[aria-pressed=true]")).to_have_text(label)
        assert user.consented() is consent
    with page.expect_download() as download:
        press(page, "Export")
    assert json.loads(download.value.path().read_bytes())["conversations"] == user.export()["conversations"]
    press(page, "Erase everything")
    confirm(page, "Erase")
    assert memory.users() == ["minseo"]


@pytest.mark.parametrize("id", [MARKUP, "..", "a/b?c=%2F&d#e+ \n한"])
def test_markup_shows_as_text_and_any_id_can_be_reached(page, memory, id):
    def shows_as_text(where):
        expect(page.locator(where).first).to_contain_text(MARKUP[:40])
        expect(page.locator("body script, img[src=x]")).to_have_count(0)

    chat = memory.conversation(id, user=id)
    chat.add(
        [U(MARKUP, name=MARKUP, metadata={MARKUP: MARKUP}), calls("1", arguments=MARKUP), T("1", MARKUP)]
    )
    memory.user(id).remember(MARKUP)
    say(chat, MARKUP, MARKUP)
    page.reload()
    expect(page.locator(".cover")).to_have_text(id)
    follow(page, ".cover")
    shows_as_text("#facts")
    page.fill("[name=query]", MARKUP)
    submit(page, "Search")
    shows_as_text(".rows")
    follow(page, ".cover")
    for place in ("h1", ".message .text", ".message .meta", ".message.tool"):
        shows_as_text(place)
    follow(page, "a:text-is('Try a question')")
    page.get_by_label("Question").fill(MARKUP)
    submit(page, "Build the context")
    shows_as_text("#trace")
    shows_as_text("#sent")
    follow(page, ".crumbs a:last-child")
    follow(page, ".message a:text-is('Edit')")
    shows_as_text(".metadata")
    expect(page.locator("textarea")).to_have_value(MARKUP)
    page.fill("textarea", "plain")
    submit(page, "Save")
    assert chat.messages()[0].text == "plain"


def test_a_form_on_another_site_changes_nothing(page, server, chat):
    """The worst case: another port of the same host, which gets the cookie sent, and knows the seal."""
    chat.add(U("Keep me."))
    seal, other = page.input_value("[name=seal]"), FastAPI()
    form = (
        f'<form method="post" action="{server.url}/inspector/user/erase?user=jimin">'
        f'<button name="seal" value="{seal}">Go</button></form>'
    )
    other.get("/")(lambda: HTMLResponse(form))
    with listening(other) as url:
        page.goto(url)
        submit(page, "Go")
    expect(page.get_by_role("alert")).to_contain_text("did not come from this page")
    assert texts(chat) == ["Keep me."]


def test_no_credential_is_in_a_request_s_address_or_within_a_script_s_reach(page, server):
    addresses, token = [], server.token("jimin")
    page.on("request", lambda sent: addresses.append(sent.url.partition("#")[0]))
    [cookie] = page.context.cookies()
    assert server.key not in cookie["value"] and page.evaluate("document.cookie") == ""
    sign_in(page, server, token)
    assert addresses and not [address for address in [*addresses, page.url] if token in address]
    submit(page, "Sign out")
    assert page.goto("user?user=jimin").status == 401
    page.fill("[name=credential]", "wrong")
    submit(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("not accepted")


def test_pages_fit_a_phone_in_korean_and_in_the_dark(page, memory):
    long = "w" * 200
    say(memory.conversation(long, user=long), long, "네.")
    memory.user(long).remember(long)
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    follow(page, "a:text-is('한국어')")
    for link, heading in (
        (".cover", "사용자"),
        (".cover", long),
        ("a.primary", long),
        (".brand", "질문해 보기"),
    ):
        expect(page.locator("h1")).to_contain_text(heading[:50])
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        follow(page, link)
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 21, 20)")
