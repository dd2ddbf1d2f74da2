"""A whole CrawlDB: hosts of skewed size, one of which holds 30% of the URLs."""

import inspect
import math
import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.report import say
from benchmarks.synthetic.rows import DAY, join, url_rows, vocabulary, words
from benchmarks.synthetic.segments import sightings_of, write_links
from warcmill.config.url_policy import key_fingerprint
from warcmill.crawldb import parquet
from warcmill.crawldb.buckets import Bucket, Key, split
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.parquet import conform, write_table
from warcmill.crawldb.schemas import HOSTS, SCOPE, SIGHTINGS, URLS, TableSpec
from warcmill.storage import Store
from warcmill.urls import host_key

GIANT_SHARE = 0.3
URLS_PER_HOST = 200
LINKED_SHARE = 0.05  # of the rows, as the number of distinct links that a large round finds
# Below `traps.max_pages_per_host`, or generate would pass over the giant host.
_MAX_TRIED = 500_000
_ENDINGS = pa.array([".com"] * 6 + [".org", ".net", ".de", ".ru", ".co.uk", ".fr"])
_ROBOTS = b"User-agent: *\nDisallow: /admin/\nDisallow: /search\n"


class Part(NamedTuple):
    """What goes into one bucket."""

    first: Key
    hosts: pa.Table
    section: str | None = None


def cached_crawldb(cache: Path, rows: int) -> Path:
    """Built again when its columns, encodings or values change, or its fetched rows are about to fall due."""
    folder = cache / f"crawldb-{rows}"
    stamp, layout = folder / "layout.txt", f"{URLS}{HOSTS}{SIGHTINGS}{inspect.getsource(parquet)}"
    layout += Path(__file__).with_name("rows.py").read_text()
    if not stamp.exists() or stamp.read_text() != layout or time.time() - stamp.stat().st_mtime > 9 * DAY:
        say(f"Building {folder}")
        shutil.rmtree(folder, ignore_errors=True)
        build(Crawl.open(str(folder), {"allow_private": True}, create=True), rows)
        stamp.write_text(layout)
    return folder


def build(crawl: Crawl, rows: int) -> None:
    crawl.save_settings()
    now, store, most = int(time.time()), crawl.store, crawl.settings.crawldb.bucket_rows
    filled = most * 3 // 4  # as a split leaves a bucket
    hosts = _hosts(rows, filled)
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # Arrow and numpy release the interpreter's lock
        written = list(pool.map(partial(_write_urls, store, now), enumerate(_parts(hosts, filled))))
    write_links(store, pa.concat_tables(links for _, links in written).combine_chunks())
    domains = sorted(map(host_key, hosts["domain"].to_pylist()))
    tables = {
        "urls": [bucket for bucket, _ in written],
        "hosts": write_buckets(store, HOSTS, host_rows(hosts, now), most // 10),
        "scope": write_buckets(store, SCOPE, pa.table({"host_key": domains, "kind": ["domain"] * len(domains)}), most),
    }
    rules = key_fingerprint(crawl.settings)
    CrawlDb(store).commit(lambda head: head.successor("import", {}, tables=head.tables | tables, key_rules=rules))


def _hosts(rows: int, largest: int) -> pa.Table:
    rng, count = np.random.default_rng(1), max(2, rows // URLS_PER_HOST)
    domains = join(words(rng, count), words(rng, count), _ENDINGS.take(rng.integers(0, len(_ENDINGS), count))).unique()
    names = join(pa.array(["www.", "www.", "", "blog."]).take(rng.integers(0, 4, len(domains))), domains)
    keys = list(map(host_key, names.to_pylist()))
    hosts = pa.table({"host": names, "domain": domains, "host_key": keys}).sort_by("host_key")
    weights, giant = rng.lognormal(0, 1.8, len(hosts)), round(rows * GIANT_SHARE)
    weights[len(hosts) // 3] = 0
    sizes = np.minimum(1 + rng.multinomial(rows - giant - len(hosts) + 1, weights / weights.sum()), largest)
    sizes[len(hosts) // 3] = giant
    return hosts.append_column("size", pa.array(sizes))


def _parts(hosts: pa.Table, filled: int) -> Iterator[Part]:
    sizes = hosts["size"].to_numpy()
    giant, ends, start = int(sizes.argmax()), sizes.cumsum(), 0
    while start < len(hosts):
        key = hosts["host_key"][start].as_py()
        if start == giant:
            yield from _sections(hosts.take([giant]), (key,) if start else (), filled)
            start += 1
            continue
        end = int(np.searchsorted(ends, ends[start] - sizes[start] + filled, "right"))
        end = min(end, giant) if start < giant else end
        yield Part((key,) if start else (), hosts.take(np.arange(start, end)))
        start = end


def _sections(giant: pa.Table, first: Key, filled: int) -> Iterator[Part]:
    """A folder of the giant host for each of its buckets, so that each can be made and sorted alone."""
    [host] = giant.to_pylist()
    count = math.ceil(host["size"] / filled)
    share = pa.Table.from_pylist([host | {"size": host["size"] // count}])
    for number, section in enumerate(sorted(f"{word}/" for word in vocabulary()[:count].to_pylist())):
        yield Part((host["host_key"], f"https://{host['host']}/{section}") if number else first, share, section)


def _write_urls(store: Store, now: int, numbered: tuple[int, Part]) -> tuple[Bucket, pa.Table]:
    number, part = numbered
    rng = np.random.default_rng([2, number])
    rows = url_rows(rng, part.hosts, part.section, now)
    key, due = f"crawldb/urls/00000001-{number:016x}.parquet", pc.min(rows["next_fetch"]).cast(pa.int64()).as_py()
    linked = rows.take(rng.integers(0, len(rows), math.ceil(len(rows) * LINKED_SHARE)))
    return Bucket(part.first, key, len(rows), write_table(store, key, rows), due), sightings_of(rng, linked)


def host_rows(hosts: pa.Table, now: int) -> pa.Table:
    """Every address is cached for years, so generate asks no name server."""
    count, fetched = len(hosts), hosts["size"].to_numpy() // 2
    addresses = [f"127.{1 + (n >> 16)}.{n >> 8 & 255}.{n & 255}" for n in range(count)]
    then, expires = (now - DAY) * 1000, (now + 3650 * DAY) * 1000
    robots = {"status": 200, "body": _ROBOTS, "fetched": then, "expires": expires, "failures": 0}
    files = [[robots | {"origin": f"https://{host}"}] for host in hosts["host"].to_pylist()]
    same = {"addresses_expire": expires, "next_request": then, "updated": then, "strikes": 0, "errors": 0}
    return pa.table(
        {name: hosts[name] for name in ("host", "host_key")}
        | {name: np.full(count, value) for name, value in same.items()}
        | dict.fromkeys(("urls_tried", "requests", "pages"), np.minimum(fetched, _MAX_TRIED))
        | {"address": addresses, "addresses": [[address] for address in addresses]}
        | {"robots": pa.array(files, HOSTS.schema.field("robots").type)}
    )


def write_buckets(store: Store, spec: TableSpec, table: pa.Table, most: int) -> list[Bucket]:
    return [
        Bucket(first, key, len(rows), write_table(store, key, rows))
        for number, (first, rows) in enumerate(split(conform(table, spec.schema), spec, (), most))
        for key in [f"crawldb/{spec.name}/00000001-{number:016x}.parquet"]
    ]
