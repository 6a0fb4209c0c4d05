"""The machine's own Chromium under Playwright, making no connection that a page does not ask for."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=PROGRAM, args=FLAGS) as browser,
    ):
        yield browser


def sign_in(page, server, credential):
    page.goto(f"{server.url}/inspector/sign-in#token={credential}")
    page.wait_for_selector("form[action$=sign-out]")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def submit(page, name, within=None):
    with page.expect_navigation():
        press(within or page, name)


def confirm(page, name):
    submit(page, name, page.locator(":popover-open"))


def follow(page, link):
    with page.expect_navigation():
        page.locator(link).first.click()


def tab_to(page, target):
    """Press Tab until this has the focus."""
    for _ in range(150):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}.")
