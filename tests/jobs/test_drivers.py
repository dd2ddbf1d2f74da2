"""Several drivers and several segments on one crawl."""

import json
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial

import pytest

from tests.support.crawling import InlineEngine, Stored, open_driver, run_crawl
from tests.support.processes import wait_until, watched
from tests.support.webs import BRISK, ThreadEngine, assert_whole, one_round, page_visits, tree_site, tree_urls
from warcmill.cli.demo import LoopbackWeb, politeness
from warcmill.crawldb.history import collect_garbage, rollback, stored_files, versions
from warcmill.crawldb.manifest import COMMIT_TRIES, FORMAT, MANIFESTS
from warcmill.crawldb.parquet import read_table
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.segments import Segment
from warcmill.errors import UsageError, WarcmillError
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.fetch import fetch
from warcmill.jobs.generate import generate
from warcmill.jobs.inject import inject
from warcmill.jobs.updatedb import updatedb
from warcmill.storage.lease import inspect_lease

PAGES = 7


@pytest.fixture
def web():
    with LoopbackWeb({f"h{number}.test": tree_site(PAGES) for number in range(4)}) as web:
        yield web


@pytest.fixture
def new_driver(tmp_path, web):
    return lambda choices=None, engine=None: open_driver(tmp_path, web, BRISK | (choices or {}), engine)


def overtaken(driver, rival, times=1):
    """A driver before whose commits `rival` runs."""
    left = iter(range(times))

    def watch(moment, operation, key):
        if moment == "before" and key.startswith(MANIFESTS) and (number := next(left, None)) is not None:
            rival(number)

    return watched(driver, watch)


def listed_urls(store, names):
    lists = [listed for name in names for listed in Segment.load(store, name).lists]
    return [url for listed in lists for url in read_table(store, listed.key("urls"))["url"].to_pylist()]


def test_of_two_clashing_commits_the_loser_builds_on_the_winner(new_driver, web):
    first, second = new_driver(), new_driver()
    inject(overtaken(first, lambda _: inject(second, web.seeds[:2])), web.seeds[1:])
    assert sorted(Stored(first.crawl.store).urls()) == web.seeds
    assert first.db.head().version == 2


def test_a_driver_that_always_loses_says_so_and_commits_nothing(new_driver, web):
    first = new_driver()

    def commit_without_giving_way(_):
        new = first.db.head().successor("inject", {})
        first.crawl.store.create(f"{MANIFESTS}/{new.version:08d}.json", json.dumps(asdict(new)).encode())

    unlucky = overtaken(first, commit_without_giving_way, COMMIT_TRIES)
    with pytest.raises(WarcmillError, match="Nothing is lost"):
        inject(unlucky, [web.url("h1.test")])
    assert web.url("h1.test") not in Stored(first.crawl.store).urls()


class SlowEngine(InlineEngine):
    """Calls `meanwhile` with the name of each job, before the job runs."""

    def __init__(self, meanwhile):
        super().__init__()
        self._meanwhile = meanwhile

    def map(self, name, work, items):
        self._meanwhile(name)
        return super().map(name, work, items)

    def shuffle(self, name, *rest):
        self._meanwhile(name)
        return super().shuffle(name, *rest)


def test_seeds_that_come_during_generate_cost_it_no_second_try(new_driver, web):
    rival, jobs = new_driver(), []

    def inject_one(job):
        jobs.append(job)
        inject(rival, [web.url("h0.test", f"/late{len(jobs)}")])

    inject(rival, web.seeds)
    assert generate(new_driver(engine=SlowEngine(inject_one)))["urls"] == len(web.seeds)
    assert jobs == ["select URLs", "write fetch lists"]
    assert rival.db.head().rows("urls") == len(web.seeds) + 2


def test_seeds_that_never_stop_coming_do_not_starve_updatedb(new_driver, web):
    rival, done, injected = new_driver(), threading.Event(), []
    inject(rival, web.seeds)
    generate(rival)
    fetch(rival)

    def inject_until_done():
        while not done.is_set() and len(injected) < 500:
            injected.append(web.url("h0.test", f"/late{len(injected)}"))
            inject(rival, injected[-1:])

    def outlast_an_inject(_):
        before, lease = rival.db.head().version, partial(inspect_lease, rival.crawl.store, "commit")
        wait_until(lambda: rival.db.head().version > before or (lease() and lease().alive))

    with ThreadPoolExecutor() as pool:
        injecting = pool.submit(inject_until_done)
        try:
            assert updatedb(new_driver(engine=SlowEngine(outlast_an_inject)))["segments"]
        finally:
            done.set()
        injecting.result()
    assert sorted(Stored(rival.crawl.store).urls()) == sorted(tree_urls(web, PAGES) + injected)


