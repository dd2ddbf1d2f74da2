"""Our own network or name server goes away, or the clock is set back. No host is blamed, and the crawl ends whole."""

import threading
import time
from itertools import pairwise

import pytest

from tests.support.crawling import Stored, open_driver, run_crawl
from tests.support.outages import CuttableWeb
from tests.support.webs import asked, assert_whole, let_time_pass, one_round, tree_site, tree_urls
from warcmill.cli.demo import LoopbackWeb, Reply, links, politeness, static_site, text
from warcmill.crawldb.history import versions
from warcmill.errors import WarcmillError
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.fetch import fetch
from warcmill.jobs.generate import generate
from warcmill.jobs.inject import inject

pytestmark = pytest.mark.slow

PAGES, DELAY = 6, 0.1
SETTINGS = {"delay": DELAY, "timeout": 1.5, "dns.timeout": 1, "generate.partitions": 1, "fetch.throughput_window": 1}


@pytest.fixture(autouse=True)
def quick_probes(monkeypatch):
    for module in "warcmill.fetch.outage", "warcmill.jobs.outages":
        monkeypatch.setattr(f"{module}.PROBE_PERIOD", 0.3)


def sites(count, on_page=lambda: None):
    """`on_page` runs once, when the first site is asked for its second page."""
    site = tree_site(PAGES)

    def first(request):
        if (request.target, request.seen) == ("/p1", 0):
            on_page()
        return site(request)

    return {f"h{number}.test": site if number else first for number in range(count)}


def hearing(driver, on_outage):
    heard = []
    driver.watcher.outage = lambda cause: (heard.append(cause), cause and on_outage())
    return heard


def assert_no_blame(store):
    hosts = Stored(store).rows("hosts")
    assert {(host["errors"], host["strikes"], host["last_failure"]) for host in hosts} == {(0, 0, None)}


@pytest.mark.parametrize(("hosts", "dns"), [(1, True), (4, False)], ids=["one site", "the name server still answers"])
def test_a_network_outage_is_waited_out(tmp_path, hosts, dns):
    with CuttableWeb(sites(hosts, lambda: web.cut(dns=dns))) as web:
        driver = open_driver(tmp_path, web, SETTINGS | {"fetch.time_limit": 5})
        heard = hearing(driver, threading.Timer(3, web.restore).start)
        report = crawl_loop(driver, web.seeds)
    assert (report["ending"], report["counters"].get("errors")) == ("nothing_due", None)
    assert heard[0]
    assert_whole(driver.crawl.store, tree_urls(web, PAGES))
    assert_no_blame(driver.crawl.store)
    assert "network_down" in Stored(driver.crawl.store).table("requests")["failure"].to_pylist()


@pytest.mark.parametrize("servfail", [False, True])
def test_generate_waits_for_the_name_server(tmp_path, servfail):
    with CuttableWeb(sites(2)) as web:
        web.servfail = servfail
        web.cut(web=False, dns=not servfail)
        driver = open_driver(tmp_path, web, SETTINGS)
        heard = hearing(driver, threading.Timer(1, web.restore).start)
        crawl_loop(driver, web.seeds)
    assert ("name server" in heard[0], heard[1:]) == (True, [None])
    assert_whole(driver.crawl.store, tree_urls(web, PAGES))
    assert_no_blame(driver.crawl.store)
    assert politeness(web.log, DELAY) == politeness([], 0)


@pytest.mark.parametrize("stage", ["generate", "fetch"])
def test_an_outage_that_lasts_fails_the_run_and_the_next_goes_on(tmp_path, stage):
    with CuttableWeb(sites(1, lambda: stage == "fetch" and web.cut())) as web:
        web.servfail = stage == "generate"
        with pytest.raises(WarcmillError, match=r"network has been down.*fetch\.max_outage"):
            run_crawl(tmp_path, web, SETTINGS | {"fetch.max_outage": 1})
        web.restore()
        stored = run_crawl(tmp_path, web, SETTINGS)
    assert_whole(stored.store, tree_urls(web, PAGES))
    assert_no_blame(stored.store)


