"""How each table takes its changes."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.settings import Settings
from warcmill.crawldb.parquet import conform
from warcmill.crawldb.query import query, sql_file
from warcmill.crawldb.schemas import DOMAINS, HOSTS, OUTCOMES, PAGES, SCOPE, SIGHTINGS, URLS, TableSpec
from warcmill.crawldb.sites import sites_among
from warcmill.crawldb.states import transition_table
from warcmill.crawldb.update.domains import apply_to_domains
from warcmill.crawldb.update.intervals import interval_values


class MergeRule(NamedTuple):
    """How one table takes its changes."""

    # Takes a range's old rows and its changes by table name, and gives its new rows in any order.
    merge: Callable[[Settings, pa.Table, Mapping[str, pa.Table]], pa.Table]
    inputs: tuple[TableSpec, ...]  # the tables that it reads; only the first can add rows


def apply_to_urls(settings: Settings, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
    """Applies sightings, outcomes and pages to rows of urls. Rows with no changes skip the query."""
    named = pa.concat_tables(changes[spec.name].select(["url"]) for spec in (SIGHTINGS, OUTCOMES))["url"]
    has_news = pc.is_in(old["url"], named)
    tables = {"old": old.filter(has_news), "transitions": transition_table(), **changes}
    tables["sites"] = sites_among(settings, tables["old"], changes[SIGHTINGS.name])
    updated = query(
        sql_file("update/update_urls"), interval_values(settings) | {"now": int(time.time() * 1000)}, **tables
    )
    return pa.concat_tables([old.filter(pc.invert(has_news)), conform(updated, URLS.schema)])


def _keep_best_url_row(_: Settings, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
    """For whole rows, where several may have one key: the latest fetch wins, at the least depth of them all."""
    sql = """
        SELECT * REPLACE (min(depth) OVER (PARTITION BY url) AS depth)
        FROM (FROM old UNION ALL FROM urls)
        QUALIFY row_number() OVER (PARTITION BY url ORDER BY last_fetch DESC NULLS LAST, first_seen, score DESC) = 1
    """
    return query(sql, old=old, **changes)


def keep_newest_host_row(_: Settings, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
    """Keeps each host's latest row. One task owns a host at a time, so its count of requests never falls."""
    sql = """
        FROM (FROM old UNION ALL FROM hosts)
        QUALIFY row_number() OVER (PARTITION BY host_key ORDER BY requests DESC, updated DESC) = 1
    """
    return query(sql, old=old, **changes)


def _unite_scopes(_: Settings, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
    """A null prefix and an empty one are one key, and null is the wider."""
    sql = """
        SELECT DISTINCT ON (host_key, kind, coalesce(prefix, '')) * FROM (FROM old UNION ALL FROM scope)
        ORDER BY prefix NULLS FIRST
    """
    return query(sql, old=old, **changes)


CHANGES = {
    "urls": MergeRule(apply_to_urls, (SIGHTINGS, OUTCOMES, PAGES)),
    "hosts": MergeRule(keep_newest_host_row, (HOSTS,)),
    "scope": MergeRule(_unite_scopes, (SCOPE,)),
    "domains": MergeRule(apply_to_domains, (DOMAINS,)),
}
WHOLE_ROWS = CHANGES | {"urls": MergeRule(_keep_best_url_row, (URLS,))}
