"""generate: the best URLs that are due, as fetch lists in one or more segments."""

import heapq
import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from warcmill.config.url_policy import key_rules
from warcmill.crawldb import optouts
from warcmill.crawldb.buckets import Bucket, host_ranges
from warcmill.crawldb.generate.addresses import ADDRESSES, LookupLimit
from warcmill.crawldb.generate.candidates import Candidates, as_next_due
from warcmill.crawldb.generate.fetch_lists import Selected, route, select_urls, write_lists
from warcmill.crawldb.generate.pending import PendingHosts
from warcmill.crawldb.generate.quotas import Histogram, apportion, divide_limit
from warcmill.crawldb.generate.ring import assign_partitions
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import iso_time
from warcmill.crawldb.pins import Pin, pinned
from warcmill.crawldb.segments import FetchList, Segment, TableFile, load_segments
from warcmill.errors import StorageError, WarcmillError
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.outages import DnsOutage
from warcmill.jobs.tables import ReusableUpdate
from warcmill.net.dns import NameServerDown

# More than a task manages, so that an unset `generate.max_urls` only stops lists that could never be fetched.
_MAX_PAGES_A_SECOND = 1000
_SMALLEST_FOCUSED_ROUND, _FOCUSED_ROUNDS = 20, 10
# A report's `more_due`: the round's limit was reached, or there was no time to look all hosts up.
MORE_URLS, MORE_HOSTS = "urls", "hosts"
_TRIES = 5
_SELECTIONS, _MAX_WASTE = 4, 0.1
_STOP_POLL = 0.5
# Every task is told of these. The few URLs on any other are dropped after they were selected.
_MAX_SHARED_ADDRESSES = 5000
# These may have listed the same hosts, or taken back rows of the lists. Any other commit could just as well have
# come after ours.
_CONFLICTING = ("generate", "rollback", "repair")


@dataclass(frozen=True)
class Overlap:
    """What the crawl loop asks of a generate, so that the fetch tasks need not wait for it."""

    is_ahead: bool = False  # Earlier segments are being fetched, so a round that is too small can wait for their hosts.
    lookup_seconds: float = math.inf  # Hosts that cannot be looked up in this time are left for the next round.
    partitions: int | None = None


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
    conflicts, outage = 0, DnsOutage(driver, deadline)
    while conflicts < _TRIES:
        driver.start("generate")
        try:
            with pinned(driver.crawl.store) as pin:
                job = _Generate(driver, pin, max_urls, deadline, overlap or Overlap())
                if (report := job.run(requisites_only)) is not None:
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


