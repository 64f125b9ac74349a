"""Fixtures for real processes: the server, Chromium, PostgreSQL and Redis."""

import pytest

from tests.support.programs import program

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One `stowplan serve` with the demo, shared by all tests: give what you add to it a name of its own."""
    from tests.support.server import Server

    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    # Not for the whole session: while Playwright's event loop runs, Django refuses database calls.
    from playwright.sync_api import sync_playwright

    executable = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET_FLAGS)


@pytest.fixture
def page(browser, server):
    """A page signed in as the admin. The test fails on a console error, unless it removes it from `page.errors`."""
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    options = {"base_url": server.url, "viewport": {"width": 1440, "height": 900}}
    with browser.new_context(storage_state=server.browser_state, **options) as context:
        context.set_default_timeout(60_000)
        if server.browser_state is None:
            with context.new_page() as door:
                door.goto(server.sign_in_link)
                door.get_by_role("button", name="Sign in").click()
                door.wait_for_url("/")
            server.browser_state = context.storage_state()
        page = context.new_page()
        page.errors = []
        page.on("console", lambda message: page.errors.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        yield page
        assert page.errors == []


@pytest.fixture(scope="session")
def postgres():
    from tests.support.services import Postgres

    with Postgres() as running:
        yield running


@pytest.fixture
def redis(tmp_path):
    from tests.support.services import Redis

    with Redis(tmp_path) as running:
        yield running