@pytest.mark.parametrize("fault", ["no such name", "drops packets", "never answers"])
def test_seeds_that_are_really_dead_end_the_crawl(tmp_path, fault):
    done = threading.Event()
    hanging = {f"h{number}.test": lambda _: done.wait(60) and text("") for number in range(4)}
    with CuttableWeb(hanging) as web:
        seeds = ["http://nowhere.test/"] if fault == "no such name" else web.seeds
        web.cut(web=fault == "drops packets", dns=False)
        driver = open_driver(tmp_path, web, SETTINGS | {"timeout": 0.5, "fetch.retry_waits": [3600]})
        heard = hearing(driver, lambda: None)
        report = crawl_loop(driver, seeds)
        done.set()
    assert (report["ending"], report["counters"]["errors"], heard) == ("nothing_due", len(seeds), [])


def test_hosts_that_die_while_others_live_are_no_outage(tmp_path):
    """The dead ones fail last, and in the second run they are all that is due."""
    with LoopbackWeb(sites(1)) as live, CuttableWeb(sites(5)) as dying:
        del dying.sites["h0.test"]
        dying.addresses["h0.test"] = live.addresses["h0.test"]
        choices = SETTINGS | {"timeout": 0.5, "fetch.retry_waits": [3600], "depth": 0, "fetch.max_outage": 2}
        run_crawl(tmp_path, dying, choices, live.seeds + dying.seeds)
        dying.cut(dns=False)
        report = run_crawl(tmp_path, dying, choices, [dying.url(host, "/p1") for host in dying.sites]).report
    assert (report["ending"], report["counters"]["errors"]) == ("nothing_due", 4)


def test_a_page_that_hangs_is_no_outage_whatever_the_name_server_says(tmp_path):
    done = threading.Event()

    def hang(request):
        web.servfail = True
        return text("", 404) if request.target == "/robots.txt" else done.wait(60) and text("")

    with CuttableWeb({"a.test": hang}) as web:
        report = run_crawl(tmp_path, web, SETTINGS | {"timeout": 0.5, "fetch.retry_waits": [3600]}).report
        done.set()
    assert report["counters"]["error:timeout"] == 1


def test_retry_failed_ends_our_own_waits_but_no_host_s(tmp_path):
    broken = True

    def failing(reply):
        return lambda request: (
            reply if broken and request.target != "/robots.txt" else static_site({"/": links()})(request)
        )

    hosts = {
        "page.test": failing(Reply(wire=[])),
        "robots.test": lambda request: text("", 503) if broken else links(),
        "patient.test": failing(text("", 429, [("Retry-After", "200")])),
        "slow.test": static_site({"/robots.txt": text("User-agent: *\nCrawl-delay: 3600")}),
    }
    choices = {"fetch.retry_waits": [3600], "generate.partitions": 1}
    with LoopbackWeb(hosts | {"late.test": static_site({"/": links()})}) as web:
        address = web.addresses.pop("late.test")
        driver = open_driver(tmp_path, web, choices)
        inject(driver, web.seeds)
        generate(driver)
        assert "pages" not in fetch(driver)["counters"]
        broken, web.addresses["late.test"] = False, address
        before = len(web.log)
        stored = run_crawl(tmp_path, web, choices, retry_failed=True)
    assert {visit.host for visit in web.log[before:]} == {"page.test", "robots.test", "late.test"}
    assert stored.report["pages"] == 3
    assert "retry_failed" in [version.operation for version in versions(stored.store)]


def test_a_clock_that_is_set_back_stalls_no_task_and_shortens_no_delay(tmp_path, monkeypatch):
    site, times = tree_site(PAGES, extra_links=["http://b.site.test:{port}/"]), []

    def stepping(request):
        times.append(time.monotonic())
        if step := {"/p1": -7200, "/p3": 3600}.get(request.target):
            let_time_pass(monkeypatch, step)
        return site(request)

    with LoopbackWeb({"a.site.test": stepping, "b.site.test": tree_site(PAGES)}) as web:
        stored = run_crawl(tmp_path, web, {"delay": DELAY, "generate.max_urls": 5}, web.seeds[:1])
    assert_whole(stored.store, tree_urls(web, PAGES))
    assert min(after - before for before, after in pairwise(times)) > DELAY - 0.005


def test_a_recrawl_ends_though_its_pages_were_fetched_in_the_future(tmp_path, monkeypatch):
    with LoopbackWeb({"a.test": static_site({"/": links()})}) as web:
        driver = open_driver(tmp_path, web)
        inject(driver, web.seeds)
        one_round(driver)
        let_time_pass(monkeypatch, -3600)
        assert run_crawl(tmp_path, web, {"rounds": 3}, recrawl=True).report["ending"] == "nothing_due"
    assert asked(web, "a.test") == ["/", "/"]
