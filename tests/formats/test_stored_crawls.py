"""Every release opens and continues the crawl that each earlier format left here."""

import json
import shutil

import pytest

import warcmill
from tests.formats.stored_crawl import FOLDER, PORT, small_web
from tests.support.crawling import loopback_flags
from tests.support.inline_cli import command_line
from warcmill.crawldb.manifest import FORMAT, CrawlDb
from warcmill.storage import open_store

NEWS, SHOP, LATE = (f"http://{name}.test:{PORT}/" for name in ("news", "shop", "late"))


@pytest.fixture(params=range(1, FORMAT + 1))
def folder(request, tmp_path):
    shutil.unpack_archive(FOLDER / f"format-{request.param}.tar.xz", tmp_path)
    return tmp_path / "crawl"


@pytest.fixture
def command(capsys, folder):
    return command_line(capsys, folder)


def prices(command):
    return [(change["old"], change["new"]) for change in command("changes", "--json").json["changes"]]


def test_it_opens_whole(folder, command):
    assert command("validate").status == 0
    crawl = warcmill.Crawl(folder)
    rows = {row["url"]: row for row in crawl.sql("FROM urls").to_pylist()}
    states = {"story": "fetched", "old": "redirect", "missing": "gone", "private": "denied"}
    assert {path: rows[NEWS + path]["state"] for path in states} == states
    assert rows[NEWS + "print/story"]["excluded_by"].startswith("filter.txt:1")
    assert [rows[NEWS + path]["duplicate_kind"] for path in ("story", "copy")].count("exact") == 1
    assert rows[SHOP]["rank"] > 0
    assert len(list(crawl.pages())) == 5
    assert crawl.get(NEWS + "story").title == "The tide"
    assert prices(command) == [("10.00", "12.00")]


def test_it_goes_on(folder, command):
    with small_web("15.00") as web:
        assert command("crawl", "--recrawl", *loopback_flags(web)).status == 0
    asked = {web.url(visit.host, visit.target) for visit in web.log}
    assert {LATE, NEWS + "story"} <= asked
    assert not [url for url in asked if "shy.test" in url or "/print/" in url or "/private" in url]
    crawl = warcmill.Crawl(folder)
    assert crawl.sql(f"SELECT outcome FROM urls WHERE url = '{NEWS}story'").to_pylist() == [{"outcome": "not_modified"}]
    assert crawl.get(LATE).text == "Late\n"
    assert prices(command) == [("12.00", "15.00")]
    assert json.loads(max(folder.glob("crawldb/manifests/*.json")).read_text())["compacted"]
    for stage in "rank", "validate":
        assert command(stage).status == 0


@pytest.mark.parametrize("table", ["urls", "hosts"])
def test_it_is_repaired(folder, command, table):
    def states():
        return warcmill.Crawl(folder).sql("SELECT url, state FROM urls WHERE state = 'fetched' ORDER BY url")

    before = states()
    (folder / CrawlDb(open_store(str(folder))).head().tables[table][0].file).unlink()
    assert command("db", "repair").status == 0
    assert command("validate").status == 0
    assert states() == before


def test_a_newer_format_is_refused_and_left_as_it_is(folder, command):
    newest = max(folder.glob("crawldb/manifests/*.json"))
    newest.write_text(json.dumps(json.loads(newest.read_text()) | {"format": FORMAT + 1}))
    before = sorted(folder.rglob("*"))
    for name in "crawl", "stats", "extract":
        refused = command(name)
        assert (refused.status, "Upgrade warcmill" in refused.err) == (2, True)
    assert sorted(folder.rglob("*")) == before
