"""The size of a CrawlDB, and the cost of generate and updatedb on it. No request is made."""

import argparse
import json
from collections import Counter
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.meter import Usage, measure
from benchmarks.report import WARCMILL, Row, add_common_options, publish, say
from benchmarks.stored_pages import copy_of
from benchmarks.synthetic.database import cached_crawldb
from benchmarks.synthetic.segments import pretend_fetched, pretend_small_round
from warcmill.crawldb.buckets import buckets_of_hosts
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.storage import open_store

ROUND_SHARE = 0.01


def bytes_by_column(folder: Path) -> list[Row]:
    head = _head(folder)
    sizes: Counter[str] = Counter()
    for bucket in head.tables["urls"]:
        for group in pq.read_metadata(folder / bucket.file).to_dict()["row_groups"]:
            sizes.update({column["path_in_schema"]: column["total_compressed_size"] for column in group["columns"]})
    rows = head.rows("urls")
    shown = {name: size for name, size in sizes.most_common() if size / rows >= 0.05}
    total = sum(bucket.bytes for buckets in head.tables.values() for bucket in buckets)
    shown |= {"other columns and tables": total - sum(shown.values()), "all": total}
    return [{"column": name, "bytes a URL": size / rows} for name, size in shown.items()]


def empty_columns(folder: Path) -> list[str]:
    table = pq.read_table(folder / _head(folder).tables["urls"][0].file)
    return [name for name in table.column_names if table[name].null_count == len(table)]


def mean_url_length(folder: Path) -> float:
    buckets = _head(folder).tables["urls"]
    sample = [folder / bucket.file for bucket in buckets[:: max(1, len(buckets) // 5)]]
    return pc.mean(pc.utf8_length(pq.read_table(sample, columns=["url"])["url"])).as_py()


def large_round(folder: Path) -> list[Row]:
    rows = _head(folder).rows("urls")
    with copy_of(folder) as copy:
        generate = _stage("generate", copy, "--set", f"generate.max_urls={round(rows * ROUND_SHARE)}")
        pretend_fetched(open_store(str(copy)))
        updatedb = _stage("updatedb", copy)
    listed, applied = json.loads(generate.output), json.loads(updatedb.output)
    work = "{new_urls:,} new URLs, {buckets_written} of {buckets} buckets written".format(**applied)
    return [
        {"stage": "generate", **_costs(rows, generate), "work": f"{listed['urls']:,} URLs listed"},
        {"stage": "updatedb", **_costs(rows, updatedb), "work": work},
        {"stage": "both", **_costs(rows, generate, updatedb)},
    ]


def small_round(folder: Path) -> list[Row]:
    before = _head(folder).tables["urls"]
    with copy_of(folder) as copy:
        hosts = pretend_small_round(open_store(str(copy)), 100, 10)
        usage = _stage("updatedb", copy)
        replaced = set(before) - set(_head(copy).tables["urls"])
    counts = {"buckets": len(before), "touched": len(buckets_of_hosts(before, hosts)), "rewritten": len(replaced)}
    return [counts | {"seconds": usage.seconds, "CPU s": usage.cpu_seconds, "peak MB": usage.peak_mb}]


def _costs(rows: int, *usages: Usage) -> Row:
    cpu = sum(usage.cpu_seconds for usage in usages)
    by_role = sum((usage.cpu_by_role for usage in usages), Counter[str]())
    return {
        "seconds": sum(usage.seconds for usage in usages),
        "CPU s": cpu,
        **{f"{role} CPU s": float(by_role[role]) for role in ("task", "JVM", "driver")},
        "CPU s a million rows": cpu / rows * 1e6,
        "peak MB": max(usage.peak_mb for usage in usages),
    }


def _stage(name: str, folder: Path, *options: str) -> Usage:
    say(f"Running {name}")
    return measure([*WARCMILL, name, "--dir", folder, "--json", *options]).checked()


def _head(folder: Path) -> Manifest:
    return CrawlDb(open_store(str(folder))).head()


def main() -> None:
    measures = ["size", "round", "small-round"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 10], help="rows (default: 1 10)")
    parser.add_argument("--only", nargs="+", choices=measures, default=measures)
    add_common_options(parser)
    args = parser.parse_args()
    folders = [cached_crawldb(args.cache, round(millions * 1e6)) for millions in args.millions]
    for folder in [] if args.prepare else folders:
        name = f"CrawlDB of {_head(folder).rows('urls'):,} rows"
        if "size" in args.only:
            publish(args, f"{name}: size, URLs of {mean_url_length(folder):.0f} characters", bytes_by_column(folder))
            print(f"\nColumns left null: {', '.join(empty_columns(folder)) or 'none'}.")
        if "round" in args.only:
            publish(args, f"{name}: a round that touches every bucket", large_round(folder))
        if "small-round" in args.only:
            publish(args, f"{name}: updatedb of 1,000 pages on 100 hosts", small_round(folder))


if __name__ == "__main__":
    main()
