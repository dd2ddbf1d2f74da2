"""From due URLs to fetch lists: each host range selects its best, and each partition writes those that it gets."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.settings import Settings
from warcmill.crawldb.bloom import BloomFilter
from warcmill.crawldb.buckets import Bucket, buckets_of_hosts, rows_of_hosts
from warcmill.crawldb.generate.addresses import LookupLimit, with_addresses
from warcmill.crawldb.generate.candidates import Candidates
from warcmill.crawldb.parquet import conform, pack, read_columns, read_table, unpack, write_table
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import HOSTS, LISTED_HOSTS, LISTED_URLS, TEXT, URLS
from warcmill.crawldb.scope import Scope
from warcmill.crawldb.segments import FetchList, TableFile
from warcmill.crawldb.update.ranges import write_changes
from warcmill.net.dns import NameServerDown
from warcmill.storage import Store
from warcmill.urls import host_key, www_twin

_CHOSEN_COLUMNS = [*LISTED_URLS.schema.names, "host", "domain", "state"]
_CHOSEN_HOSTS = pa.schema(
    [*LISTED_HOSTS.schema, ("budget", pa.int64()), ("listed", pa.int64()), ("is_guessed", pa.bool_())]
)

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
        SELECT host_key, host, count(*) AS listed, max(budget) AS budget, max(claim) AS claim,
            bool_or(guessed_scheme AND last_fetch IS NULL) AS is_guessed,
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
    ORDER BY claim DESC, host_key
"""
_WITH_NEW_ADDRESS = """
    SELECT hosts.* REPLACE ($now AS updated) FROM hosts ANTI JOIN stored USING (host_key, address)
    WHERE address IS NOT NULL
"""


@dataclass(frozen=True)
class Selected:
    """The URLs that one host range has staged for a round."""

    folder: str
    loads: dict[str, int] = field(default_factory=dict)  # URLs by IP address, or by name for a host that has none
    known_files: int = 0
    next_due: int | None = None
    unresolved: list[str] | None = None  # set if the name server is down: the hosts by which that was found
    has_more: bool = False  # whether it left hosts out for lack of time to look them up
    looked_up: TableFile | None = None  # the fresh IP addresses, as changes to the hosts table


def select_urls(
    candidates: Candidates,
    follow: bool,
    is_limited: bool,
    lookups: LookupLimit,
    folder: str,
    buckets: list[Bucket],
    shares: dict[str, int],
) -> Selected:
    """Stages a host range's best URLs, `shares` of each quota group, and resolves their hosts.

    A round `is_limited` by a number of pages that the user chose, which crowded domains must not use up.
    """
    store = candidates.store
    urls, next_due = candidates.due_urls(buckets)
    if urls is None:
        return Selected(folder, next_due=next_due)
    revisits = candidates.settings.recrawl.revisits
    values = candidates.values | {"follow": follow, "is_limited": is_limited, "revisits": revisits}
    sql = _BEST.format(within_share=_WITHIN_SHARE if len(urls) > min(shares.values()) else "")
    urls = query(sql, values, urls=urls, shares=pa.table({"quota_group": list(shares), "share": list(shares.values())}))
    urls = query(_WHOLE, values, chosen=urls, rows=_rows_at(store, buckets, urls["position"].to_numpy()))
    names = urls["host"].unique().to_pylist()
    keys = [host_key(name) for host in names for name in (host, www_twin(host)) if name]
    stored = rows_of_hosts(store, HOSTS, candidates.tables[HOSTS.name], keys)
    hosts = query(_SPARE, values, hosts=query(_THEIR_HOSTS, values, urls=urls, stored=stored), urls=urls)
    hosts = _with_scope_and_twins(hosts, candidates.scope_of(names), stored)
    try:
        hosts, has_more = with_addresses(candidates, conform(hosts, _CHOSEN_HOSTS), lookups)
    except NameServerDown as down:
        return Selected(folder, unresolved=down.hosts)
    urls = urls.filter(pc.is_in(urls["host_key"], hosts["host_key"])).select(
        [*LISTED_URLS.schema.names, "place", "claim"]
    )
    loads = query("SELECT coalesce(address, host) AS queue, sum(listed)::BIGINT AS urls FROM h GROUP BY ALL", h=hosts)
    store.write(f"{folder}/urls.arrow", pack(urls), durable=False)
    store.write(f"{folder}/hosts.arrow", pack(hosts), durable=False)
    with_time = hosts.filter(pc.field("spare") > 0)["host_key"]
    known = buckets_of_hosts(buckets, with_time.to_pylist())
    for number, bucket in enumerate(known):
        rows = read_table(store, bucket.file, ["host_key", "url"])
        rows = rows.filter(pc.is_in(rows["host_key"], with_time))
        hashes = query("SELECT host_key, md5_number_lower(url) AS hash FROM rows", rows=rows)
        store.write(f"{folder}/known-{number}.arrow", pack(hashes), durable=False)
    by_queue = dict(zip(*loads.to_pydict().values(), strict=True))
    fresh = query(_WITH_NEW_ADDRESS, values, hosts=hosts, stored=stored)
    looked_up = write_changes(store, f"{folder}/addresses.parquet", HOSTS, fresh) if fresh else None
    return Selected(folder, by_queue, len(known), next_due, has_more=has_more, looked_up=looked_up)


