import re
from pathlib import Path
from string import Formatter

import httpx
import pytest
from fastapi import FastAPI

from galpi.context.trace import REASONS
from galpi.server import inspector
from galpi.server.inspector.language import GENERAL_REASONS, KOREAN
from tests.dialogue import U, filler, say, texts
from tests.inspector.visiting import found, visiting
from tests.serving import listening

CHAT = {"user": "jimin", "conversation": "c"}
LISTED = r'class="cover"[^>]*>(.*?)</a>'
SAID = r'<article[^>]*>\s*<p class="text"[^>]*>(.*?)</p>'


@pytest.fixture
def client(server):
    with visiting(server, server.key) as client:
        yield client


def pages(client, page, label):
    """This page, and each that the link with this label leads on to."""
    seen = [page]
    while link := found(rf'href="/inspector([^"#]*)[^"]*">[← ]*{label}', seen[-1]):
        seen.append(client.get(link[0]))
    return seen


def joined(pattern, pages):
    assert len(pages) > 1
    return [text for page in pages for text in found(pattern, page)]


def test_users_are_paged_and_found_by_the_start_of_their_id(client, memory):
    ids = ["a", "u", *(f"u/{n:02}" for n in range(24)), "z"]
    for id in ids:
        memory.conversation("c", user=id).add(U("Hello."))
    assert joined(LISTED, pages(client, client.get("/"), "Next")) == ids
    assert joined(LISTED, pages(client, client.get("/?prefix=u"), "Next")) == ids[1:-1]
    assert found(LISTED, client.get("/?prefix=q")) == []


def test_conversations_and_facts_are_paged(client, memory):
    names = [f"item {n}" for n in range(25)]
    for name in names:
        memory.conversation(name, user="talks").add(U(name))
        memory.user("knows").remember(name)
    assert joined(LISTED, pages(client, client.get("/user?user=talks"), "Older")) == names[::-1]
    facts = pages(client, client.get("/user?user=knows"), "Older")
    assert joined(r"<blockquote[^>]*>(item \d+)", facts) == names[::-1]


def test_messages_are_paged_both_ways_and_each_can_be_sought(client, chat):
    stored = chat.add(filler(38))
    back = pages(client, client.get("/conversation", params=CHAT), "Older")
    assert joined(SAID, back[::-1]) == joined(SAID, pages(client, back[-1], "Newer")) == texts(chat)
    for message in (stored[0], stored[1], stored[40], stored[-1]):
        page = client.get("/conversation", params=CHAT | {"at": message.id})
        assert found(r'sought">\s*<p[^>]*>(.*?)</p>', page) == [message.text]


def test_a_turn_older_than_the_chart_still_shows_its_trace(client, chat, monkeypatch):
    monkeypatch.setattr(inspector.routes.conversations, "CHARTED_TURNS", 16)
    for n in range(30):
        say(chat, f"Question {n}?", "Yes.")
    question = chat.messages()[2]
    page = client.get("/conversation", params=CHAT | {"at": question.id})
    assert found(r'class="figure">(\d+) of', page) == [str(chat.trace(question).tokens)]


@pytest.mark.parametrize("key", [None, "drink"])
def test_editing_a_fact_leaves_one_and_a_refused_text_loses_nothing(client, memory, key):
    user = memory.user("jimin")
    user.remember("Likes to drink tea", key)
    for text, status, kept in (
        ("x" * 3000, 400, "Likes to drink tea"),
        ("Likes to drink TEA", 303, "Likes to drink TEA"),
        ("Likes to drink coffee", 303, "Likes to drink coffee"),
    ):
        query, form = {"user": "jimin", "fact": user.facts()[0].id}, {"text": text, "seal": client.seal}
        assert client.post("/fact/edit", params=query, data=form).status_code == status
        assert [(fact.text, fact.key) for fact in user.facts()] == [(kept, key)]


def test_an_edited_fact_stays_in_its_conversation(client, memory, chat):
    say(chat, "I live in Busan.", "OK")
    memory.flush()
    query = {"user": "jimin", "fact": memory.user("jimin").facts()[0].id}
    client.post("/fact/edit", params=query, data={"text": "Lives in Jeju", "seal": client.seal})
    assert "Jeju" in str(chat.context("Hello").messages)
    assert "Jeju" not in str(memory.conversation("other", user="jimin").context("Hello").messages)


def test_bad_addresses_get_a_page_that_says_why(client, chat):
    chat.add(U("Hello."))
    for address, status, reason in (
        ("/user", 400, "user"),
        ("/user?user=%00", 400, "NUL"),
        ("/user?user=jimin&skip=-1", 400, "skip"),
        ("/conversation?user=jimin&conversation=gone", 404, "no such conversation"),
        ("/message?user=jimin&conversation=c&message=<b>", 404, "no message '<b>'"),
    ):
        page = client.get(address)
        assert page.status_code == status and reason in found('role="alert">(.*?)</p>', page)[0]


def test_the_language_follows_the_browser_until_one_is_chosen(client):
    def language(address):
        return found('<html lang="(..)"', client.get(address, headers={"Accept-Language": "fr,ko-KR;q=0.8"}))

    assert language("/") == language("/?lang=xx") == ["ko"]
    assert language("/?lang=en") == language("/") == ["en"]


def test_every_wording_has_its_korean_with_the_same_blanks():
    def blanks(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name}

    templates = "".join(path.read_text("utf-8") for path in Path(inspector.__file__).parent.rglob("*.html"))
    wordings = {text for _, text in re.findall(r"""\b_\((["'])(.+?)\1[,)]""", templates)}
    wordings |= {text for part, _, reason in REASONS.values() for text in (part, reason)}
    wordings |= set(GENERAL_REASONS.values())
    assert len(wordings) > 100 and wordings - KOREAN.keys() == set()
    assert [text for text, korean in KOREAN.items() if blanks(text) != blanks(korean)] == []


def test_links_and_the_cookie_follow_a_path_prefix(server, memory):
    outer = FastAPI()
    outer.mount("/memory/inspector", inspector.create_inspector(memory, server.app.state.keyring))
    with listening(outer) as url, httpx.Client(base_url=f"{url}/memory/inspector", trust_env=False) as client:
        home = client.post("/sign-in", data={"credential": server.key}, follow_redirects=True)
    links = found('(?:href|src|action)="(/[^"]*)"', home.raise_for_status())
    assert links and all(link.startswith("/memory/inspector/") for link in links)
