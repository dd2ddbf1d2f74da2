"""How well dedup finds near-duplicates of real pages, how changes are told from noise, and what both cost."""

import argparse
import gzip
import random
import re
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.report import Row, add_common_options, publish
from benchmarks.stored_pages import cached, copy_of, fetched_pages, store_crawl
from warcmill.crawldb.crawl import Crawl
from warcmill.jobs.dedup import dedup
from warcmill.jobs.driver import Driver
from warcmill.parse import parse_html
from warcmill.parse.signatures.fingerprint import content_fingerprint
from warcmill.parse.signatures.text import BINS, CODES, MINHASH_BYTES, Signature, sign
from warcmill.spark.engine import InlineEngine

THRESHOLD, MARGIN = 0.8, 0.05
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
# Each gives the line that a page has at its first and at its second fetch.
_NOISE = {
    "timestamp": ("Last updated: Mon, 2 Mar 2026 10:11:12 GMT", "Last updated: Tue, 3 Mar 2026 08:00:59 GMT"),
    "counter": ("1,204 views", "1,377 views"),
    "labelled advert": ("Advertisement\nWarm boots for the whole family", "Advertisement\nFly to Rome this spring"),
    "advert without a label": ("Warm boots for the whole family", "Fly to Rome this spring"),
}
_CHANGES = {"price": ("$19.99", "$17.99"), "headline": ("", "Storm closes the harbour for a second day")}


def accuracy(texts: list[str], trials: int) -> list[Row]:
    """Each trial runs dedup on the pages and one edited copy of each. Every pair of those texts is judged."""
    counts: Counter[tuple[bool, bool]] = Counter()
    original_shingles = list(map(_shingles, texts))
    for trial in range(trials):
        draw = random.Random(trial)
        edited = [_edited(draw, text, draw.choice(texts)) for text in texts]
        survivors = _survivors(texts + edited)
        shingles = original_shingles + list(map(_shingles, edited))
        for one, other in combinations(range(len(shingles)), 2):
            shared = len(shingles[one] & shingles[other])
            jaccard = shared / (len(shingles[one]) + len(shingles[other]) - shared)
            together = survivors[one] == survivors[other]
            if abs(jaccard - THRESHOLD) > MARGIN and (together or jaccard >= 0.5):
                counts[jaccard >= THRESHOLD, together] += 1
    right, missed, wrong = counts[True, True], counts[True, False], counts[False, True]
    figures = {"precision": f"{right / (right + wrong):.3f}", "recall": f"{right / (right + missed):.3f}"}
    return [
        {"found": right, "missed": missed, "false": wrong, "kept apart, 0.5 to 0.75": counts[False, False]} | figures
    ]


def _shingles(text: str) -> set[int]:
    words = _WORD.findall(text.lower())
    return {hash(tuple(words[start : start + 5])) for start in range(max(1, len(words) - 4))}


def _edited(draw: random.Random, text: str, other: str) -> str:
    """Scattered words replaced, or a passage replaced, added or cut, for a similarity between about 0.6 and 1."""
    words, foreign, share = text.split(" "), other.split(" "), draw.uniform(0, 0.35)
    size = round(len(words) * share)
    start = draw.randint(0, len(words) - size)
    match draw.choice(["scatter", "replace", "add", "cut"]):
        case "scatter":
            words = [draw.choice(foreign) if draw.random() < share / 6 else word for word in words]
        case "replace":
            words[start : start + size] = foreign[:size]
        case "add":
            words[start:start] = foreign[:size]
        case "cut":
            del words[start : start + size]
    return " ".join(words)


def _signature(text: str) -> Signature:
    signature = sign(text)
    assert signature
    return signature


def _survivors(texts: list[str]) -> list[str]:
    pages = fetched_pages(f"site{number}.test" for number in range(len(texts)))
    pages = pages.append_column("minhash", pa.array([_signature(text).minhash for text in texts]))
    with tempfile.TemporaryDirectory() as folder:
        driver = Driver(store_crawl(Path(folder), pages), InlineEngine())
        dedup(driver)
        rows = pq.read_table([Path(folder, bucket.file) for bucket in driver.db.head().tables["urls"]]).to_pylist()
    survivors = {row["url"]: row["duplicate_of"] or row["url"] for row in rows}
    return [survivors[url] for url in pages["url"].to_pylist()]


