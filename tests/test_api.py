import subprocess
import sys

import pytest

import warcmill
from tests.support.crawling import loopback_choices
from tests.support.library import PICTURE, shared_library, sites
from warcmill.cli.demo import LoopbackWeb


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return shared_library(tmp_path_factory)


def test_importing_loads_nothing():
    code = "import sys, warcmill; print(*(name for name in sys.modules if name.startswith(('warcmill.', 'pyarrow'))))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
    assert [getattr(warcmill, name).__name__ for name in warcmill.__all__] == warcmill.__all__


def test_pages(library):
    crawl = warcmill.Crawl(library.location)
    assert {page.title for page in crawl.pages()} >= {"Harbour", "Tuesday", "Hidden"}
    (page,) = crawl.pages("language = 'deu'")
    assert (page.url, page.status, page.soup.h1.string) == (library.url("de.port.test"), 200, "Hafen")
    assert page.headers["content-TYPE"] == "text/html; charset=utf-8"
    assert "Imprint" in page.text
    assert "Imprint" not in page.main_text


def test_get(library):
    crawl = warcmill.Crawl(library.location)
    picture = crawl.get(library.url("port.test", "/boat.png"))
    assert (picture.body, picture.mime, picture.text) == (PICTURE, "image/png", "")
    assert crawl.get(library.url("port.test", "/news"), "2001").title == "Monday"
    assert crawl.get("nowhere.test") is None


def test_sql(library):
    crawl = warcmill.Crawl(library.location)
    found = crawl.sql("SELECT count(*) AS n FROM urls WHERE host = $host", {"host": "other.test"})
    assert found.to_pylist() == [{"n": 2}]
    with pytest.raises(warcmill.UsageError, match="The tables are urls"):
        crawl.sql("SELECT * FROM nothing")


def test_a_crawl_on_spark(tmp_path):
    with pytest.raises(warcmill.UsageError, match="no crawl"):
        warcmill.Crawl(tmp_path)
    with LoopbackWeb(sites()) as web:
        crawl = warcmill.crawl(web.url("de.port.test"), tmp_path, loopback_choices(web) | {"auto.index": True})
    assert [page.title for page in crawl.pages()] == [crawl.get(web.url("de.port.test")).title] == ["Hafen"]
