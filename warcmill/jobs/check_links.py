"""links --check: one request for each link that the crawl has not followed."""

import time
from collections.abc import Iterable, Mapping
from datetime import UTC

import gevent
import pyarrow as pa

from warcmill.config.settings import Settings
from warcmill.crawldb import optouts
from warcmill.crawldb.buckets import rows_of_hosts
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.pins import LOOP_LEASE, pinned
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import HOSTS
from warcmill.crawldb.update.merges import MergeRule
from warcmill.crawldb.update.ranges import write_changes
from warcmill.fetch.host import Host
from warcmill.fetch.link_check import Verdict, check_links
from warcmill.jobs.crawl import only_loop
from warcmill.jobs.driver import Driver, refuse_while_jobs_run
from warcmill.jobs.tables import update_tables
from warcmill.urls import host_key, host_of

_COLUMNS = ["host_key", "host", "next_request"]
_WITH_PAUSES = """
    SELECT old.* REPLACE (
        greatest(old.next_request, new.next_request) AS next_request,
        greatest(coalesce(old.earliest_request, old.next_request), new.earliest_request) AS earliest_request
    )
    FROM old JOIN hosts new USING (host_key)
    UNION ALL FROM old ANTI JOIN hosts USING (host_key)
    UNION ALL FROM hosts ANTI JOIN old USING (host_key)
"""


def check(driver: Driver, urls: Iterable[str]) -> dict[str, Verdict]:
    """No crawl may run beside it, since it keeps the hosts' delays only in memory."""
    crawl, store, urls = driver.crawl, driver.crawl.store, list(urls)
    driver.start(f"checking {len(urls):,} links")
    with only_loop(driver):
        refuse_while_jobs_run(store, "check", but=LOOP_LEASE)
        buckets, rules, patience = (
            driver.db.head().tables[HOSTS.name],
            crawl.url_rules(),
            crawl.settings.fetch.max_crawl_delay,
        )
        free: dict[str, float] = {}

        def look_up(hosts: set[str]) -> None:
            if new := hosts - free.keys():
                free.update(dict.fromkeys(new, 0.0))
                rows = rows_of_hosts(store, HOSTS, buckets, sorted(map(host_key, new)), _COLUMNS).drop_null()
                for row in rows.to_pylist():
                    free[row["host"]] = row["next_request"].replace(tzinfo=UTC).timestamp()

        def is_barred(url: str) -> str | None:
            look_up({host_of(url)})  # A redirect may lead to any host.
            if (wait := free[host_of(url)] - time.time()) > patience:
                return "Its host is paused."
            gevent.sleep(max(0, wait))
            return (reason := rules.check(url)) and f"It is kept out by {reason}"

        look_up(set(map(host_of, urls)))
        verdicts, hosts = check_links(crawl.settings, urls, optouts.hosts(store), is_barred)
        soon = time.time() + patience
        if paused := [host for host in hosts if host.next_request > soon]:
            _commit_pauses(driver, paused)
        last = max((host.next_request for host in hosts if host.next_request <= soon), default=0)
        time.sleep(max(0, last - time.time()))  # or the next crawl comes too soon
        return verdicts


def _commit_pauses(driver: Driver, hosts: list[Host]) -> None:
    """In the CrawlDB they bind later checks and crawls alike."""
    store, rules = driver.crawl.store, {HOSTS.name: MergeRule(_with_pauses, (HOSTS,))}
    # A standalone fetcher's keys are not the CrawlDB's, and its session ends here.
    rows = [host.row(time.time()) | {"host_key": host_key(host.name), "cookies": None} for host in hosts]
    with pinned(store) as pin:
        file = write_changes(store, f"{pin.folder}/pauses.parquet", HOSTS, pa.Table.from_pylist(rows, HOSTS.schema))

        def apply(head: Manifest) -> Manifest:
            return head.successor("links", {"paused": len(hosts)}, tables=update_tables(driver, head, [file], rules))

        driver.commit(pin, apply)


def _with_pauses(_: Settings, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
    return query(_WITH_PAUSES, old=old, **changes)
