"""How the cost of dedup, rank and export grows with the crawl. Each has one very large cluster or hub."""

import argparse
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from isal import igzip

from benchmarks.meter import measure
from benchmarks.rank import PAGES_PER_HOST, made_up, store_graph
from benchmarks.report import WARCMILL, Row, add_common_options, publish, say
from benchmarks.stored_pages import cached, copy_of, cost_of, fetched_pages, store_crawl
from benchmarks.synthetic.rows import vocabulary
from warcmill.parse.signatures.text import CODES, MINHASH_BYTES

# One page in ten is in the cluster of exact copies, and every other page in that of near-duplicates.
_EXACT_STEP, _NEAR_STEP = 10, 2
_PAGES_IN_A_WARC = 50_000
_WORDS = 120
_RECORD = (
    "WARC/1.0\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:page:{number}>\r\nWARC-Date: 2027-01-01T00:00:00Z\r\n"
    "WARC-Target-URI: {url}\r\nContent-Type: application/http; msgtype=response\r\nContent-Length: {length}\r\n\r\n"
    "{block}\r\n\r\n"
)


def _pages(count: int) -> pa.Table:
    return fetched_pages(f"site{number // PAGES_PER_HOST}.test" for number in range(count))


def build_for_dedup(count: int, folder: Path) -> None:
    """The near-duplicates each differ from a common sketch in 3% of its bytes."""
    draw, codes = np.random.default_rng(1), np.arange(1, CODES + 1, dtype=np.uint8)
    sketches = (codes[:, None] << 4 | codes).ravel()[draw.integers(0, CODES**2, (count, MINHASH_BYTES), np.uint8)]
    near = sketches[1::_NEAR_STEP]
    np.copyto(near, near[0].copy(), where=draw.integers(0, 100, near.shape, np.uint8) >= 3)
    digests = np.arange(count)
    digests[::_EXACT_STEP] = 0
    pages = _pages(count).drop_columns("digest").append_column("digest", pa.array(digests).cast(pa.string()))
    minhash = pa.FixedSizeBinaryArray.from_buffers(pa.binary(MINHASH_BYTES), count, [None, pa.py_buffer(sketches)])
    store_crawl(folder, pages.append_column("minhash", minhash))


def build_for_rank(count: int, folder: Path) -> None:
    """The graph of `benchmarks.rank`, in which every page also links to the first."""
    pages, sources, targets = made_up(count)
    sources, targets = np.append(sources, np.arange(count)), np.append(targets, np.zeros(count, np.int64))
    order = sources.argsort(kind="stable")
    store_graph(folder, pages, sources[order], targets[order])


def build_for_export(count: int, folder: Path) -> None:
    """The pages are one short paragraph of plain text, so that parsing does not hide the cost of comparing them."""
    pages, places = _pages(count), []
    folder.joinpath("warc").mkdir(parents=True)
    for first in range(0, count, _PAGES_IN_A_WARC):
        key = f"warc/{first}.warc.gz"
        with folder.joinpath(key).open("wb") as file:
            for member in _records(first, pages["url"][first : first + _PAGES_IN_A_WARC].to_pylist()):
                places.append({"capture_file": key, "capture_offset": file.tell(), "capture_length": len(member)})
                file.write(member)
    columns = pa.Table.from_pylist(places).to_pydict() | {"mime": ["text/plain"] * count, "domain": pages["host"]}
    store_crawl(folder, pa.table(dict(zip(pages.column_names, pages.columns, strict=True)) | columns))


def _records(first: int, urls: list[str]) -> Iterator[bytes]:
    draw, words = np.random.default_rng(first), np.array(vocabulary().to_pylist())
    common = " ".join(words[:_WORDS])
    for number, url in enumerate(urls, first):
        if number % _NEAR_STEP == 1:
            text = f"{common} {number}"
        else:
            text = " ".join(draw.choice(words, _WORDS)) if number % _EXACT_STEP else common
        block = f"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n{text}"
        yield igzip.compress(_RECORD.format(number=number, url=url, length=len(block), block=block).encode())


BUILDERS = {"dedup": build_for_dedup, "rank": build_for_rank, "export": build_for_export}


def cost(job: str, folder: Path, options: list[str]) -> Row:
    say(f"Running {job} on {folder}")
    with copy_of(folder) as copy:
        own: list[str | Path] = [copy.parent / "corpus", "--no-duplicates"] if job == "export" else []
        usage = measure([*WARCMILL, job, *own, "--dir", copy, "--json", *options]).checked()
    report = json.loads(usage.output)
    if job == "rank":
        found = f"{report['page']['edges']:,} edges"
    else:
        found = f"{report['duplicates'] if job == 'dedup' else report['dropped']['duplicate_text']:,} duplicates"
    return {"found": found, **cost_of(usage), "JVM CPU s": float(usage.cpu_by_role["JVM"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 10], help="of pages (default: 1 10)")
    parser.add_argument("--only", nargs="+", choices=list(BUILDERS), default=list(BUILDERS))
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="a setting for the commands")
    add_common_options(parser)
    args = parser.parse_args()
    counts, options = [round(millions * 1e6) for millions in args.millions], [f"--set={one}" for one in args.set]
    for job in args.only:
        folders = {n: cached(args.cache / f"scaling-{job}-{n}", partial(BUILDERS[job], n)) for n in counts}
        if not args.prepare:
            rows = [{"pages": count} | cost(job, folder, options) for count, folder in folders.items()]
            publish(args, f"`warcmill {job}`", [row | {"CPU ratio": row["CPU s"] / rows[0]["CPU s"]} for row in rows])


if __name__ == "__main__":
    main()
