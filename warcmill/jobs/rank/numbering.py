"""From URLs and their links to numbered vertices and edges, for pages, hosts and domains.

The CrawlDB's URLs are numbered in its own order, so that most of a host's links stay within one slice. The link
targets that it lacks come after them. Hosts and domains are numbered in the order of their reversed names.
"""

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.parquet import map_distinct
from warcmill.crawldb.query import query
from warcmill.records import LinkKind
from warcmill.spark.datasets import Dataset
from warcmill.spark.sql import Sql
from warcmill.urls import host_key, registered_domain

URL_COLUMNS = ("url", "host_key", "state", "redirect_to")
PAGE_COLUMNS = ("url", "time", "segment")
LINK_COLUMNS = ("source", "target", "kind", "segment")
# Redirects come from the CrawlDB, which knows whether they still hold.
_ENDORSING = (LinkKind.LINK, LinkKind.NEXT, LinkKind.CALENDAR, LinkKind.REFRESH, LinkKind.SUBSTITUTE)
# Links go through the joins in lists, since Spark's cost is by the row.
ENDORSING_LINKS = f"""
    SELECT source AS url, segment, list(target) AS targets FROM rows
    WHERE kind IN {tuple(map(str, _ENDORSING))} GROUP BY ALL
"""

_HOST = r"^[^/]*//(?P<host>\[[^\]]*\]|[^/:]*)"
_NEWEST_LINKS = """
    SELECT id, url, targets FROM links
    JOIN (SELECT url, max_by(segment, (time, segment)) AS segment FROM pages GROUP BY url) newest USING (url, segment)
    JOIN known USING (url) WHERE state = 'fetched'
"""
_REDIRECTS = "SELECT id, url, [redirect_to] AS targets FROM rows WHERE state = 'redirect' AND redirect_to IS NOT NULL"
_BY_TARGET = "SELECT url, list(id) AS sources FROM (SELECT id, unnest(targets) AS url FROM rows) GROUP BY url"
_WITH_TARGET_IDS = """
    SELECT id, CASE WHEN id IS NULL THEN url END AS url, sources FROM inlinks LEFT JOIN known USING (url)
"""
_PAIRS = "SELECT unnest(sources) AS source, id AS target FROM rows WHERE id IS NOT NULL"
_BETWEEN_GROUPS = """
    SELECT s.group_id AS source, t.group_id AS target
    FROM pairs p JOIN members s ON p.source = s.member JOIN members t ON p.target = t.member
"""


def outlinks(sql: Sql, known: Dataset, pages: Dataset, links: Dataset) -> Dataset:
    """Each known URL's `targets`: the links of its newest capture, its redirect, or none once it is gone."""
    linked = sql.select("rank: links", _NEWEST_LINKS, known=known, pages=pages, links=links)
    return linked + sql.convert("rank: redirects", known, _REDIRECTS)


def page_pairs(sql: Sql, known: Dataset, links: Dataset) -> tuple[Dataset, Dataset]:
    """The link targets that the CrawlDB lacks, with their ids, and the ids of each link's ends."""
    found = sql.select("rank: targets", _WITH_TARGET_IDS, inlinks=links.map_sql(_BY_TARGET), known=known)
    lacking = sql.convert("rank: other targets", found, "SELECT url, sources FROM rows WHERE id IS NULL")
    others = sql.select("rank: other targets", "SELECT DISTINCT url FROM lacking", lacking=lacking)
    others = others.numbered("id", known.rows)
    text = "SELECT id, sources FROM lacking JOIN others USING (url)"
    rest = sql.select("rank: other targets", text, lacking=lacking, others=others)
    return others, found.map_sql(_PAIRS, growth=2) + rest.map_sql(_PAIRS, growth=2)


def host_pairs(sql: Sql, vertices: Dataset, links: Dataset) -> tuple[Dataset, Dataset]:
    """The hosts, each an `id` and a `host_rev`, and the ids of the ends of the links between them."""
    names = vertices.map(lambda table: pa.table({"host_rev": hosts_of(table["url"]).unique()}))
    text = "SELECT DISTINCT host_rev FROM names ORDER BY host_rev"
    hosts = sql.select("rank: hosts", text, names=sql.convert("rank: hosts", names)).numbered("id")
    members = hosts.map_sql("SELECT host_rev AS member, id AS group_id FROM rows")
    pairs = sql.convert("rank: host links", links.map(_between_hosts))
    return hosts, sql.select("rank: host links", _BETWEEN_GROUPS, pairs=pairs, members=members)


def domain_pairs(sql: Sql, hosts: Dataset, edges: Dataset) -> tuple[Dataset, Dataset]:
    """The domains, as the hosts but with `n_hosts`, and the host graph's edges as the ids of their domains."""
    named = hosts.map(lambda table: table.append_column("domain", domains_of(table["host_rev"])), growth=2)
    text = "SELECT domain AS host_rev, count(*) AS n_hosts FROM hosts GROUP BY domain ORDER BY domain"
    domains = sql.select("rank: domains", text, hosts=named).numbered("id")
    text = "SELECT h.id AS member, d.id AS group_id FROM hosts h JOIN domains d ON h.domain = d.host_rev"
    members = sql.select("rank: domains", text, hosts=named, domains=domains)
    return domains, sql.select("rank: domain links", _BETWEEN_GROUPS, pairs=edges, members=members)


def hosts_of(urls: pa.ChunkedArray) -> pa.Array:
    """The reversed name of each URL's host."""
    return map_distinct(host_key, pc.struct_field(pc.extract_regex(urls, _HOST), "host"))


def domains_of(hosts: pa.ChunkedArray) -> pa.Array:
    """The registered domain of each host. The names of both are reversed."""
    return map_distinct(lambda name: host_key(registered_domain(_unreversed(name))), hosts)


def _between_hosts(links: pa.Table) -> pa.Table:
    sources = hosts_of(links["url"]).take(pc.list_parent_indices(links["targets"]))
    pairs = pa.table({"source": sources, "target": hosts_of(pc.list_flatten(links["targets"]))})
    return query("SELECT DISTINCT * FROM pairs WHERE source <> target", pairs=pairs)


def _unreversed(name: str) -> str:
    """Only an IP address, which is never reversed, has a number or a bracket at the start of its key."""
    is_address = name.startswith("[") or name.partition(".")[0].isdigit()
    return name if is_address else ".".join(reversed(name.split(".")))
