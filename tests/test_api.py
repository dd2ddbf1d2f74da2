import json
import pickle
import re
import subprocess
import sys
from collections import Counter

import pyarrow as pa
import pytest

import warcmill
from tests.support.crawling import Stored, loopback_choices
from tests.support.library import PICTURE, shared_library
from tests.support.webs import tree_site
from warcmill.cli.demo import LoopbackWeb
from warcmill.reports.tables import SCHEMAS
from warcmill.storage import open_store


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
    assert pickle.loads(pickle.dumps(page)).markdown == f"# Hafen\n\n{page.main_text}"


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


def lasting_rows(crawl, table):
    """A table's rows, without the times and the places in files, which differ from run to run."""
    rows = crawl.sql(f"FROM {table}")
    passing = re.compile("segment|capture_.*|robots")
    names = [one.name for one in rows.schema if not (pa.types.is_timestamp(one.type) or passing.fullmatch(one.name))]
    return sorted(rows.select(names).to_pylist(), key=repr)


def lasting_records(folder):
    stored, found = Stored(open_store(str(folder))), Counter()
    for subset, kind in ("warc", "request"), ("warc", "response"), ("robotstxt", "response"), ("wet", "conversion"):
        for headers, payload in stored.records(subset, kind):
            found[subset, kind, headers["WARC-Target-URI"], payload] += 1
    for _, payload in stored.records("wat", "metadata"):
        response = json.loads(payload)["Envelope"]["Payload-Metadata"].get("HTTP-Response-Metadata", {})
        found["wat", json.dumps(response.get("HTML-Metadata"))] += bool(response)
    return +found


def test_a_crawl_stores_the_same_on_spark_and_without(tmp_path):
    with pytest.raises(warcmill.UsageError, match="no crawl"):
        warcmill.Crawl(tmp_path)
    with LoopbackWeb({"a.test": tree_site(6), "b.test": tree_site(4)}) as web:
        choices = loopback_choices(web) | {"auto.index": True, "auto.dedup": True}
        on_spark = warcmill.crawl(web.seeds, tmp_path / "spark", choices)
        without = warcmill.crawl(web.seeds, tmp_path / "none", choices | {"spark.master": "none"})
    for crawl in on_spark, without:
        pages = {page.url: page.body for page in crawl.pages()}
        assert (len(pages), crawl.get(web.seeds[0]).body) == (10, pages[web.seeds[0]])
    for table in SCHEMAS.keys() - {"items"}:
        assert lasting_rows(without, table) == lasting_rows(on_spark, table), table
    records = lasting_records(tmp_path / "none")
    assert records == lasting_records(tmp_path / "spark")
    assert Counter(key[0] for key in records.elements()) == {"warc": 20, "wat": 10, "wet": 10, "robotstxt": 2}
