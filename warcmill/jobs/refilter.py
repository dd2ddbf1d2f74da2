"""db refilter: today's normaliser and rules over every stored URL."""

import time
from collections import Counter
from dataclasses import replace
from functools import partial

import pyarrow as pa

from warcmill.config import url_policy
from warcmill.config.settings import Settings
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import conform, read_table
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import SCOPE, TEXT, URLS
from warcmill.crawldb.scope import scope_of
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.sites import sites_among
from warcmill.crawldb.update import sightings
from warcmill.crawldb.update.merges import WHOLE_ROWS
from warcmill.crawldb.update.ranges import write_changes
from warcmill.errors import UsageError
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.tables import update_tables
from warcmill.records import LinkKind
from warcmill.urls import origin_of

# What a change to a site's settings makes due. Only a page that is fetched in full is parsed for its links.
_FOR_SITES = """
    SELECT rows.* REPLACE (
        CASE
            WHEN reread OR ignore_robots AND state = 'denied' THEN least(next_fetch, $now)
            WHEN state = 'fetched' AND fixed_interval IS NOT TRUE
                THEN least(next_fetch, last_fetch + 1000 * site_interval)
            ELSE next_fetch
        END AS next_fetch,
        if(reread OR moved, NULL, etag) AS etag,
        if(reread OR moved, NULL, last_modified) AS last_modified,
        if(reread OR moved, NULL, digest) AS digest
    )
    FROM (SELECT *, state = 'fetched' AND list_contains($reread::TEXT[], host) AS reread FROM rows) rows
    LEFT JOIN sites USING (host)
"""


def refilter_if_rules_changed(driver: Driver) -> None:
    """Waits for a time when no segment is pending, since a segment's links are under the rules of its own day."""
    head = driver.db.head()
    if head.rows("urls") and not head.pending and head.rules() != driver.crawl.rules():
        report = refilter(driver)
        if any(report[name] for name in ("excluded", "readmitted", "renamed")):
            driver.watcher.warning(
                "The URL rules have changed. Of the stored URLs they keep out {excluded:,} more, let {readmitted:,} "
                "back in and rename {renamed:,}.".format_map(report)
            )


def refilter(driver: Driver) -> Report:
    """Normalises and filters every stored URL again, and commits the result."""
    crawl = driver.crawl
    driver.start("refilter")
    with pinned(crawl.store) as pin:

        def apply(head: Manifest) -> Manifest:
            rules = crawl.rules()
            if head.pending and rules["key_rules"] != head.key_rules:
                raise UsageError(
                    f"The new rules change the URLs' keys, and segment {head.pending[0]} still uses the old ones. "
                    "Finish it first with `warcmill fetch --all`, `parse --all` and `updatedb --all`."
                )
            reread = [host for host in rules["ignore_nofollow"] if host not in head.ignore_nofollow]
            work = partial(_refilter_bucket, crawl, reread, pin.folder)
            results = driver.engine.map("refilter", work, head.tables["urls"])
            emptied = replace(head, tables=head.tables | {"urls": []})
            tables = update_tables(driver, emptied, [file for files, _ in results for file in files], WHOLE_ROWS)
            counts = sum((counts for _, counts in results), Counter())
            urls = sum(bucket.rows for bucket in tables["urls"])
            report = {name: counts[name] for name in ("excluded", "readmitted", "renamed")}
            report |= {"merged": head.rows("urls") - urls, "urls": urls}
            return head.successor("refilter", report, tables=tables, **rules)

        committed = driver.commit(pin, apply)
    assert committed
    return driver.finish("refilter", committed.summary)


def _refilter_bucket(
    crawl: Crawl, reread: list[str], folder: str, bucket: Bucket
) -> tuple[list[TableFile], Counter[str]]:
    """No row is dropped: one that a rule keeps out is marked, so that a later change of rules can let it in again."""
    normalise, rules = url_policy.normaliser(crawl.settings).normalise, crawl.url_rules()
    rows = conform(read_table(crawl.store, bucket.file), URLS.schema)
    counts: Counter[str] = Counter()
    new: dict[str, list[str | None]] = {"url": [], "excluded_by": [], "request_url": []}
    moved = []
    names = "url", "kind", "depth", "excluded_by", "request_url", "chain", "capture_file"
    for url, kind, depth, excluded_by, request_url, chain, capture_file in zip(
        *(rows[name].to_pylist() for name in names), strict=True
    ):
        key = normalise(url)
        verdict = rules.check(key, kind, depth) or _chain_verdict(crawl.settings, excluded_by, chain)
        counts["renamed"] += key != url
        counts["excluded"] += bool(verdict and not excluded_by)
        counts["readmitted"] += bool(excluded_by and not verdict)
        new["url"].append(key)
        new["excluded_by"].append(verdict)
        moved.append(key != url and origin_of(key) != origin_of(url))
        # The capture lies under the old spelling, and a revisit must name that. Another origin starts afresh.
        new["request_url"].append(None if moved[-1] else request_url or (url if capture_file and key != url else None))
    for name, values in new.items():
        rows = rows.set_column(rows.schema.get_field_index(name), name, pa.array(values, TEXT))
    rows = sightings.with_host_columns(rows)
    rows, sites = rows.append_column("moved", pa.array(moved, pa.bool_())), sites_among(crawl.settings, rows)
    rows = query(_FOR_SITES, {"now": int(time.time()) * 1000, "reread": reread}, rows=rows, sites=sites)
    prefix = f"{folder}/{bucket.file.rpartition('/')[2]}"
    tables = (URLS, rows), (SCOPE, scope_of(rows))
    return [write_changes(crawl.store, f"{prefix}.{spec.name}", spec, table) for spec, table in tables], counts


def _chain_verdict(settings: Settings, excluded_by: str | None, chain: int) -> str | None:
    if excluded_by not in sightings.CHAIN_TRAPS:
        return None
    kind = LinkKind.CALENDAR if excluded_by == sightings.ENDLESS_CALENDAR else LinkKind.REDIRECT
    return sightings.chain_trap(settings, kind, chain)
