"""The options of scripts/crawl.sh. The stages are the real ones, but start no JVM."""

import os

import pytest

from tests.support.commands import BIN, CRAWL_SH, EndlessWeb, run
from tests.support.crawling import open_driver, run_crawl
from tests.support.reporting import json_of
from tests.support.webs import Gate, assert_whole, page_visits, tree_site
from warcmill.cli.demo import LoopbackWeb, static_site, text
from warcmill.crawldb.segments import SEGMENTS
from warcmill.jobs.generate import generate
from warcmill.jobs.inject import inject
from warcmill.reports.status import stages_at_end
from warcmill.storage import open_store


@pytest.fixture
def shell(tmp_path):
    return {"env": {"MASTER": "none", "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}, "cwd": tmp_path}


def seeded(folder, web, choices):
    driver = open_driver(folder, web, choices)
    inject(driver, web.seeds)
    driver.crawl.save_settings()
    return driver


def said(output):
    return [line.removeprefix("crawl.sh: ") for line in output.splitlines() if line.startswith("crawl.sh: ")]


@pytest.mark.slow
def test_segments_share_one_limit_of_pages_that_counts_from_this_start(tmp_path, shell):
    folder = tmp_path / "crawl"
    with LoopbackWeb({"a.test": tree_site(40), "b.test": tree_site(40)}) as web:
        run_crawl(folder, web, {"max_pages": 6})
        before = len(page_visits(web)), len(open_store(str(folder)).folders(SEGMENTS))
        output = run(CRAWL_SH, "--segments=2", "--max-pages", 9, folder, **shell)
    assert said(output) == ["generate", "fetch", "updatedb", "The limit of pages is reached."]
    assert len(page_visits(web)) == before[0] + 9
    assert len(open_store(str(folder)).folders(SEGMENTS)) == before[1] + 2


def test_the_loop_ends_with_the_dedup_and_index_that_are_set_and_have_work(tmp_path, shell):
    with LoopbackWeb({"a.test": tree_site(4)}) as web:
        generate(driver := seeded(tmp_path / "crawl", web, {"auto.dedup": True, "auto.index": True}))
        output = run(CRAWL_SH, "--rounds=1", "crawl", **shell)
    assert said(output) == ["fetch", "updatedb", "dedup", "index", "The limit of rounds is reached."]
    assert json_of("get", web.seeds[0], "--dir", tmp_path / "crawl")["url"] == web.seeds[0]
    assert stages_at_end(driver.crawl) == []


@pytest.mark.slow
def test_recrawl_asks_for_each_page_once_more(tmp_path, shell):
    with LoopbackWeb({"a.test": tree_site(4)}) as web:
        run_crawl(tmp_path / "crawl", web)
        output = run(CRAWL_SH, "--recrawl", "crawl", **shell)
    assert said(output)[-1] == "Nothing is due."
    assert sorted(visit.target for visit in page_visits(web)) == sorted(["/", "/p1", "/p2", "/p3"] * 2)


@pytest.mark.slow
def test_retry_failed_asks_once_more_for_what_waits_after_a_failure(tmp_path, shell):
    with LoopbackWeb({"a.test": static_site({"/": text("Broken", 500)})}) as web:
        run_crawl(tmp_path / "crawl", web, {"fetch.retry_waits": [3600, 3600, 3600]})
        output = run(CRAWL_SH, "--retry-failed", "crawl", **shell)
    assert said(output)[-1] == "Nothing is due."
    assert len(page_visits(web)) == 2


def test_the_time_limit_ends_a_fetch_and_what_it_got_is_applied(tmp_path, shell):
    with EndlessWeb(hosts=1) as web:
        generate(driver := seeded(tmp_path / "crawl", web, {"delay": 0.1}))
        output = run(CRAWL_SH, "--max-time", 2, "crawl", **shell)
    assert said(output) == ["fetch", "updatedb", "The time limit is reached."]
    assert_whole(driver.crawl.store, [web.url(visit.host, visit.target) for visit in web.page_visits()])


@pytest.mark.slow
def test_the_loop_does_not_wait_for_what_falls_due_after_the_time_limit(tmp_path, shell):
    with LoopbackWeb({"a.test": static_site({"/": text("Busy", 500)})}) as web:
        run_crawl(tmp_path / "crawl", web, {"rounds": 1, "fetch.retry_waits": [58]})
        output = run(CRAWL_SH, "--max-time", "0.25m5s", "crawl", **shell)
    assert [line for line in said(output) if line != "generate"] == ["The time limit is reached."]


@pytest.mark.slow
def test_the_next_round_is_generated_and_fetched_while_the_last_one_drains(tmp_path, shell):
    gate = Gate(tree_site(1), hosts=2)
    with LoopbackWeb({"a.test": gate, "b.test": gate}) as web:
        generate(driver := seeded(tmp_path / "crawl", web, {"generate.max_urls": 1, "fetch.first_byte_timeout": 60}))
        output = run(CRAWL_SH, "--rounds=2", "crawl", **shell)
    assert gate.was_opened
    assert said(output) == ["fetch", "generate", "fetch", "updatedb", "updatedb", "The limit of rounds is reached."]
    assert_whole(driver.crawl.store, web.seeds)
