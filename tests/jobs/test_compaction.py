"""Compacted logs must answer as the segments' own files do, whatever happens to the crawl."""

import shutil
from contextlib import suppress
from itertools import count

import pytest

from tests.support.crawling import Stored, open_driver
from tests.support.inline_cli import command_line
from tests.support.processes import watched
from tests.support.webs import one_round, tree_site
from warcmill.cli.demo import html, redirect, static_site, text
from warcmill.crawldb.history import collect_garbage, rollback
from warcmill.crawldb.logs import COMPACTED, LOG_TABLES, Logs, log_of_file, segment_of_file
from warcmill.crawldb.parquet import read_table, to_rows
from warcmill.crawldb.segments import SEGMENTS, load_receipts
from warcmill.jobs import compact
from warcmill.jobs.fetch import fetch
from warcmill.jobs.generate import generate
from warcmill.jobs.inject import inject
from warcmill.jobs.rank import rank
from warcmill.jobs.recrawl import make_all_due
from warcmill.jobs.tables import applied_files
from warcmill.jobs.updatedb import updatedb
from warcmill.reports.audit import audit
from warcmill.reports.explain import explain
from warcmill.reports.stats import stats
from warcmill.reports.tables import connect, rows

SETTINGS = {"generate.partitions": 1, "generate.max_urls": 20, "crawldb.bucket_rows": 250, "fetch.follow": False}


def sites():
    changing = static_site({"/": [html('<a href="/old">x</a>'), html('<a href="/new">y</a>')]}, html("<p>A page"))
    return {
        "a.test": tree_site(30, fan_out=30),
        "www.a.test": changing,
        "m.test": tree_site(30, fan_out=30),
        # Its robots.txt is a request to z.test, which the log has under this host.
        "b.test": static_site({"/robots.txt": redirect("http://z.test:{port}/rules"), "/": html("<p>B")}),
        "z.test": static_site({"/rules": text("User-agent: *\nAllow: /"), "/": html("<p>Z")}),
    }


@pytest.fixture(scope="module")
def crawled(web, tmp_path_factory):
    """Three rounds that are not compacted, as an earlier format's are not, and one that waits for updatedb."""
    folder = tmp_path_factory.mktemp("crawl")
    driver = open_driver(folder, web, SETTINGS)
    inject(driver, web.seeds)
    one_round(driver)
    one_round(driver)
    make_all_due(driver)
    one_round(driver)
    generate(driver)
    fetch(driver)
    assert not driver.db.head().compacted
    return folder


@pytest.fixture(autouse=True)
def small_logs(monkeypatch):
    monkeypatch.setattr(compact, "MIN_RECEIPTS", 1)
    monkeypatch.setattr(compact, "MIN_FILE_ROWS", 50)


@pytest.fixture
def driver(open_copy):
    return open_copy(SETTINGS)


def rows_in(store, files):
    found = [
        {"segment": segment_of_file(file.key)} | row for file in files for row in to_rows(read_table(store, file.key))
    ]
    return sorted(repr(sorted(row.items())) for row in found)


def assert_copies(driver):
    """Readers get each row of the segments once, and jobs those of the segments that are part of the version."""
    store, head = driver.crawl.store, driver.db.head()
    receipts = load_receipts(store, *store.folders(SEGMENTS))
    applied = Logs([], [one for one in receipts if one.segment not in (*head.pending, *head.rolled_back)])
    for table in LOG_TABLES:
        assert rows_in(store, Logs.load(store, head).files(table)) == rows_in(store, Logs([], receipts).files(table))
        files = [file for file in applied_files(store, head) if file.table == table]
        assert rows_in(store, files) == rows_in(store, applied.files(table))


def answers(driver, web):
    crawl = driver.crawl
    with connect(crawl, LOG_TABLES) as connection:
        tables = [rows(connection, f"FROM {table} ORDER BY ALL") for table in LOG_TABLES]
    explained = [explain(crawl, web.url(host)) for host in web.sites]
    rank(driver)
    return {
        "tables": tables,
        "audits": [audit(crawl, host) for host in web.sites],
        "histories": [one["history"] for one in explained],
        "totals": [stats(crawl)[name] for name in ("pages", "requests", "bytes", "errors", "collections")],
        "ranks": {url: row["rank"] and round(row["rank"], 4) for url, row in Stored(crawl.store).urls().items()},
    }


def test_compaction_changes_no_answer(driver, open_copy, web, monkeypatch):
    updatedb(driver)
    monkeypatch.setattr(compact, "MIN_RECEIPTS", 100)
    updatedb(plain := open_copy(SETTINGS))
    logs = Logs.load(driver.crawl.store, driver.db.head())
    assert (len(logs.compacted), logs.receipts, plain.db.head().compacted) == (1, [], [])
    assert 0 < len(logs.files("requests", "z.test")) < len(logs.files("requests"))
    assert {bool(segment_of_file(file.key)) for file in logs.files("links")} == {True, False}
    found = answers(driver, web)
    assert found == answers(plain, web)
    assert "b.test" in [request["on_behalf_of"] for request in found["audits"][-1]["requests"]]


def test_a_rollback_takes_its_segments_out_and_updatedb_puts_them_back(driver):
    store = driver.crawl.store
    updatedb(driver)
    before = driver.db.head()
    (undone,) = one_round(driver)["segments"]
    assert rollback(store, before.version).compacted == before.compacted
    assert_copies(driver)
    one_round(driver)
    assert driver.db.head().uncompacted == [undone]
    assert_copies(driver)
    updatedb(driver, [undone])
    assert driver.db.head().uncompacted == []
    assert_copies(driver)
    assert rollback(store, 3).compacted == []
    assert_copies(driver)


class Killed(BaseException):
    pass


def test_a_kill_at_any_write_loses_and_doubles_nothing(driver):
    store, kills = driver.crawl.store, 0
    for last in count():
        writes = count()

        def kill(moment, _, key, writes=writes, last=last):
            if moment == "after" and key.startswith((COMPACTED, "crawldb/manifests")) and next(writes) == last:
                raise Killed

        with suppress(Killed):
            updatedb(watched(driver, kill))
            break
        kills += 1
    assert kills > len(LOG_TABLES)
    assert_copies(driver)
    collect_garbage(store, 1)
    assert {log_of_file(entry.key) for entry in store.list(COMPACTED)} == set(driver.db.head().compacted)


@pytest.mark.parametrize("pattern", ["crawldb/logs/pages/*", "crawl-data/main/segments/*/warc/*"])
def test_damage_stops_no_round_and_a_repair_drops_the_copies(driver, capsys, pattern):
    folder, warnings = driver.crawl.store.local_path(""), []
    command, driver.watcher.warning = command_line(capsys, folder), warnings.append
    updatedb(driver)
    file = min(folder.glob(pattern))
    file.write_bytes(file.read_bytes()[:-40])
    assert one_round(driver)["segments"]
    assert ["db repair" in warning for warning in warnings] == [True] * ("logs" in pattern)
    assert file.name in command("validate").out
    assert command("db", "repair", "--json").json["findings"]
    assert (driver.db.head().compacted, command("validate").status) == ([], 0)
    one_round(driver)
    assert driver.db.head().compacted
    assert_copies(driver)


def test_a_rollback_does_not_bring_back_logs_that_are_gone(driver):
    updatedb(driver)
    shutil.rmtree(driver.crawl.store.local_path(COMPACTED))
    assert rollback(driver.crawl.store, driver.db.head().version).compacted == []
    assert_copies(driver)