def _with_scope_and_twins(hosts: pa.Table, scope: Scope, stored: pa.Table) -> pa.Table:
    names = hosts["host"].to_pylist()
    pages = dict(zip(stored["host"].to_pylist(), stored["pages"].fill_null(0).to_pylist(), strict=True))
    columns = {
        "prefixes": [None if "" in own else list(own) for own in map(scope.prefixes, names)],
        "has_http_seed": list(map(scope.has_http_seed, names)),
        "seed_ports": list(map(scope.seed_ports, names)),
        "has_twin": [pages.get(www_twin(name), 0) > pages.get(name, 0) for name in names],
    }
    for name, values in columns.items():
        hosts = hosts.append_column(name, pa.array(values, LISTED_HOSTS.schema.field(name).type))
    return hosts


def route(store: Store, selected: Selected, partitions: dict[str, int]) -> Iterator[tuple[int, tuple[str, bytes]]]:
    """Splits the staged rows by partition. Those of an IP address that is not in `partitions` are left out."""
    hosts = unpack(store.read(f"{selected.folder}/hosts.arrow"))
    queues = pc.coalesce(hosts["address"], hosts["host"])
    of_host = pa.array(partitions.values(), pa.int32()).take(pc.index_in(queues, pa.array(partitions.keys(), TEXT)))
    for name in ("hosts", "urls", *(f"known-{number}" for number in range(selected.known_files))):
        rows = hosts if name == "hosts" else unpack(store.read(f"{selected.folder}/{name}.arrow"))
        of_row = of_host.take(pc.index_in(rows["host_key"], hosts["host_key"]))
        rows = (rows.select(["hash"]) if name.startswith("known") else rows).take(pc.sort_indices(of_row))
        start = 0
        for partition, count in sorted(tuple(pair.values()) for pair in of_row.drop_null().value_counts().to_pylist()):
            yield partition, (name.partition("-")[0], pack(rows[start : start + count]))
            start += count


def _rows_at(store: Store, buckets: Sequence[Bucket], positions: np.ndarray) -> pa.Table:
    tables, start = [], 0
    for bucket in buckets:
        own = positions[(positions >= start) & (positions < start + bucket.rows)] - start
        if len(own):
            tables.append(read_columns(store, bucket.file, URLS.schema, _CHOSEN_COLUMNS).take(own))
        start += bucket.rows
    return pa.concat_tables(tables)


# The most fresh links that a task queues. The Bloom filter has room for them, and they bound the task's memory.
MAX_FOLLOWED = 500_000
BLOOM_ERROR_RATE = 1e-4
_EVERY_SEGMENT = -1

