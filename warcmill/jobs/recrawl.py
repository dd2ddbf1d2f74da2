"""--recrawl and --retry-failed, which bring visits forward."""

import time
from functools import partial

from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.schemas import HOSTS, URLS, TableSpec
from warcmill.crawldb.update.ranges import revise
from warcmill.jobs.driver import Driver
from warcmill.net.politeness.backoff import SHORT_STRIKES

_ALL_URLS = "SELECT * REPLACE (least(next_fetch, $now) AS next_fetch) FROM rows"
_FAILED_URLS = """
    SELECT * REPLACE (if(retries > 0 OR block NOT NULL, least(next_fetch, $now), next_fetch) AS next_fetch) FROM rows
"""
_HOSTS = """
    SELECT * REPLACE (
        least(next_request, coalesce(
            earliest_request,
            -- A row of format 1 does not say whether its pause is a Retry-After, but a failure with no answer has none.
            if(strikes > $short_strikes AND last_failure NOT LIKE 'http%',
                updated + (1000 * greatest($delay, crawl_delay))::BIGINT, NULL)
        )) AS next_request,
        0 AS strikes,
        list_transform(robots, lambda file:
            if(file.failures > 0, struct_update(file, failures := 1, expires := least(file.expires, $now)), file)
        ) AS robots
    ) FROM rows
"""


def make_all_due(driver: Driver) -> None:
    """Makes every known URL due now."""
    driver.start("making every URL due")
    _revise_tables(driver, "recrawl", [(URLS, _ALL_URLS)])


def lift_back_off(driver: Driver) -> None:
    """Ends the waits that we chose after failures. A Retry-After and a Crawl-delay still hold."""
    driver.start("making failed URLs due")
    _revise_tables(driver, "retry_failed", [(URLS, _FAILED_URLS), (HOSTS, _HOSTS)])


def _revise_tables(driver: Driver, operation: str, queries: list[tuple[TableSpec, str]]) -> None:
    store, delay = driver.crawl.store, float(driver.crawl.settings.delay)
    values = {"now": int(time.time()) * 1000, "delay": delay, "short_strikes": SHORT_STRIKES}

    def apply(head: Manifest) -> Manifest | None:
        tables = dict(head.tables)
        for spec, sql in queries:
            work = partial(revise, store, spec, head.version + 1, sql, values)
            tables[spec.name] = driver.engine.map(operation, work, head.tables[spec.name])
        return head.successor(operation, {}, tables=tables) if tables != head.tables else None

    with pinned(store) as pin:
        driver.commit(pin, apply)
