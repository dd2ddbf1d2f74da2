"""Drivers that inject, generate, update, compact, dedup, roll back and collect at once, switched at every call.

`make test-interleaving` runs 1,000 seeds. WARCMILL_SEEDS=17:18 runs one.
"""

import os
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pytest

from tests.support.crawling import InlineEngine
from tests.support.interleaving import InterleavedStore, Interleaver
from warcmill.crawldb import history
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.logs import COMPACTED, Logs, log_of_file, segment_of_file
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.parquet import read_table, to_rows
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.schemas import OUTCOMES
from warcmill.crawldb.segments import Receipt, Segment, load_receipts, table_key, unfetched_lists
from warcmill.crawldb.update.ranges import write_changes
from warcmill.errors import UsageError
from warcmill.jobs import compact
from warcmill.jobs.dedup import dedup
from warcmill.jobs.driver import Driver
from warcmill.jobs.generate import generate
from warcmill.jobs.inject import inject
from warcmill.jobs.updatedb import updatedb
from warcmill.storage import lease

SEEDS = range(*map(int, os.environ.get("WARCMILL_SEEDS", "0:4").split(":")))
# Hosts are loopback addresses, so no name is looked up. Nothing is sent to them.
SETTINGS = {"allow_private": True, "crawldb.keep_versions": 1, "crawldb.bucket_rows": 10, "generate.max_urls": 3}
# What each driver may do, and how many jobs it does.
DRIVERS = {
    "writer": (["inject", "inject", "updatedb", "dedup"], 3),
    "loop": (["generate", "generate", "updatedb"], 4),
    "collector": (["gc"], 6),
    "operator": (["inject", "generate", "updatedb", "dedup", "rollback", "rollback"], 2),
}


class Invariants:
    """What must hold of the store at every moment."""

    def __init__(self, store):
        self.store, self.db = store, CrawlDb(store)
        self.head = Manifest()
        self.states = {0: {}}  # each version's URLs with their states
        self.lists = {}  # each segment's URLs
        self.applied = Counter()

    def check(self):
        head = self.db.head()
        assert [file for file in head.files() if not self.store.exists(file)] == []
        logs = Logs.load(self.store, head) if head.compacted else Logs([], [])
        assert all(self.store.exists(file.key) for log in logs.compacted for file in log.files)
        for name in head.pending:
            for listed in Segment.load(self.store, name).lists:
                assert self.store.exists(listed.key("urls")) and self.store.exists(listed.key("hosts"))
        if head.version != self.head.version:
            self._check_step(self.head, head)
            self.head = head

    def _check_step(self, before, head):
        assert head.version == before.version + 1
        rows = [row for bucket in head.tables["urls"] for row in to_rows(read_table(self.store, bucket.file))]
        keys = [(row["host_key"], row["url"]) for row in rows]
        assert keys == sorted(set(keys))
        states = self.states[head.version] = {row["url"]: row["state"] for row in rows}
        expected = dict(self.states[head.summary["to"] if head.operation == "rollback" else before.version])
        if head.operation == "inject":
            expected |= dict.fromkeys(states.keys() - expected.keys(), "unfetched")
        for name in head.applied:
            expected |= {url: "fetched" for url in self.lists[name] if url in expected}
        assert states == expected
        self.applied.update(head.applied)
        assert set(self.applied.values()) <= {1}
        for name in set(head.pending) - set(before.pending):
            self.lists[name] = [row["url"] for rows in listed_rows(self.store, name) for row in rows]
            assert {states.get(url) for url in self.lists[name]} == {"unfetched"}
        assert set(head.pending) == self.lists.keys() - self.applied.keys()
        busy = Counter(host for name in head.pending for host in {url.split("/")[2] for url in self.lists[name]})
        assert set(busy.values()) <= {1}
        assert self._logged(head, applied_only=True) == self._listed(self.applied.keys() - set(head.rolled_back))
        logged = [row for row in self._logged(head) if row[0] not in head.pending]
        assert logged == self._listed(self.applied)

    def _listed(self, names):
        return sorted((name, url) for name in names for url in self.lists[name])

    def _logged(self, head, **options):
        return sorted(
            (row.get("segment") or segment_of_file(file.key), row["url"])
            for file in Logs.load(self.store, head, **options).files(OUTCOMES.name)
            for row in to_rows(read_table(self.store, file.key, ["url", "segment"]))
        )


def listed_rows(store, name):
    return [to_rows(read_table(store, listed.key("urls"))) for listed in Segment.load(store, name).lists]


def pretend_to_fetch(driver):
    """Every URL succeeds, with one content, so that dedup has work."""
    store = driver.crawl.store
    with pinned(store) as pin:
        for name in driver.read(pin).pending:
            for listed in unfetched_lists(Segment.load(store, name), load_receipts(store, name)):
                same = {"outcome": "success", "status": 200, "digest": b"same", "time": int(time.time() * 1000)}
                rows = [row | same for row in to_rows(read_table(store, listed.key("urls"), ["url", "host_key"]))]
                key = table_key(name, OUTCOMES.name, "fetch", listed.partition, 0)
                file = write_changes(store, key, OUTCOMES, pa.Table.from_pylist(rows))
                Receipt(name, listed.partition, "fetch", True, tables=[file]).save(store)


def some_urls(chance, count):
    return [f"http://127.0.0.{chance.randint(1, 9)}/{chance.getrandbits(40)}" for _ in range(count)]


def do(job, driver, chance, invariants):
    store = driver.crawl.store
    match job:
        case "inject":
            urls = some_urls(chance, chance.choice((1, 4)))
            inject(driver, urls)
            assert any(states.keys() >= set(urls) for states in invariants.states.values())
        case "generate":
            generate(driver)
        case "updatedb":
            pretend_to_fetch(driver)
            updatedb(driver, every=True)
        case "dedup":
            dedup(driver)
        case "gc":
            history.collect_garbage(store, chance.choice((1, 1, 3)), wait=False)
        case "rollback":
            with suppress(UsageError):  # that version has been collected
                history.rollback(store, max(1, invariants.head.version - chance.randint(1, 3)))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_order_of_storage_calls_damages_the_crawldb(tmp_path, monkeypatch, seed):
    chance, crawl = random.Random(seed), Crawl.open(str(tmp_path), SETTINGS, create=True)
    invariants = Invariants(crawl.store)
    interleaver = Interleaver(seed, invariants.check)
    monkeypatch.setitem(lease.acquire.__kwdefaults__, "sleep", interleaver.switch)
    monkeypatch.setattr(os, "fsync", lambda _: None)  # no power is cut here
    monkeypatch.setattr(compact, "MIN_RECEIPTS", 1 + seed % 2)
    inject(Driver(crawl, InlineEngine()), some_urls(chance, 9))
    invariants.check()

    def script(jobs, count):
        driver = Driver(replace(crawl, store=InterleavedStore(crawl.store, interleaver)), InlineEngine())
        for job in chance.choices(jobs, k=count):
            do(job, driver, chance, invariants)
            interleaver.switch()

    interleaver.run({name: partial(script, *role) for name, role in DRIVERS.items()})

    history.collect_garbage(crawl.store, 1)
    invariants.check()
    assert {entry.key for entry in history.stored_files(crawl.store)} == invariants.head.files()
    assert {log_of_file(entry.key) for entry in crawl.store.list(COMPACTED)} == set(invariants.head.compacted)
    assert set(crawl.store.folders("segments")) == invariants.lists.keys()