def test_a_second_try_rewrites_only_the_buckets_that_the_rival_changed(new_driver, web):
    first, second = (new_driver({"crawldb.bucket_rows": 10}) for _ in range(2))
    inject(first, tree_urls(web, PAGES))
    assert len(first.db.head().tables["urls"]) == 4
    written = []
    loser = overtaken(first, lambda _: inject(second, [web.url("h0.test", "/rival")]))
    loser = watched(loser, lambda moment, _, key: moment == "after" and written.append(key))
    inject(loser, [web.url(host, "/new") for host in web.sites])
    assert sum(key.startswith("crawldb/urls") for key in written) == 4 + 1
    assert first.db.head().rows("urls") == 4 * PAGES + 4 + 1


def test_gc_keeps_the_lists_that_a_running_generate_reads(new_driver, web):
    rival = new_driver()
    inject(rival, web.seeds[:2])
    generate(rival)
    fetch(rival)
    inject(rival, web.seeds[2:])
    assert generate(new_driver(engine=SlowEngine(lambda _: updatedb(rival))))["urls"] == 2


def test_gc_keeps_the_files_of_a_commit_that_is_tried_again(new_driver, web):
    first, second = new_driver(), new_driver()
    inject(first, web.seeds[:2])
    rivals = [partial(generate, second), partial(collect_garbage, second.crawl.store, 1)]
    inject(overtaken(first, lambda number: rivals[number](), times=2), web.seeds[2:])
    assert sorted(Stored(first.crawl.store).urls()) == web.seeds


def test_two_generates_list_no_url_twice(new_driver, web):
    first, second = new_driver(), new_driver({"generate.max_urls": 2})
    inject(first, web.seeds)
    generate(overtaken(first, lambda _: generate(second)))
    store, pending = first.crawl.store, first.db.head().pending
    assert sorted(listed_urls(store, pending)) == web.seeds
    assert generate(first)["segments"] == []
    collect_garbage(store, 1)
    assert store.folders("segments") == sorted(pending)


def test_a_segment_that_two_drivers_apply_at_once_counts_once(new_driver, web):
    first, second = new_driver(), new_driver()
    inject(first, web.seeds)
    generate(first)
    fetch(first)
    assert updatedb(overtaken(first, lambda _: updatedb(second)))["segments"] == []
    assert first.db.head().pages == 4 * PAGES
    assert_whole(first.crawl.store, tree_urls(web, PAGES))


def test_two_fetches_take_a_segment_each_and_run_side_by_side(new_driver, web):
    drivers = [new_driver({"segments": 2}) for _ in range(2)]
    inject(drivers[0], web.seeds)
    names = generate(drivers[0])["segments"]
    everyone, site = threading.Barrier(4, timeout=50), tree_site(PAGES)

    def waits_for_all_hosts(request):
        if request.target == "/":
            everyone.wait()
        return site(request)

    web.sites = dict.fromkeys(web.sites, waits_for_all_hosts)
    with ThreadPoolExecutor() as pool:
        assert sorted(report["segments"] for report in pool.map(fetch, drivers)) == [[name] for name in names]
    assert [updatedb(drivers[0])["segments"] for _ in names] == [[name] for name in names]
    assert_whole(drivers[0].crawl.store, tree_urls(web, PAGES))


def test_two_fetches_of_one_segment_fetch_it_once(new_driver, web):
    drivers = [new_driver({"delay": 0.03}) for _ in range(2)]
    inject(drivers[0], web.seeds)
    generate(drivers[0])
    with ThreadPoolExecutor() as pool:
        list(pool.map(fetch, drivers))
    updatedb(drivers[1])
    assert_whole(drivers[0].crawl.store, tree_urls(web, PAGES))
    assert politeness(web.log, 0.03).repeated == politeness(web.log, 0.03).too_soon == 0


def test_a_second_loop_is_refused_while_the_first_goes_on(new_driver, web):
    go_on, site = threading.Event(), tree_site(PAGES)
    web.sites["h0.test"] = lambda request: go_on.wait(50) and site(request)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(crawl_loop, new_driver(), web.seeds)
        wait_until(lambda: web.log)
        with pytest.raises(WarcmillError, match=r"Another `warcmill crawl` is running .*process \d+"):
            crawl_loop(new_driver(), web.seeds)
        go_on.set()
        assert first.result()["pages"] == 4 * PAGES


def test_overlapping_segments_keep_the_delays_of_hosts_and_shared_addresses(tmp_path):
    sizes = {"big.test": 18} | {f"s{number}.test": 3 for number in range(6)}
    shared = dict.fromkeys(("s0.test", "s1.test", "s2.test"), "127.0.0.1")
    with LoopbackWeb({host: tree_site(size) for host, size in sizes.items()}, shared) as web:
        urls = [url for host, size in sizes.items() for url in tree_urls(web, size, [host])]
        choices = {"segments": 3, "generate.partitions": 2, "generate.max_per_host": 6, "delay": 0.1, "ip_delay": 0.06}
        driver = open_driver(tmp_path, web, choices, ThreadEngine())
        inject(driver, urls)
        assert len(one_round(driver)["segments"]) == 3
    assert_whole(driver.crawl.store, urls)
    assert politeness(web.log, 0.1, 0.06) == politeness([], 0)