class _Generate:
    """One try at generating, from one version of the CrawlDB."""

    def __init__(
        self, driver: Driver, pin: Pin, max_urls: int | None, deadline: float | None, overlap: Overlap
    ) -> None:
        self._deadline, self._stop_key = deadline or math.inf, f"{pin.folder}/stop"
        self._driver, self._pin, self._max_urls, self._overlap = driver, pin, max_urls, overlap
        self._store, self._settings = driver.crawl.store, driver.crawl.settings
        self._head = driver.read(pin)
        self._pending = load_segments(self._store, self._head.pending)
        self._pending_addresses: Counter[str] = Counter()  # with their numbers of hosts
        self._looked_up: list[TableFile] = []  # what the hosts table is to learn
        self._update = ReusableUpdate(driver, ADDRESSES)
        self._report = _empty_report(self._head)

    @cached_property
    def _partitions(self) -> int:
        chosen = self._settings.generate.partitions or self._overlap.partitions
        # A job that runs beside a fetch may have only the slots that are left over.
        is_beside = self._overlap.is_ahead and self._pending
        return chosen or (self._pending[-1].partitions if is_beside else self._driver.engine.slots)

    @cached_property
    def _limit(self) -> int:
        settings = self._settings
        each = settings.generate.max_urls or max(
            1, round(self._partitions * settings.round_seconds * _MAX_PAGES_A_SECOND)
        )
        return min(each * settings.segments, self._max_urls or each * settings.segments)

    def run(self, requisites_only: bool) -> Report | None:
        """None if another driver's commit has made the fetch lists stale."""
        store, settings, head, report = self._store, self._settings, self._head, self._report
        if head.key_rules not in ("", key_rules(settings)):
            self._driver.watcher.warning(
                "The stored URLs were normalised under other rules. Run `warcmill db refilter`."
            )
        now = int(time.time() * 1000)
        candidates = Candidates(
            store, settings, now, head.tables | {"urls": []}, optouts.hosts(store), [], requisites_only
        )
        ranges = [buckets for buckets in host_ranges(head.tables["urls"]) if any(map(candidates.may_hold_due, buckets))]
        if not ranges:
            return report
        candidates = replace(candidates, pending_hosts=self._pending_hosts(ranges))
        with self._stop_passed_on():
            selections = self._select_what_fits(candidates, ranges)
        if self._driver.watcher.stop.is_set():
            return report | {"next_due": iso_time(time.time())}
        loads = {queue: load for queue, load in _loads(selections).items() if queue not in self._pending_addresses}
        is_full = _loads(selections).total() >= self._limit
        is_wide = len(loads) >= settings.busy_addresses * self._partitions
        if not loads and any(one.has_more for one in selections):
            return report | {"next_due": iso_time(time.time())}
        if not loads or (self._overlap.is_ahead and not (is_full or is_wide)):
            return report
        lists = _with_quotas(self._write_lists(selections, loads), self._limit)
        names = sorted({listed.segment for listed in lists}, key=lambda name: int(name.partition(".")[2]))
        for name in names:
            own = [listed for listed in lists if listed.segment == name]
            Segment(name, settings.collection, now / 1000, self._partitions, own).save(store)
        report |= {"segments": names, "urls": sum(one.urls for one in lists), "hosts": sum(one.hosts for one in lists)}
        has_more = any(one.has_more for one in selections)
        report["more_due"] = MORE_URLS if is_full else MORE_HOSTS if has_more else None
        return report if self._driver.commit(self._pin, self._add_segments) else None

    @contextmanager
    def _stop_passed_on(self) -> Iterator[None]:
        """Tells the tasks of a Ctrl-C, since their look-ups can take minutes."""
        done = threading.Event()

        def watch() -> None:
            while not done.wait(_STOP_POLL):
                if self._driver.watcher.stop.is_set():
                    with suppress(StorageError):
                        self._store.write(self._stop_key, b"", durable=False)
                        return

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _add_segments(self, newest: Manifest) -> Manifest | None:
        since = (self._driver.db.version(number) for number in range(self._head.version + 1, newest.version + 1))
        if newest.key_rules != self._head.key_rules or any(one.operation in _CONFLICTING for one in since):
            return None
        tables = self._update(newest, list(self._looked_up))
        return newest.successor(
            "generate", self._report, tables=tables, pending=newest.pending + self._report["segments"]
        )

    def _pending_hosts(self, ranges: list[list[Bucket]]) -> list[Bucket]:
        """Also notes their IP addresses, which wait like the hosts until their segment is applied."""
        files = [listed.key("hosts") for segment in self._pending for listed in segment.lists]
        if not files:
            return []
        tasks = self._driver.engine.slots
        firsts = [(), *(buckets[0].first for buckets in ranges[:: math.ceil(len(ranges) / tasks)][1:])]
        pending = PendingHosts(self._store, f"{self._pin.folder}/pending", firsts)
        batches = [files[start::tasks] for start in range(min(tasks, len(files)))]
        groups = self._driver.engine.shuffle("find pending hosts", batches, pending.split, pending.combine, len(firsts))
        for _, addresses in groups.values():
            self._pending_addresses.update(addresses)
        first, *rest = (groups[number][0] for number in sorted(groups))
        return [replace(first, first=()), *rest]

    def _select_what_fits(self, candidates: Candidates, ranges: list[list[Bucket]]) -> list[Selected]:
        """Selects again while much of the limit goes to IP addresses that have no time for it.

        That a host is on such an address may show only when it is looked up, or when all ranges are added up.
        """
        shared = self._pending_addresses.most_common(_MAX_SHARED_ADDRESSES)
        closed = {address: 0 for address, hosts in shared if hosts > 1}
        own_limits: list[dict[str, int]] = [{} for _ in ranges]
        budget = self._settings.address_budget * self._settings.segments
        for number in range(_SELECTIONS):
            if number:
                hosts = self._update(self._head, list(self._looked_up))["hosts"]
                candidates = replace(candidates, tables=candidates.tables | {"hosts": hosts})
            selections = self._select(replace(candidates, address_limits=closed), ranges, own_limits, number)
            loads = _loads(selections)
            room = {queue: 0 if queue in self._pending_addresses else budget for queue in loads}
            excess = {queue: load - room[queue] for queue, load in loads.items() if load > room[queue]}
            self._looked_up += [
                one.looked_up for one in selections if one.looked_up and any(map(excess.get, one.loads))
            ]
            if loads.total() < self._limit or sum(excess.values()) <= _MAX_WASTE * self._limit:
                break
            closed |= dict.fromkeys(heapq.nlargest(_MAX_SHARED_ADDRESSES, excess, key=excess.__getitem__), 0)
            by_range: dict[str, dict[int, int]] = defaultdict(dict)
            for index, one in enumerate(selections):
                for queue in (queue for queue in one.loads if queue in excess and queue in closed):
                    by_range[queue][index] = one.loads[queue]
            for queue, own_loads in by_range.items():
                for index, share in zip(own_loads, apportion(room[queue], list(own_loads.values())), strict=True):
                    own_limits[index][queue] = share
        return selections

    def _select(
        self, candidates: Candidates, ranges: list[list[Bucket]], own_limits: list[dict[str, int]], number: int
    ) -> list[Selected]:
        """Stages each range's best URLs, and reports when the next URL falls due, if that is soon."""
        settings, engine, limit = self._settings, self._driver.engine, self._limit
        work = list(zip(own_limits, ranges, strict=True))
        shares: Sequence[dict[str, int]] = [{"": limit}] * len(ranges)
        later, follow = [], settings.fetch.follow and not candidates.requisites_only
        may_exceed = len(ranges) > 1 and sum(bucket.rows for buckets in ranges for bucket in buckets) > limit
        if may_exceed or settings.generate.quotas or settings.focus.is_on:
            counted = engine.map("count due URLs", partial(_count_range, candidates), work)
            histograms, later = map(list, zip(*counted, strict=True))
            quotas = {name: int(share * limit) for name, share in settings.generate.quotas.items()}
            size = min(limit, _focused_size(histograms)) if settings.focus.is_on else limit
            shares = divide_limit(histograms, size, quotas)
            follow = follow and sum(sum(share.values()) for share in shares) < limit
        orders = {
            index: (limits, f"{self._pin.folder}/chosen-{number}/{index:05d}", buckets, share)
            for index, ((limits, buckets), share) in enumerate(zip(work, shares, strict=True))
            if share
        }
        is_limited = bool(self._max_urls or settings.generate.max_urls)
        select = partial(_select_range, candidates, follow, is_limited, self._lookup_limit(len(orders) or 1))
        selections = dict(zip(orders, engine.map("select URLs", select, list(orders.values())), strict=True))
        if unresolved := next(filter(None, (one.unresolved for one in selections.values())), None):
            raise NameServerDown(unresolved)
        soonest = min(filter(None, [*later, *(one.next_due for one in selections.values())]), default=None)
        self._report["next_due"] = as_next_due(soonest)
        return [selections.get(index, Selected("")) for index in range(len(ranges))]

    def _lookup_limit(self, tasks: int) -> LookupLimit:
        slots, overlap = self._driver.engine.slots, self._overlap
        free_slots = max(1, slots - self._partitions) if overlap.is_ahead else slots
        # Twice as many as make a wide round, since names fail and share addresses.
        names = 2 * self._settings.busy_addresses * self._partitions
        return LookupLimit(
            min(tasks, slots),
            overlap.lookup_seconds / math.ceil(tasks / free_slots),
            math.ceil(names / tasks),
            overlap.is_ahead,
            self._deadline,
            self._stop_key,
        )

    def _write_lists(self, selections: list[Selected], loads: dict[str, int]) -> list[FetchList]:
        store, partitions = self._store, self._partitions
        ring = assign_partitions(loads, partitions)
        orders = [
            (one, {queue: ring[queue] for queue in one.loads if queue in ring}) for one in selections if one.loads
        ]
        names = [f"{self._pin.name}.{number}" for number in range(self._settings.segments)]
        write = partial(write_lists, store, self._settings, names)
        written = self._driver.engine.shuffle(
            "write fetch lists", orders, lambda order: route(store, *order), write, partitions
        )
        return [listed for partition in sorted(written) for listed in written[partition]]


