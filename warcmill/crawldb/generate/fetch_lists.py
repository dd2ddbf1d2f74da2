"""One partition's URLs dealt over the segments of a hand-out, and written as fetch lists."""

import heapq
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.settings import Settings
from warcmill.crawldb.bloom import BloomFilter
from warcmill.crawldb.parquet import conform, unpack, write_table
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import LISTED_HOSTS, LISTED_URLS
from warcmill.crawldb.segments import FetchList
from warcmill.storage import Store

# The most fresh links that a task queues. The Bloom filter has room for them, and they bound the task's memory.
MAX_FOLLOWED = 500_000
_BLOOM_ERROR_RATE = 1e-4
_EVERY_SEGMENT = -1

_WITHIN_ADDRESS_BUDGET = """
    SELECT urls.*, coalesce(hosts.address, hosts.host) AS queue, hosts.listed > hosts.budget AS overflows
    FROM urls JOIN hosts USING (host_key)
    QUALIFY row_number() OVER (PARTITION BY queue ORDER BY place, claim DESC, host_key) <= $budget
"""
_DEALT = """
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
    """Each list's `follow_quota` is the most that its hosts have time for; the driver lowers it to fit the limit."""
    hosts, urls = (pa.concat_tables(unpack(data) for name, data in pieces if name == n) for n in ("hosts", "urls"))
    address_budget = max(1, int(settings.round_seconds / max(settings.address_delay, 1e-6)))
    urls = query(_WITHIN_ADDRESS_BUDGET, {"budget": address_budget * len(segments)}, urls=urls, hosts=hosts)
    values = {"segments": len(segments), "every": _EVERY_SEGMENT}
    urls = query(_DEALT, values, urls=urls, homes=_home_segments(urls, len(segments), address_budget))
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
        bloom = BloomFilter(sum(map(len, known)) + room, _BLOOM_ERROR_RATE)
        for hashes in known:
            bloom.add_many(hashes.to_numpy())
        store.write(lists[0].bloom_key, bloom.to_bytes())
    return lists


def _home_segments(urls: pa.Table, segments: int, address_budget: int) -> pa.Table:
    """An address that fits in one segment stays in one, so that segments can run side by side as far as possible."""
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
