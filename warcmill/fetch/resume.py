"""Loads a fetch list, less what earlier attempts and the segments that share its hosts have done."""

from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.bloom import BloomFilter
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import concat, conform, read_batches, read_table, to_rows
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import HOSTS, OUTCOMES, STAGED_LINKS, TableSpec
from warcmill.crawldb.segments import FetchList, load_receipt
from warcmill.fetch.frontier import Frontier
from warcmill.fetch.host import Host
from warcmill.fetch.output.checkpoints import Checkpoints
from warcmill.fetch.output.outlinks import Place, followed_item
from warcmill.fetch.spool import Spool
from warcmill.storage import Store
from warcmill.storage.damage import reading
from warcmill.urls import host_key, host_of

_BATCH_ROWS = 4096


def listed_hosts(crawl: Crawl, listed: FetchList) -> dict[str, Host]:
    """The hosts as generate listed them, by key."""
    return {row["host_key"]: Host(row, crawl.settings) for row in to_rows(read_table(crawl.store, listed.key("hosts")))}


def load_hosts(crawl: Crawl, listed: FetchList) -> tuple[dict[str, Host], dict[str, int]]:
    """The hosts, and the spare time of each in URLs, by key."""
    rows = to_rows(read_table(crawl.store, listed.key("hosts")))
    hosts = {row["host_key"]: Host(row, crawl.settings) for row in rows}
    for table in _lane_history(crawl.store, listed, HOSTS):
        for row in to_rows(table):
            if (host := hosts.get(row["host_key"])) and row["requests"] >= host.requests:
                host.adopt(row)
    return hosts, {row["host_key"]: row["spare"] for row in rows}


def load_frontier(crawl: Crawl, listed: FetchList, own: Checkpoints) -> Frontier:
    """The list's hosts and URLs, without what the checkpoints of earlier attempts hold."""
    store = crawl.store
    hosts, spare = load_hosts(crawl, listed)
    done = concat(map(own.read, own.files(OUTCOMES.name)), OUTCOMES.schema)
    followed = Counter(done["host_key"].filter(done["followed"]).to_pylist())
    rows = (
        row
        for batch in read_batches(store, listed.key("urls"), _BATCH_ROWS)
        for row in to_rows(batch.filter(pc.invert(pc.is_in(batch["url"], done["url"]))))
    )
    spare = {key: count - followed[key] for key, count in spare.items()}
    quota = listed.follow_quota - len(done.filter(pc.field("followed") & pc.field("kind").is_null()))
    known = _known_urls(store, listed) if quota > 0 else None
    frontier = Frontier(crawl, hosts, Spool(rows), known, spare, quota)
    for file in own.files(STAGED_LINKS.name) if known is not None else ():
        _offer_again(frontier, hosts, conform(own.read(file), STAGED_LINKS.schema))
    return frontier


def load_bloom_filter(store: Store, listed: FetchList) -> BloomFilter:
    """The filter of the URLs that the CrawlDB knew on the list's hosts."""
    with reading(store, listed.bloom_key, "a Bloom filter"):
        return BloomFilter.from_bytes(store.read(listed.bloom_key))


def _known_urls(store: Store, listed: FetchList) -> BloomFilter:
    known = load_bloom_filter(store, listed)
    for table in _lane_history(store, listed, OUTCOMES):
        known.add_many(query("SELECT md5_number_lower(url) AS hash FROM done", done=table)["hash"].to_numpy())
    return known


def _offer_again(frontier: Frontier, hosts: dict[str, Host], links: pa.Table) -> None:
    """The links that an earlier attempt had queued died with it, but its parts hold them."""
    columns = (links[name].to_pylist() for name in ("source", "target", "kind", "score", *Place._fields))
    for source, url, kind, score, *place in zip(*columns, strict=True):
        # The source need not be ours: robots.txt may have redirected to another host.
        if (name := host_of(url)) == host_of(source) and (host := hosts.get(host_key(name))):
            frontier.offer(host, kind, followed_item(url, kind, score, Place(*place)))


def _lane_history(store: Store, listed: FetchList, spec: TableSpec) -> Iterator[pa.Table]:
    """The rows, published or only staged, of the lists that share our lease and so our hosts."""
    for segment in listed.lane:
        if receipt := load_receipt(store, segment, "fetch", listed.partition):
            yield from (read_table(store, file.key) for file in receipt.files(spec.name))
        else:
            checkpoints = Checkpoints(store, segment, listed.partition)
            yield from map(checkpoints.read, checkpoints.files(spec.name))
