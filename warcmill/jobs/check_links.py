"""links --check: one request for each link that the crawl has not followed."""

import time
from collections.abc import Iterable
from datetime import UTC

import gevent

from warcmill.crawldb import optouts
from warcmill.crawldb.buckets import rows_of_hosts
from warcmill.crawldb.crawl import read_json, write_json
from warcmill.crawldb.pins import LOOP_LEASE
from warcmill.crawldb.schemas import HOSTS
from warcmill.fetch.link_check import Verdict, check_links
from warcmill.jobs.crawl import only_loop
from warcmill.jobs.driver import Driver, refuse_while_jobs_run
from warcmill.urls import host_key, host_of

_COLUMNS = ["host_key", "host", "next_request"]
_PAUSES = "control/link-check.json"  # Most of these hosts have no row in the CrawlDB.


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
        pauses: dict[str, float] = read_json(store, _PAUSES) or {}
        free: dict[str, float] = {}

        def look_up(hosts: set[str]) -> None:
            if new := hosts - free.keys():
                free.update({host: pauses.get(host, 0) for host in new})
                rows = rows_of_hosts(store, HOSTS, buckets, sorted(map(host_key, new)), _COLUMNS).drop_null()
                for row in rows.to_pylist():
                    free[row["host"]] = max(free[row["host"]], row["next_request"].replace(tzinfo=UTC).timestamp())

        def is_barred(url: str) -> str | None:
            look_up({host_of(url)})  # A redirect may lead to any host.
            if (wait := free[host_of(url)] - time.time()) > patience:
                return "Its host is paused."
            gevent.sleep(max(0, wait))
            return (reason := rules.check(url)) and f"It is kept out by {reason}"

        look_up(set(map(host_of, urls)))
        verdicts, next_requests = check_links(crawl.settings, urls, optouts.hosts(store), is_barred)
        moments = pauses | next_requests
        waits = {host: moment - time.time() for host, moment in moments.items()}
        if (paused := {host: moments[host] for host, wait in waits.items() if wait > patience}) != pauses:
            write_json(store, _PAUSES, paused)
        time.sleep(max([0, *(wait for wait in waits.values() if wait <= patience)]))  # or the next crawl comes too soon
        return verdicts
