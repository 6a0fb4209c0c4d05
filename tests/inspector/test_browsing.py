"""Searching, reading and editing messages, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.dialogue import A, T, U, calls, filler, say, texts
from tests.inspector.chromium import confirm, follow, press, sign_in, submit, tab_to
from tests.inspector.visiting import image_at, picture

CHAT = "conversation?user=jimin&conversation=c"


@pytest.fixture
def small(phone, server):
    sign_in(phone, server, server.key)
    return phone


def search(page, query):
    page.goto("user?user=jimin")
    with page.expect_navigation():
        page.locator("[name=query]").press_sequentially(f"{query}\n")


@pytest.mark.parametrize(
    ("screen", "sentence", "query", "marked"),
    [
        ("page", "The lighthouses were painted red.", "lighthouse painting", ["lighthouses", "painted"]),
        ("small", "등대는 작년에 빨갛게 칠했습니다.", "등대", ["등대는"]),
    ],
)
def test_a_hit_opens_at_the_matched_words(request, chat, screen, sentence, query, marked):
    page = request.getfixturevalue(screen)
    padding = "Nothing 🙂 of note happened on that day. " * 120
    chat.add(filler(10))
    say(chat, "What happened?", f"{padding}{sentence} {padding}")
    chat.add(filler(10))
    search(page, query)
    expect(page.locator("mark")).to_have_text(marked)
    follow(page, ".cover")
    expect(page.locator(".thread mark")).to_have_text(marked)
    expect(page.locator(".thread mark").first).to_be_in_viewport(ratio=1)
    assert re.fullmatch(r".*&marks=[\d.-]+#sought", page.url)


def test_a_hit_in_a_tool_s_json_is_marked(page, chat):
    chat.add([U("Look it up."), calls("1"), T("1", '{"name": "Ada", "city": "Reykjavik"}'), A("Found.")])
    search(page, "reykjavik")
    follow(page, ".cover")
    expect(page.locator(".thread mark")).to_have_text(["Reykjavik"])


def test_a_search_says_when_there_are_more_hits(small, chat):
    chat.add([U(f"Parcel {n} arrived.") for n in range(45)])
    search(small, "parcel")
    expect(small.locator(".cover")).to_have_count(30)
    expect(small.locator("footer")).to_contain_text("결과가 더 있습니다")
    submit(small, "더 보기")
    expect(small.locator(".cover")).to_have_count(45)
    expect(small.locator("#hit-31")).to_be_in_viewport()
    expect(small.locator("footer")).to_have_count(0)
    follow(small, "#hit-40 .cover")
    small.go_back(wait_until="commit")
    expect(small.locator(".cover")).to_have_count(45)


def test_stored_images_are_shown_and_the_rest_is_named_in_the_page_s_language(small, server, chat):
    file = {"type": "file", "file": {"filename": "plan.pdf", "file_id": "file-1"}}
    drawing = image_at("data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>")
    [message] = chat.add(U([picture(900, 300), image_at(f"{server.url}/cat.png"), drawing, file]))
    for address in (CHAT, f"message?user=jimin&conversation=c&message={message.id}"):
        small.goto(address)
        expect(small.get_by_alt_text("이미지")).to_have_js_property("naturalWidth", 900)
        expect(small.locator(".attachment")).to_contain_text(["이미지", "이미지", "파일 plan.pdf"])
        expect(small.locator("main")).not_to_contain_text("[image]")
        assert small.evaluate("document.documentElement.scrollWidth") <= 375
    assert small.goto(f"message/image?user=jimin&conversation=c&message={message.id}&number=2").status == 404


def test_a_long_title_leaves_the_user_in_the_breadcrumb(small, chat):
    chat.add(U("Hello."))
    chat.update(title="아주 긴 제목 " * 20)
    small.goto(CHAT)
    owner = small.locator(".crumbs").get_by_text("jimin")
    expect(owner).to_be_in_viewport(ratio=1)
    assert owner.evaluate("link => link.scrollWidth <= link.clientWidth")


def test_an_unknown_user_has_no_page_to_edit(small, memory):
    memory.user("jimin").remember("Likes tea")
    assert small.goto("user?user=jimn").status == 404
    expect(small.get_by_role("alert")).to_contain_text("없는 사용자입니다")
    expect(small.locator("main form")).to_have_count(0)

    small.goto("user?user=jimin")
    memory.user("jimin").erase()
    small.get_by_label("기억할 내용").fill("Likes coffee")
    submit(small, "기억하기")
    expect(small.get_by_role("alert")).to_contain_text("없는 사용자입니다")
    assert memory.users() == []


def test_an_empty_edit_of_a_message_is_refused(small, chat):
    chat.add(U("Keep me."))
    small.goto(CHAT)
    follow(small, ".message a:text-is('수정')")
    small.fill("textarea", "  ")
    press(small, "저장")
    assert small.eval_on_selector("textarea", "field => field.validationMessage") == "내용을 입력해 주세요."
    small.eval_on_selector("textarea", "field => field.form.noValidate = true")  # as without the script
    submit(small, "저장")
    expect(small.get_by_role("alert")).to_have_text("내용을 입력해 주세요.")
    assert texts(chat) == ["Keep me."]


def test_errors_are_in_the_page_s_language(small, chat):
    chat.add(U("Hello."))
    for address in (
        "user",
        "user?user=%00",
        "user?user=jimin&skip=-1",
        "nowhere",
        "fact/add",
        "message?user=jimin&conversation=c&message=gone",
    ):
        assert small.goto(address).status >= 400
        expect(small.get_by_role("alert")).to_have_text(re.compile(r"^[가-힣 .]+$"))
    follow(small, "a:text-is('English')")
    expect(small.get_by_role("alert")).to_contain_text("no message 'gone'")


def test_editing_and_erasing_name_the_forks_that_still_hold_the_text(page, chat):
    say(chat, "I live in Leeds.", "Lovely.")
    chat.fork("copy")
    page.goto(CHAT)
    follow(page, ".message a:text-is('Edit')")
    page.fill("textarea", "I live in York.")
    submit(page, "Save")
    expect(page.locator("#notice li")).to_have_text("I live in Leeds. copy")
    press(page, "Erase")
    confirm(page, "Erase")
    follow(page, "#notice a")
    expect(page.locator(".message .text").first).to_have_text("I live in Leeds.")


def test_a_message_is_found_edited_and_deleted_by_keyboard_alone(page, chat):
    def enter(target):
        tab_to(page, target.first)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    chat.add([*filler(5), U("The locker is blue."), A("Noted."), *filler(5)])
    page.reload()
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_in_viewport()
    enter(page.locator(".cover"))
    tab_to(page, page.locator("[name=query]"))
    page.keyboard.type("locker")
    enter(page.locator("[name=query]"))
    enter(page.locator(".cover"))
    page.keyboard.press("Tab")
    expect(page.locator(".sought a:text-is('Edit')")).to_be_focused()
    enter(page.locator(":focus"))
    tab_to(page, page.locator("textarea"))
    page.keyboard.type("Yes. ")
    enter(page.get_by_role("button", name="Save"))
    expect(page.get_by_role("status")).to_have_text("Saved.")
    expect(page.locator(".sought")).to_be_in_viewport()
    assert "Yes. The locker is blue." in texts(chat)

    enter(page.locator(".sought a:text-is('Edit')"))
    tab_to(page, page.get_by_role("button", name="Delete"))
    page.keyboard.press("Enter")
    enter(page.locator(":popover-open .destructive"))
    expect(page.get_by_role("status")).to_have_text("The message is deleted.")
    assert "locker" not in str(texts(chat))
