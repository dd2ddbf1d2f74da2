"""Coming back: revisits, intervals, --recrawl and --continuous."""

import pyarrow as pa
import pytest

from tests.support.clocks import shifted_wall_clock
from tests.support.crawling import Stored, open_driver, run_crawl
from warcmill.cli.demo import LoopbackWeb, html, links, static_site, text
from warcmill.config import sources
from warcmill.crawldb import pausing
from warcmill.crawldb.parquet import to_rows
from warcmill.crawldb.schemas import OUTCOMES, PAGES, SIGHTINGS, URLS
from warcmill.crawldb.update.merges import apply_to_urls
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.inject import inject

DAY = 86_400
URL = "http://a.test/"
POLL = 600
# No limit in real seconds is reached, however slow the machine is.
PATIENT = dict.fromkeys(("timeout", "dns.timeout", "fetch.lease"), 600)


@pytest.fixture
def clock():
    with shifted_wall_clock() as clock:
        yield clock


def after(row, *, outcomes=(), sightings=(), choices=None):
    given = {SIGHTINGS: sightings, OUTCOMES: outcomes, PAGES: ()}
    changes = {
        spec.name: pa.Table.from_pylist([{"url": URL} | r for r in rows], spec.schema) for spec, rows in given.items()
    }
    held = {"url": URL, "state": "fetched", "retries": 0, "digest": b"old", "last_fetch": 0, "next_fetch": 30_000 * DAY}
    return to_rows(
        apply_to_urls(sources.build(choices or {}), pa.Table.from_pylist([held | row], URLS.schema), changes)
    )[0]


def visit(days, digest):
    return [{"outcome": "success" if digest else "not_modified", "time": round(days * DAY) * 1000, "digest": digest}]


def test_a_change_shortens_the_interval_and_none_lengthens_it_within_bounds():
    assert after({}, outcomes=visit(30, b"new"))["interval"] < 15 * DAY
    assert 60 * DAY < after({}, outcomes=visit(30, None))["interval"] < 90 * DAY
    assert after({"interval": 3700}, outcomes=visit(0.04, b"new"))["interval"] == 3600


def test_an_early_visit_that_finds_no_change_says_little():
    assert after({}, outcomes=visit(0.01, None))["interval"] == pytest.approx(30 * DAY, rel=0.01)


def test_a_fixed_interval_stays():
    assert after({"interval": DAY, "fixed_interval": True}, outcomes=visit(1, b"new"))["interval"] == DAY
    assert after({}, outcomes=visit(30, b"new"), choices={"recrawl.adaptive": False})["next_fetch"] == 60_000 * DAY


def test_a_duplicate_waits_longer_until_it_changes():
    duplicate = {"interval": DAY, "fixed_interval": True, "duplicate_kind": "exact", "duplicate_of": "http://b.test/"}
    assert after(duplicate, outcomes=visit(1, None))["next_fetch"] == 5000 * DAY
    changed = after(duplicate, outcomes=visit(1, b"new"))
    assert (changed["next_fetch"], changed["duplicate_of"]) == (2000 * DAY, None)


def test_a_later_lastmod_brings_the_visit_forward_but_not_to_at_once():
    assert after({}, sightings=[{"modified": 60_000, "time": 70_000}])["next_fetch"] == 1000 * DAY
    assert after({"last_fetch": 90_000}, sightings=[{"modified": 60_000, "time": 70_000}])["next_fetch"] == 30_000 * DAY


def test_recrawl_stores_revisits_and_tells_a_new_price_from_a_new_clock(tmp_path, clock):
    story = "<h1>Spades</h1><p>A spade for every garden, forged from one piece and sold all over the country."
    pages = {
        "/": links("/same", "/clock", "/price"),
        "/same": html(story),
        "/clock": [html(f"{story}<p>Generated at 2026-01-0{day} 10:0{day}:00") for day in (1, 2)],
        "/price": [html(f"{story}<p>Price: {price} EUR") for price in ("19.99", "24.99")],
    }
    with LoopbackWeb({"a.test": static_site(pages)}) as web:
        before = run_crawl(tmp_path, web, PATIENT).urls()
        clock.advance(60)
        stored = run_crawl(tmp_path, web, PATIENT, recrawl=True)
    urls = {path: stored.urls()[web.url("a.test", path)] for path in pages}
    assert [path for path, row in urls.items() if row["last_change"] > before[row["url"]]["last_change"]] == ["/price"]
    assert [row["score"] for row in urls.values()] == [before[row["url"]]["score"] for row in urls.values()]
    responses = {headers["WARC-Record-ID"]: headers for headers, _ in stored.records("warc", "response")}
    revisits = [headers for headers, _ in stored.records("crawldiagnostics", "revisit")]
    assert sorted(headers["WARC-Target-URI"] for headers in revisits) == [urls["/"]["url"], urls["/same"]["url"]]
    for revisit in revisits:
        assert revisit["WARC-Profile"].endswith("/identical-payload-digest")
        assert revisit["WARC-Payload-Digest"] == responses[revisit["WARC-Refers-To"]]["WARC-Payload-Digest"]


def test_a_continuous_crawl_polls_its_feed_takes_new_seeds_and_can_be_paused(tmp_path, clock, monkeypatch):
    def feed(*paths):
        return text(
            "<rss><channel>" + "".join(f"<item><link>{path}</link></item>" for path in paths) + "</channel></rss>"
        )

    home = html('<link rel=alternate type="application/rss+xml" href="/feed"><p>News')
    news = static_site({"/": home, "/feed": [feed("/old"), feed("/old", "/breaking")]}, html("<p>A story"))
    with LoopbackWeb({"news.test": news, "late.test": static_site({"/": html("<p>Late")})}) as web:
        driver = open_driver(tmp_path, web, PATIENT | {"continuous": True, "recrawl.poll": POLL})
        stages, seen_while_paused = [], []

        def when_idle(_seconds):
            fetched = {(request.host, request.target) for request in web.log}
            if ("late.test", "/") in fetched:
                driver.watcher.stop.set()
            elif ("news.test", "/breaking") in fetched:
                pausing.pause(driver.crawl.store)
            clock.advance(POLL)
            assert clock.elapsed <= 4 * POLL  # within a feed's own interval, so only polling fetches it again

        def at_stage(name):
            stages.append(name)
            if name == "paused" and stages.count(name) == 1:
                inject(open_driver(tmp_path, web), [web.url("late.test")])
            elif name == "paused" and stages.count(name) == 3:
                seen_while_paused.extend(request.host for request in web.log)
                pausing.resume(driver.crawl.store)

        monkeypatch.setattr("warcmill.jobs.idle._LOOK_PERIOD", 0)
        driver.watcher.waiting, driver.watcher.stage = when_idle, at_stage
        report = crawl_loop(driver, [web.url("news.test")])
    captured = Stored(driver.crawl.store).captured()
    assert report["ending"] == "stopped"
    assert seen_while_paused and "late.test" not in seen_while_paused
    assert captured[web.url("news.test", "/breaking")] == captured[web.url("late.test")] == 1
    assert [visit.target for visit in web.log].count("/old") == 1
