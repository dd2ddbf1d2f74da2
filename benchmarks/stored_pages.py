"""A crawl that has tables but no archive, which is all that dedup and rank read."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.meter import Usage
from benchmarks.report import Row, say
from benchmarks.synthetic.database import write_buckets
from warcmill.config.url_policy import key_fingerprint
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.schemas import LINKS, PAGES, URLS
from warcmill.crawldb.segments import Receipt, table_key
from warcmill.crawldb.update.ranges import write_changes
from warcmill.urls import host_key

_SEGMENT = "1.0"
_PAGES_IN_A_FILE = 250_000


def fetched_pages(hosts: Iterable[str]) -> pa.Table:
    """A page on each of `hosts`, with the columns of both `urls` and `pages`. No two have one digest."""
    names = pa.array(hosts, pa.string())
    coded, numbers = names.dictionary_encode(), pa.array(np.arange(len(names))).cast(pa.string())
    now = np.full(len(names), int(time.time()) * 1000)
    return pa.table(
        {
            "url": pc.binary_join_element_wise("https://", names, "/articles/a-page-with-a-title-", numbers, ""),
            "host": names,
            "host_key": pa.array(map(host_key, coded.dictionary.to_pylist())).take(coded.indices),
            "state": pa.repeat("fetched", len(names)),
            "digest": numbers.cast(pa.binary()),
            "retries": np.zeros(len(names), np.int8),
            **dict.fromkeys(("time", "last_fetch", "next_fetch"), now),
        }
    )


def cached(folder: Path, build: Callable[[Path], None]) -> Path:
    if not (folder / "crawldb/manifests").exists():
        say(f"Building {folder}")
        shutil.rmtree(folder, ignore_errors=True)
        build(folder)
    return folder


@contextmanager
def copy_of(folder: Path) -> Iterator[Path]:
    """A copy of a crawl to change. Hard links will do, since a crawl never writes into a file that it has stored."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        yield shutil.copytree(folder, Path(scratch, "crawl"), copy_function=os.link)


def cost_of(usage: Usage) -> Row:
    peaks = {f"peak MB, {role}": usage.peak_mb_by_role[role] for role in ("driver", "task", "JVM")}
    return {"seconds": usage.seconds, "CPU s": usage.cpu_seconds, **peaks}


def store_crawl(folder: Path, pages: pa.Table, links: Iterable[pa.Table] = ()) -> Crawl:
    crawl = Crawl.open(str(folder), create=True)
    crawl.save_settings()
    store = crawl.store
    page_files = (pages[start : start + _PAGES_IN_A_FILE] for start in range(0, len(pages), _PAGES_IN_A_FILE))
    files = [
        write_changes(store, table_key(_SEGMENT, spec.name, "fetch", 0, number), spec, table)
        for spec, tables in ((PAGES, page_files), (LINKS, links))
        for number, table in enumerate(tables)
    ]
    Receipt(_SEGMENT, 0, "fetch", True, tables=files).save(store)
    urls = pages.sort_by([(column, "ascending") for column in URLS.key])
    buckets = write_buckets(store, URLS, urls, crawl.settings.crawldb.bucket_rows)
    rules = key_fingerprint(crawl.settings)
    changes = {"key_rules": rules, "pages": len(pages)}
    CrawlDb(store).commit(lambda head: head.successor("import", {}, tables=head.tables | {"urls": buckets}, **changes))
    return crawl
