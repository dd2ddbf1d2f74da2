"""Limits how many of a domain's hosts are ever tried, after IRLbot's budgets.

A subdomain costs nothing to make, and a domain must be paid for. So the budget grows with the other domains that link
to it. The seeds' domains have none.
"""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.settings import Settings
from warcmill.crawldb import optouts
from warcmill.crawldb.buckets import Bucket, rows_of_hosts
from warcmill.crawldb.generate.bounds import bound_values, with_bounds
from warcmill.crawldb.query import query, sql_file
from warcmill.crawldb.schemas import DOMAINS, HOSTS, SCOPE
from warcmill.storage import Store

FREE_HOSTS = 10
MAX_YIELD_FACTOR = 5

_COUNTS = ["linking_domains", "hosts", "distinct_pages"]
_WANTED_HOSTS = """
    SELECT host_key, host, domain, left(host_key, length(domain)) AS domain_key,
        max(importance) AS importance, min(depth) AS depth
    FROM bounded WHERE needs_budget AND NOT (too_deep OR off_topic OR low_score) GROUP BY ALL
"""
# An imported or older crawl has no row for a domain until a segment brings news of it.
_THEIR_DOMAINS = f"""
    SELECT wanted.*, {", ".join(f"coalesce({name}, 0) AS {name}" for name in _COUNTS)}
    FROM (SELECT DISTINCT domain_key AS host_key, domain FROM hosts) wanted LEFT JOIN stored USING (host_key)
"""
_OF_FULL_DOMAINS = """
    SELECT hosts.*, room FROM hosts JOIN budgets USING (domain) QUALIFY count(*) OVER (PARTITION BY domain) > room
"""
_HELD_BACK = """
    SELECT position FROM bounded WHERE needs_budget AND host_key IN (
        SELECT host_key FROM hosts ANTI JOIN tried USING (host_key)
        QUALIFY row_number() OVER (PARTITION BY domain ORDER BY importance DESC, depth, host_key) > room
    )
"""


def budget_values(settings: Settings) -> dict[str, Any]:
    """The $parameters of domain_budgets.sql. In a narrower scope, every domain is a seed's."""
    return {
        "budget_domains": settings.generate.budget_domains and settings.scope == "any",
        "free_hosts": FREE_HOSTS,
        "hosts_per_link": settings.generate.hosts_per_link,
        "max_yield_factor": MAX_YIELD_FACTOR,
    }


def within_domain_budgets(
    store: Store, settings: Settings, tables: Mapping[str, Sequence[Bucket]], opted_out: Container[str], urls: pa.Table
) -> pa.Table:
    """One bucket's waiting URLs, without those on the new hosts for which their domain has no room.

    Give it the hosts of pending segments too. They are not counted as tried yet, so they must keep their places.
    """
    values = bound_values(settings) | budget_values(settings)
    if not values["budget_domains"] or not len(urls):
        return urls
    hosts = query(with_bounds(_WANTED_HOSTS), values, urls=urls)
    keys = hosts["domain_key"].unique().to_pylist()
    stored = rows_of_hosts(store, DOMAINS, tables[DOMAINS.name], keys, ["host_key", *_COUNTS])
    domains = query(_THEIR_DOMAINS, hosts=hosts, stored=stored)
    scope = rows_of_hosts(store, SCOPE, tables[SCOPE.name], keys)
    budgets = query(sql_file("generate/domain_budgets"), values, domains=domains, scope=scope)
    hosts = query(_OF_FULL_DOMAINS, hosts=hosts, budgets=budgets)
    if not len(hosts):
        return urls
    if opted_out:
        hosts = hosts.filter([not optouts.covering(opted_out, host) for host in hosts["host"].to_pylist()])
    known = rows_of_hosts(store, HOSTS, tables[HOSTS.name], hosts["host_key"].to_pylist(), ["host_key", "requests"])
    tried = known.filter(pc.field("requests") > 0)  # A host that was only looked up has a row too.
    held_back = query(with_bounds(_HELD_BACK), values, urls=urls, hosts=hosts, tried=tried)["position"]
    return urls.filter(pc.invert(pc.is_in(urls["position"], held_back)))
