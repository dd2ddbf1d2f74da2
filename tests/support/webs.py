"""Sites of known shape, and what must be true of any finished crawl of them."""

import gzip
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from tests.support.captures import cross_check
from tests.support.crawling import InlineEngine, Stored
from warcmill.archive.check import check_file
from warcmill.cli.demo import html, static_site, text
from warcmill.crawldb.segments import SEGMENTS, load_receipts
from warcmill.jobs.fetch import fetch
from warcmill.jobs.generate import generate
from warcmill.jobs.parse import parse
from warcmill.jobs.updatedb import updatedb

# One task a round, and no second try within a test's run.
BRISK = {"generate.partitions": 1, "fetch.retry_waits": [3600]}


class ThreadEngine(InlineEngine):
    """Tasks that overlap in time."""

    slots = 4

    def map(self, name, work, items):
        with ThreadPoolExecutor(self.slots) as pool:
            return list(pool.map(work, items))


def tree_paths(pages):
    return ["/", *(f"/p{number}" for number in range(1, pages))]


def tree_site(pages, fan_out=3, robots=None, extra_links=()):
    """Page n links to its children and to the front page."""
    paths = tree_paths(pages)
    replies = {"/robots.txt": text(robots)} if robots else {}
    for number, path in enumerate(paths):
        hrefs = [*paths[number * fan_out + 1 : (number + 1) * fan_out + 1], "/", *(() if number else extra_links)]
        anchors = "".join(f'<a href="{href}">to {href}</a> ' for href in hrefs)
        replies[path] = html(f"<title>Page {number}</title><p>This is what page {number} has to say. {anchors}")
    return static_site(replies)


def tree_urls(web, pages, hosts=None):
    return [web.url(host, path) for host in hosts or web.sites for path in tree_paths(pages)]


def asked(web, host):
    """The targets of a host's requests in order, robots.txt aside."""
    return [visit.target for visit in web.log if visit.host == host and visit.target != "/robots.txt"]


def page_visits(web):
    return [visit for visit in web.log if visit.target != "/robots.txt"]


def gaps(web, host):
    return [after.start - before.end for before, after in pairwise(v for v in web.log if v.host == host)]


def one_round(driver):
    generate(driver)
    fetch(driver, every=True)
    parse(driver, every=True)
    return updatedb(driver, every=True)


def let_time_pass(monkeypatch, seconds):
    """For the crawler and the server's log alike. The folder's clock, and so the leases', stays as it is."""
    before = time.time
    monkeypatch.setattr(time, "time", lambda: before() + seconds)


def assert_whole(store, urls):
    """Each of `urls` is once in WARC, WAT, WET and the CrawlDB, and nothing else lies about."""
    stored = Stored(store)
    for subset in "warc", "wat", "wet":
        assert stored.captured(subset) == Counter(urls), subset
    fetched = [row for row in stored.rows("urls") if row["state"] == "fetched"]
    assert sorted(row["url"] for row in fetched) == sorted(urls)
    for row in fetched:
        record = gzip.decompress(store.read(row["capture_file"], row["capture_offset"], row["capture_length"]))
        assert f"WARC-Target-URI: {row['url']}\r\n".encode() in record
    assert not stored.head.pending
    assert_tidy(store)


def assert_tidy(store):
    receipts = [receipt for segment in store.folders(SEGMENTS) for receipt in load_receipts(store, segment)]
    archives = sorted(key for receipt in receipts for key in receipt.archives)
    keys = [entry.key for entry in store.list("crawl-data")]
    assert [key for key in keys if "/segments/" in key] == archives
    tables = [entry.key for entry in store.list(SEGMENTS) if entry.key.endswith(".parquet")]
    assert tables == sorted(file.key for receipt in receipts for file in receipt.tables)
    listings = [key for key in keys if key.endswith(".paths.gz") and not re.search("/(segment|cc-index)[^/]*$", key)]
    assert sorted(line for key in listings for line in gzip.decompress(store.read(key)).decode().split()) == archives
    checks = []
    for key in archives:
        with store.open(key) as stream:
            checks.append(check_file(stream, key))
    assert [problem for check in checks for problem in check.problems] + cross_check(checks) == []


class Gate:
    """A site whose first request for a page is answered only once so many hosts have been asked."""

    def __init__(self, site, hosts):
        self.was_opened = False
        self._site, self._hosts = site, hosts
        self._asked, self._first, self._open = set(), threading.Lock(), threading.Event()

    def __call__(self, request):
        self._asked.add(request.host)
        if len(self._asked) >= self._hosts:
            self._open.set()
        if request.target != "/robots.txt" and self._first.acquire(blocking=False):
            self.was_opened = self._open.wait(50)
        return self._site(request)
