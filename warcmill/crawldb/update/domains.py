"""The table `domains`: how many other domains link to each, how many of its hosts were tried, and what they gave.

Each count is of distinct values, and is kept as their smallest hashes (a k-minimum-values sketch). So a row has a
bounded size, and neither the order of two segments nor applying one twice changes it.
"""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.settings import Settings
from warcmill.crawldb.parquet import concat, map_distinct
from warcmill.crawldb.query import query, sql_file
from warcmill.crawldb.schemas import DOMAINS, HOSTS, LINKS, PAGES, TEXT
from warcmill.records import ON_TOPIC
from warcmill.urls import host_key, host_of, registered_domain

# A count is exact up to this, and beyond it has a standard error of 13%.
KEPT_HASHES = 64
_HASH_BITS = 31

# Each gives `site`, a URL without its path, and a `value` to count for that site's domain.
_LINKING_SITES = """
    SELECT DISTINCT split_part(target, '/', 3) AS site, split_part(source, '/', 3) AS value
    FROM rows WHERE kind <> 'nofollow' AND site <> value
"""
_HOSTS = "SELECT DISTINCT host AS site, host AS value FROM rows"
_TEXTS = """
    SELECT DISTINCT split_part(url, '/', 3) AS site, fingerprint::TEXT AS value
    FROM rows WHERE kind IS NULL AND fingerprint IS NOT NULL AND coalesce(topic >= $on_topic, true)
"""
_COUNTED = {
    LINKS.name: (_LINKING_SITES, "linking_hashes"),
    HOSTS.name: (_HOSTS, "host_hashes"),
    PAGES.name: (_TEXTS, "page_hashes"),
}
_SKETCHES = """
    SELECT domain, min(DISTINCT (md5_number_lower(value) >> (64 - $bits))::INT, $kept) AS hashes
    FROM counted WHERE value <> domain OR NOT $is_link GROUP BY domain
"""


def changes_from(table: str, rows: pa.Table) -> pa.Table:
    """What rows of one of a segment's tables add to `domains`."""
    if table not in _COUNTED or not len(rows):
        return DOMAINS.schema.empty_table()
    (sql, column), is_link = _COUNTED[table], table == LINKS.name
    found = query(sql, {"on_topic": ON_TOPIC}, rows=rows)
    values = _domains_of(found["value"]) if is_link else found["value"]
    counted = pa.table({"domain": _domains_of(found["site"]), "value": values})
    domains, hashes = query(_SKETCHES, {"bits": _HASH_BITS, "kept": KEPT_HASHES, "is_link": is_link}, counted=counted)
    keys = pa.array(map(host_key, domains.to_pylist()), TEXT)
    return concat([pa.table({"domain": domains, "host_key": keys, column: hashes})], DOMAINS.schema)


def merged(changes: Sequence[pa.Table]) -> pa.Table:
    """Rows of `domains`, as one for each domain."""
    rows = concat(changes, DOMAINS.schema)
    return query(sql_file("update/merge_domains"), {"bits": _HASH_BITS, "kept": KEPT_HASHES}, rows=rows)


def apply_to_domains(_: Settings, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
    """Adds changes to rows of `domains`. Rows with no changes skip the query."""
    new = changes[DOMAINS.name]
    has_news = pc.is_in(old["host_key"], new["host_key"])
    return concat([old.filter(pc.invert(has_news)), merged([old.filter(has_news), new])], DOMAINS.schema)


def _domains_of(sites: pa.ChunkedArray) -> pa.Array:
    return map_distinct(lambda site: registered_domain(host_of(f"http://{site}/")), sites)
