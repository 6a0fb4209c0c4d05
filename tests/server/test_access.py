"""Who reaches what. The walks find the routes themselves, the inspector's too."""

import re
from datetime import timedelta

import jwt
import pytest
from fastapi.routing import iter_route_contexts
from starlette.routing import Mount

from galpi.server.app import Upstream
from galpi.server.auth import Keyring
from galpi.testing import FakeModel
from tests.dialogue import U
from tests.inspector.visiting import picture
from tests.serving import bearer, serving

SECRET = "7731"
OPEN = {"GET /", "GET /healthz", "GET /inspector/sign-in", "POST /inspector/sign-in", "GET /inspector/static"}
ON_NO_USER = {
    "GET /openapi.json",
    "GET /docs",
    "GET /v1/models",
    "POST /v1/messages/count_tokens",
    "GET /inspector/",
    "POST /inspector/sign-out",
}
POSTS_THAT_READ = (
    "/count_tokens",
    "/context",
    "/try",
    "/search",
    "/export",
    "/sign-out",
    "/conversation/turn",
)
FORM = {
    "text": "New.",
    "query": "order",
    "question": "Order?",
    "choice": "yes",
    "budget": "3000",
    "turn": "1",
}
BODIES = {
    "completions": {"model": "m", "user": "jimin", "messages": [{"role": "user", "content": "Order?"}]},
    "responses": {"model": "m", "user": "jimin", "input": "Order?"},
    "/v1/messages": {
        "model": "m",
        "max_tokens": 9,
        "metadata": {"user_id": "jimin"},
        "messages": [{"role": "user", "content": "Order?"}],
    },
    "count_tokens": {"model": "m", "messages": [{"role": "user", "content": "Order?"}]},
    "context": {"question": "Order?"},
    "turns": {"question": "Order?", "answer": "New."},
    "ask": {"question": "Order?"},
    "query": {"text": "When is it due?"},
    "messages": {"messages": "New."},
    "{message}": {"text": "New."},
    "{conversation}": {"title": "New"},
    "forks": {"id": "new"},
    "facts": {"text": "New."},
    "consent": {"consent": True},
    "import": [{"role": "user", "content": "New."}],
    "tools": {"id": "1", "function": {"name": "search_memory", "arguments": '{"query": "order"}'}},
    "tokens": {"user": "jimin"},
}


def routes_of(routes, prefix=""):
    for route in iter_route_contexts(routes):
        if isinstance(mount := route.original_route, Mount):
            path = prefix + mount.path
            yield from routes_of(mount.routes, path) if mount.routes else [f"GET {path}"]
        else:
            yield from (f"{method} {prefix}{route.path_format}" for method in route.methods - {"HEAD"})


class Walk:
    """Sends each route a request about jimin, which would succeed with the application's key."""

    def __init__(self, served, memory):
        self.served, self.user, self.chat = (
            served,
            memory.user("jimin"),
            memory.conversation("c", user="jimin"),
        )
        self.routes = sorted(set(routes_of(served.app.routes)) - OPEN)
        self.reset()

    def reset(self):
        self.user.erase()
        with self.chat.turn(U([{"type": "text", "text": f"My order is {SECRET}."}, picture()])) as turn:
            turn.reply(f"Order {SECRET} is on its way.")
        message = self.chat.messages()[0]
        fact = self.user.remember(f"Locker {SECRET}")
        self.ids = {"user": "jimin", "conversation": "c", "message": message.id, "fact": fact.id}

    def state(self):
        facts = [fact for fact in self.user.facts() if fact.by == "application"]
        return self.chat.messages(), self.user.conversations(), facts, self.user.consented()

    def send(self, route, credential):
        method, path = route.split()
        headers = {"Authorization": f"Bearer {credential}" if credential else "", "X-Conversation-Id": "c"}
        http = self.served.http
        body = {"json": BODIES.get(path) or BODIES.get(path.rpartition("/")[2])}
        if method == "GET":
            body = {}
        elif path.startswith("/inspector"):
            home = http.get("/inspector/", headers=headers, follow_redirects=True)
            body = {"data": FORM | {"seal": re.findall(r'name="seal" value="(\w+)"', home.text)[:1]}}
        params = self.ids | {"query": "order"}
        return http.request(method, path.format(**self.ids), params=params, headers=headers, **body)


