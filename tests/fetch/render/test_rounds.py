"""What takes more than one round: other hosts, failing data and recrawls."""

import json
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

import pytest

from tests.support.applications import PROSE, data, plain, script, shell, showing
from tests.support.crawling import loopback_flags, run_crawl
from warcmill.cli import main
from warcmill.cli.demo import LoopbackWeb
from warcmill.cli.demo.judge import Politeness, politeness
from warcmill.cli.demo.replies import html, redirect, static_site, text
from warcmill.crawldb import optouts

pytestmark = pytest.mark.slow


def texts(stored, host=""):
    own = (text for head, text in stored.records("wet", "conversion") if f"//{host}" in head["WARC-Target-URI"])
    return [text.decode().removeprefix("App\n").strip() for text in own]


def asked(web):
    return Counter(visit.host + visit.target for visit in web.log if visit.target != "/robots.txt")


def three_applications():
    cdn = {
        "/robots.txt": text("User-agent: *\nDisallow: /secret"),
        "/latest.js": redirect("/v2.js"),
        "/v2.js": script(showing("http://api.test:{port}/price")),
    }
    needless = "fetch('http://ads.test:{port}/?r=' + Math.random()); fetch('http://inner.test:{port}/secret');"
    shop = html(f"<p>{PROSE}<a href=/other></a><script>const root = document.body; {showing('/api')}</script>")
    return {
        "app.test": static_site({"/": shell("http://cdn.test:{port}/latest.js", "http://cdn.test:{port}/secret.js")}),
        "cdn.test": static_site(cdn),
        "api.test": static_site({"/price": [data(words="Ten pounds"), data(words="Nine pounds")]}),
        "news.test": static_site({"/": shell(code="root.append('Words');" + needless)}),
        "ads.test": lambda _: data(),
        "inner.test": plain,
        "shop.test": static_site({"/shop": shop, "/other": shop, "/api": [text("Busy", 500), data(words="In stock")]}),
    }


@pytest.fixture(scope="module")
def crawled(rendering, tmp_path_factory):
    """One crawl and a recrawl of app.test, since rounds are dear. The guard lets all our servers through but one."""
    folder = tmp_path_factory.mktemp("rounds")
    with LoopbackWeb(three_applications()) as web:
        allowed = {f"{address}/32" for host, address in web.addresses.items() if host != "inner.test"}
        choices = rendering | {"allow_private": False, "allow_ranges": sorted(allowed), "delay": 0.05}
        choices |= {"render.urls": ["/shop$"], "fetch.retry_waits": [0, 0], "generate.partitions": 1}
        stored = run_crawl(
            folder, web, choices, [web.url("app.test"), web.url("news.test"), web.url("shop.test", "/shop")]
        )
        first = SimpleNamespace(
            web=web, stored=stored, asked=asked(web), urls=stored.urls(), captured=stored.captured()
        )
        for host in "news.test", "shop.test":
            optouts.add(stored.store, host, "")
        run_crawl(folder, web, choices, [], recrawl=True)
    return first


def asked_of(crawled, *hosts):
    return {url: count for url, count in crawled.asked.items() if url.startswith(hosts)}


def test_a_script_and_data_on_other_hosts_come_through_the_crawldb(crawled):
    once = dict.fromkeys(("cdn.test/latest.js", "cdn.test/v2.js", "api.test/price"), 1)
    assert asked_of(crawled, "app.test", "cdn.test", "api.test") == {"app.test/": 4} | once
    assert set(crawled.captured.values()) == {1}
    assert texts(crawled.stored, "app.test") == ["Ten pounds", "Nine pounds"]
    judged = politeness(crawled.web.log, 0.05)
    assert (judged.too_soon, judged.before_robots) == (0, 0)


def test_neither_a_refused_address_nor_an_ever_new_url_is_waited_for_again(crawled):
    web = crawled.web
    if web.addresses["inner.test"] == web.addresses["app.test"]:
        pytest.skip("this machine has one loopback address")
    assert texts(crawled.stored, "news.test") == ["Words"]
    assert asked_of(crawled, "news.test") == {"news.test/": 3}
    assert "inner.test" not in {visit.host for visit in web.log}
    assert "/secret (private_address)" in crawled.urls[web.url("news.test")]["reason"]


def test_a_rule_chooses_pages_and_failing_data_is_tried_again(crawled):
    assert ["In stock" in text for text in texts(crawled.stored, "shop.test")] == [True, False]
    assert asked_of(crawled, "shop.test") == {"shop.test/shop": 2, "shop.test/api": 2, "shop.test/other": 1}


def test_inspect_renders_one_page_at_each_hosts_pace(rendering, capsys):
    home = shell("http://cdn.test:{port}/app.js", *["http://down.test:{port}/" + name for name in "ab"])
    sites = {
        "app.test": static_site({"/": home, "/api": data(words="Ten pounds")}),
        "cdn.test": static_site({"/app.js": script(showing("/api"))}),
        "down.test": lambda _: text("Down", 500),
    }
    with LoopbackWeb(sites) as web, suppress(SystemExit):
        flags = ["--render", "--set", "render.sandbox=false", "--delay", "0.1", "--json", *loopback_flags(web)]
        main(["inspect", web.url("app.test"), *flags])
    report = json.loads(capsys.readouterr().out)
    assert report["text"] == "App\nTen pounds\n"
    assert "robots.txt could not be read" in report["rendering"]
    assert politeness(web.log, 0.1) == Politeness()
    assert [visit.target for visit in web.log if visit.host == "down.test"] == ["/robots.txt"]
