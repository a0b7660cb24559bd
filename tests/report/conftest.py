from contextlib import ExitStack, contextmanager

import needs
import pytest
from playwright.sync_api import sync_playwright

# On a busy machine, a picture of a whole long page takes more than Playwright's 30 seconds.
PATIENCE_MILLISECONDS = 180_000


@pytest.fixture(scope="module")
def browser(request):
    if request.config.getoption("--quick"):
        pytest.skip("it launches a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs.program("chromium"))


@pytest.fixture
def open_page(browser):
    """Opens a file with no network. The test fails on any console error, dialog or request."""

    @contextmanager
    def opened(path, width):
        screen = {"viewport": {"width": width, "height": 900}, "has_touch": width < 600}
        with browser.new_context(offline=True, **screen) as context:
            context.set_default_timeout(PATIENCE_MILLISECONDS)
            page, trouble, address = context.new_page(), [], path.as_uri()
            page.on("console", lambda message: trouble.append(message.text))
            page.on("pageerror", lambda error: trouble.append(error.message))
            page.on("dialog", lambda dialog: (trouble.append("a dialog"), dialog.dismiss()))
            page.on("request", lambda ask: ask.url == address or trouble.append(ask.url))
            page.goto(address)
            yield page
            assert trouble == []

    with ExitStack() as stack:
        yield lambda path, width=1280: stack.enter_context(opened(path, width))
