import os
from contextlib import contextmanager

import pytest

from tests.inspector.chromium import PROGRAM, chromium, sign_in


# Not for the session: Playwright keeps an event loop running, which would break later tests' asyncio.run.
@pytest.fixture(scope="module")
def browser():
    if not PROGRAM and not os.environ.get("GALPI_REQUIRE_BROWSER"):
        pytest.skip("There is no chromium on PATH. .ci/install-browser installs it.")
    with chromium() as browser:
        yield browser


@contextmanager
def watched_page(browser, server, **options):
    """An alert, a script error, a breach of the content policy or a request to elsewhere fails the test."""
    faults = []
    with browser.new_context(base_url=f"{server.url}/inspector/", **options) as context:
        page = context.new_page()
        page.set_default_timeout(10_000)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
    assert faults == []


@pytest.fixture
def page(browser, server):
    """A desktop in English, signed in with the key."""
    with watched_page(browser, server, locale="en-US") as page:
        sign_in(page, server, server.key)
        yield page


@pytest.fixture
def phone(browser, server):
    """A phone in Korean, not signed in."""
    screen = {"width": 375, "height": 667}
    with watched_page(
        browser, server, locale="ko-KR", viewport=screen, is_mobile=True, has_touch=True
    ) as page:
        yield page
