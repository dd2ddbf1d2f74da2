"""robots.txt, delays, back-off and the address guard, judged by the server's log."""

import time

import pytest

from tests.support.crawling import Stored, open_driver, run_crawl
from tests.support.webs import BRISK, asked, gaps, let_time_pass, one_round, page_visits, tree_site, tree_urls
from warcmill.cli.demo import LoopbackWeb, Reply, html, links, politeness, redirect, static_site, text
from warcmill.crawldb import optouts
from warcmill.crawldb.generate.candidates import next_due_of
from warcmill.jobs.generate import generate
from warcmill.jobs.inject import inject

SLACK = 0.01
FRONT = links("/open", "/shut")
RULES = "User-agent: *\nDisallow: /shut\n"


def guarded_by(robots, **others):
    pages = {"/robots.txt": robots, "/": FRONT} | {f"/{name}": reply for name, reply in others.items()}
    return static_site(pages, html("a page"))


EVERYTHING, RULED, NOTHING = ["/", "/open", "/shut"], ["/", "/open"], []
ROBOTS = {
    "plain": (guarded_by(text(RULES)), RULED),
    "marked": (guarded_by(text(b"\xef\xbb\xbf" + RULES.encode())), RULED),
    "own-group": (guarded_by(text("User-agent: *\nDisallow: /\n\nUser-agent: WarcMill\nDisallow: /sh*t$")), RULED),
    "bad-bytes": (guarded_by(text(b"User-agent: *\nDisallow: /shut # \xff\xfe\nContent-Signal: \xed\xa0\x80")), RULED),
    "junk-delay": (guarded_by(text(RULES + "Crawl-delay: inf\nCrawl-delay: -4")), RULED),
    "moved": (guarded_by(redirect("/rules"), rules=text(RULES)), ["/rules", *RULED]),
    "moved-away": (guarded_by(redirect("http://keeper.test:{port}/rules")), RULED),
    "moved-to-nowhere": (guarded_by(redirect("http://no-such-host.test:{port}/robots.txt")), NOTHING),
    "moved-for-ever": (guarded_by(redirect("/robots.txt")), EVERYTHING),
    "status-401": (guarded_by(text(RULES, 401)), EVERYTHING),
    "status-404": (guarded_by(text(RULES, 404)), EVERYTHING),
    "status-429": (guarded_by(text("", 429)), NOTHING),
    "status-500": (guarded_by(text("", 500)), NOTHING),
    "hangs-up": (guarded_by(Reply(wire=[b""])), NOTHING),
    "breaks-off": (guarded_by(Reply(wire=[b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nUser-agent: *\n"])), NOTHING),
    "long-delay": (guarded_by(text("User-agent: *\nCrawl-delay: 86400")), NOTHING),
    "redirects-in": (static_site({"/robots.txt": text(RULES), "/": redirect("/shut")}), ["/"]),
}


@pytest.fixture(scope="module")
def robots_crawl(tmp_path_factory):
    sites = {f"{name}.test": site for name, (site, _) in ROBOTS.items()}
    with LoopbackWeb(sites | {"keeper.test": static_site({"/rules": text(RULES)})}) as web:
        return web, run_crawl(tmp_path_factory.mktemp("robots"), web, BRISK, web.seeds[:-1])


@pytest.mark.parametrize("name", ROBOTS)
def test_robots_txt_decides_what_is_asked_for(robots_crawl, name):
    assert asked(robots_crawl[0], f"{name}.test") == ROBOTS[name][1]


def test_what_robots_txt_keeps_out_says_why(robots_crawl):
    web, stored = robots_crawl
    urls = stored.urls()
    denied = urls[web.url("plain.test", "/shut")]
    assert (denied["state"], denied["reason"]) == ("denied", "robots.txt:2: Disallow: /shut")
    reasons = [urls[web.url(f"{name}.test")]["reason"] for name in ("status-500", "hangs-up", "long-delay")]
    assert reasons == ["robots_http_500", "robots_disconnected", "set_aside"]
    assert stored.report["ending"] == "nothing_due"


def test_a_host_that_is_dead_or_set_aside_costs_one_request_a_wait(robots_crawl):
    hosts = [visit.host for visit in robots_crawl[0].log]
    assert [hosts.count(f"{name}.test") for name in ("status-500", "hangs-up", "long-delay")] == [1, 1, 1]


def test_a_host_that_is_set_aside_holds_up_no_task_and_is_asked_again_the_next_day(tmp_path, monkeypatch):
    with LoopbackWeb({"a.test": guarded_by([text("User-agent: *\nCrawl-delay: 9999"), text(RULES)])}) as web:
        stored = run_crawl(tmp_path, web, BRISK | {"fetch.max_crawl_delay": 5000})
        assert [row["reason"] for row in stored.rows("urls")] == ["set_aside"]
        let_time_pass(monkeypatch, 25 * 3600)
        run_crawl(tmp_path, web)
    assert [visit.target for visit in web.log] == ["/robots.txt", "/robots.txt", *RULED]


def test_robots_txt_is_kept_for_a_day_across_rounds(tmp_path, monkeypatch):
    with LoopbackWeb({"a.test": guarded_by([text(RULES), text("User-agent: *\nDisallow: /3")])}) as web:
        driver = open_driver(tmp_path, web, BRISK | {"fetch.parse": False})
        for path, hours in ("/1", 0), ("/2", 23), ("/3", 2):
            let_time_pass(monkeypatch, hours * 3600)
            inject(driver, [web.url("a.test", path)])
            one_round(driver)
    assert [visit.target for visit in web.log] == ["/robots.txt", "/1", "/2", "/robots.txt"]


def test_crawl_delay_holds_from_robots_txt_on_and_between_rounds(tmp_path):
    with LoopbackWeb({"a.test": tree_site(2, robots="User-agent: *\nCrawl-delay: 1.2")}) as web:
        assert run_crawl(tmp_path, web, BRISK | {"fetch.follow": False}).report["rounds"] == 2
    assert len(web.log) == 3
    assert min(gaps(web, "a.test")) >= 1.2 - SLACK


def test_hosts_on_one_address_share_its_delay(tmp_path):
    hosts = [f"h{number}.test" for number in range(5)]
    with LoopbackWeb(dict.fromkeys(hosts, tree_site(3)), dict.fromkeys(hosts, "127.0.0.1")) as web:
        run_crawl(tmp_path, web, {"delay": 0.1, "ip_delay": 0.06})
    assert len(page_visits(web)) == 15
    assert politeness(web.log, 0.1, 0.06) == politeness([], 0)


def test_retry_after_pauses_the_whole_host_and_the_page_is_tried_again(tmp_path):
    site = static_site({"/": links("/a", "/b"), "/a": [text("", 429, [("Retry-After", "2")]), html("now")]}, html("b"))
    with LoopbackWeb({"a.test": site}) as web:
        stored = run_crawl(tmp_path, web, BRISK | {"fetch.retry_waits": [0]})
    assert asked(web, "a.test") == ["/", "/a", "/b", "/a"]
    assert gaps(web, "a.test")[2] >= 2 - SLACK
    assert stored.captured().total() == 3


def test_back_off_is_remembered_and_a_dead_host_costs_a_few_requests(tmp_path, monkeypatch):
    with LoopbackWeb({"a.test": static_site({"/robots.txt": text("")}, text("down", 500))}) as web:
        driver = open_driver(tmp_path, web, BRISK | {"generate.max_per_host": 1, "fetch.parse": False})
        inject(driver, tree_urls(web, 50))
        stored, pauses = Stored(driver.crawl.store), []
        for _ in range(5):
            let_time_pass(monkeypatch, pauses[-1] if pauses else 0)
            one_round(driver)
            pauses.append(stored.hosts()["a.test"]["next_request"] / 1000 - web.log[-1].end)
        assert generate(driver)["urls"] == 0
    assert len(page_visits(web)) == 5
    assert pauses == sorted(pauses)
    assert pauses[-1] >= 300


def test_a_name_that_does_not_resolve_costs_one_look_up(tmp_path):
    with LoopbackWeb({}) as web:
        stored = run_crawl(tmp_path, web, BRISK, tree_urls(web, 20, ["gone.test"]))
    assert web.dns_queries["gone.test"] == 1
    assert {row["reason"] for row in stored.rows("urls")} == {"dns_no_such_host"}
    assert [row["failure"] for row in stored.rows("requests")] == ["dns_no_such_host"]


def test_the_time_limit_hands_the_rest_back(tmp_path):
    with LoopbackWeb({"a.test": tree_site(40)}, latency=0.1) as web:
        stored = run_crawl(tmp_path, web, BRISK | {"fetch.time_limit": 1, "rounds": 1}, tree_urls(web, 40))
    handed_back = [row for row in stored.rows("urls") if row["state"] == "unfetched"]
    assert {(row["reason"], row["retries"]) for row in handed_back} == {("time_limit", 0)}
    assert stored.captured().total() == len(page_visits(web)) == 40 - len(handed_back) <= 10


def test_a_host_that_is_not_due_before_max_time_causes_no_run_of_empty_rounds(tmp_path):
    with LoopbackWeb({"a.test": tree_site(3, robots="User-agent: *\nCrawl-delay: 50")}) as web:
        report = run_crawl(tmp_path, web, BRISK | {"max_time": 3}).report
    assert report["ending"] == "max_time"
    assert report["rounds"] <= 2


def test_a_dragging_tail_is_handed_back(tmp_path):
    sites = {f"h{number}.test": tree_site(10) for number in range(10)}
    with LoopbackWeb(sites | {"slow.test": tree_site(10, robots="User-agent: *\nCrawl-delay: 10")}) as web:
        choices = BRISK | {"fetch.throughput_window": 0.5, "rounds": 1, "fetch.parse": False}
        stored = run_crawl(tmp_path, web, choices, tree_urls(web, 10))
    assert {row["reason"] for row in stored.rows("urls") if row["host"] == "slow.test"} == {"slow_tail"}


def test_an_opt_out_stops_a_running_task_and_covers_subdomains(tmp_path):
    with LoopbackWeb({"www.a.test": tree_site(500), "b.test": tree_site(3)}) as web:
        store, site = open_driver(tmp_path, web).crawl.store, web.sites["www.a.test"]

        def complains(request):
            if request.target == "/p1":
                optouts.add(store, "a.test", "by e-mail")
            return site(request)

        web.sites["www.a.test"] = complains
        stored = run_crawl(tmp_path, web, BRISK | {"delay": 0.1})
    assert stored.report["ending"] == "nothing_due"
    assert len(asked(web, "www.a.test")) < 100
    assert len(asked(web, "b.test")) == 3


def test_a_robots_txt_that_lies_on_an_opted_out_host_is_neither_read_nor_taken_as_permission(tmp_path):
    sites = {"a.test": guarded_by(redirect("http://b.test:{port}/robots.txt")), "b.test": guarded_by(text(RULES))}
    with LoopbackWeb(sites) as web:
        optouts.add(open_driver(tmp_path, web).crawl.store, "b.test", "")
        run_crawl(tmp_path, web, BRISK)
    assert [(visit.host, visit.target) for visit in web.log] == [("a.test", "/robots.txt")]


def test_the_guard_refuses_private_addresses_until_they_are_allowed(tmp_path):
    with LoopbackWeb({"a.test": tree_site(1), "127.0.0.1": tree_site(1)}) as web:
        seeds = [web.url(host) for host in ("a.test", "2130706433", "0x7f.1", "127.1")]
        stored = run_crawl(tmp_path, web, BRISK | {"allow_private": False}, seeds)
        assert web.log == []
        assert {row["reason"] for row in stored.rows("urls")} == {"private_address"}
        assert stored.report["ending"] == "nothing_due"
        assert sorted(run_crawl(tmp_path, web, BRISK).captured()) == sorted(web.seeds)


def test_a_private_name_whose_answer_expires_does_not_keep_the_run_going(tmp_path, monkeypatch):
    with LoopbackWeb({"a.test": tree_site(1)}) as web:
        driver = open_driver(tmp_path, web, BRISK | {"allow_private": False})
        inject(driver, web.seeds)
        monkeypatch.setattr("warcmill.net.dns.MAX_TTL", 5)
        one_round(driver)
        assert next_due_of(generate(driver)) > time.time() + 600


def test_no_link_or_redirect_leads_past_the_guard(tmp_path):
    inside = "http://inside.test:{port}"
    sites = {
        "a.test": static_site({"/": links("/r", f"{inside}/linked"), "/r": redirect(f"{inside}/redirected")}),
        "b.test": guarded_by(redirect(f"{inside}/robots.txt")),
        "inside.test": tree_site(1),
    }
    with LoopbackWeb(sites) as web:
        if web.addresses["a.test"] == web.addresses["inside.test"]:
            pytest.skip("this system has one loopback address")
        choices = {"allow_private": False, "allow_ranges": [web.addresses["a.test"], web.addresses["b.test"]]}
        stored = run_crawl(tmp_path, web, BRISK | choices | {"scope": "any", "contact": "me@a.test"}, web.seeds[:2])
    assert {visit.host for visit in web.log} == {"a.test", "b.test"}
    assert asked(web, "b.test") == []
    assert [row["reason"] for row in stored.rows("urls") if row["host"] == "inside.test"] == ["private_address"] * 2
