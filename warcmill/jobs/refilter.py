"""db refilter: today's normaliser and rules over every stored URL."""

from collections import Counter
from dataclasses import replace
from functools import partial

import pyarrow as pa

from warcmill.config import url_policy
from warcmill.config.settings import Settings
from warcmill.config.url_policy import key_rules
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import read_table
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.schemas import SCOPE, TEXT, URLS
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.update import sightings
from warcmill.crawldb.update.merges import WHOLE_ROWS
from warcmill.crawldb.update.ranges import write_changes
from warcmill.errors import UsageError
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.tables import update_tables
from warcmill.records import LinkKind


def refilter(driver: Driver) -> Report:
    """Normalises and filters every stored URL again, and commits the result."""
    crawl = driver.crawl
    driver.start("refilter")
    with pinned(crawl.store) as pin:

        def apply(head: Manifest) -> Manifest:
            rules = key_rules(crawl.settings)
            if head.pending and rules != head.key_rules:
                raise UsageError(
                    f"The new rules change the URLs' keys, and segment {head.pending[0]} still uses the old ones. "
                    "Finish it first with `warcmill fetch --all`, `parse --all` and `updatedb --all`."
                )
            results = driver.engine.map("refilter", partial(_refilter_bucket, crawl, pin.folder), head.tables["urls"])
            emptied = replace(head, tables=head.tables | {"urls": []})
            tables = update_tables(driver, emptied, [file for files, _ in results for file in files], WHOLE_ROWS)
            counts = sum((counts for _, counts in results), Counter())
            urls = sum(bucket.rows for bucket in tables["urls"])
            report = {name: counts[name] for name in ("excluded", "readmitted", "renamed")}
            report |= {"merged": head.rows("urls") - urls, "urls": urls}
            return head.successor("refilter", report, tables=tables, key_rules=rules)

        committed = driver.commit(pin, apply)
    assert committed
    return driver.finish("refilter", committed.summary)


def _refilter_bucket(crawl: Crawl, folder: str, bucket: Bucket) -> tuple[list[TableFile], Counter[str]]:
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
