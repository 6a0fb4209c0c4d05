from datetime import UTC, datetime, timedelta

import pytest

from galpi.server.inspector.app import ROUTERS
from tests.dialogue import U, say
from tests.inspector.visiting import picture, visiting

ROUTES = sorted(
    (method, route.path)
    for router in ROUTERS
    for route in router.routes
    for method in route.methods
    if route.path not in ("/sign-in", "/sign-out")
)
POSTS = [route for route in ROUTES if route[0] == "POST"]
JUMP = ("POST", "/conversation/turn")  # it changes nothing, but redirects
CHANGES = [route for route in POSTS if route[1] not in ("/user/search", "/user/export", "/try", JUMP[1])]
OWN_PAGE = {"/", "/user", "/user/export", "/user/consent", "/user/erase", "/conversation/erase"}
OWN_PAGE |= {"/fact/add", "/fact/edit", "/fact/forget"}


@pytest.fixture
def send(memory):
    """Sends a well-formed request about a user of its own, and says whether that user changed."""
    users = map(str, range(1000))

    def send(client, route, *, user=None, seal=None, **options):
        user = memory.user(user or next(users))
        chat = memory.conversation("c", user=user.id)
        say(chat, U([{"type": "text", "text": "A private matter."}, picture()]), "Yes.")
        fact = user.remember("A private fact")

        def state():
            return chat.messages(), [fact.text for fact in user.facts()], user.consented()

        before = state()
        query = {"user": user.id, "conversation": "c", "message": before[0][0].id, "fact": fact.id}
        form = {
            "text": "new",
            "query": "private",
            "choice": "yes",
            "question": "Hm?",
            "budget": 500,
            "turn": 1,
        }
        form["seal"] = client.seal if seal is None else seal
        response = client.request(*route, params=query, data=form, **options)
        changed = state() != before
        user.erase()
        assert response.status_code < 400 or not (changed or "private" in response.text)
        return response.status_code, changed

    return send


def status_of_reading(route):
    return 303 if route == JUMP else 200


def statuses(send, client, routes, **options):
    return {send(client, route, **options)[0] for route in routes}


def test_the_key_opens_every_route(server, send):
    with visiting(server, server.key) as client:
        for route in ROUTES:
            assert send(client, route) == (
                (303, True) if route in CHANGES else (status_of_reading(route), False)
            ), route


def test_nothing_opens_without_a_live_credential(server, send):
    with visiting(server, server.token(seconds=-1)) as client:
        assert statuses(send, client, ROUTES) == {401}


def test_a_user_s_token_opens_only_their_own_page(server, send):
    with visiting(server, server.token("jimin")) as client:
        assert client.get("/").headers["location"] == "/inspector/user?user=jimin"
        assert statuses(send, client, [route for route in ROUTES if route[1] != "/"]) == {403}
        assert {route[1] for route in ROUTES if send(client, route, user="jimin")[0] < 400} == OWN_PAGE


def test_a_read_only_token_changes_nothing_and_is_offered_nothing(server, send, memory, chat):
    with visiting(server, server.token(read_only=True)) as client:
        for route in ROUTES:
            assert send(client, route) == (403 if route in CHANGES else status_of_reading(route), False), (
                route
            )
        say(chat, "Hello.", "Hi.")
        memory.user("jimin").remember("Likes tea")
        for path in ("/user", "/conversation", "/message"):
            query = {"user": "jimin", "conversation": "c", "message": chat.messages()[0].id}
            assert "popover" not in client.get(path, params=query).raise_for_status().text


def test_a_form_needs_its_seal_and_its_origin(server, send):
    with visiting(server, server.key) as client:
        assert statuses(send, client, POSTS, seal="틀림") == {403}
        for headers in ({"Sec-Fetch-Site": "cross-site"}, {"Origin": "null"}, {"Origin": "http://["}):
            assert send(client, CHANGES[0], headers=headers) == (403, False)
            assert (
                client.post("/sign-in", data={"credential": server.key}, headers=headers).status_code == 403
            )
        assert send(client, CHANGES[0], headers={"Origin": server.url}) == (303, True)


def test_a_session_does_not_outlive_its_token(server):
    with visiting(server, server.token("jimin", seconds=60)) as client:
        session = server.app.state.keyring.identify(client.cookies["galpi_session"])
    assert session.expires <= datetime.now(UTC) + timedelta(seconds=60)


def test_pages_and_errors_forbid_outside_content_and_caching(server):
    for path in ("/inspector/", "/inspector/nowhere"):
        headers = server.http.get(path).headers
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]
        assert headers["cache-control"] == "no-store"
