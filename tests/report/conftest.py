import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from eventstore._report import write_report
from tests.report.reader import Reader
from tests.report.served import serving

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Not for the session: Playwright keeps an event loop running, in which async tests cannot start.
@pytest.fixture(scope="package")
def browser():
    found = os.environ.get("EVENTSTORE_TEST_CHROMIUM") or next(
        filter(None, map(shutil.which, BROWSERS)), None
    )
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "no Chromium: put one on PATH, or set EVENTSTORE_TEST_CHROMIUM"
        )
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=found, args=OFFLINE)
        yield launched.new_context(viewport={"width": 1280, "height": 900})
        launched.close()


@pytest.fixture
def browse(browser):
    """Opens a file. The test fails if its page logs an error or asks for anything else."""
    page = browser.new_page()
    page.set_default_timeout(20_000)
    troubles, opened = [], []
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: request.url in opened or troubles.append(request.url))

    def open_file(path):
        opened.append(path.as_uri())
        page.goto(path.as_uri())
        assert not troubles
        return Reader(page, troubles)

    yield open_file
    page.close()
    assert not troubles


@pytest.fixture
def report(store, browse, tmp_path):
    def open_report(*streams):
        write_report(store, streams, tmp_path / "report.html")
        return browse(tmp_path / "report.html")

    return open_report


@pytest.fixture
def stretch(store, browse, tmp_path):
    def open_report(*streams, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        write_report(store, streams, path, **options)
        return browse(path)

    return open_report


@pytest.fixture
def console(store, browser):
    """Opens a view of the store's console. The test fails if a page throws or looks elsewhere."""
    page = browser.new_page()
    page.set_default_timeout(20_000)
    troubles = []
    with serving(store) as url:
        page.on("pageerror", troubles.append)
        page.on("console", lambda log: "Failed to load" in log.text or troubles.append(log.text))
        page.on("request", lambda request: request.url.startswith(url) or troubles.append(request))

        def open_view(address=""):
            page.goto(url + address)
            return Reader(page, troubles).settled()

        yield open_view
        page.close()
    assert not troubles
