"""export --since, on a site that is crawled in three months."""

import gzip
import json
import shutil
from datetime import UTC, datetime
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

from tests.support.crawling import InlineEngine, open_driver
from tests.support.library import article
from tests.support.prose import words
from warcmill.cli.demo import LoopbackWeb, static_site, text
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.driver import Driver
from warcmill.jobs.export import export
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.output import Output
from warcmill.jobs.recrawl import make_all_due
from warcmill.storage import open_store

NOINDEX = '<meta name="robots" content="noindex">'
CHANGES = {"1": "changed", "2": "changed", "3": "changed", "new": "new"}


def page(seed, month, head=""):
    """Its footer is new each month, so each visit stores a new capture."""
    return article("Page", " ".join(words(seed, 120)), head, foot=" ".join(words(f"footer {month}", 8)))


def site():
    pages = {f"/{number}": [page(number, month) for month in range(3)] for number in range(4, 9)}
    pages |= {f"/{number}": [page(number, 0), page(-number - 20, 1), page(-number - 20, 2)] for number in (1, 2)}
    return pages | {
        "/3": [page(3, 0), page("other", 1), page(3, 2)],
        "/4-copy": pages["/4"],
        "/gone": [page("gone", 0), text("Gone", 410)],
        "/hidden": [page("hidden", 0), page("hidden", 1, NOINDEX)],
        "/new": [text("Not yet", 404), page("new", 1)],
    }


def exported(driver, folder, form="parquet", **options):
    return export(driver, Output(open_store(str(folder)), form), Selection(**options))


def column(folder, name):
    rows = pq.read_table(folder).to_pylist() if folder.exists() else []
    return {row["url"].rpartition("/")[2]: row[name] for row in rows}


@pytest.fixture(scope="module")
def months(tmp_path_factory):
    """After each month's crawl: a copy of the crawl, the time, and a full export."""
    folder, found = tmp_path_factory.mktemp("months"), []
    with LoopbackWeb({"a.test": static_site(site())}) as web:
        for month in range(3):
            driver = open_driver(folder / "crawl", web)
            if month:
                make_all_due(driver)
            crawl_loop(driver, [web.url("a.test", path) for path in site()])
            copy = Driver(Crawl.open(str(shutil.copytree(folder / "crawl", folder / f"crawl{month}"))), InlineEngine())
            exported(copy, corpus := folder / f"corpus{month}")
            found.append(
                SimpleNamespace(driver=copy, export=str(corpus), time=datetime.now(UTC).isoformat(), at=corpus)
            )
    return found


def test_ids_and_hashes_outlast_new_captures(months):
    def same(name):
        before, after = (column(month.at / "data", name) for month in months[:2])
        return {page for page in before if before[page] == after.get(page)}

    assert same("id") == set()
    assert same("content_hash") == {"4", "4-copy", "5", "6", "7", "8"}
    assert same("document_id") == same("content_hash") | {"1", "2", "3"}


@pytest.mark.parametrize("baseline", ["export", "time"])
def test_only_changes_are_written_and_removals_are_listed(months, tmp_path, baseline):
    card = exported(months[1].driver, tmp_path, since=getattr(months[0], baseline))
    assert column(tmp_path / "data", "change") == CHANGES
    ids = column(months[0].at / "data", "document_id")
    assert column(tmp_path / "removed", "document_id") == {name: ids[name] for name in ("gone", "hidden")}
    assert (card["changes"], card["dropped"]["unchanged"]) == ({"new": 1, "changed": 3, "removed": 2}, 6)


def test_an_export_of_changes_is_a_baseline_too(months, tmp_path):
    exported(months[1].driver, tmp_path / "second", "jsonl", since=months[0].export)
    [file] = tmp_path.glob("second/removed/*.jsonl.gz")
    assert [list(json.loads(line)) for line in gzip.decompress(file.read_bytes()).splitlines()] == [
        ["document_id", "url"]
    ] * 2
    for name, since in ("by export", str(tmp_path / "second")), ("by time", months[1].time):
        card = exported(months[2].driver, tmp_path / name, since=since)
        assert (column(tmp_path / name / "data", "change"), card["changes"]["removed"]) == ({"3": "changed"}, 0)


def test_a_page_that_has_changed_back_is_unchanged(months, tmp_path):
    exported(months[2].driver, tmp_path, since=months[0].time)
    assert set(column(tmp_path / "data", "change")) == {"1", "2", "new"}


def test_before_the_crawl_began_everything_is_new(months, tmp_path):
    assert exported(months[0].driver, tmp_path, since="2001-01-01")["changes"] == {
        "new": 11,
        "changed": 0,
        "removed": 0,
    }


def test_a_duplicate_is_removed_only_if_the_earlier_corpus_had_it(months, tmp_path):
    for baseline, removed in ("export", {"4-copy", "gone", "hidden"}), ("time", {"gone", "hidden"}):
        card = exported(months[1].driver, tmp_path / baseline, since=getattr(months[0], baseline), duplicates=False)
        assert (column(tmp_path / baseline / "data", "change"), card["dropped"]["duplicate_text"]) == (CHANGES, 1)
        assert set(column(tmp_path / baseline / "removed", "url")) == removed


@pytest.mark.parametrize("baseline", ["export", "time"])
def test_an_opt_out_removes_its_pages(months, tmp_path, baseline):
    crawl = Crawl.open(str(shutil.copytree(months[0].driver.crawl.store.location, tmp_path / "crawl")))
    optouts.add(crawl.store, "a.test", "asked by e-mail")
    card = exported(Driver(crawl, InlineEngine()), tmp_path / "out", since=getattr(months[0], baseline))
    assert (card["documents"], card["changes"]["removed"]) == (0, 11)


def test_an_export_that_cannot_be_a_baseline_is_refused(months, tmp_path):
    earlier = shutil.copytree(months[0].at, tmp_path / "earlier")
    with pytest.raises(UsageError, match="another folder"):
        exported(months[1].driver, earlier, since=str(earlier))
    with pytest.raises(UsageError, match="same chunks"):
        exported(months[1].driver, tmp_path / "out", since=str(earlier), chunk=500)
    shutil.rmtree(earlier / "hashes")
    with pytest.raises(UsageError, match="no hashes folder"):
        exported(months[1].driver, tmp_path / "out", since=str(earlier))
    (earlier / "_SUCCESS").unlink()
    with pytest.raises(UsageError, match="not finished"):
        exported(months[1].driver, tmp_path / "out", since=str(earlier))
