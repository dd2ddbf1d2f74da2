import gzip
import json
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.crawling import InlineEngine, Stored, open_driver, run_crawl
from tests.support.minio import Minio, find_minio
from warcmill.cli.demo import LoopbackWeb, links, static_site
from warcmill.config import sources
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.inject import nutch
from warcmill.errors import UsageError
from warcmill.jobs.driver import Driver, Watcher
from warcmill.jobs.import_nutch import import_nutch
from warcmill.storage import open_store

DUMPS = Path(__file__).parents[1] / "parse" / "seeds" / "nutch"
DAY = 86_400
PAGES = ("/new", "/fresh", "/found", "/gone", "/stale", "/later")
FETCHED = int(datetime(2026, 7, 1, 12, tzinfo=UTC).timestamp()) * 1000


class Listener(Watcher):
    def __init__(self):
        super().__init__()
        self.heard = []

    def bad_seed(self, seed):
        self.heard.append((Path(seed.file).name, seed.line))

    def warning(self, message):
        self.heard.append(message)


def run_import(folder, *dumps, choices=None, watcher=None):
    crawl = Crawl.open(str(folder), sources.checked(choices or {}, "the test"), create=True)
    return Stored(crawl.store, import_nutch(Driver(crawl, InlineEngine(), watcher or Watcher()), list(map(str, dumps))))


def record(url, status, due_in):
    due = time.strftime("%a %b %d %H:%M:%S UTC %Y", time.gmtime(time.time() + due_in))
    return f'"{url}",{status},"db_x",{due},Thu Jan 01 00:00:00 UTC 1970,0,2592000.0,30.0,1.0,"null","ETag:x|||"\n'


def has(row, **expected):
    assert {name: row[name] for name in expected} == expected


def test_states_times_scores_and_metadata_are_kept(tmp_path):
    stored = run_import(tmp_path, DUMPS / "dump.txt")
    urls = stored.urls()
    assert stored.report == {"records": 9, "bad_records": 0, "excluded": 0, "new_urls": 9}
    has(
        urls["https://a.example/"], state="fetched", depth=0, score=1.25, interval=30 * DAY, status=200,
        last_fetch=FETCHED, last_change=FETCHED, next_fetch=FETCHED + 30_000 * DAY, mime="text/html", etag='W/"a,b"',
        last_modified="Thu, 28 May 2026 20:26:40 GMT", metadata=json.dumps({"team": "news: a=b"}),
    )  # fmt: skip
    has(urls["https://a.example/caf%C3%A9?q=%22x%22,1"], state="unfetched", depth=2, last_fetch=None, last_change=None)
    has(urls["https://a.example/moved"], state="redirect", redirect_to="https://b.example/new", status=301, depth=1)
    has(urls["https://a.example/private"], state="denied", redirect_to=None)
    has(urls["https://a.example/slow"], state="unfetched", outcome="retry", retries=2, last_fetch=FETCHED)
    has(urls["https://b.example/daily"], state="fetched", interval=DAY, fixed_interval=True, metadata=None)
    has(urls["https://b.example/gone"], state="gone", score=0, status=404)
    has(urls["https://b.example/twin"], state="fetched", reason="imported as db_duplicate")


def test_importing_again_changes_nothing_in_any_format_or_chunks(tmp_path, monkeypatch):
    first = run_import(tmp_path, DUMPS / "dump.txt").head
    monkeypatch.setattr(nutch, "CHUNK_RECORDS", 4)
    again = run_import(tmp_path, DUMPS)
    has(again.report, records=27, new_urls=0)
    assert again.head == first


def test_a_dump_of_many_buckets_keeps_its_rows_when_imported_again(tmp_path):
    dump = tmp_path / "dump.csv"
    dump.write_text("".join(record(f"https://h{n % 3}.example/{n}", 1 + n % 9, DAY) for n in range(40)))
    stored = run_import(tmp_path / "crawl", dump, choices={"crawldb.bucket_rows": 20})
    rows = stored.rows("urls")
    assert len(rows) == 40 and len(stored.head.tables["urls"]) > 1
    assert run_import(tmp_path / "crawl", dump).rows("urls") == rows


