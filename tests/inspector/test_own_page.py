"""A user's own page, in a browser: on a phone in Korean, and by keyboard."""

import pytest
from playwright.sync_api import expect

from tests.dialogue import U, say
from tests.inspector.chromium import confirm, follow, press, sign_in, submit, tab_to
from tests.serving import serving


@pytest.fixture
def user(memory):
    return memory.user("jimin")


@pytest.fixture
def own(phone, server):
    sign_in(phone, server, server.token("jimin"))
    return phone


def row(page, text):
    return page.locator(".rows > li:not(:has(#notice))", has_text=text)


def confirms(page, words):
    notice = page.get_by_role("status")
    expect(notice).to_contain_text(words)
    expect(notice).to_be_in_viewport(ratio=1)
    expect(notice).to_be_focused()


def send_twice(page, form):
    """As a second tap does, when the first has reached the server and its answer is still on the way."""
    action, fields = form.evaluate("form => [form.action, Object.fromEntries(new FormData(form))]")
    assert page.request.post(action, form=fields).ok
    with page.expect_navigation() as navigation:
        form.locator("button").last.tap()
    assert navigation.value.status == 200


def test_consent_forgetting_and_erasing_are_confirmed_in_place(own, memory, user):
    for n in range(12):
        user.remember(f"Owns locker {n}00")
        memory.conversation(f"c{n}", user="jimin").add(U(f"Question {n}?"))
    own.reload()

    own.get_by_role("button", name="허용").scroll_into_view_if_needed()
    top = own.evaluate("scrollY")
    submit(own, "허용")
    confirms(own, "선택을 저장했습니다.")
    assert own.evaluate("scrollY") == pytest.approx(top, abs=150) and top > 1000

    press(row(own, "locker 200"), "잊기")
    confirm(own, "잊기")
    confirms(own, "잊었습니다.")
    expect(own.locator("li:has(#notice) + li")).to_contain_text("locker 100")

    press(row(own, "Question 3?"), "삭제")
    confirm(own, "삭제")
    confirms(own, "대화를 삭제했습니다.")
    expect(own.locator("li:has(#notice) + li")).to_contain_text("Question 2?")
    own.reload()
    expect(own.get_by_role("status")).to_have_count(0)

    press(own, "모두 삭제")
    confirm(own, "삭제")
    confirms(own, "모두 삭제했습니다.")
    assert not user.exists()


@pytest.mark.parametrize(("long_term", "state"), [(True, "켜짐"), (False, "꺼짐")])
def test_the_default_says_whether_memory_is_on(phone, open_memory, long_term, state):
    with serving(open_memory(long_term=long_term)) as server:
        sign_in(phone, server, server.token("jimin"))
        expect(phone.locator("[aria-pressed=true]")).to_have_text(f"앱 기본값 ({state})")
        expect(phone.locator("#consent h2")).to_contain_text(state)
        submit(phone, "거부" if long_term else "허용")
        expect(phone.locator("#consent h2")).not_to_contain_text(state)


def test_a_fact_added_while_consent_is_refused_comes_with_a_warning(own, chat):
    submit(own, "거부")
    expect(own.locator("#facts footer")).to_contain_text("쓰이지 않습니다")
    own.get_by_label("기억할 내용").fill("녹차를 좋아함")
    submit(own, "기억하기")
    confirms(own, "거부한 동안에는 쓰이지 않습니다")
    expect(row(own, "녹차")).to_contain_text("쓰이지 않음")
    assert "녹차" not in str(chat.context("안녕").messages)
    submit(own, "허용")
    expect(own.locator("#facts")).not_to_contain_text("쓰이지 않")
    assert "녹차" in str(chat.context("안녕").messages)


def test_ended_and_hidden_facts_can_be_seen_and_forgotten(own, memory, chat, user):
    for text in ("I live in Busan.", "I moved to Daejeon.", "My name is Jimin.", "Forget my name."):
        say(chat, text, "OK.")
        memory.flush()
    own.reload()
    for text, state in (("I live in Busan.", "지난 정보"), ("My name is Jimin.", "숨김")):
        fact = own.locator(".fact", has_text=text)
        expect(fact).to_contain_text(state)
        press(fact, "잊기")
        confirm(own, "잊기")
        expect(fact).to_have_count(0)
    assert [fact.text for fact in user.facts(history=True)] == ["I moved to Daejeon."]
    assert user.hidden_facts() == []


