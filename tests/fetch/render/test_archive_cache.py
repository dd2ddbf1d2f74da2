"""What pages get from earlier rounds. That needs no Chromium, since a task sees only a browser's requests."""

import shutil
import time
from collections import Counter
from itertools import product
from types import SimpleNamespace

import pytest

from tests.crawldb.test_states import sighting, stored, updated
from tests.support.applications import plain, script, shell
from tests.support.crawling import open_driver, run_crawl
from warcmill.cli.demo import LoopbackWeb
from warcmill.cli.demo.judge import politeness
from warcmill.cli.demo.replies import static_site, text
from warcmill.config import sources
from warcmill.fetch.render.archive_cache import ArchiveCache
from warcmill.fetch.render.chromium.messages import BrowserRequest, Rendering
from warcmill.jobs.crawl import crawl_loop

CHOICES = {"render.shells": True, "generate.partitions": 1}


@pytest.fixture
def wanted(monkeypatch):
    """The URLs that every page asks for, and whose answers it shows."""
    urls = []

    def render(_, respond):
        answers = [respond(BrowserRequest(0, url, url.endswith(".js"))) for url in urls]
        return Rendering(b" ".join(answer.body for answer in answers if answer))

    browser = SimpleNamespace(render=render, close=lambda: None)
    monkeypatch.setattr("warcmill.fetch.render.renderer.Browser", lambda _: browser)
    for job in "fetch", "crawl":
        monkeypatch.setattr(f"warcmill.jobs.{job}.check_browser", lambda _: None)
    return urls


def texts(result):
    return [text.decode().strip() for _, text in result.records("wet", "conversion")]


def asked(web):
    return Counter(visit.target for visit in web.log if visit.target != "/robots.txt")


def test_a_script_is_fetched_once_and_unchanged_shells_show_new_data(wanted, tmp_path):
    same = shell("/app.js", headers=[("ETag", '"1"')])
    pages = {"/": same, "/two": same, "/app.js": script("<a href=/two></a>")}
    pages["/api"] = lambda request: text(f"Version {request.seen}")
    with LoopbackWeb({"app.test": static_site(pages)}) as web:
        wanted += web.url("app.test", "/app.js"), web.url("app.test", "/api")
        result = run_crawl(tmp_path, web, CHOICES | {"fetch.parse": False, "auto.dedup": True})
        assert asked(web) == {"/": 1, "/two": 1, "/app.js": 1, "/api": 2}
        assert texts(result) == ["Version 0", "Version 1"]
        assert {row["duplicate_kind"] for row in result.urls().values()} == {None}
        result = run_crawl(tmp_path, web, {"fetch.parse": True}, [], recrawl=True)
    assert texts(result)[2:] == ["Version 2", "Version 2"]
    assert not any("if-none-match" in visit.headers for visit in web.log)


def test_a_page_that_a_stop_interrupts_is_rendered_when_the_crawl_resumes(wanted, tmp_path):
    def stop_once(request):
        if not request.seen:
            driver.watcher.stop.set()
        return script("At")

    robots = text("User-agent: *\nCrawl-delay: 1.5")
    pages = {"/robots.txt": robots, "/": shell("/app.js"), "/app.js": stop_once, "/api": text("last")}
    with LoopbackWeb({"app.test": static_site(pages)}) as web:
        wanted += web.url("app.test", "/app.js"), web.url("app.test", "/api")
        driver = open_driver(tmp_path, web, CHOICES)
        assert crawl_loop(driver, web.seeds)["ending"] == "stopped"
        result = run_crawl(tmp_path, web, CHOICES, [])
    assert texts(result) == ["At last"]
    assert asked(web)["/app.js"] == 1
    assert politeness(web.log, 1.5).too_soon == 0


def test_html_out_of_scope_is_no_page_and_deleted_captures_fail_no_task(wanted, tmp_path):
    site = static_site({"/": shell("/app.js"), "/app.js": script("code")})
    with LoopbackWeb({"app.test": site, "www.app.test": plain, "cdn.test": plain}) as web:
        home, in_scope, outside = web.url("app.test"), web.url("www.app.test", "/part"), web.url("cdn.test", "/part.js")
        wanted += web.url("app.test", "/app.js"), in_scope, outside
        result = run_crawl(tmp_path, web, CHOICES, [home])
        assert set(result.captured()) == {home, in_scope}
        assert [page.count(b"<title>/part") for _, page in result.records("warc", "conversion")] == [2]
        shutil.rmtree(tmp_path / "crawl-data")
        wanted.remove(in_scope)
        result = run_crawl(tmp_path, web, CHOICES, [], recrawl=True)
    assert result.urls()[home]["reason"] == f"rendered without {outside} (no longer in the archive)"


@pytest.mark.parametrize("choices", [{}, {"recrawl.interval": 600}])
def test_data_is_waited_for_only_if_updatedb_makes_it_due(choices):
    settings = sources.build(choices)
    now, hour = int(time.time() * 1000), 3_600_000
    held = {"kind": "requisite", "outcome": "success", "next_fetch": now + hour}
    ages, intervals = (0.01, 0.5, 2, 20, 30, 100), (None, 600, 86_400, 90 * 86_400)
    rows = [
        stored(f"{age} {interval}", **held, last_fetch=now - int(age * hour), interval=interval)
        for age, interval in product(ages, intervals)
    ]
    after = updated(rows, settings, sightings=[sighting(url=row["url"], modified=now) for row in rows])
    archive = ArchiveCache(SimpleNamespace(store=None, settings=settings))
    due = [after[row["url"]]["next_fetch"] <= now for row in rows]
    assert [archive.will_be_fetched(row, is_script=False) for row in rows] == due
    assert set(due) == {True, False}