def test_rules_keep_urls_and_their_hosts_out(tmp_path):
    stored = run_import(tmp_path, DUMPS / "dump.csv", choices={"rules.exclude_hosts": ["b.example"]})
    assert stored.report["excluded"] == 4
    assert {row["host"] for row in stored.rows("urls") if row["excluded_by"]} == {"b.example"}
    assert {row["host_key"] for row in stored.rows("scope")} == {stored.urls()["https://a.example/"]["host_key"]}


def test_bad_records_are_reported_while_the_good_go_in(tmp_path, monkeypatch):
    monkeypatch.setattr(nutch, "EXAMPLES", 2)
    (dump := tmp_path / "dump").mkdir()
    (dump / "part-r-00000.gz").write_bytes(gzip.compress((DUMPS / "dump.jsonl").read_bytes() + b"{cut\n" * 5))
    (dump / "_SUCCESS").touch()
    (dump / ".part-r-00000.gz.crc").write_bytes(b"crc\0\0\0\2\0")
    stored = run_import(tmp_path / "crawl", dump, watcher=(listener := Listener()))
    has(stored.report, new_urls=9, bad_records=5)
    assert listener.heard == [("part-r-00000.gz", 10), ("part-r-00000.gz", 11), "3 more records are bad."]


@pytest.mark.parametrize(("name", "message"), [("missing", "no dump at"), ("seeds", "None of the input")])
def test_input_without_records_starts_no_crawl(tmp_path, name, message):
    (tmp_path / "seeds").write_text("https://a.example/\n")
    with pytest.raises(UsageError, match=message):
        run_import(tmp_path / "crawl", tmp_path / name)
    with pytest.raises(UsageError, match="no crawl"):
        Crawl.open(str(tmp_path / "crawl"))


@pytest.mark.skipif(not find_minio(), reason="MinIO is not installed")
def test_dumps_and_crawl_on_s3(monkeypatch):
    with Minio() as minio:
        monkeypatch.setenv("AWS_ENDPOINT_URL", minio.endpoint)
        dumps = open_store(f"s3://{minio.make_bucket()}")
        dumps.write("dump/part-r-00000.gz", gzip.compress((DUMPS / "dump.txt").read_bytes()))
        places = dumps.location, dumps.url("dump"), dumps.url("dump/part-r-00000.gz")
        has(run_import(f"s3://{minio.make_bucket()}/crawl", *places).report, records=27, new_urls=9)


def test_a_crawl_goes_on_with_only_what_is_due(tmp_path):
    sites = {host: static_site({"/new": links("/fresh", "/found")}, links()) for host in ("a.test", "b.test")}
    with LoopbackWeb(sites) as web:
        dump = tmp_path / "dump.csv"
        dump.write_text(
            record(web.url("a.test", "/new"), 1, -DAY)
            + record(web.url("a.test", "/fresh"), 2, DAY)
            + record(web.url("a.test", "/gone"), 3, DAY)
            + record(web.url("b.test", "/stale"), 2, -DAY)
            + record(web.url("b.test", "/later"), 1, DAY)
        )
        import_nutch(open_driver(tmp_path / "crawl", web), [str(dump)])
        stored = run_crawl(tmp_path / "crawl", web, seeds=[])
        visits = sorted((visit.host, visit.target) for visit in web.log if visit.target in PAGES)
        assert visits == [("a.test", "/found"), ("a.test", "/new"), ("b.test", "/stale")]
        # We hold no copy of the page, so a 304 would leave the archive without one.
        assert not any("if-none-match" in visit.headers for visit in web.log)
        crawled = stored.urls()
        assert run_import(tmp_path / "crawl", dump).urls() == crawled
