import gzip
import random
from contextlib import suppress
from itertools import count

import duckdb
import pyarrow.parquet as pq
import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.support.crawling import InlineEngine, open_driver
from tests.support.library import shared_library, sites
from tests.support.made_up_segments import add_segment
from warcmill.archive.index import zipnum
from warcmill.archive.lookup import Archive, Query
from warcmill.cli.demo import LoopbackWeb
from warcmill.crawldb.crawl import Crawl
from warcmill.jobs.driver import Driver
from warcmill.jobs.fetch import fetch
from warcmill.jobs.generate import generate
from warcmill.jobs.index import captures, index, shards
from warcmill.jobs.inject import inject
from warcmill.jobs.parse import parse
from warcmill.storage.local import LocalStore

EVERYTHING = Query("*.test")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return shared_library(tmp_path_factory)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(zipnum, "BLOCK_LINES", 4)
    monkeypatch.setattr(shards, "SHARD_BLOCKS", 5)
    monkeypatch.setattr(captures, "TASK_ROWS", 50)


def new_driver(folder):
    return Driver(Crawl.open(str(folder), create=True), InlineEngine())


def made_up(seed, number):
    chance = random.Random(seed)
    return [(f"http://h{chance.randrange(20)}.test/{chance.randrange(9)}", chance.randrange(3)) for _ in range(number)]


def shard_files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("cc-index/collections/main/indexes/cdx-*.gz")}


def sql(folder, text):
    table = f"read_parquet('{folder}/cc-index/table/cc-main/warc/*/*/*.parquet', hive_partitioning = true)"
    return duckdb.connect().sql(text.replace("ccindex", table)).to_arrow_table().to_pylist()


def assert_whole(folder, expected):
    lines = [entry.line for entry in Archive(LocalStore(folder)).search(EVERYTHING)]
    assert len(lines) == expected == sql(folder, "SELECT count(*) AS n FROM ccindex")[0]["n"]
    assert lines == sorted(line for data in shard_files(folder).values() for line in gzip.decompress(data).splitlines())
    listed = gzip.decompress((folder / "crawl-data/main/cc-index.paths.gz").read_bytes()).decode().split()
    assert {key.rpartition("/")[2] for key in listed} == {*shard_files(folder), "cluster.idx", "metadata.yaml"}


def test_every_response_and_revisit_is_indexed_as_warcio_finds_it(library):
    expected = set()
    for file in library.store.list("crawl-data"):
        if file.key.endswith(".warc.gz"):
            with library.store.open(file.key) as stream:
                records = ArchiveIterator(stream)
                for record in (record for record in records if record.rec_type in ("response", "revisit")):
                    header = record.rec_headers.get_header
                    expected.add(
                        (
                            header("WARC-Target-URI"),
                            "".join(filter(str.isdigit, header("WARC-Date"))),
                            int(record.http_headers.get_statuscode()) if record.length else 304,
                            header("WARC-Payload-Digest", "").removeprefix("sha1:"),
                            record.rec_type == "revisit",
                            (file.key, records.get_record_offset(), records.get_record_length()),
                        )
                    )
    entries = list(Archive(library.store).search(EVERYTHING))
    assert len(entries) == len(expected) > 25
    assert {
        (e.url, e.timestamp, e.status, e.fields.get("digest", ""), e.is_revisit, e.location) for e in entries
    } == expected


def test_a_line_has_common_crawls_fields_in_their_order(library):
    page = Archive(library.store).find(library.url("de.port.test"), collections=["first"])
    assert " ".join(page.fields) == "url mime mime-detected status digest length offset filename charset languages"
    assert b'"charset": "UTF-8", "languages": "deu"}' in page.line
    moved = Archive(library.store).find(library.url("port.test", "/docs"))
    assert (moved.fields["mime"], moved.fields["redirect"]) == ("unk", library.url("port.test", "/docs/"))


def test_the_columnar_index_agrees_with_the_lines(library):
    rows = sql(library.location, "SELECT crawl, url_surtkey, warc_filename, warc_record_offset FROM ccindex")
    lines = [(e.collection, e.key, *e.location[:2]) for e in Archive(library.store).search(EVERYTHING)]
    assert sorted(tuple(row.values()) for row in rows) == sorted(lines)
    subsets = sql(library.location, "SELECT DISTINCT subset FROM ccindex")
    assert {row["subset"] for row in subsets} == {"warc", "robotstxt", "crawldiagnostics"}


