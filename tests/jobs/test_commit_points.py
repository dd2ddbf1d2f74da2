"""One crawl is killed again and again, once before and once after each kind of write, and must end whole."""

import signal

import pytest

from tests.support.crawling import Stored
from tests.support.processes import CrawlProcess, Fuse
from tests.support.webs import assert_whole, page_visits, tree_site, tree_urls
from warcmill.cli.demo import LoopbackWeb, politeness
from warcmill.crawldb.history import collect_garbage
from warcmill.crawldb.segments import SEGMENTS, Segment, load_receipts
from warcmill.fetch.output.checkpoints import Checkpoints
from warcmill.storage import open_store

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
PAGES, DELAY = 6, 0.05
SETTINGS = {"delay": DELAY, "generate.partitions": 1, "crawldb.keep_versions": 1, "fetch.checkpoint": 0.3}
CASES = {
    "inject and generate": (
        ("start", "inject", "generate"),
        {},
        ["inject: before create crawldb/manifests", "generate: after write segments/#.#/segment.json"],
    ),
    "fetch": (("fetch",), {}, [".part", "after write crawl-data", "before create segments/#.#/receipts/fetch"]),
    "parse": (("parse",), {"fetch.parse": False}, [".wet.gz", "after create segments/#.#/receipts/parse"]),
    "updatedb and gc": (("updatedb",), {}, ["after create crawldb/manifests", "delete crawldb", "delete work"]),
}


def committed_urls(store):
    urls = set(Stored(store).table("outcomes")["url"].to_pylist())
    for name in Stored(store).head.pending:
        for listed in Segment.load(store, name).lists:
            parts = Checkpoints(store, name, listed.partition)
            urls.update(url for file in parts.files("outcomes") for url in parts.read(file)["url"].to_pylist())
    return urls


@pytest.mark.parametrize(("stages", "choices", "must_meet"), CASES.values(), ids=CASES)
def test_a_kill_at_any_write_loses_and_doubles_nothing(tmp_path, stages, choices, must_meet):
    store, fuse = open_store(str(tmp_path / "crawl")), Fuse(tmp_path, stages)
    # The second host is found by a link, so there is always a second round.
    sites = {
        "a.site.test": tree_site(PAGES, extra_links=["http://b.site.test:{port}/"]),
        "b.site.test": tree_site(PAGES),
    }
    with LoopbackWeb(sites) as web:
        safe_at = []
        for _ in range(300):
            with CrawlProcess(store.location, web, SETTINGS | choices, fuse=fuse, seeds=web.seeds[:1]) as process:
                if process.wait() != -signal.SIGKILL:
                    break
            safe_at.append((len(page_visits(web)), committed_urls(store)))

    assert process.result["ending"] == "nothing_due"
    assert len(safe_at) == len(fuse.blown())
    assert [part for part in must_meet if not any(part in point for point in fuse.blown())] == []
    assert_whole(store, tree_urls(web, PAGES))
    judged = politeness(web.log, DELAY, DELAY / 10)
    assert (judged.too_soon, judged.address_too_soon, judged.before_robots) == (0, 0, 0)
    requested = [web.url(visit.host, visit.target) for visit in page_visits(web)]
    for position, safe in safe_at:
        assert safe.isdisjoint(requested[position:])
    assert "fetch" in stages or judged.repeated == 0
    assert Stored(store).head.pages == 2 * PAGES

    collect_garbage(store, 1)
    assert store.list("work") == []
    assert all(load_receipts(store, segment) for segment in store.folders(SEGMENTS))
