"""Real processes are killed, frozen, evicted and orphaned, and the same command is run again."""

import signal
import tempfile
from collections import Counter
from functools import partial

import pytest

from tests.support.crawling import Stored, open_driver, run_crawl
from tests.support.processes import CrawlProcess, wait_until, watched
from tests.support.webs import BRISK, asked, assert_whole, gaps, page_visits, tree_site, tree_urls
from warcmill.cli.demo import LoopbackWeb, html, links, politeness, static_site, text
from warcmill.errors import StorageError
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.fetch import fetch
from warcmill.storage import open_store
from warcmill.storage.lease import inspect_lease, live_leases

PAGES, DELAY = 30, 0.05
PACED = BRISK | {"delay": DELAY, "fetch.checkpoint": 0.4}
SLACK = 0.01


@pytest.fixture
def web():
    with LoopbackWeb({"a.test": tree_site(PAGES), "b.test": tree_site(PAGES)}) as web:
        yield web


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path / "crawl"))


def after_pages(web, count):
    wait_until(lambda: len(page_visits(web)) >= count)


def repeats(web):
    return Counter((visit.host, visit.target) for visit in page_visits(web)).total() - 2 * PAGES


def assert_whole_and_polite(store, web):
    assert_whole(store, tree_urls(web, PAGES))
    assert politeness(web.log, DELAY).too_soon == 0


def task_note(store):
    states = [inspect_lease(store, name) for name in live_leases(store) if name.startswith("list-")]
    return (states and states[0] and states[0].note) or {}


@pytest.mark.slow
def test_kill_9_costs_about_one_checkpoint(store, web):
    with CrawlProcess(store.location, web, PACED):
        after_pages(web, 44)
    report = run_crawl(store.location, web, PACED).report
    assert report["resumed"]
    assert_whole_and_polite(store, web)
    # A busy machine delays the parser and the commit, but requests stop once two parts wait.
    assert repeats(web) <= 2 * (2 * 0.4 / DELAY)


def test_sigterm_flushes_so_that_nothing_is_fetched_again(store, web):
    choices = PACED | {"fetch.checkpoint": 3600}
    with CrawlProcess(store.location, web, choices) as process:
        after_pages(web, 12)
        process.send(signal.SIGTERM)
        process.wait()
    assert "saved its work" in process.result["error"]
    run_crawl(store.location, web, choices)
    assert_whole_and_polite(store, web)
    assert repeats(web) == 0


def test_an_orphaned_task_saves_its_work_and_ends(store, web):
    choices = PACED | {"fetch.checkpoint": 3600}
    with CrawlProcess(store.location, web, choices, orphan=True) as process:
        after_pages(web, 12)
    assert "saved its work" in wait_until(lambda: process.result)["error"]
    assert len(page_visits(web)) < 2 * PAGES
    run_crawl(store.location, web, choices)
    assert_whole_and_polite(store, web)
    assert repeats(web) == 0


@pytest.mark.slow
def test_a_task_frozen_past_its_lease_sends_and_commits_nothing_when_it_wakes(store, web):
    with CrawlProcess(store.location, web, PACED | {"fetch.lease": 4}) as frozen:
        after_pages(web, 20)
        frozen.send(signal.SIGSTOP)
        # On a busy machine one more renewal may land after the signal, and would pass for a sign of life.
        wait_until(lambda: "crawl" not in live_leases(store))
        run_crawl(store.location, web, PACED | {"fetch.lease": 45})
        requests = len(web.log)
        frozen.send(signal.SIGCONT)
        assert frozen.wait() == 1
    assert "again to resume" in frozen.result["error"]
    assert len(web.log) == requests
    assert_whole_and_polite(store, web)


