"""A sighting is the news that a URL exists: from a seed list, or merged from the links that lead to it."""

import pyarrow as pa

from warcmill.config.settings import Settings
from warcmill.crawldb.parquet import conform
from warcmill.crawldb.query import query, sql_file
from warcmill.crawldb.schemas import SIGHTINGS, TEXT
from warcmill.records import LinkKind
from warcmill.urls import UrlRules, host_key, host_of, registered_domain
from warcmill.urls.patterns import pattern_of

TOO_MANY_REDIRECTS = "trap: too many redirects in a row"
ENDLESS_CALENDAR = "trap: endless calendar"
CHAIN_TRAPS = (TOO_MANY_REDIRECTS, ENDLESS_CALENDAR)
_FROM_URL = ("host", "domain", "host_key", "url_pattern")


def chain_trap(settings: Settings, kind: str, chain: int) -> str | None:
    """The trap that a link falls into, if any. `chain` counts the redirects or calendar steps up to it."""
    if kind == LinkKind.CALENDAR:
        return ENDLESS_CALENDAR if chain > settings.traps.max_calendar_steps else None
    return TOO_MANY_REDIRECTS if chain > settings.fetch.max_redirects else None


def from_links(links: pa.Table, settings: Settings, rules: UrlRules) -> pa.Table:
    """Merges a task's links into one sighting for each URL, checked against the rules."""
    merged = query(sql_file("update/merge_links"), links=links)
    ways_in = zip(*(merged[name].to_pylist() for name in ("url", "kind", "depth", "link_kind", "chain")), strict=True)
    verdicts = [
        rules.check(url, kind, depth) or (chain_trap(settings, link_kind, chain) if chain else None)
        for url, kind, depth, link_kind, chain in ways_in
    ]
    return conform(with_host_columns(merged.append_column("excluded_by", pa.array(verdicts, TEXT))), SIGHTINGS.schema)


def with_host_columns(table: pa.Table) -> pa.Table:
    """Sets host, domain, host_key and url_pattern, from url."""
    table = table.drop_columns([name for name in _FROM_URL if name in table.column_names])
    urls = table["url"].to_pylist()
    table = table.append_column("url_pattern", pa.array(map(pattern_of, urls), TEXT, size=len(table)))
    hosts = pa.array(map(host_of, urls), TEXT, size=len(table)).dictionary_encode()
    names = hosts.dictionary.to_pylist()
    for column, values in (
        ("host", names),
        ("domain", map(registered_domain, names)),
        ("host_key", map(host_key, names)),
    ):
        table = table.append_column(column, pa.array(list(values), TEXT).take(hosts.indices))
    return table