_WITHIN_ADDRESS_BUDGET = """
    SELECT urls.*, coalesce(hosts.address, hosts.host) AS queue, hosts.listed > hosts.budget AS overflows
    FROM urls JOIN hosts USING (host_key)
    QUALIFY row_number() OVER (PARTITION BY queue ORDER BY place, claim DESC, host_key) <= $budget
"""
_ASSIGNED = """
    SELECT urls.*, homes.segment = $every AS shared,
        if(shared, (row_number() OVER (PARTITION BY queue ORDER BY host_key, place) - 1) % $segments, homes.segment)
            AS segment
    FROM urls JOIN homes USING (queue)
    ORDER BY host_key, place
"""
_HOSTS_OF_LIST = """
    SELECT hosts.* REPLACE (least(hosts.budget - here.urls, (hosts.spare + $segments - 1) // $segments) AS spare)
    FROM hosts JOIN (SELECT host_key, count(*) AS urls FROM urls GROUP BY ALL) here USING (host_key)
    ORDER BY host_key
"""


def write_lists(
    store: Store, settings: Settings, segments: list[str], partition: int, pieces: list[tuple[str, bytes]]
) -> list[FetchList]:
    """Writes a partition's list in each segment. The driver then lowers each `follow_quota` to fit the limit."""
    hosts, urls = (pa.concat_tables(unpack(data) for name, data in pieces if name == n) for n in ("hosts", "urls"))
    address_budget = settings.address_budget
    urls = query(_WITHIN_ADDRESS_BUDGET, {"budget": address_budget * len(segments)}, urls=urls, hosts=hosts)
    values = {"segments": len(segments), "every": _EVERY_SEGMENT}
    urls = query(_ASSIGNED, values, urls=urls, homes=_home_segments(urls, len(segments), address_budget))
    sharing = [segments[index] for index in sorted(urls["segment"].filter(urls["shared"]).unique().to_pylist())]
    known = [unpack(data)["hash"] for name, data in pieces if name == "known"]
    lists = []
    for index in sorted(urls["segment"].unique().to_pylist()):
        name, own_urls = segments[index], urls.filter(pc.field("segment") == index)
        own_hosts = query(_HOSTS_OF_LIST, values, hosts=hosts, urls=own_urls)
        listed = FetchList(name, partition, len(own_urls), len(own_hosts), sharing if name in sharing else [name])
        write_table(store, listed.key("urls"), conform(own_urls, LISTED_URLS.schema))
        write_table(store, listed.key("hosts"), conform(own_hosts, LISTED_HOSTS.schema))
        spare = min(pc.sum(own_hosts["spare"]).as_py(), MAX_FOLLOWED) if known else 0
        lists.append(replace(listed, follow_quota=spare))
    if known:
        room = min(sum(listed.follow_quota for listed in lists), 4 * MAX_FOLLOWED)
        bloom = BloomFilter(sum(map(len, known)) + room, BLOOM_ERROR_RATE)
        for hashes in known:
            bloom.add_many(hashes.to_numpy())
        store.write(lists[0].bloom_key, bloom.to_bytes())
    return lists


def _home_segments(urls: pa.Table, segments: int, address_budget: int) -> pa.Table:
    """An IP address whose URLs fit in one segment stays in one, so that segments can run side by side."""
    sql = "SELECT queue, count(*) AS load, bool_or(overflows) FROM urls GROUP BY ALL ORDER BY load DESC, queue"
    queues, loads, overflows = query(sql, urls=urls).to_pydict().values()
    most = min(address_budget, max(1, len(urls) / segments))
    emptiest = [(0, index) for index in range(segments)]
    homes = []
    for load, overflow in zip(loads, overflows, strict=True):
        if load > most or overflow:
            homes.append(_EVERY_SEGMENT)
        else:
            filled, index = emptiest[0]
            heapq.heapreplace(emptiest, (filled + load, index))
            homes.append(index)
    return pa.table({"queue": queues, "segment": homes})