def test_many_segments_hold_each_url_once_and_each_address_under_one_lease(tmp_path):
    # Only generate runs, so nothing is sent to these addresses.
    addresses = {f"h{number}.test": f"127.2.0.{number % 120 + 1}" for number in range(150)}
    with LoopbackWeb({}, addresses) as web:
        urls = [web.url(host, f"/{page}") for n, host in enumerate(addresses) for page in range(1 + n % 7)]
        urls += [web.url("h0.test", f"/more/{page}") for page in range(60)]
        driver = open_driver(tmp_path, web, {"segments": 4, "generate.partitions": 3, "generate.max_per_host": 20})
        inject(driver, urls)
        names = generate(driver)["segments"]
    store = driver.crawl.store
    assert len(names) == 4
    assert sorted(listed_urls(store, names)) == sorted(urls)
    leases, by_partition, by_segment = defaultdict(set), Counter(), Counter()
    for listed in (listed for name in names for listed in Segment.load(store, name).lists):
        by_partition[listed.partition] += listed.urls
        by_segment[listed.segment] += listed.urls
        for address in read_table(store, listed.key("hosts"))["address"].to_pylist():
            leases[address].add(listed.lease)
    assert {len(names) for names in leases.values()} == {1}
    assert max(by_partition.values()) <= 1.15 * len(urls) / 3
    assert max(by_segment.values()) <= 1.15 * len(urls) / 4


def test_a_host_waits_while_its_address_is_in_a_pending_segment(tmp_path):
    with LoopbackWeb({}, {"a.test": "127.0.0.1", "b.test": "127.0.0.1"}) as web:
        driver = open_driver(tmp_path, web)
        inject(driver, [web.url("a.test")])
        assert generate(driver)["urls"] == 1
        inject(driver, [web.url("a.test", "/more"), web.url("b.test")])
        assert generate(driver)["urls"] == 0


def test_a_rolled_back_segment_can_be_applied_again_without_a_request(new_driver, web):
    driver = new_driver()
    stored = Stored(driver.crawl.store)
    inject(driver, web.seeds)
    (name,) = one_round(driver)["segments"]
    rows, hosts, requests = stored.rows("urls"), stored.rows("hosts"), len(web.log)

    assert rollback(stored.store, 1).rolled_back == [name]
    assert {url: row["state"] for url, row in stored.urls().items()} == dict.fromkeys(web.seeds, "unfetched")
    assert stored.rows("hosts") == hosts
    assert stored.captured().total() == 4 * PAGES
    assert updatedb(driver)["segments"] == []

    assert updatedb(driver, [name])["segments"] == [name]
    assert (stored.rows("urls"), stored.head.rolled_back, len(web.log)) == (rows, [], requests)
    assert updatedb(driver, [name])["segments"] == []


def test_gc_keeps_the_kept_versions_and_rollback_refuses_the_others(new_driver, web):
    driver = new_driver()
    store = driver.crawl.store
    for seed in web.seeds:
        inject(driver, [seed])
    before = stored_files(store)
    assert collect_garbage(store, 2, dry_run=True).files
    assert stored_files(store) == before
    assert collect_garbage(store, 2).oldest_kept == 3
    assert {entry.key for entry in stored_files(store)} == {f for m in list(versions(store))[:2] for f in m.files()}
    with pytest.raises(UsageError, match="keep_versions"):
        rollback(store, 2)
    assert rollback(store, 3).rows("urls") == 3


def test_gc_at_every_write_of_a_running_crawl_takes_nothing_that_it_needs(new_driver, web):
    driver = new_driver({"fetch.follow": False, "fetch.parse": False, "segments": 2})
    store, collected = driver.crawl.store, []

    def collect(moment, operation, key):
        if moment == "after" and not key.startswith("leases/"):
            collected.append(collect_garbage(store, 1, wait=False))

    crawl_loop(watched(driver, collect), tree_urls(web, 4))
    assert sum(one.files for one in collected if one) > 0
    assert_whole(store, tree_urls(web, PAGES))
    assert len(page_visits(web)) == 4 * PAGES


def test_a_job_does_not_take_the_name_of_one_that_has_ended(new_driver, monkeypatch):
    store = new_driver().crawl.store
    monkeypatch.setattr("time.time", lambda: 1_800_000_000.0)
    with pinned(store) as first:
        pass
    with pinned(store) as second:
        assert second.folder != first.folder


def test_a_stage_names_the_one_that_must_come_first(new_driver, web):
    driver = new_driver()
    inject(driver, web.seeds)
    (name,) = generate(driver)["segments"]
    with pytest.raises(UsageError, match=f"warcmill fetch {name}"):
        updatedb(driver, [f"segments/{name}/"])
    with pytest.raises(UsageError, match="no segment 17"):
        fetch(driver, ["17"])


def test_a_newer_format_is_refused_and_left_alone(new_driver, web, tmp_path):
    driver = new_driver()
    inject(driver, web.seeds)
    store = driver.crawl.store
    store.write(f"{MANIFESTS}/00000002.json", json.dumps({"format": FORMAT + 1, "novel": True}).encode())
    before = store.list("")
    with pytest.raises(UsageError, match="Upgrade warcmill"):
        run_crawl(tmp_path, web)
    assert store.list("") == before
