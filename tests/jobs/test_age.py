"""What a crawl costs in storage requests as it grows old, and while it only waits."""

import time
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest

from benchmarks.metered import MeteredStore
from benchmarks.rehearsal import Shape, build, pretend_to_fetch
from tests.support.crawling import InlineEngine
from tests.support.webs import one_round
from warcmill.crawldb import manifest, pausing
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.logs import LOG_TABLES, Logs
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.stage_reports import dedup_is_due
from warcmill.jobs import compact, idle, progress
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.driver import Driver
from warcmill.jobs.index import index
from warcmill.reports.audit import audit
from warcmill.reports.explain import explain
from warcmill.reports.stats import stats
from warcmill.storage import open_store
from warcmill.storage.lease import RENEWALS_IN_TTL, try_acquire

SETTINGS = {"allow_private": True, "scope": "any", "fetch.follow": False, "generate.partitions": 1}
DAY = 86_400


def metered(crawl):
    return replace(crawl, store=MeteredStore(crawl.store))


def test_an_old_crawl_costs_what_a_young_one_does(tmp_path, monkeypatch):
    crawl = Crawl.open(str(tmp_path), SETTINGS | {"generate.max_urls": 1, "crawldb.keep_versions": 1}, create=True)
    monkeypatch.setattr("warcmill.jobs.fetch.fetch_list", partial(pretend_to_fetch, build(crawl, Shape(4, 1, 1, 1))))
    monkeypatch.setattr(compact, "MIN_RECEIPTS", 3)
    monkeypatch.setattr(manifest, "_HINT_PERIOD", 4)
    monkeypatch.setattr(progress, "_TICK", 600)  # How often progress is polled depends on the machine's speed.

    def two_rounds(crawl):
        for driver in [Driver(crawl, InlineEngine())] * 2:
            assert one_round(driver)["segments"]
            dedup_is_due(crawl, at_end=False)
            index(driver)

    def costs():
        found = {}
        reports = stats, partial(explain, spelling="https://h00000001.test/"), partial(audit, spelling="h00000001.test")
        for number, work in enumerate([two_rounds, *reports]):
            work(counted := metered(crawl))
            found |= {(number, "requests"): counted.store.requests.total(), (number, "keys"): counted.store.keys_listed}
        logs = Logs.load(crawl.store, CrawlDb(crawl.store).head())
        return found | {"files": sum(len(logs.files(table)) for table in LOG_TABLES)}

    for _ in range(2):
        two_rounds(crawl)
    young = costs()
    for _ in range(4):
        two_rounds(crawl)
    old = costs()
    assert {name: (young[name], old[name]) for name in young if old[name] > 1.05 * young[name]} == {}


@pytest.mark.parametrize("hint", [b"2\n", b"7\n", b"-1", b"", b"\xff"])
def test_a_wrong_hint_hides_no_version(tmp_path, hint):
    store = open_store(str(tmp_path))
    for _ in range(3):
        CrawlDb(store).commit(lambda head: head.successor("inject", {}))
    store.write("crawldb/version-hint.txt", hint)
    assert CrawlDb(store).head().version == 3


@pytest.mark.parametrize("is_paused", [False, True])
def test_a_continuous_crawl_that_only_waits_makes_few_requests(tmp_path, monkeypatch, is_paused):
    """An hour passes by the loop's own waits. Its threads keep real time, so their requests are worked out."""
    crawl = Crawl.open(str(tmp_path), SETTINGS | {"continuous": True, "recrawl.poll": DAY}, create=True)
    build(crawl, Shape(0, 1, 2, 1))
    if is_paused:
        pausing.pause(crawl.store)
    driver, waited, began = Driver(metered(crawl), InlineEngine()), [0.0], time.time()
    store, requests = driver.crawl.store, []

    def wait(seconds):
        requests.append(store.requests.total())
        waited[0] += seconds
        if waited[0] >= DAY / 24:
            driver.watcher.stop.set()
        return driver.watcher.stop.is_set()

    monkeypatch.setattr(driver.watcher.stop, "wait", wait)
    monkeypatch.setattr(idle, "clock", SimpleNamespace(steady=lambda: waited[0]))
    monkeypatch.setattr(time, "time", lambda: began + waited[0] + len(requests) / 1000)
    assert crawl_loop(driver)["ending"] == "stopped"

    lease = try_acquire(store, "like-the-loops", idle.loop_ttl(driver.crawl))
    store.requests.clear()
    lease.renew()
    renewals = store.requests.total() * DAY / (lease.ttl / RENEWALS_IN_TTL)
    lease.release()
    saves = DAY / idle.save_period(Crawl.open(str(tmp_path), {"max_time": DAY}))
    assert 24 * requests[-1] + renewals + saves <= 20_000
