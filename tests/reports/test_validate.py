import gzip
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.crawling import run_crawl
from tests.support.reporting import json_of, warcmill
from warcmill.cli.demo import LoopbackWeb, links, static_site
from warcmill.crawldb.manifest import CrawlDb
from warcmill.reports import archive_check
from warcmill.storage import open_store


def largest(folder, subset):
    return max(folder.glob(f"crawl-data/main/segments/*/{subset}/*"), key=lambda file: file.stat().st_size)


def rewrite(file, change):
    file.write_bytes(change(file.read_bytes()))


def rewrite_urls(folder, change):
    files = [folder / bucket.file for bucket in CrawlDb(open_store(str(folder))).head().tables["urls"]]
    for file in files:
        pq.write_table(change(pq.read_table(file.open("rb"))), file)


def rotated(table, *names):
    for name in names:
        values = table[name].to_pylist()
        column = pa.array(values[1:] + values[:1], table[name].type)
        table = table.set_column(table.column_names.index(name), name, column)
    return table


DAMAGE = {
    "ends inside a gzip member": lambda f: rewrite(largest(f, "warc"), lambda data: data[:-9]),
    "is stored 2 times": lambda f: rewrite(largest(f, "warc"), lambda data: data * 2),
    "is missing, though a receipt names it": lambda f: largest(f, "robotstxt").unlink(),
    "that it was made from is missing": lambda f: largest(f, "warc").unlink(),
    "is a stray file": lambda f: shutil.copy(largest(f, "warc"), largest(f, "warc").with_name("more.warc.gz")),
    "wet.paths.gz does not list": lambda f: rewrite(f / "crawl-data/main/wet.paths.gz", lambda _: gzip.compress(b"")),
    "which is not there": lambda f: rewrite(f / "crawl-data/main/wet.paths.gz", lambda d: d + gzip.compress(b"../x\n")),
    "wat.paths.gz cannot be read": lambda f: rewrite(f / "crawl-data/main/wat.paths.gz", lambda data: data[:20]),
    "cannot be read as Parquet": lambda f: next(f.glob("segments/*/requests/*")).write_bytes(b"junk"),
    "is missing, though its receipt": lambda f: next(f.glob("segments/*/links/*")).unlink(),
    "rows, and version": lambda f: rewrite_urls(f, lambda table: table[1:]),
    "is not sorted": lambda f: rewrite_urls(f, lambda table: table[::-1]),
    "holds this key twice": lambda f: rewrite_urls(f, lambda table: pa.concat_tables([table[:1], table[:-1]])),
    "but there is that of": lambda f: rewrite_urls(
        f, lambda t: rotated(t, "capture_file", "capture_offset", "capture_length")
    ),
    "but there is no such record": lambda f: rewrite_urls(f, lambda table: rotated(table, "capture_length")),
}


def test_a_sound_crawl_passes_in_one_process_or_several(crawled, monkeypatch):
    report = json_of("validate", "--dir", crawled.folder)
    assert (report["problems"], report["responses"]) == ([], len(crawled.web.log))
    monkeypatch.setattr(archive_check, "PARALLEL_FROM_BYTES", 0)
    assert json_of("validate", "--dir", crawled.folder) == report


@pytest.mark.parametrize("words", DAMAGE)
def test_damage_is_named(copy, words):
    DAMAGE[words](copy)
    result = warcmill("validate", "--dir", copy)
    assert result.status == 1
    assert words in result.out


def test_a_revisit_needs_the_capture_that_it_refers_to(tmp_path):
    choices = {"discovery.sitemaps": False, "recrawl.interval": 1, "recrawl.adaptive": False, "rounds": 2}
    with LoopbackWeb({"a.test": static_site({"/": links()})}) as web:
        run_crawl(tmp_path, web, choices)
    assert json_of("validate", "--dir", tmp_path)["revisits"] == 1
    largest(tmp_path, "warc").unlink()
    assert "the revisit refers to" in warcmill("validate", "--dir", tmp_path).out
