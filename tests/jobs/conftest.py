"""For a module with a function `sites` and a fixture `crawled`, the folder of their crawl."""

import shutil

import pytest

from tests.support.crawling import open_driver
from warcmill.cli.demo import LoopbackWeb


@pytest.fixture(scope="module")
def web(request):
    with LoopbackWeb(request.module.sites()) as web:
        yield web


@pytest.fixture(scope="module")
def open_copy(web, crawled, tmp_path_factory):
    """Each call gives a driver on a new copy of the crawl, for a stage to change."""

    def open_copy(choices=None):
        return open_driver(shutil.copytree(crawled, tmp_path_factory.mktemp("copy") / "crawl"), web, choices)

    return open_copy