@pytest.fixture
def walk(open_memory, memory, provider):
    with serving(open_memory(model=FakeModel()), upstream=Upstream(provider.url)) as served:
        yield Walk(served, memory)


def test_the_key_opens_every_route(walk):
    assert {"DELETE /v1/users/{user}", "POST /inspector/user/erase", "GET /metrics"} < set(walk.routes)
    for route in walk.routes:
        response = walk.send(route, walk.served.key)
        assert response.status_code < 400, (route, response.text)
        if not route.startswith("GET"):
            walk.reset()


@pytest.mark.parametrize("kind", ["none", "conversation id", "expired", "of another key", "unsigned"])
def test_without_a_key_every_route_is_refused(walk, kind):
    credential = {
        "none": None,
        "conversation id": "c",
        "expired": walk.served.token("jimin", seconds=-1),
        "of another key": Keyring("another").mint(timedelta(hours=1), user="jimin"),
        "unsigned": jwt.encode({"exp": 2**40, "read_only": False}, None, "none"),
    }[kind]
    before = walk.state()
    assert {route: s for route in walk.routes if (s := walk.send(route, credential).status_code) != 401} == {}
    assert walk.state() == before


def test_a_users_token_reaches_no_other_user(walk):
    before, token = walk.state(), walk.served.token("Jimin")
    for route in walk.routes:
        response = walk.send(route, token)
        assert route in ON_NO_USER or response.status_code == 403, route
        assert SECRET not in response.text
    assert walk.state() == before


def test_a_read_only_token_reads_all_and_changes_nothing(walk):
    before, token = walk.state(), walk.served.token(read_only=True)
    for route in walk.routes:
        status = walk.send(route, token).status_code
        assert (
            status < 400 if route.startswith("GET") or route.endswith(POSTS_THAT_READ) else status == 403
        ), route
    assert walk.state() == before


def test_a_users_token_does_all_for_its_user_but_what_is_the_applications(walk):
    token, refused = walk.served.token("jimin"), []
    for route in walk.routes:
        if "{user}" in route and walk.send(route, token).status_code >= 400:
            refused.append(route)
        walk.reset()
    assert refused == ["POST /v1/users/{user}/flush", "POST /v1/users/{user}/import"]
    lifted = walk.served.http.patch(
        "/v1/users/jimin/conversations/c", json={"retention": {}}, headers=bearer(token)
    )
    assert lifted.status_code == 403


def test_only_the_key_makes_tokens_and_each_has_a_limit(server):
    token = server.http.post("/v1/tokens", json={"user": "jimin", "read_only": True, "expires_in": 60}).json()
    caller = server.app.state.keyring.identify(token["token"])
    assert (caller.user, caller.read_only) == ("jimin", True)
    assert (
        server.http.post("/v1/tokens", json={"user": "a"}, headers=bearer(server.token())).status_code == 403
    )
    for limits in ({}, {"user": None}, {"user": ""}):
        assert server.http.post("/v1/tokens", json=limits).status_code == 400


def test_what_a_browser_sends_by_itself_does_not_open_the_api(server):
    assert server.http.get("/v1/users", auth=("", server.key)).status_code == 401
    assert server.http.post("/inspector/sign-in", data={"credential": server.key}).cookies
    cookies = "; ".join(f"{name}={value}" for name, value in server.http.cookies.items())
    assert server.http.get("/v1/users", headers={"Authorization": "", "Cookie": cookies}).status_code == 401


def test_health_needs_no_key_and_follows_the_store(server):
    assert server.http.get("/healthz", headers=bearer("wrong")).json() == {"status": "ok"}
    server.app.state.memory.close()
    assert server.http.get("/healthz").status_code == 503
