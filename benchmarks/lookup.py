"""What a look-up costs among many captures, and what indexing costs. Linux only: bytes read are the kernel's count.

python -m benchmarks.lookup [--captures 10000000] [--indexed 60000]
"""

import argparse
import base64
import random
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.crawling import InlineEngine
from tests.support.made_up_segments import add_segment
from warcmill.archive.index import zipnum
from warcmill.archive.layout import shard_name, zipnum_key
from warcmill.archive.lookup import Archive
from warcmill.crawldb.crawl import Crawl
from warcmill.jobs.driver import Driver
from warcmill.jobs.index import index
from warcmill.jobs.index.shards import SHARD_BLOCKS, publish
from warcmill.storage import Store

PAGES_PER_HOST = 500
LOOKUPS = 300
_LINE = (
    b'test,host%06d)/%b 20270115080000 {"url": "https://host%06d.test/%b", "mime": "text/html", '
    b'"mime-detected": "text/html", "status": "200", "digest": "%b", "length": "%d", "offset": "%d", "filename": '
    b'"crawl-data/main/segments/1800000000000.%d/warc/WARCMILL-1800000000000-20270115080000-%05d.warc.gz", '
    b'"charset": "UTF-8", "languages": "eng"}'
)


def place_of(number: int) -> tuple[int, str]:
    host, page = divmod(number, PAGES_PER_HOST)
    return host, f"articles/{page:04d}/{number * 0x9E3779B97F4A7C15 % 2**64:x}.html"


def url_of(number: int) -> str:
    host, path = place_of(number)
    return f"https://host{host:06d}.test/{path}"


def line_of(number: int, chance: random.Random) -> bytes:
    """With as much chance in it as a real line has, so that blocks do not compress too well."""
    host, path = place_of(number)
    digest, bits = base64.b64encode(chance.randbytes(24)).upper(), chance.getrandbits(60)
    place = bits % 40_000, bits >> 30, bits % 100, bits % 997
    return _LINE % (host, path.encode(), host, path.encode(), digest, *place)


def build(store: Store, captures: int) -> None:
    chance, blocks = random.Random(1), []
    starts = range(0, captures, zipnum.BLOCK_LINES)
    for number, first in enumerate(range(0, len(starts), SHARD_BLOCKS)):
        with store.writer(zipnum_key("main", shard_name(number))) as sink:
            for start in starts[first : first + SHARD_BLOCKS]:
                lines = [line_of(n, chance) for n in range(start, min(start + zipnum.BLOCK_LINES, captures))]
                (member,) = zipnum.members_of(lines, zipnum.BLOCK_LINES)
                blocks.append(zipnum.Block(member.first, shard_name(number), sink.tell(), len(member.data)))
                sink.write(member.data)
    publish(store, "main", blocks, [])


def bytes_read() -> int:
    return int(Path("/proc/self/io").read_text().split()[1])


def measure_lookups(store: Store, captures: int) -> None:
    archive, chance = Archive(store), random.Random(2)
    wall, cpu, read = [], [], []
    for url in [url_of(chance.randrange(captures)) for _ in range(LOOKUPS + 1)]:
        before = time.perf_counter(), time.process_time(), bytes_read()
        found = archive.find(url)
        wall.append(1000 * (time.perf_counter() - before[0]))
        cpu.append(1000 * (time.process_time() - before[1]))
        read.append((bytes_read() - before[2]) / 1000)
        assert found and found.url == url
    print(f"{LOOKUPS} look-ups among {captures:,} captures")
    for name, (_, *warm) in ("ms", wall), ("CPU ms", cpu), ("kB read", read):
        print(f"  {name:8} median {statistics.median(warm):6.1f}   most {max(warm):6.1f}")


def measure_index(driver: Driver, segment: str, urls: list[str], what: str) -> None:
    add_segment(driver.crawl.store, segment, [(url, 1 + number // 100) for number, url in enumerate(urls)])
    before = time.process_time()
    report = index(driver)
    shards = f"shards written {report['shards_written']}, kept {report['shards_kept']}"
    print(f"index of {report['captures']:,} {what}: {time.process_time() - before:.2f} CPU s, {shards}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captures", type=int, default=10_000_000)
    parser.add_argument("--indexed", type=int, default=60_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        small, large = (Driver(Crawl.open(f"{folder}/{name}", create=True), InlineEngine()) for name in "ab")
        measure_index(small, "1.0", [url_of(number * 7) for number in range(options.indexed)], "new captures")
        build(large.crawl.store, options.captures)
        measure_lookups(large.crawl.store, options.captures)
        measure_index(large, "1.0", [url_of(number) for number in range(1000)], f"added to {options.captures:,}")


if __name__ == "__main__":
    main()
