"""A real pywb shows each page as it was at each of three crawls, whichever kind of revisit that crawl stored."""

import subprocess
import time

import pytest

from tests.support.crawling import run_crawl
from tests.support.readers import TOOLS, configure_pywb, pywb
from warcmill.archive.lookup import Archive, Query
from warcmill.cli.demo import LoopbackWeb, Reply, html, links, redirect, static_site
from warcmill.storage import open_store

CRAWLS = "first", "second", "third"


def tagged(words):
    return html(f"<p>{words}", headers=[("ETag", f'"{words}"')])


UNMODIFIED = Reply(304, [("Cache-Control", "max-age=60")])
PAGES = {
    "/tagged": [tagged("tagged"), UNMODIFIED, UNMODIFIED],
    "/same": [html("<p>same")] * 3,
    "/edited": [tagged("draft"), tagged("final"), UNMODIFIED],
    # Its redirect has the same key in the index, and mostly the same second.
    "/docs/": [tagged("docs"), UNMODIFIED, UNMODIFIED],
}
SHOWN = {
    "/tagged": ["tagged"] * 3,
    "/same": ["same"] * 3,
    "/edited": ["draft", "final", "final"],
    "/docs/": ["docs"] * 3,
}


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recrawled")
    site = static_site(PAGES | {"/": links("/tagged", "/same", "/edited", "/docs"), "/docs": redirect("/docs/")})
    with LoopbackWeb({"a.test": site}) as web:
        for collection in CRAWLS:
            run_crawl(folder, web, {"collection": collection, "auto.index": True}, recrawl=collection != "first")
            time.sleep(1)  # An index has whole seconds.
    return folder, web


@pytest.fixture(params=["our index", "its own index"])
def get(request, crawl, tmp_path):
    folder, _ = crawl
    if request.param == "our index":
        configure_pywb(tmp_path, folder)
    else:
        for number, file in enumerate(folder.glob("crawl-data/*/segments/*/*/*.warc.gz")):
            (tmp_path / f"{number}.warc.gz").symlink_to(file)  # The subsets share their files' names.
        for words in ["init", "ours"], ["add", "ours", *tmp_path.glob("*.warc.gz")]:
            subprocess.run([TOOLS / "pywb/bin/wb-manager", *words], cwd=tmp_path, check=True)
    with pywb(tmp_path) as get:
        yield get


def test_pywb_replays_each_page_after_each_recrawl(crawl, get):
    folder, web = crawl
    archive, revisits = Archive(open_store(str(folder))), set()
    for path, shown in SHOWN.items():
        url = web.url("a.test", path)
        entries = [entry for entry in archive.search(Query(url, "exact")) if entry.url == url]
        revisits |= {entry.status for entry in entries if entry.is_revisit}
        for entry, words in zip(entries, shown, strict=True):
            raw, rewritten = (get(f"{entry.timestamp}{mode}/{url}") for mode in ("id_", "mp_"))
            assert (raw.status_code, raw.content) == (200, archive.read(entry).response.body), entry
            assert rewritten.status_code == 200 and f"<p>{words}" in rewritten.text, entry
            assert rewritten.headers["Content-Type"].startswith("text/html")
    assert revisits == {200, 304}