def changes(texts: list[str]) -> list[Row]:
    """The share of pages on which an edit counts as a change. A hub is a page's short lines; `short` is ten."""
    hubs = [[line for line in text.split("\n") if len(line.encode()) < 200] for text in texts]
    kinds = {"whole": [text.split("\n") for text in texts], "hub": hubs, "short": [lines[:10] for lines in hubs]}
    rows = []
    for edit, lines_of_fetches in (_NOISE | _CHANGES).items():
        row: dict[str, list[bool]] = defaultdict(list)
        for kind, pages in kinds.items():
            for lines in pages:
                before, after = ("\n".join([lines[0], line, *lines[1:]]) for line in lines_of_fetches)
                distance = ((_signature(before).simhash ^ _signature(after).simhash) % 2**64).bit_count()
                row[f"fingerprint, {kind}"].append(content_fingerprint(before) != content_fingerprint(after))
                row[f"SimHash over 3 bits, {kind}"].append(distance > 3)
        rows.append({"edit": edit} | {name: f"{np.mean(row[name]):.0%}" for name in sorted(row, reverse=True)})
    return rows


def signing_cost(texts: list[str]) -> list[Row]:
    samples = [(text * (12_000 // len(text) + 1))[:12_000] for text in texts] * 10
    return [
        {"function": function.__name__, "CPU µs": _cpu(partial(list, map(function, samples))) / len(samples) * 1e6}
        for function in (sign, content_fingerprint)
    ]


def _cpu(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _build(pages: int, in_cluster: int, folder: Path) -> None:
    """Random sketches, and a cluster whose members each differ from a common sketch in 3% of its bins."""
    draw = np.random.default_rng(1)
    bins = draw.integers(1, CODES + 1, (pages, BINS), np.uint8)
    np.copyto(bins[:in_cluster], bins[0].copy(), where=draw.integers(0, 100, (in_cluster, BINS), np.uint8) >= 3)
    data = pa.py_buffer(bins[:, ::2] << 4 | bins[:, 1::2])
    sketches = pa.FixedSizeBinaryArray.from_buffers(pa.binary(MINHASH_BYTES), pages, [None, data])
    hosts = (f"site{number // 200}.test" for number in range(pages))
    store_crawl(folder, fetched_pages(hosts).append_column("minhash", sketches))


def tasks_cost(folder: Path) -> list[Row]:
    with copy_of(folder) as copy:
        started, report = time.process_time(), dedup(Driver(Crawl.open(str(copy)), InlineEngine()))
        return [{"pages": report["urls"], "duplicates": report["duplicates"], "CPU s": time.process_time() - started}]


def main() -> None:
    measures = ["accuracy", "changes", "signing", "tasks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=Path, required=True, help="a folder of real pages, as *.html.gz")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--only", nargs="+", choices=measures, default=measures)
    add_common_options(parser)
    args = parser.parse_args()
    folder = args.cache / "dedup-tasks"
    if "tasks" in args.only:
        cached(folder, partial(_build, 60_000, 6000))
    if args.prepare:
        return
    texts = [parse_html(gzip.decompress(file.read_bytes()), None).text for file in sorted(args.pages.glob("*.html.gz"))]
    if not texts:
        parser.error(f"{args.pages} has no *.html.gz files. Name a folder that has with --pages.")
    runs = {
        "accuracy": (f"Near-duplicate pairs of {len(texts)} real pages", lambda: accuracy(texts, args.trials)),
        "changes": ("Edits that count as a change", lambda: changes(texts)),
        "signing": ("Signing 12,000 characters", lambda: signing_cost(texts)),
        "tasks": ("dedup's own work, without Spark", lambda: tasks_cost(folder)),
    }
    for name in args.only:
        title, run = runs[name]
        publish(args, title, run())


if __name__ == "__main__":
    main()
