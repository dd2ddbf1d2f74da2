from contextlib import closing
from types import SimpleNamespace

import pytest

from warcmill.config import sources
from warcmill.config.settings import RenderSettings
from warcmill.errors import UsageError
from warcmill.fetch.render.chromium.browser import Browser
from warcmill.fetch.render.installation import find_browser


@pytest.fixture(scope="session")
def chromium():
    """The settings that turn rendering on. The pages are our own, and many containers have no room for a sandbox."""
    try:
        find_browser(RenderSettings())
    except UsageError as error:
        pytest.skip(str(error))
    return {"render.shells": True, "render.sandbox": False, "render.browsers": 1}


@pytest.fixture(scope="package")
def browser(chromium):
    """One for all tests, lent also to their crawls' tasks, since its start costs more than two pages do."""
    settings = sources.build(chromium | {"max_bytes": 100_000, "render.max_events": 24})
    with closing(Browser(settings)) as browser, pytest.MonkeyPatch.context() as patch:
        lent = SimpleNamespace(render=lambda *page: browser.render(*page), close=lambda: None)
        for borrower in "renderer", "standalone":
            patch.setattr(f"warcmill.fetch.render.{borrower}.Browser", lambda _: lent)
        patch.setattr("warcmill.fetch.render.chromium.browser.try_browser", lambda _: None)
        yield browser


@pytest.fixture(scope="module")
def rendering(chromium, browser):
    """The settings of a crawl in this process."""
    return chromium
