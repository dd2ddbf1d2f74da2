"""generate: the best URLs that are due, as fetch lists in one or more segments."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from warcmill.config.url_policy import key_fingerprint
from warcmill.crawldb.generate.fetch_lists import Selected, route, write_lists
from warcmill.crawldb.generate.quotas import apportion
from warcmill.crawldb.generate.ring import assign_partitions
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import iso_time
from warcmill.crawldb.pins import Pin, pinned
from warcmill.crawldb.segments import FetchList, Segment
from warcmill.errors import WarcmillError
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.generate.selection import Overlap, Selector, total_loads
from warcmill.jobs.outages import DnsOutage
from warcmill.jobs.refilter import refilter_if_rules_changed
from warcmill.net.dns import NameServerDown

__all__ = ["MORE_HOSTS", "MORE_URLS", "Overlap", "generate"]

# A report's `more_due`: the round's limit was reached, or there was no time to look all hosts up.
MORE_URLS, MORE_HOSTS = "urls", "hosts"
_TRIES = 5
# These may have listed the same hosts, or taken back rows of the lists. Any other commit could just as well have
# come after ours.
_CONFLICTING = ("generate", "rollback", "repair")


def generate(
    driver: Driver,
    max_urls: int | None = None,
    *,
    requisites_only: bool = False,
    deadline: float | None = None,
    overlap: Overlap | None = None,
) -> Report:
    """Generates segments of `max_urls` in all, which includes the links that their tasks follow.

    While the name server is down it waits, but not past `deadline`.
    """
    conflicts, outage, overlap = 0, DnsOutage(driver, deadline), overlap or Overlap()
    refilter_if_rules_changed(driver)
    while conflicts < _TRIES:
        driver.start("generate")
        try:
            with pinned(driver.crawl.store) as pin:
                selector = Selector(driver, pin, max_urls, deadline, overlap)
                if (report := _generate(driver, pin, selector, requisites_only, overlap.is_ahead)) is not None:
                    return driver.finish("generate", report)
            conflicts += 1
        except NameServerDown as down:
            if not outage.wait(down.hosts):
                return driver.finish("generate", _empty_report(driver.db.head()) | {"next_due": iso_time(time.time())})
    raise WarcmillError(
        f"Other drivers generated segments or rolled back during generate, {_TRIES} times in a row. "
        "Nothing was generated: run it again when they have finished."
    )


def _empty_report(head: Manifest) -> Report:
    report = {"segments": [], "urls": 0, "hosts": 0, "next_due": None}
    return report | {"pending_segments": len(head.pending), "more_due": None}


def _generate(driver: Driver, pin: Pin, selector: Selector, requisites_only: bool, is_ahead: bool) -> Report | None:
    """None if another driver's commit has made the fetch lists stale."""
    store, settings, head = driver.crawl.store, driver.crawl.settings, selector.head
    if head.key_rules not in ("", key_fingerprint(settings)):
        driver.watcher.warning("The stored URLs are normalised under other rules, until no segment is pending.")
    now = int(time.time() * 1000)
    selections = selector.select(now, requisites_only)
    report = _empty_report(head) | {"next_due": selector.next_due}
    selected, has_more = total_loads(selections), any(one.has_more for one in selections)
    loads = {queue: load for queue, load in selected.items() if queue not in selector.pending_addresses}
    if driver.watcher.stop.is_set() or (has_more and not loads):
        return report | {"next_due": iso_time(time.time())}
    if not loads:
        return report
    is_full = selected.total() >= selector.limit
    if is_ahead and not is_full and len(loads) < settings.busy_addresses * selector.partitions:
        return report
    lists = _with_quotas(_write_lists(driver, pin, selections, loads, selector.partitions), selector.limit)
    names = sorted({listed.segment for listed in lists}, key=lambda name: int(name.partition(".")[2]))
    for name in names:
        own = [listed for listed in lists if listed.segment == name]
        Segment(name, settings.collection, now / 1000, selector.partitions, own).save(store)
    report |= {"segments": names, "urls": sum(one.urls for one in lists), "hosts": sum(one.hosts for one in lists)}
    report["more_due"] = MORE_URLS if is_full else MORE_HOSTS if has_more else None

    def add_segments(newest: Manifest) -> Manifest | None:
        since = (driver.db.version(number) for number in range(head.version + 1, newest.version + 1))
        if newest.key_rules != head.key_rules or any(one.operation in _CONFLICTING for one in since):
            return None
        tables = selector.with_new_addresses(newest)
        return newest.successor("generate", report, tables=tables, pending=newest.pending + names)

    return report if driver.commit(pin, add_segments) else None


def _write_lists(
    driver: Driver, pin: Pin, selections: list[Selected], loads: dict[str, int], partitions: int
) -> list[FetchList]:
    store, settings = driver.crawl.store, driver.crawl.settings
    ring = assign_partitions(loads, partitions)
    orders = [(one, {queue: ring[queue] for queue in one.loads if queue in ring}) for one in selections if one.loads]
    names = [f"{pin.name}.{number}" for number in range(settings.segments)]
    write = partial(write_lists, store, settings, names)
    written = driver.engine.shuffle("write fetch lists", orders, lambda order: route(store, *order), write, partitions)
    return [listed for partition in sorted(written) for listed in written[partition]]


def _with_quotas(lists: Sequence[FetchList], limit: int) -> list[FetchList]:
    wishes = [listed.follow_quota for listed in lists]
    quotas = apportion(min(sum(wishes), limit - sum(listed.urls for listed in lists)), wishes)
    return [replace(listed, follow_quota=quota) for listed, quota in zip(lists, quotas, strict=True)]
