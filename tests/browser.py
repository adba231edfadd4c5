"""Fixtures for tests in real Chromium."""

import shutil
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or else Playwright's. It ends with the module, because Playwright
    keeps an event loop running, under which no other test could start one."""
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """Makes pages from `new_context` options. A console error or outside request is a failure."""
    faults, contexts = [], []

    def watch(request):
        address = urlsplit(request.url)
        if address.scheme not in ("data", "blob", "file") and address.hostname != "127.0.0.1":
            faults.append(f"request for {request.url}")

    def make(**options):
        contexts.append(
            browser.new_context(**{"viewport": {"width": 1280, "height": 900}, **options})
        )
        page = contexts[-1].new_page()
        page.on("console", lambda note: faults.append(note.text) if note.type == "error" else None)
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("request", watch)
        return page

    make.faults = faults  # A test that expects some takes them out.
    yield make
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(open_page):
    return open_page()


@pytest.fixture(scope="session")
def serious_violations():
    """`serious_violations(page)` lists what axe-core finds serious or critical."""

    def check(page):
        return [
            f"{found['id']}: {node['html'][:200]}"
            for found in Axe().run(page).response["violations"]
            if found["impact"] in ("serious", "critical")
            for node in found["nodes"]
        ]

    return check
