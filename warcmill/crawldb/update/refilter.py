"""Today's normaliser and rules, applied to one bucket of stored URLs."""

from collections import Counter

import pyarrow as pa

from warcmill.config import url_policy
from warcmill.config.settings import Settings
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import read_table
from warcmill.crawldb.schemas import SCOPE, TEXT, URLS
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.update import sightings
from warcmill.crawldb.update.ranges import write_changes
from warcmill.records import LinkKind


def refilter_bucket(crawl: Crawl, folder: str, bucket: Bucket) -> tuple[list[TableFile], Counter[str]]:
    """No row is dropped: one that a rule keeps out is marked, so that a later change of rules can let it in again."""
    normalise, rules = url_policy.normaliser(crawl.settings).normalise, crawl.url_rules()
    rows = read_table(crawl.store, bucket.file)
    counts: Counter[str] = Counter()
    new: dict[str, list[str | None]] = {"url": [], "excluded_by": [], "request_url": []}
    old = (rows[name].to_pylist() for name in ("url", "excluded_by", "request_url", "chain", "capture_file"))
    for url, excluded_by, request_url, chain, capture_file in zip(*old, strict=True):
        key = normalise(url)
        verdict = rules.check(key) or _chain_verdict(crawl.settings, excluded_by, chain)
        counts["renamed"] += key != url
        counts["excluded"] += bool(verdict and not excluded_by)
        counts["readmitted"] += bool(excluded_by and not verdict)
        new["url"].append(key)
        new["excluded_by"].append(verdict)
        # The capture lies under the old spelling, and a revisit must name that.
        new["request_url"].append(request_url or (url if capture_file and key != url else None))
    for name, values in new.items():
        rows = rows.set_column(rows.schema.get_field_index(name), name, pa.array(values, TEXT))
    prefix = f"{folder}/{bucket.file.rpartition('/')[2]}"
    tables = (URLS, rows), (SCOPE, sightings.scope_of(rows))
    return [write_changes(crawl.store, f"{prefix}.{spec.name}", spec, table) for spec, table in tables], counts


def _chain_verdict(settings: Settings, excluded_by: str | None, chain: int) -> str | None:
    if excluded_by not in sightings.CHAIN_TRAPS:
        return None
    kind = LinkKind.CALENDAR if excluded_by == sightings.ENDLESS_CALENDAR else LinkKind.REDIRECT
    return sightings.chain_trap(settings, kind, chain)
