import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.page import Tab
from tests.support.programs import require_program


@pytest.fixture(scope="module")
def browser():
    chromium = require_program("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def context(browser):
    """Tabs share the HTTP cache, but not session storage."""
    return browser.new_context(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def open_tab(context, server):
    """A script error or a content security policy violation fails the test."""
    tabs = []

    def create_tab(url=None):
        tabs.append(Tab(context, url or f"{server.url}/"))
        return tabs[-1]

    yield create_tab
    for tab in tabs:
        tab.page.close()
    assert [error for tab in tabs for error in tab.errors] == []


@pytest.fixture
def tab(open_tab):
    tab = open_tab()
    tab.block_reports()
    expect(tab.get_button("Pregnancy")).to_be_visible()
    return tab