def _count_range(candidates: Candidates, work: tuple[dict[str, int], list[Bucket]]) -> tuple[Histogram, int | None]:
    limits, buckets = work
    return candidates.with_address_limits(limits).histogram(buckets)


def _select_range(
    candidates: Candidates,
    follow: bool,
    is_limited: bool,
    lookups: LookupLimit,
    order: tuple[dict[str, int], str, list[Bucket], dict[str, int]],
) -> Selected:
    return select_urls(candidates.with_address_limits(order[0]), follow, is_limited, lookups, *order[1:])


def _loads(selections: Iterable[Selected]) -> Counter[str]:
    loads: Counter[str] = Counter()
    for selected in selections:
        loads.update(selected.loads)
    return loads


def _focused_size(histograms: Sequence[Histogram]) -> int:
    """A round that took all that is due would be breadth-first, however well its URLs were ordered."""
    return max(_SMALLEST_FOCUSED_ROUND, sum(sum(histogram.values()) for histogram in histograms) // _FOCUSED_ROUNDS)


def _with_quotas(lists: Sequence[FetchList], limit: int) -> list[FetchList]:
    wishes = [listed.follow_quota for listed in lists]
    quotas = apportion(min(sum(wishes), limit - sum(listed.urls for listed in lists)), wishes)
    return [replace(listed, follow_quota=quota) for listed, quota in zip(lists, quotas, strict=True)]
