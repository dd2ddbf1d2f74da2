"""Rounds that overlap. Two engines in this process stand where Spark's slots and the driver would."""

import threading
import time

import pytest

from tests.support.crawling import InlineEngine, Stored, open_driver, run_crawl
from tests.support.processes import wait_until
from tests.support.webs import BRISK, Gate, assert_whole, page_visits, tree_site, tree_urls
from warcmill.cli.demo import LoopbackWeb, Politeness, politeness
from warcmill.errors import WarcmillError
from warcmill.jobs import overlap
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.fetch import fetch
from warcmill.jobs.generate import Overlap, generate
from warcmill.jobs.inject import inject
from warcmill.net.politeness.pacing import Pace

HOSTS = [f"h{number}.test" for number in range(6)]
PAIRS = BRISK | {"generate.max_urls": 2, "fetch.first_byte_timeout": 60}


class TwoAtOnce(InlineEngine):
    def beside_fetch(self):
        return InlineEngine()


def crawl(folder, web, choices):
    driver = open_driver(folder, web, choices, TwoAtOnce())
    return Stored(driver.crawl.store, crawl_loop(driver, web.seeds))


@pytest.fixture
def web():
    with LoopbackWeb(dict.fromkeys(HOSTS, tree_site(1))) as web:
        yield web


@pytest.mark.parametrize("parse", [True, False])
@pytest.mark.slow
def test_later_rounds_are_fetched_and_applied_while_an_earlier_one_drains(tmp_path, parse):
    gate = Gate(tree_site(1), hosts=6)
    with LoopbackWeb(dict.fromkeys(HOSTS, gate)) as web:
        stored = crawl(tmp_path, web, PAIRS | {"fetch.parse": parse})
    assert gate.was_opened
    assert (stored.report["ending"], stored.report["rounds"]) == ("nothing_due", 3)
    assert_whole(stored.store, web.seeds)


@pytest.mark.slow
def test_hosts_and_addresses_keep_their_delays_across_rounds(tmp_path):
    addresses = {host: f"127.2.0.{1 + number % 3}" for number, host in enumerate(HOSTS)}
    with LoopbackWeb(dict.fromkeys(HOSTS, tree_site(2)), addresses) as web:
        stored = crawl(tmp_path, web, PAIRS | {"delay": 0.3, "ip_delay": 0.2})
    assert politeness(web.log, 0.3, 0.2) == Politeness()
    assert_whole(stored.store, tree_urls(web, 2))


@pytest.mark.parametrize(("limit", "value", "pages"), [("rounds", 2, 4), ("max_pages", 3, 3)])
def test_a_limit_counts_the_rounds_under_way(tmp_path, web, limit, value, pages):
    stored = crawl(tmp_path, web, PAIRS | {limit: value})
    assert (stored.report["ending"], len(page_visits(web)), stored.head.pending) == (limit, pages, [])


def test_a_failing_generate_lets_the_running_round_store_its_work(tmp_path, web, monkeypatch):
    def fail(*_, **__):
        raise WarcmillError("no luck")

    with monkeypatch.context() as patch, pytest.raises(WarcmillError, match="no luck"):
        patch.setattr(overlap, "generate", fail)
        crawl(tmp_path, web, PAIRS)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("fetch_")]
    assert_whole(crawl(tmp_path, web, PAIRS).store, web.seeds)
    assert politeness(web.log, 0).repeated == 0


def test_a_few_hosts_get_no_round_of_their_own_ahead(tmp_path, web):
    """They would take turns with the others for good, each at half its pace."""
    driver = open_driver(tmp_path, web, BRISK | {"generate.max_urls": 4})
    inject(driver, web.seeds)
    assert generate(driver)["more_due"]
    assert not generate(driver, overlap=Overlap(is_ahead=True))["segments"]
    report = generate(driver)
    assert (report["urls"], report["more_due"]) == (2, None)


def test_a_slow_host_gives_up_the_slot_of_one_wide_list_and_is_waited_for_in_the_next(tmp_path):
    def slow(request):
        time.sleep(next(waits, 0))
        return tree_site(1)(request)

    waits, choices = iter([50, 2.5]), BRISK | {"rounds": 1, "fetch.first_byte_timeout": 60}
    with LoopbackWeb({f"h{number}.test": tree_site(1) for number in range(50)} | {"slow.test": slow}) as web:
        stored = crawl(tmp_path, web, choices)
        assert stored.urls()[web.url("slow.test")]["reason"] == "slow_tail"
        assert (stored.report["pages"], stored.hosts()["slow.test"]["strikes"]) == (50, 0)
        host = run_crawl(tmp_path, web, choices, recrawl=True).hosts()["slow.test"]
    assert [file["status"] for file in host["robots"]] == [404]


def test_ctrl_c_ends_the_look_ups(tmp_path, monkeypatch):
    monkeypatch.setattr("warcmill.crawldb.generate.addresses._STOP_POLL", 0.1)
    with LoopbackWeb({}) as web:
        driver = open_driver(tmp_path, web, {"dns.rate": 50})
        inject(driver, [f"http://h{number}.test/" for number in range(1000)])
        threading.Thread(target=lambda: wait_until(lambda: web.dns_queries) and driver.watcher.stop.set()).start()
        assert not generate(driver)["segments"]
    assert len(web.dns_queries) < 1000


def test_a_wide_list_spreads_its_hosts_over_the_time_until_the_next_round(tmp_path):
    with LoopbackWeb({f"h{number}.test": tree_site(1) for number in range(50)}) as web:
        driver = open_driver(tmp_path, web, BRISK | {"fetch.min_throughput": 0})
        inject(driver, web.seeds)
        generate(driver)
        started = time.time()
        assert fetch(driver, pace=Pace(spread=1.0))["counters"]["pages"] == 50
    firsts = sorted(visit.start - started for visit in web.log if visit.target == "/robots.txt")
    assert all(seconds >= number / 50 for number, seconds in enumerate(firsts))
