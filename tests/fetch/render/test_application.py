"""One single-page application, crawled in real Chromium and judged by its server's log."""

import gzip
import json
from types import SimpleNamespace

import pytest
from fastwarc.warc import ArchiveIterator

from tests.support.applications import SHOP_ITEMS, shop
from tests.support.crawling import open_driver, run_crawl
from tests.support.inline_cli import command_line
from warcmill.archive import read_capture, read_rendering
from warcmill.archive.bulk_reader import read_file
from warcmill.cli.demo import LoopbackWeb
from warcmill.cli.demo.judge import Politeness, politeness
from warcmill.jobs.export import export
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.output import Output
from warcmill.records import CaptureLocation
from warcmill.storage import open_store

DELAY = 0.15


@pytest.fixture(scope="module")
def app(rendering, tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    with LoopbackWeb({"shop.test": shop()}) as web:
        stored = run_crawl(folder, web, rendering | {"delay": DELAY, "auto.index": True})
    targets = [visit.target for visit in web.log]
    return SimpleNamespace(web=web, stored=stored, folder=folder, targets=targets, home=web.url("shop.test"))


@pytest.fixture
def run(app, capsys):
    return command_line(capsys, app.folder)


def test_links_behind_scripts_clicks_and_scrolling_are_crawled(app):
    pages = ["/", "/about", "/contact", *(f"/item/{name}" for name in SHOP_ITEMS)]
    assert app.stored.captured() == {app.web.url("shop.test", page): 1 for page in pages}
    assert app.stored.report["counters"]["rendered"] == 1


def test_no_delay_is_broken_and_nothing_is_asked_for_twice(app):
    assert politeness(app.web.log, DELAY, DELAY / 10) == Politeness()
    assert all(visit.headers["user-agent"].startswith("warcmill/") for visit in app.web.log)


@pytest.mark.parametrize("start", ["/private/", "/search", "/buy", "/app.css", "/logo.png", "/counter.js"])
def test_what_is_forbidden_submitted_or_needless_is_never_requested(app, start):
    assert [target for target in app.targets if target.startswith(start)] == []


def test_the_text_is_that_of_the_whole_list_and_of_no_other_page(app):
    [text] = [
        text.decode() for head, text in app.stored.records("wet", "conversion") if head["WARC-Target-URI"] == app.home
    ]
    assert [name for name in SHOP_ITEMS if f"Kettle {name} für 20 €" in text] == SHOP_ITEMS
    assert "Another page" not in text
    assert "Turn on JavaScript" not in text


def test_the_rendered_page_lies_beside_the_response(app):
    store, row = app.stored.store, app.stored.urls()[app.home]
    place = CaptureLocation(row["capture_file"], row["capture_offset"], row["capture_length"])
    response = read_capture(store.read(place.file)[place.offset :][: place.length])
    [(headers, rendered)] = app.stored.records("warc", "conversion")
    assert b"Kettle" not in response.block
    assert headers["WARC-Refers-To"] == response.header("WARC-Record-ID")
    with store.open(place.file) as stream:
        assert read_rendering(stream, place) == rendered
    with store.open(place.file) as stream:
        assert ["Kettle a für" in record.text for record in read_file(stream, "") if record.url == app.home] == [True]
    with store.open(place.file) as stream:
        assert sum(record.headers["WARC-Type"] == "response" for record in ArchiveIterator(stream)) == 10


def test_reports_know_of_the_rendering(app, run):
    assert run("validate", "--json").json["problems"] == []
    audited = [request["url"] for request in run("audit", "shop.test", "--json").json["requests"]]
    assert audited == [app.web.url("shop.test", target) for target in app.targets]
    forbidden = f"{app.web.url('shop.test', '/private/prices')} (robots.txt:2: Disallow: /private/)"
    assert run("explain", app.home, "--json").json["reason"] == f"rendered without {forbidden}"


def test_export_takes_the_rendered_page(app, tmp_path):
    export(open_driver(app.folder, app.web), Output(open_store(str(tmp_path / "out")), "jsonl"), Selection(text="full"))
    files = list((tmp_path / "out").rglob("*.jsonl*"))
    documents = [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]
    assert ["Kettle e für" in document["text"] for document in documents if document["url"] == app.home] == [True]
    assert len(documents) == 10
