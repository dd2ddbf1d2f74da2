"""The candidates that one span gives to a hand-out, with an address for each host, staged until they are dealt out."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.buckets import Bucket, buckets_of_hosts, rows_of_hosts
from warcmill.crawldb.generate.candidates import Candidates
from warcmill.crawldb.parquet import conform, pack, read_table, to_rows, unpack
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import HOSTS, LISTED_HOSTS, LISTED_URLS, SCOPE, TEXT
from warcmill.net.dns import NameServerDown, Resolution, Resolver
from warcmill.net.guard import AddressGuard
from warcmill.records import Failure
from warcmill.storage import Store
from warcmill.urls import host_key

_LOOKUP = pa.schema(map(LISTED_HOSTS.schema.field, ("address", "addresses", "addresses_expire", "lookup_failure")))
_CHOSEN_COLUMNS = [*LISTED_URLS.schema.names, "host", "domain", "state"]
_CHOSEN_HOSTS = pa.schema([*LISTED_HOSTS.schema, ("budget", pa.int64()), ("listed", pa.int64())])

_BEST = "SELECT urls.* FROM urls JOIN shares USING (quota_group) {within_share} ORDER BY position"
_WITHIN_SHARE = "QUALIFY row_number() OVER (PARTITION BY quota_group ORDER BY claim DESC, place, host_id) <= share"
_WHOLE = """
    SELECT rows.* REPLACE (
        importance AS score,
        -- Only a page that we hold can be asked for on condition.
        if(state = 'fetched' AND $revisits, etag, NULL) AS etag,
        if(state = 'fetched' AND $revisits, last_modified, NULL) AS last_modified,
        if(state = 'fetched' AND $revisits, digest, NULL) AS digest
    ), chosen.* EXCLUDE (depth)
    FROM rows POSITIONAL JOIN chosen
"""
# Following would take a host past whatever holds it back: the scope, a quota, or its domain's budget.
_THEIR_HOSTS = """
    SELECT chosen.*, stored.* EXCLUDE (host, host_key)
    FROM (
        SELECT host_key, host, count(*) AS listed, max(budget) AS budget,
            bool_and(in_scope AND quota_group = '' AND NOT (crowded AND $is_limited)) AS may_follow
        FROM urls GROUP BY ALL
    ) chosen
    LEFT JOIN stored USING (host_key)
"""
_SPARE = """
    SELECT hosts.* EXCLUDE (may_follow), if($follow AND may_follow, least(
        budget * $segments - listed,
        ($domain_budget * $segments - sum(listed) OVER (PARTITION BY domain)) // count(*) OVER (PARTITION BY domain)
    ), 0)::BIGINT AS spare
    FROM hosts JOIN (SELECT DISTINCT host_key, domain FROM urls) USING (host_key)
