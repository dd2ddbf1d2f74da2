"""fetch: one task for each fetch list. Several segments go in one job, so the tail of one overlaps the next."""

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import compress, islice

from warcmill.config.settings import Settings
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.segments import load_receipts, load_segments, receipts_by_segment, total_counters, unfetched_lists
from warcmill.fetch.fetcher import OUTAGE_COUNTER
from warcmill.fetch.task import FetchOrder, fetch_list
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.outages import outage_error
from warcmill.jobs.paths_files import write_paths_files
from warcmill.jobs.progress import watched
from warcmill.jobs.waiting import waiting_for
from warcmill.net.politeness.pacing import Pace
from warcmill.storage.concurrent import concurrently
from warcmill.storage.lease import Lease, try_acquire

# Long, since each renewal is a PUT, and nobody waits for a dead driver's claim to lapse.
_CLAIM_TTL = 600


def fetch(
    driver: Driver,
    named: Sequence[str] = (),
    *,
    every: bool = False,
    deadline: float | None = None,
    pace: Pace | None = None,
) -> Report:
    """With no names, the oldest segment that no other driver is fetching, or `every` one that waits."""
    crawl, store = driver.crawl, driver.crawl.store
    driver.start("fetch")
    with ExitStack() as stack:
        pin = stack.enter_context(pinned(store))
        head = driver.read(pin)
        waiting = waiting_for("fetch", store, head, named)
        names = _claim(driver, stack, waiting, one=not (named or every))
        segments, done = load_segments(store, names), receipts_by_segment(store, names)
        tasks = [(segment, listed) for segment in segments for listed in unfetched_lists(segment, done[segment.name])]
        receipts = []
        if tasks:
            check_browser(crawl.settings)
            waves = max(len(segments), math.ceil(len(tasks) / driver.engine.slots))
            pace = Pace(pace.spread / waves, pace.time_limit) if pace else Pace()
            order = FetchOrder(crawl, f"{pin.folder}/stop", deadline, pace)
            latest_end = min(
                time.time() + waves * min(crawl.settings.round_seconds, pace.time_limit), deadline or math.inf
            )
            with watched(crawl, [listed for _, listed in tasks], driver.watcher, order.stop_key, latest_end):
                receipts = driver.engine.map("fetch", lambda task: fetch_list(order, *task), tasks)
    counters = total_counters(load_receipts(store, *names, written=filter(None, receipts)))
    write_paths_files(store, segments)
    if total_counters(filter(None, receipts))[OUTAGE_COUNTER]:
        raise outage_error(crawl.settings, "no server replies")
    return driver.finish("fetch", {"segments": names, "counters": dict(counters)})


def check_browser(settings: Settings) -> None:
    """Not among the settings' checks, since only a fetch needs a browser. A process tries one only once."""
    if settings.renders:
        from warcmill.fetch.render.chromium.browser import try_browser
        from warcmill.fetch.render.installation import check_rendering

        check_rendering(settings)
        try_browser(settings)


def _claim(driver: Driver, stack: ExitStack, waiting: list[str], *, one: bool) -> list[str]:
    """The claim only steers drivers apart. The lists' own leases keep the hosts safe, so none needs to wait for it."""

    def claim(name: str) -> Lease | None:
        lease = try_acquire(driver.crawl.store, f"segment-{name}", _CLAIM_TTL)
        return lease and stack.enter_context(lease.kept())

    if one:
        unclaimed = list(islice(filter(claim, waiting), 1))
    else:
        unclaimed = list(compress(waiting, concurrently(driver.crawl.store, claim, waiting)))
    # A claim may be that of a driver that has just died. If it has not, our tasks wait for its tasks and do nothing.
    claimed = [name for name in waiting if name not in unclaimed]
    return (unclaimed + claimed)[: 1 if one else None]
