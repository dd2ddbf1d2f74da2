"""generate: the best URLs that are due, as fetch lists in one or more segments."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from warcmill.config.url_policy import key_rules
from warcmill.crawldb import optouts
from warcmill.crawldb.buckets import Bucket, host_ranges
from warcmill.crawldb.generate.candidates import Candidates, as_next_due
from warcmill.crawldb.generate.fetch_lists import Selected, route, select_urls, write_lists
from warcmill.crawldb.generate.quotas import Histogram, apportion, divide_limit
from warcmill.crawldb.generate.ring import assign_partitions
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import iso_time, read_table
from warcmill.crawldb.pins import Pin, pinned
from warcmill.crawldb.segments import FetchList, Segment
from warcmill.errors import WarcmillError
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.outages import DnsOutage
from warcmill.net.dns import NameServerDown

# More than a task manages, so that an unset `generate.max_urls` only stops lists that could never be fetched.
_MAX_PAGES_A_SECOND = 1000
_SMALLEST_FOCUSED_ROUND, _FOCUSED_ROUNDS = 20, 10
_TRIES = 5
# These may have listed the same hosts, or taken back rows of the lists. Any other commit could just as well have
# come after ours.
_CONFLICTING = ("generate", "rollback", "repair")


def generate(
    driver: Driver, max_urls: int | None = None, *, requisites_only: bool = False, deadline: float | None = None
) -> Report:
    """Generates segments of `max_urls` in all, which includes the links that their tasks follow.

    While the name server is down it waits, but not past `deadline`.
    """
    conflicts, outage = 0, DnsOutage(driver, deadline)
    while conflicts < _TRIES:
        driver.start("generate")
        try:
            with pinned(driver.crawl.store) as pin:
                if (report := _generate(driver, pin, max_urls, requisites_only)) is not None:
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
    return {"segments": [], "urls": 0, "hosts": 0, "next_due": None, "pending_segments": len(head.pending)}


def _generate(driver: Driver, pin: Pin, max_urls: int | None, requisites_only: bool) -> Report | None:
    """None if another driver's commit has made the fetch lists stale."""
    store, settings = driver.crawl.store, driver.crawl.settings
    head = driver.read(pin)
    if head.key_rules not in ("", key_rules(settings)):
        driver.watcher.warning("The stored URLs were normalised under other rules. Run `warcmill db refilter`.")
    busy = [listed.key("hosts") for name in head.pending for listed in Segment.load(store, name).lists]
    now = int(time.time() * 1000)
    candidates = Candidates(
        store, settings, now, head.tables | {"urls": []}, optouts.hosts(store), busy, requisites_only
    )
    report = _empty_report(head)
    due_ranges = [buckets for buckets in host_ranges(head.tables["urls"]) if any(map(candidates.may_hold_due, buckets))]
    if not due_ranges:
        return report
    partitions = settings.generate.partitions or driver.engine.slots
    each = settings.generate.max_urls or max(1, round(partitions * settings.round_seconds * _MAX_PAGES_A_SECOND))
    limit = min(each * settings.segments, max_urls or each * settings.segments)
    is_limited = bool(max_urls or settings.generate.max_urls)
    selections, report["next_due"] = _select(driver, candidates, pin, due_ranges, limit, is_limited)
    lists = _with_quotas(_write_lists(driver, pin, selections, busy, partitions), limit)
    if not lists:
        return report
    names = sorted({listed.segment for listed in lists}, key=lambda name: int(name.partition(".")[2]))
    for name in names:
        own = [listed for listed in lists if listed.segment == name]
        Segment(name, settings.collection, now / 1000, partitions, own).save(store)
    report |= {"segments": names, "urls": sum(one.urls for one in lists), "hosts": sum(one.hosts for one in lists)}

    def add_segments(newest: Manifest) -> Manifest | None:
        since = (driver.db.version(number) for number in range(head.version + 1, newest.version + 1))
        if newest.key_rules != head.key_rules or any(one.operation in _CONFLICTING for one in since):
            return None
        return newest.successor("generate", report, pending=newest.pending + names)

    return report if driver.commit(pin, add_segments) else None


def _select(
    driver: Driver, candidates: Candidates, pin: Pin, due_ranges: list[list[Bucket]], limit: int, is_limited: bool
) -> tuple[list[Selected], str | None]:
    """Stages each range's best URLs, and finds when the next URL falls due, if that is soon."""
    settings = candidates.settings
    shares: Sequence[dict[str, int]] = [{"": limit}] * len(due_ranges)
    later, follow = [], settings.fetch.follow and not candidates.requisites_only
    may_exceed = len(due_ranges) > 1 and sum(bucket.rows for buckets in due_ranges for bucket in buckets) > limit
    if may_exceed or settings.generate.quotas or settings.focus.is_on:
        counted = driver.engine.map("count due URLs", candidates.histogram, due_ranges)
        histograms, later = map(list, zip(*counted, strict=True))
        quotas = {name: int(share * limit) for name, share in settings.generate.quotas.items()}
        size = min(limit, _focused_size(histograms)) if settings.focus.is_on else limit
        shares = divide_limit(histograms, size, quotas)
        follow = follow and sum(sum(share.values()) for share in shares) < limit
    orders = [
        (f"{pin.folder}/chosen/{number:05d}", buckets, share)
        for number, (buckets, share) in enumerate(zip(due_ranges, shares, strict=True))
        if share
    ]
    select = partial(select_urls, candidates, follow, is_limited)
    selections = driver.engine.map("select URLs", lambda order: select(*order), orders)
    if unresolved := next(filter(None, (selected.unresolved for selected in selections)), None):
        raise NameServerDown(unresolved)
    soonest = min(filter(None, [*later, *(selected.next_due for selected in selections)]), default=None)
    return [selected for selected in selections if selected.loads], as_next_due(soonest)


def _focused_size(histograms: Sequence[Histogram]) -> int:
    """A round that took all that is due would be breadth-first, however well its URLs were ordered."""
    return max(_SMALLEST_FOCUSED_ROUND, sum(sum(histogram.values()) for histogram in histograms) // _FOCUSED_ROUNDS)


def _write_lists(
    driver: Driver, pin: Pin, selections: list[Selected], busy: list[str], partitions: int
) -> list[FetchList]:
    store, settings = driver.crawl.store, driver.crawl.settings
    loads: Counter[str] = Counter()
    for selected in selections:
        loads.update(selected.loads)
    # An IP address in a pending segment waits, like its hosts, until that segment is applied.
    for file in busy:
        for address in read_table(store, file, ["address"])["address"].unique().to_pylist():
            loads.pop(address, None)
    if not loads:
        return []
    ring = assign_partitions(loads, partitions)
    orders = [(one, {queue: ring[queue] for queue in one.loads if queue in ring}) for one in selections]
    names = [f"{pin.name}.{number}" for number in range(settings.segments)]
    write = partial(write_lists, store, settings, names)
    written = driver.engine.shuffle("write fetch lists", orders, lambda order: route(store, *order), write, partitions)
    return [listed for partition in sorted(written) for listed in written[partition]]


def _with_quotas(lists: Sequence[FetchList], limit: int) -> list[FetchList]:
    wishes = [listed.follow_quota for listed in lists]
    quotas = apportion(min(sum(wishes), limit - sum(listed.urls for listed in lists)), wishes)
    return [replace(listed, follow_quota=quota) for listed, quota in zip(lists, quotas, strict=True)]
