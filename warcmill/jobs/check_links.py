"""links --check: one request for each link that the crawl has not followed."""

import time
from collections.abc import Iterable
from datetime import UTC

from warcmill.crawldb import optouts
from warcmill.crawldb.buckets import rows_of_hosts
from warcmill.crawldb.pins import LOOP_LEASE
from warcmill.crawldb.schemas import HOSTS
from warcmill.fetch.link_check import Verdict, check_links
from warcmill.jobs.crawl import only_loop
from warcmill.jobs.driver import Driver, refuse_while_jobs_run
from warcmill.urls import host_key, host_of


def check(driver: Driver, urls: Iterable[str]) -> dict[str, Verdict]:
    """No crawl may run beside it, since it keeps the hosts' delays only in memory."""
    crawl, store, urls = driver.crawl, driver.crawl.store, list(urls)
    driver.start(f"checking {len(urls):,} links")
    with only_loop(driver):
        refuse_while_jobs_run(store, "check", but=LOOP_LEASE)
        keys = sorted({host_key(host_of(url)) for url in urls})
        known = rows_of_hosts(
            store, HOSTS, driver.db.head().tables[HOSTS.name], keys, ["host_key", "host", "next_request"]
        )
        free = {
            row["host"]: row["next_request"].replace(tzinfo=UTC).timestamp()
            for row in known.to_pylist()
            if row["next_request"]
        }
        latest, rules = time.time() + crawl.settings.fetch.max_crawl_delay, crawl.url_rules()
        time.sleep(max([0, *(moment - time.time() for moment in free.values() if moment < latest)]))

        def is_barred(url: str) -> str | None:
            if free.get(host_of(url), 0) >= latest:
                return "Its host is paused."
            return (reason := rules.check(url)) and f"It is kept out by {reason}"

        verdicts = check_links(crawl.settings, urls, optouts.hosts(store), is_barred)
        time.sleep(crawl.settings.delay if urls else 0)  # so that the next crawl does not come too soon
        return verdicts
