"""--recrawl: every known URL falls due now."""

import time
from functools import partial

from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.updates import make_due
from warcmill.jobs.driver import Driver


def make_all_due(driver: Driver) -> None:
    store, now = driver.crawl.store, int(time.time()) * 1000
    driver.watcher.stage("making every URL due")
    with pinned(store) as pin:

        def apply(head: Manifest) -> Manifest | None:
            urls = driver.engine.map("recrawl", partial(make_due, store, head.version + 1, now), head.tables["urls"])
            tables = head.tables | {"urls": urls}
            return head.successor("recrawl", {}, tables=tables) if tables != head.tables else None

        driver.commit(pin, apply)
