"""What a task's hosts share: its memory, and each address."""

import gzip
import random
import threading
import tracemalloc
from hashlib import sha1

import pyarrow as pa
import pytest

from tests.support.crawling import run_crawl
from tests.support.raw_server import raw_server
from tests.support.webs import BRISK, tree_site
from warcmill import memory
from warcmill.cli.demo import LoopbackWeb, Reply, politeness, redirect, static_site, text
from warcmill.crawldb.query import query
from warcmill.crawldb.update import ranges
from warcmill.errors import WarcmillError

pytestmark = pytest.mark.slow

MIB = memory.MIB


@pytest.mark.parametrize("coding", ["identity", "gzip"])
def test_bodies_that_arrive_together_stay_within_the_budget(tmp_path, monkeypatch, coding):
    hosts, body = 30, (random.Random(1).randbytes(4096) * 512)
    wire = gzip.compress(body) if coding == "gzip" else body
    head = f"HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\nContent-Length: {len(wire)}\r\n\r\n".encode()
    most, everyone = wire[:-1], threading.Barrier(hosts, timeout=100)

    def all_but_the_last_byte_first():
        yield from (head, most)
        everyone.wait()
        yield wire[-1:]

    monkeypatch.setenv(memory.VARIABLE, str(memory.MIN_TASK_MEMORY))
    monkeypatch.setattr(memory, "_MAX_BODY_MEMORY", 2 * MIB)
    site = static_site({"/": Reply(wire=all_but_the_last_byte_first)})
    with LoopbackWeb({f"h{number}.test": site for number in range(hosts)}) as web:
        tracemalloc.start()
        try:
            stored = run_crawl(tmp_path, web, BRISK)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert [row["digest"] for row in stored.rows("urls")] == [sha1(body).digest()] * hosts
    assert peak < hosts * len(body) / 2 + 16 * MIB  # Learning traps takes a fixed 16 MiB.


def test_a_parser_that_outgrows_its_share_costs_one_page(tmp_path, monkeypatch):
    monkeypatch.setenv(memory.VARIABLE, str(memory.MIN_TASK_MEMORY))
    plugins = {"parse.plugins.text/plain": "tests.support.bad_parsers:greedy"}
    with LoopbackWeb({"a.test": static_site({"/": text("300")}), "b.test": static_site({"/": text("100")})}) as web:
        pages = run_crawl(tmp_path, web, BRISK | plugins).rows("pages")
    assert [page["parse_error"] for page in pages] == ["MemoryError()", None]


def test_a_query_spills_to_disk_or_says_what_to_raise(monkeypatch):
    monkeypatch.setenv(memory.VARIABLE, str(100 * MIB))
    numbers = pa.table({"n": range(1000)})
    sql = "SELECT count(*) AS n FROM (SELECT DISTINCT a.n, b.n, repeat('x', 60) || a.n FROM numbers a, numbers b)"
    assert query(sql, numbers=numbers)["n"].to_pylist() == [1_000_000]
    with pytest.raises(WarcmillError, match=r"100 MiB.*spark\.task_memory"):
        query("SELECT list(repeat('x', 200) || a.n) FROM numbers a, numbers b", numbers=numbers)


@pytest.mark.parametrize("stall", ["handshake", "robots.txt elsewhere"])
def test_a_stalled_host_does_not_hold_the_others_of_its_address(tmp_path, stall):
    others_done, waits, site = threading.Event(), [], tree_site(4)

    def neighbour(request):
        if request.target == "/p3":
            others_done.set()
        return site(request)

    with raw_server(lambda _: waits.append(others_done.wait(15))) as port:
        elsewhere = static_site({"/robots.txt": redirect(f"http://far.test:{port}/robots.txt")})
        addresses = {"a.test": "127.1.0.1", "b.test": "127.1.0.1", "far.test": "127.0.0.1"}
        if stall == "handshake":
            addresses = dict.fromkeys(addresses, "127.0.0.1")
        with LoopbackWeb({"a.test": elsewhere, "b.test": neighbour}, addresses) as web:
            first = f"https://a.test:{port}/" if stall == "handshake" else web.url("a.test")
            run_crawl(tmp_path, web, BRISK | {"delay": 0.1, "ip_delay": 0.05}, [first, web.url("b.test")])
    assert waits == [True]
    assert politeness(web.log, 0.1, 0.05) == politeness([], 0)


@pytest.mark.parametrize("packing", ["plain", "Content-Encoding", ".gz"])
def test_a_sitemap_that_is_a_seed_has_the_limit_of_sitemaps(tmp_path, packing):
    chance = random.Random(1)
    entries = "".join(f"<url><loc>http://a.test/{chance.getrandbits(200)}</loc></url>" for _ in range(2000))
    xml = f"<urlset>{entries}</urlset>".encode()
    headers = [("Content-Encoding", "gzip")] * (packing == "Content-Encoding")
    replies = {
        "/map.xml.gz": Reply(200, headers, xml if packing == "plain" else gzip.compress(xml)),
        "/": text("word " * 9000),
    }
    with LoopbackWeb({"a.test": static_site(replies)}) as web:
        seeds = [web.url("a.test", path) for path in replies]
        stored = run_crawl(tmp_path, web, BRISK | {"max_bytes": 20_000, "depth": 0}, seeds)
    assert len(stored.urls()) == 2 + 2000
    assert [row["url"] for row in stored.rows("requests") if row["truncated"]] == [web.url("a.test")]


def test_a_merge_by_slices_gives_the_same_rows(tmp_path, monkeypatch):
    def crawl_rows(name):
        stored = run_crawl(tmp_path / name, web, BRISK | {"generate.max_urls": 20, "rounds": 2})
        return [(row["url"], row["state"], row["depth"], row["score"]) for row in stored.rows("urls")]

    with LoopbackWeb({f"h{number}.test": tree_site(12) for number in range(2)}) as web:
        at_once = crawl_rows("whole")
        monkeypatch.setattr(ranges, "_MEMORY_PER_MERGED_ROW", memory.task_memory() // 7)
        assert crawl_rows("sliced") == at_once
