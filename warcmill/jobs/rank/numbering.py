"""From URLs and their links to numbered vertices and edges, for pages, hosts and domains.

A partition numbers the CrawlDB's URLs that fall to it, and after those the link targets that the CrawlDB lacks.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.query import query
from warcmill.jobs.rank.graph import Edges, edges_of, join_ends, split_ends
from warcmill.records import LinkKind
from warcmill.spark.dataflow import Part
from warcmill.urls import host_key, registered_domain

URL_COLUMNS = ("url", "host_key", "state", "redirect_to")
PAGE_COLUMNS = ("url", "time", "segment")
CAPTURES = "FROM rows"
LINK_COLUMNS = ("source", "target", "kind", "segment")
# Redirects come from the CrawlDB, which knows whether they still hold.
_ENDORSING = (LinkKind.LINK, LinkKind.NEXT, LinkKind.CALENDAR, LinkKind.REFRESH)
ENDORSING_LINKS = f"SELECT source, target, segment FROM rows WHERE kind IN {tuple(map(str, _ENDORSING))}"

_HOST = r"^[^/]*//(?P<host>\[[^\]]*\]|[^/:]*)"


def number_sources(partition: int, urls: pa.Table, pages: pa.Table, links: pa.Table) -> dict[str, pa.Table]:
    """Numbers a partition's URLs, and gives their links: those of the newest capture, and none once gone."""
    urls = urls.sort_by("url").append_column("number", pa.array(np.arange(len(urls), dtype=np.int32)))
    sql = """
        WITH newest AS (
            SELECT url AS source, number, arg_max(segment, (time, segment)) AS segment
            FROM pages JOIN urls USING (url) WHERE state = 'fetched' GROUP BY ALL
        )
        SELECT $partition::INTEGER AS partition, * FROM (
            SELECT number, target FROM links JOIN newest USING (source, segment)
            UNION ALL
            SELECT number, redirect_to FROM urls WHERE state = 'redirect' AND redirect_to IS NOT NULL
        )
    """
    edges = query(sql, {"partition": partition}, urls=urls, pages=pages, links=links)
    return {"known": urls.select(["url", "host_key"]), "edges": edges}


def number_targets(_: int, known: pa.Table, edges: pa.Table) -> dict[str, pa.Table]:
    """Numbers a partition's link targets. A vertex that the CrawlDB lacks has no host_key."""
    known = known.sort_by("url")
    targets = pc.unique(edges["target"])
    unknown = targets.filter(pc.invert(pc.is_in(targets, known["url"].combine_chunks()))).sort()
    vertices = pa.concat_tables([known, pa.table({"url": unknown})], promote_options="default")
    numbers = pc.index_in(edges["target"], vertices["url"].combine_chunks())
    return {"vertices": vertices, "edges": edges.drop_columns("target").append_column("target", numbers)}


def page_edges(firsts: np.ndarray, part: Part) -> Edges:
    """Edges between pages' global ids. `firsts` has the id of each partition's first vertex."""
    edges = part()
    sources = firsts[edges["partition"].to_numpy()] + edges["number"].to_numpy()
    return join_ends(sources, firsts[part.partition] + edges["target"].to_numpy())


def hosts_of(vertices: pa.Table) -> pa.DictionaryArray:
    """The host of each vertex."""
    return pc.struct_field(pc.extract_regex(vertices["url"], _HOST), "host").combine_chunks().dictionary_encode()


class Groups(NamedTuple):
    """The hosts of pages or the domains of hosts: their names, and each member's group."""

    names: pa.Array  # reversed and sorted, so a group's id is its place here
    of_member: np.ndarray


def by_host(hosts_of_pages: Sequence[pa.DictionaryArray]) -> Groups:
    """Groups pages by host."""
    hosts = pa.chunked_array(hosts_of_pages).unify_dictionaries().combine_chunks()
    groups = _grouped([host_key(host) for host in hosts.dictionary.to_pylist()])
    return Groups(groups.names, groups.of_member[hosts.indices.to_numpy()])


def by_domain(hosts: pa.Array) -> Groups:
    """Groups hosts by registered domain."""
    return _grouped([host_key(registered_domain(_unreversed(name))) for name in hosts.to_pylist()])


def between_groups(load_groups: Callable[[], np.ndarray], part: Part) -> Edges:
    """Edges between members, as edges between their groups."""
    of_member, (sources, targets) = load_groups(), split_ends(edges_of(part))
    return join_ends(of_member[sources], of_member[targets])


def _unreversed(name: str) -> str:
    """Only an IP address, which is never reversed, has a number or a bracket at the start of its key."""
    is_address = name.startswith("[") or name.partition(".")[0].isdigit()
    return name if is_address else ".".join(reversed(name.split(".")))


def _grouped(names: list[str]) -> Groups:
    of_members = pa.array(names, pa.large_string())
    ordered = pc.unique(of_members).sort()
    return Groups(ordered, pc.index_in(of_members, ordered).to_numpy())
