"""Signing in and out, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.dialogue import U
from tests.inspector.chromium import follow, sign_in, submit
from tests.inspector.visiting import visiting


def type_credential(page, credential):
    with page.expect_navigation():
        page.locator("[name=credential]").fill(credential)
        page.keyboard.press("Enter")


def test_signing_out_works_after_another_tab_opened_a_fresh_link(phone, server):
    sign_in(phone, server, server.token("jimin"))
    second = phone.context.new_page()
    sign_in(second, server, server.token("jimin", seconds=900))
    submit(phone, "로그아웃")
    expect(phone.locator("#sign-in")).to_be_visible()
    assert phone.goto("user?user=jimin").status == 401
    submit(second, "로그아웃")
    expect(second.locator("#sign-in")).to_be_visible()
    expect(second.get_by_role("alert")).to_have_count(0)


def test_another_site_cannot_sign_anyone_out(server):
    with visiting(server, server.key) as client:
        for path in ("/sign-out", "/sign-in"):
            assert client.post(path, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        assert client.get("/").status_code == 200


@pytest.mark.parametrize("address", ["sign-in", "./"])
def test_an_expired_link_does_not_lead_to_the_user_who_was_signed_in(phone, server, memory, address):
    memory.user("minseo").remember("A private fact")
    sign_in(phone, server, server.token("minseo"))
    phone.goto(f"{address}#token={server.token('jimin', seconds=-1)}", wait_until="commit")
    expect(phone.get_by_role("alert")).to_contain_text("만료")
    for link in ("a:text-is('English')", ".brand"):
        follow(phone, link)
        expect(phone.locator("#sign-in")).to_contain_text("Sign in")
    assert phone.goto("user?user=minseo").status == 401


def test_signing_in_returns_to_the_address_asked_for(phone, server, memory):
    memory.conversation("여행 #1&2", user="a/b").add(U("Hello."))
    address = "conversation?user=a%2Fb&conversation=%EC%97%AC%ED%96%89+%231%262"
    phone.goto(address)
    type_credential(phone, "wrong")
    follow(phone, "a:text-is('English')")
    type_credential(phone, server.key)
    assert phone.url == f"{server.url}/inspector/{address}"

    follow(phone, ".message a:text-is('Edit')")
    editing = phone.url
    phone.context.clear_cookies(name="galpi_session")
    submit(phone, "Save")
    type_credential(phone, server.key)
    assert phone.url == editing


def test_signing_in_never_leads_out_of_reach(server):
    def destination(credential, asked):
        signed_in = server.http.post(
            "/inspector/sign-in", params={"next": asked}, data={"credential": credential}
        )
        return signed_in.headers["location"]

    for asked in ("//127.0.0.1:1/", "http://127.0.0.1:1/", "/../v1/users", "/\\x", "/user\nX: y"):
        assert destination(server.key, asked) == "/inspector/"
    token = server.token("jimin")
    assert destination(token, "/user?user=minseo") == destination(token, "/try?user=jimin") == "/inspector/"
    assert destination(token, "/user?user=jimin&skip=20") == "/inspector/user?user=jimin&skip=20"