def test_a_crawl_delay_that_no_checkpoint_holds_survives_a_kill(store):
    site = static_site({"/robots.txt": text("User-agent: *\nCrawl-delay: 1.5"), "/": html("hello")})
    with LoopbackWeb({"a.test": site}) as web:
        with CrawlProcess(store.location, web, BRISK):
            wait_until(lambda: task_note(store).get("holds") or asked(web, "a.test"))
        run_crawl(store.location, web, BRISK)
    assert "/" in asked(web, "a.test")
    assert min(gaps(web, "a.test")) >= 1.5 - SLACK


def test_a_retry_after_that_no_checkpoint_holds_survives_a_kill(store):
    busy = static_site({"/": text("later", 503, [("Retry-After", "3600")])})
    with LoopbackWeb({"busy.test": busy, "other.test": tree_site(PAGES)}) as web:
        choices = BRISK | {"delay": 0.1}
        with CrawlProcess(store.location, web, choices):
            wait_until(lambda: task_note(store).get("holds"))
        stored = run_crawl(store.location, web, choices | {"delay": 0})
    assert asked(web, "busy.test") == ["/"]
    answered = next(visit.end for visit in page_visits(web) if visit.host == "busy.test")
    assert stored.hosts()["busy.test"]["next_request"] / 1000 >= answered + 3600


def test_the_delay_survives_a_kill_even_if_the_successor_asks_for_nothing(store):
    with LoopbackWeb({"a.test": static_site({"/": links()})}) as web:
        choices = BRISK | {"delay": 30, "ip_delay": 0}
        with CrawlProcess(store.location, web, choices):
            wait_until(lambda: web.log)
        driver = open_driver(store.location, web, choices)
        fetch(driver, deadline=1)
        run_crawl(store.location, web, choices | {"max_time": 1})
    assert len(web.log) == 1


@pytest.mark.slow
def test_a_killed_run_goes_on_within_its_limit(store, web):
    choices = PACED | {"max_pages": 24}
    with CrawlProcess(store.location, web, choices):
        after_pages(web, 14)
    stored = run_crawl(store.location, web, choices)
    assert (stored.report["ending"], stored.report["pages"]) == ("max_pages", 24)
    assert stored.captured().total() == 24
    assert run_crawl(store.location, web, choices | {"delay": 0}).captured().total() == 48


@pytest.mark.parametrize("first_refused", ["000001.part", "crawl-data/", "crawldb/hosts/"])
@pytest.mark.slow
def test_a_full_disk_is_a_clear_error_and_the_crawl_resumes(store, web, first_refused):
    refused = []

    def fill_up(moment, operation, key):
        if operation != "delete" and (refused or first_refused in key):
            refused.append(key)
            raise StorageError(f"Cannot write {key}: the disk is full.")

    with pytest.raises(StorageError, match="the disk is full"):
        crawl_loop(watched(open_driver(store.location, web, BRISK), fill_up), web.seeds)
    run_crawl(store.location, web, BRISK)
    assert_whole(store, tree_urls(web, PAGES))


def test_a_temporary_folder_that_takes_no_file_is_a_clear_error(store, web, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", partial(tempfile.TemporaryFile, dir=tmp_path / "missing"))
    with pytest.raises(StorageError, match="TMPDIR"):
        run_crawl(store.location, web, BRISK)


def test_a_stop_request_publishes_what_was_fetched_and_hands_back_the_rest(store, web):
    driver = open_driver(store.location, web, PACED)
    site = web.sites["a.test"]

    def stopping(request):
        if request.target == "/p1":
            driver.watcher.stop.set()
        return site(request)

    web.sites["a.test"] = stopping
    assert crawl_loop(driver, tree_urls(web, PAGES)[:PAGES] + web.seeds)["ending"] == "stopped"
    assert_whole(store, [web.url(visit.host, visit.target) for visit in page_visits(web)])
    assert "stopped" in Stored(store).table("urls")["reason"].to_pylist()
    run_crawl(store.location, web, PACED)
    assert_whole_and_polite(store, web)
    assert repeats(web) == 0