def test_a_form_that_is_sent_twice_acts_once(own, chat, user):
    chat.add(U("안녕?"))
    own.reload()
    own.get_by_label("기억할 내용").fill("녹차를 좋아함")
    send_twice(own, own.locator("#facts footer form"))
    confirms(own, "기억했습니다.")
    press(own, "수정")
    own.fill(":popover-open textarea", "홍차를 좋아함")
    send_twice(own, own.locator(":popover-open form"))
    confirms(own, "저장했습니다.")
    assert [fact.text for fact in user.facts(history=True)] == ["홍차를 좋아함"]
    for button, words in (
        ("잊기", "잊었습니다."),
        ("삭제", "대화를 삭제"),
        ("모두 삭제", "모두 삭제했습니다."),
    ):
        press(own, button)
        send_twice(own, own.locator(":popover-open form"))
        confirms(own, words)


def test_editing_a_fact_that_has_gone_says_so(own, user):
    fact = user.remember("녹차를 좋아함")
    own.reload()
    user.forget(fact)
    press(own, "수정")
    own.fill(":popover-open textarea", "홍차를 좋아함")
    confirm(own, "저장")
    confirms(own, "이미 바뀌었거나 지워진 정보입니다.")
    assert user.facts() == []


def test_saving_keeps_the_place_in_both_lists(own, memory, user):
    for n in range(35):
        user.remember(f"Owns locker {n}00")
        memory.conversation(f"c{n}", user="jimin").add(U(f"Question {n}?"))
    own.reload()
    follow(own, "#facts .pager .on")
    follow(own, "#conversations .pager .on")
    press(row(own, "locker 300"), "수정")
    own.fill(":popover-open textarea", "Owns a shed")
    confirm(own, "저장")
    confirms(own, "저장했습니다.")
    expect(own.locator("li:has(#notice) + li")).to_contain_text("Owns a shed")
    expect(row(own, "Owns a shed")).to_be_in_viewport()
    expect(own.locator("#conversations li").first).to_contain_text("Question 14?")


def test_forgetting_the_last_fact_of_a_page_shows_the_page_before(own, user):
    for n in range(21):
        user.remember(f"Owns locker {n}00")
    own.reload()
    follow(own, "#facts .pager .on")
    press(own, "잊기")
    confirm(own, "잊기")
    confirms(own, "잊었습니다.")
    expect(own.locator(".fact")).to_have_count(20)


def test_a_blank_or_long_edit_is_refused_in_the_page_s_language(own, user):
    user.remember("녹차를 좋아함")
    own.reload()
    press(own, "수정")
    field = own.locator(":popover-open textarea")
    for text, complaint in (
        ("가" * 2001, "너무 깁니다. 조금 줄여 주세요."),
        (" \n", "내용을 입력해 주세요."),
    ):
        field.fill(text)
        press(own.locator(":popover-open"), "저장")
        assert field.evaluate("field => field.validationMessage") == complaint
    field.evaluate("field => field.form.noValidate = true")  # as without the script
    confirm(own, "저장")
    expect(own.get_by_role("alert")).to_have_text("내용을 입력해 주세요.")
    follow(own, "a:text-is('돌아가기')")
    expect(own.locator(".fact")).to_contain_text("녹차를 좋아함")


def test_erasing_names_the_forks_that_still_hold_the_text(own, chat):
    chat.add(U("부산 맛집 알려 줘"))
    chat.fork("copy").update(title="다른 갈래")
    own.reload()
    press(row(own, "부산 맛집"), "삭제")
    confirm(own, "삭제")
    confirms(own, "아직 남아 있습니다")
    expect(own.locator("#notice li")).to_have_text("다른 갈래 copy")


def test_the_page_works_by_keyboard_alone(page, server, user):
    def activate(name):
        tab_to(page, page.get_by_role("button", name=name, exact=True).first)
        page.keyboard.press("Enter")

    sign_in(page, server, server.token("jimin"))
    tab_to(page, page.get_by_label("Something to remember"))
    page.keyboard.type("Likes tea\n")
    confirms(page, "Remembered.")

    activate("Edit")
    field = page.locator(":popover-open textarea")
    expect(field).to_be_focused()
    for _ in range(3):  # Cancel, Save, and round again
        page.keyboard.press("Tab")
    expect(field).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Edit")).to_be_focused()
    for key in ("Enter", "End", "s", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    confirms(page, "Saved.")
    assert [fact.text for fact in user.facts()] == ["Likes teas"]

    activate("Forget")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    confirms(page, "Forgotten.")
    activate("Refuse")
    confirms(page, "Your choice is saved.")
    assert user.consented() is False
    activate("Sign out")
    expect(page.get_by_label("API key or token")).to_be_focused()