"""


class Following(NamedTuple):
    follow: bool
    is_limited: bool  # by a number of pages that the user chose, which crowded domains must not use up


@dataclass(frozen=True)
class Shortlist:
    folder: str
    loads: dict[str, int] = field(default_factory=dict)  # URLs by address, or by name for a host that has none
    known_files: int = 0
    next_due: int | None = None
    unresolved: list[str] | None = None  # set if the name server is down: the hosts by which that was found


def choose(
    candidates: Candidates, following: Following, folder: str, span: Sequence[Bucket], shares: dict[str, int]
) -> Shortlist:
    """`shares` says how many URLs to take of each quota group."""
    store = candidates.store
    urls, next_due = candidates.due_urls(span)
    if urls is None:
        return Shortlist(folder, next_due=next_due)
    values = candidates.values | following._asdict() | {"revisits": candidates.settings.recrawl.revisits}
    sql = _BEST.format(within_share=_WITHIN_SHARE if len(urls) > min(shares.values()) else "")
    urls = query(sql, values, urls=urls, shares=pa.table({"quota_group": list(shares), "share": list(shares.values())}))
    urls = query(_WHOLE, values, chosen=urls, rows=_rows_at(store, span, urls["position"].to_numpy()))
    stored = rows_of_hosts(store, HOSTS, candidates.tables[HOSTS.name], urls["host_key"].unique().to_pylist())
    hosts = query(_SPARE, values, hosts=query(_THEIR_HOSTS, values, urls=urls, stored=stored), urls=urls)
    try:
        hosts = _with_addresses(candidates, conform(hosts, _CHOSEN_HOSTS))
    except NameServerDown as down:
        return Shortlist(folder, unresolved=down.hosts)
    urls = urls.select([*LISTED_URLS.schema.names, "place", "claim"])
    loads = query("SELECT coalesce(address, host) AS queue, sum(listed)::BIGINT AS urls FROM h GROUP BY ALL", h=hosts)
    store.write(f"{folder}/urls.arrow", pack(urls), durable=False)
    store.write(f"{folder}/hosts.arrow", pack(hosts), durable=False)
    with_time = hosts.filter(pc.field("spare") > 0)["host_key"]
    known = buckets_of_hosts(span, with_time.to_pylist())
    for number, bucket in enumerate(known):
        rows = read_table(store, bucket.file, ["host_key", "url"])
        rows = rows.filter(pc.is_in(rows["host_key"], with_time))
        hashes = query("SELECT host_key, md5_number_lower(url) AS hash FROM rows", rows=rows)
        store.write(f"{folder}/known-{number}.arrow", pack(hashes), durable=False)
    return Shortlist(folder, dict(zip(*loads.to_pydict().values(), strict=True)), len(known), next_due)


def deal(store: Store, shortlist: Shortlist, partitions: dict[str, int]) -> Iterator[tuple[int, tuple[str, bytes]]]:
    """The shortlist's rows by partition. Those of an address that is missing from `partitions` stay behind."""
    hosts = unpack(store.read(f"{shortlist.folder}/hosts.arrow"))
    queues = pc.coalesce(hosts["address"], hosts["host"])
    of_host = pa.array(partitions.values(), pa.int32()).take(pc.index_in(queues, pa.array(partitions.keys(), TEXT)))
    for name in ("hosts", "urls", *(f"known-{number}" for number in range(shortlist.known_files))):
        rows = hosts if name == "hosts" else unpack(store.read(f"{shortlist.folder}/{name}.arrow"))
        of_row = of_host.take(pc.index_in(rows["host_key"], hosts["host_key"]))
        rows = (rows.select(["hash"]) if name.startswith("known") else rows).take(pc.sort_indices(of_row))
        start = 0
        for partition, count in sorted(tuple(pair.values()) for pair in of_row.drop_null().value_counts().to_pylist()):
            yield partition, (name.partition("-")[0], pack(rows[start : start + count]))
            start += count


def _rows_at(store: Store, span: Sequence[Bucket], positions: np.ndarray) -> pa.Table:
    tables, start = [], 0
    for bucket in span:
        own = positions[(positions >= start) & (positions < start + bucket.rows)] - start
        if len(own):
            tables.append(read_table(store, bucket.file, _CHOSEN_COLUMNS).take(own))
        start += bucket.rows
    return pa.concat_tables(tables)


def _with_addresses(candidates: Candidates, hosts: pa.Table) -> pa.Table:
    rows = to_rows(hosts.select(["host", *_LOOKUP.names]))
    stale = [row["host"] for row in rows if (row["addresses_expire"] or 0) <= candidates.now]
    with closing(Resolver(candidates.settings.dns.servers, candidates.settings.dns.timeout)) as resolver:
        answers = resolver.resolve_all(stale, _seed_hosts(candidates) if stale else None)
    guard, now = candidates.guard, candidates.now
    lookups = pa.Table.from_pylist([_with_address(row, answers.get(row["host"]), guard, now) for row in rows], _LOOKUP)
    for column in _LOOKUP:
        hosts = hosts.set_column(hosts.schema.get_field_index(column.name), column, lookups[column.name])
    return hosts


def _seed_hosts(candidates: Candidates) -> list[str] | None:
    """A few, to try the name server with. On an intranet it may know these and nothing else."""
    if not candidates.settings.fetch.max_outage:
        return None
    scope = [read_table(candidates.store, bucket.file, ["host_key"]) for bucket in candidates.tables[SCOPE.name][:1]]
    # Reversing a key gives the host back.
    return [host_key(key) for table in scope for key in table["host_key"][:4].to_pylist()]


def _with_address(row: dict[str, Any], answer: Resolution | None, guard: AddressGuard, now: int) -> dict[str, Any]:
    if answer and answer.failure:
        return {"addresses": [], "lookup_failure": answer.failure.value}
    if answer:
        row |= {"addresses": list(answer.addresses), "addresses_expire": now + round(answer.ttl * 1000)}
    allowed = [address for address in row["addresses"] if guard.allows(address)]
    if not allowed:
        return row | {"address": None, "lookup_failure": Failure.PRIVATE_ADDRESS.value}
    return row | {"address": row["address"] if row["address"] in allowed else allowed[0]}
