"""One round in the shape of a very large crawl, with nearly no rows: what it costs the driver, storage and shuffle.

The jobs and their tasks are the real ones, but for the fetch task, which stores a result with no request made.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from benchmarks.metered import MeteredEngine, MeteredStore
from benchmarks.report import Row, add_common_options, publish, say
from benchmarks.synthetic.database import host_rows, write_buckets
from benchmarks.synthetic.rows import DAY
from benchmarks.synthetic.segments import sightings_of, write_results
from warcmill.config.url_policy import key_fingerprint
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.parquet import conform, read_table
from warcmill.crawldb.schemas import HOSTS, SIGHTINGS, URLS
from warcmill.crawldb.segments import FetchList, Receipt, Segment, load_segments, table_key
from warcmill.crawldb.update.ranges import write_bucket, write_changes
from warcmill.fetch.task import FetchOrder
from warcmill.jobs.driver import Driver
from warcmill.jobs.fetch import fetch
from warcmill.jobs.generate import generate
from warcmill.jobs.parse import parse
from warcmill.jobs.updatedb import updatedb
from warcmill.storage import Store
from warcmill.storage.lease import try_acquire

# More hosts than lists, since the ring does not give every partition as many.
_HOSTS_PER_LIST = 1.5
_LINKS_PER_LIST = 20


class Shape(NamedTuple):
    """The size of a rehearsal."""

    segments: int
    lists: int  # in a segment, and as many slots has the cluster
    buckets: int
    active: int  # the buckets that have URLs due and gain links

    def tenth(self) -> "Shape":
        return Shape(self.segments // 10, self.lists, self.buckets // 10, self.active // 10)


def rehearse(folder: Path, shape: Shape, latency: float) -> list[Row]:
    """Builds a CrawlDB and runs a round on it. Returns each stage's costs, and last the round's."""
    choices = {"allow_private": True, "scope": "any", "segments": shape.segments, "fetch.follow": False}
    crawl = Crawl.open(str(folder), choices, create=True)
    store = MeteredStore(crawl.store, latency)
    engine = MeteredEngine(store, shape.lists)
    driver = Driver(replace(crawl, store=cast(Store, store)), engine)

    def measured(name: str, stage: Callable[[Driver], object]) -> Row:
        say(f"Running {name}")
        store.requests.clear()
        store.unlink_seconds = 0.0
        engine.pieces, engine.seconds, engine.cpu_seconds = 0, 0.0, 0.0
        began, cpu = time.monotonic(), time.process_time()
        stage(driver)
        return {
            "stage": name,
            "driver seconds": time.monotonic() - began - engine.seconds - store.unlink_seconds,
            "driver CPU s": time.process_time() - cpu - engine.cpu_seconds,
            "driver requests": store.requests["driver"],
            "requests": store.requests["driver"] + store.requests["tasks"],
            "pieces": engine.pieces,
        }

    with patch("os.fsync"):
        due = build(crawl, shape)
        rows = [measured("generate", generate)]
        lists = sum(len(segment.lists) for segment in load_segments(crawl.store, driver.db.head().pending))
        with patch("warcmill.jobs.fetch.fetch_list", partial(pretend_to_fetch, due)):
            rows += [measured(stage.__name__, partial(stage, every=True)) for stage in (fetch, parse, updatedb)]
    totals = {name: sum(row[name] for row in rows) for name in rows[0] if name != "stage"}
    return [*rows, {"stage": "round", **totals, "lists": lists, "pages": driver.db.head().pages}]


def build(crawl: Crawl, shape: Shape) -> pa.Table:
    """Each bucket holds one fetched page, and the active ones share the URLs that are due. Returns those."""
    crawl.save_settings()
    store, now = crawl.store, int(time.time())
    active = np.arange(shape.active) * shape.buckets // shape.active
    homes = np.resize(active, round(shape.segments * shape.lists * _HOSTS_PER_LIST))
    homes = np.sort(np.concatenate([np.arange(shape.buckets), homes]))
    is_first = np.diff(homes, prepend=-1) > 0
    hosts = [f"h{number:08d}.test" for number in range(len(homes))]
    same = {"depth": 0, "chain": 0, "score": 1.0, "retries": 0, "first_seen": (now - DAY) * 1000}
    urls = pa.table(
        {"url": [f"https://{host}/" for host in hosts], "host": hosts, "domain": hosts}
        | {"host_key": [f"test.{host.removesuffix('.test')}" for host in hosts]}
        | {"state": np.where(is_first, "fetched", "unfetched")}
        | {"next_fetch": np.where(is_first, now + 30 * DAY, now - DAY) * 1000}
        | {"last_fetch": pa.array(np.full(len(hosts), now * 1000), mask=~is_first)}
        | {name: pa.repeat(value, len(hosts)) for name, value in same.items()}
    )
    urls, starts = conform(urls, URLS.schema), np.flatnonzero(is_first).tolist()
    known = host_rows(urls.append_column("size", pa.repeat(0, len(urls))), now)
    tables = {
        "urls": [
            write_bucket(store, URLS, 1, (urls["host_key"][start].as_py(),) if start else (), urls[start:end])
            for start, end in zip(starts, [*starts[1:], len(urls)], strict=True)
        ],
        "hosts": write_buckets(store, HOSTS, known, 1000),
    }
    rules = key_fingerprint(crawl.settings)
    CrawlDb(store).commit(lambda head: head.successor("import", {}, tables=head.tables | tables, key_rules=rules))
    return urls.filter(~is_first).select(["url", "host", "domain", "host_key", "depth", "chain", "score", "referrer"])


def pretend_to_fetch(targets: pa.Table, order: FetchOrder, _: Segment, listed: FetchList) -> Receipt:
    """Every URL succeeds, and the list's links lead to hosts drawn from all of `targets`."""
    store, rng = order.crawl.store, np.random.default_rng([int(listed.segment.partition(".")[2]), listed.partition])
    lease = try_acquire(store, listed.lease, order.crawl.settings.fetch.lease)
    assert lease
    found = sightings_of(rng, targets.take(rng.integers(0, len(targets), _LINKS_PER_LIST)))
    key = table_key(listed.segment, SIGHTINGS.name, "fetch", listed.partition, 0)
    urls, hosts = read_table(store, listed.key("urls")), read_table(store, listed.key("hosts"))
    receipt = write_results(store, listed, urls, hosts, [write_changes(store, key, SIGHTINGS, found)])
    lease.release()
    return receipt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--segments", type=int, default=100, help="(default: %(default)s)")
    parser.add_argument("--lists", type=int, default=400, help="in each segment (default: %(default)s)")
    parser.add_argument("--buckets", type=int, default=27_000, help="(default: %(default)s)")
    parser.add_argument("--active", type=int, help="the buckets that have URLs due and gain links (default: all)")
    parser.add_argument("--latency", type=float, default=0.025, help="seconds for a request (default: %(default)s)")
    add_common_options(parser)
    args = parser.parse_args()
    full = Shape(args.segments, args.lists, args.buckets, args.active or args.buckets)
    rounds = []
    for shape in [] if args.prepare else [full.tenth(), full]:
        with tempfile.TemporaryDirectory() as folder:
            rows = rehearse(Path(folder), shape, args.latency)
        title = "Rehearsal: {} segments of {} lists, {:,} buckets of which {:,} are active"
        publish(args, title.format(*shape), rows)
        rounds.append(rows[-1])
    for name in ("requests", "pieces") if rounds else ():
        print(f"Ten times the size takes {rounds[1][name] / rounds[0][name]:.1f} times the {name}.")


if __name__ == "__main__":
    main()
