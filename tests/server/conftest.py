import shutil
import socket
from types import SimpleNamespace

import pytest

from tests.support.crawling import open_driver
from tests.support.library import shared_library
from tests.support.serving import hostile_sites, serving
from warcmill.cli.demo import LoopbackWeb
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.index import index
from warcmill.server.app import listen, url_of


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    return shared_library(tmp_path_factory)


@pytest.fixture(scope="session")
def client(library):
    with serving(library.location) as connected:
        yield connected


@pytest.fixture
def copy(library, tmp_path):
    """Of the library, for a test that changes it."""
    return shutil.copytree(library.location, tmp_path / "crawl")


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A served crawl with requisites. `live` is a socket of ours that stands for the live web."""
    folder = tmp_path_factory.mktemp("hostile")
    with socket.create_server(("127.0.0.1", 0)) as live, listen("127.0.0.1", 0) as listener:
        with LoopbackWeb(hostile_sites(url_of(live), url_of(listener))) as web:
            choices = {"requisites": True, "rounds": 4, "rules.exclude": [r"//127\.0\.0\.1"]}
            driver = open_driver(folder, web, choices)
            crawl_loop(driver, [web.url("shop.test"), web.url("slow.test")])
            index(driver)
        with serving(folder, listener=listener) as connected:
            yield SimpleNamespace(client=connected, url=web.url, live=live, store=driver.crawl.store)