def test_the_columns_of_a_url(tmp_path):
    driver = new_driver(tmp_path)
    add_segment(driver.crawl.store, "1.0", [("https://www.me.github.io:81/a?b=c", 0), ("http://[::1]/", 0)])
    index(driver)
    table = pq.ParquetFile(next(tmp_path.glob("cc-index/table/**/*.parquet"))).read()
    address, named = ([row[name] for name in table.column_names[2:17]] for row in table.to_pylist())
    assert table.num_columns == 30
    assert address == ["[::1]", *[None] * 10, "http", None, "/", None]
    assert named == [
        *("www.me.github.io", "io", "github", "me", "www", None, "io", "github.io", "github.io", "me.github.io"),
        *("io.github.me.www", "https", 81, "/a", "b=c"),
    ]


def test_additions_of_any_size_keep_the_index_whole(tmp_path, small_blocks):
    driver, total = new_driver(tmp_path), 0
    for step, sizes in enumerate([[1], [40, 40, 40], [3], [0], [200], [1, 1]]):
        for part, size in enumerate(sizes):
            add_segment(driver.crawl.store, f"{step}.{part}", made_up(f"{step}{part}", size))
        assert index(driver)["captures"] == sum(sizes)
        assert_whole(tmp_path, total := total + sum(sizes))
    assert index(driver)["segments"] == []


def test_a_small_addition_leaves_the_other_shards_alone(tmp_path, small_blocks):
    driver = new_driver(tmp_path)
    add_segment(driver.crawl.store, "1.0", made_up(1, 200))
    index(driver)
    before = shard_files(tmp_path)
    add_segment(driver.crawl.store, "2.0", [("http://h5.test/new", 0)])
    index(driver)
    assert len(before) >= 8
    assert len(before.items() - shard_files(tmp_path).items()) == 1


def test_a_reader_goes_on_when_its_shards_are_replaced(tmp_path, small_blocks):
    driver = new_driver(tmp_path)
    add_segment(driver.crawl.store, "1.0", made_up(1, 100))
    index(driver)
    archive = Archive(driver.crawl.store)
    before, reading = [entry.line for entry in archive.search(EVERYTHING)], archive.search(EVERYTHING)
    seen = [next(reading).line for _ in range(10)]
    add_segment(driver.crawl.store, "2.0", made_up(2, 100))
    index(driver)
    seen += [entry.line for entry in reading]
    assert seen == sorted(set(seen))
    assert set(before) < set(seen)


class Killed(BaseException):
    pass


def test_a_kill_before_any_write_loses_and_doubles_nothing(tmp_path, small_blocks, monkeypatch):
    def dying(method, writes, last):
        def write(store, key, *args, **options):
            if not str(key).startswith("leases/") and next(writes) == last:
                raise Killed
            return method(store, key, *args, **options)

        return write

    for last in count():
        driver = new_driver(folder := tmp_path / str(last))
        add_segment(driver.crawl.store, "1.0", made_up(1, 30))
        index(driver)
        add_segment(driver.crawl.store, "2.0", made_up(2, 20))
        with monkeypatch.context() as patch, suppress(Killed):
            writes = count()
            for name in "write", "writer":
                patch.setattr(LocalStore, name, dying(getattr(LocalStore, name), writes, last))
            index(driver)
            break
        assert len(list(Archive(driver.crawl.store).search(EVERYTHING))) in (30, 50)
        add_segment(driver.crawl.store, "1.5", made_up(3, 5))
        index(driver)
        assert_whole(folder, 55)
    assert last > 10


def test_a_segment_is_indexed_once_it_is_parsed(tmp_path):
    with LoopbackWeb(sites()) as web:
        driver = open_driver(tmp_path, web, {"fetch.parse": False})
        inject(driver, web.seeds)
        segments = generate(driver, None)["segments"]
        fetch(driver, every=True)
    assert index(driver)["unfinished"] == segments
    parse(driver, every=True)
    assert index(driver)["segments"] == segments
    assert Archive(driver.crawl.store).find(web.url("de.port.test")).fields["languages"] == "deu"
