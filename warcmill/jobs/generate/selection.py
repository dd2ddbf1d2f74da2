"""The first half of generate: the tasks select the round's URLs within its limits, and look their hosts up."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from warcmill.crawldb import optouts
from warcmill.crawldb.buckets import Bucket, host_ranges
from warcmill.crawldb.generate.addresses import ADDRESSES, LookupLimit
from warcmill.crawldb.generate.candidates import Candidates, as_next_due
from warcmill.crawldb.generate.fetch_lists import Selected, select_urls
from warcmill.crawldb.generate.pending import PendingHosts
from warcmill.crawldb.generate.quotas import Histogram, apportion, divide_limit
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.pins import Pin
from warcmill.crawldb.segments import TableFile, load_segments
from warcmill.jobs.driver import Driver
from warcmill.jobs.progress import stop_passed_on
from warcmill.jobs.tables import ReusableUpdate, Tables
from warcmill.net.dns import NameServerDown

# More than a task manages, so that an unset `generate.max_urls` only stops lists that could never be fetched.
_MAX_PAGES_A_SECOND = 1000
_SMALLEST_FOCUSED_ROUND, _FOCUSED_ROUNDS = 20, 10
_SELECTIONS, _MAX_WASTE = 4, 0.1
# Every task is told of these. The few URLs on any other are dropped after they were selected.
_MAX_SHARED_ADDRESSES = 5000


@dataclass(frozen=True)
class Overlap:
    """What the crawl loop asks of a generate, so that the fetch tasks need not wait for it."""

    is_ahead: bool = False  # Earlier segments are being fetched, so a round that is too small can wait for their hosts.
    lookup_seconds: float = math.inf  # Hosts that cannot be looked up in this time are left for the next round.
    partitions: int | None = None


class Selector:
    """Selects one round's URLs from one version of the CrawlDB."""

    def __init__(
        self, driver: Driver, pin: Pin, max_urls: int | None, deadline: float | None, overlap: Overlap
    ) -> None:
        self.head = driver.read(pin)
        self.next_due: str | None = None
        self.pending_addresses: Counter[str] = Counter()  # with their numbers of hosts
        self._driver, self._pin, self._max_urls, self._overlap = driver, pin, max_urls, overlap
        self._store, self._settings = driver.crawl.store, driver.crawl.settings
        self._deadline, self._stop_key = deadline or math.inf, f"{pin.folder}/stop"
        self._pending = load_segments(self._store, self.head.pending)
        self._looked_up: list[TableFile] = []  # what the hosts table is to learn
        self._update = ReusableUpdate(driver, ADDRESSES)

    @cached_property
    def partitions(self) -> int:
        """The number of fetch lists in a segment. Asking for it may start Spark."""
        chosen = self._settings.generate.partitions or self._overlap.partitions
        # A job that runs beside a fetch may have only the slots that are left over.
        is_beside = self._overlap.is_ahead and self._pending
        return chosen or (self._pending[-1].partitions if is_beside else self._driver.engine.slots)

    @cached_property
    def limit(self) -> int:
        """The most URLs in the round."""
        settings = self._settings
        each = settings.generate.max_urls or max(
            1, round(self.partitions * settings.round_seconds * _MAX_PAGES_A_SECOND)
        )
        return min(each * settings.segments, self._max_urls or each * settings.segments)

    def select(self, now: int, requisites_only: bool) -> list[Selected]:
        """What each host range has staged. `now` is in milliseconds."""
        store, tables = self._store, self.head.tables
        candidates = Candidates(
            store, self._settings, now, tables | {"urls": []}, optouts.hosts(store), [], requisites_only
        )
        ranges = [buckets for buckets in host_ranges(tables["urls"]) if any(map(candidates.may_hold_due, buckets))]
        if not ranges:
            return []
        candidates = replace(candidates, pending_hosts=self._pending_hosts(ranges))
        # The look-ups can take minutes.
        with stop_passed_on(store, self._driver.watcher, self._stop_key, on_pause=False):
            return self._select_what_fits(candidates, ranges)

    def with_new_addresses(self, version: Manifest) -> Tables:
        """That version's tables, with the IP addresses that were looked up in ranges which had to leave hosts out."""
        return self._update(version, list(self._looked_up))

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
            self.pending_addresses.update(addresses)
        first, *rest = (groups[number][0] for number in sorted(groups))
        return [replace(first, first=()), *rest]

    def _select_what_fits(self, candidates: Candidates, ranges: list[list[Bucket]]) -> list[Selected]:
        """Selects again while much of the limit goes to IP addresses that have no time for it.

        That a host is on such an address may show only when it is looked up, or when all ranges are added up.
        """
        shared = self.pending_addresses.most_common(_MAX_SHARED_ADDRESSES)
        closed = {address: 0 for address, hosts in shared if hosts > 1}
        own_limits: list[dict[str, int]] = [{} for _ in ranges]
        budget = self._settings.address_budget * self._settings.segments
        for number in range(_SELECTIONS):
            if number:
                hosts = self.with_new_addresses(self.head)["hosts"]
                candidates = replace(candidates, tables=candidates.tables | {"hosts": hosts})
            selections = self._select(replace(candidates, address_limits=closed), ranges, own_limits, number)
            loads = total_loads(selections)
            room = {queue: 0 if queue in self.pending_addresses else budget for queue in loads}
            excess = {queue: load - room[queue] for queue, load in loads.items() if load > room[queue]}
            self._looked_up += [
                one.looked_up for one in selections if one.looked_up and any(map(excess.get, one.loads))
            ]
            if loads.total() < self.limit or sum(excess.values()) <= _MAX_WASTE * self.limit:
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
        settings, engine, limit = self._settings, self._driver.engine, self.limit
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
        self.next_due = as_next_due(soonest)
        return [selections.get(index, Selected("")) for index in range(len(ranges))]

    def _lookup_limit(self, tasks: int) -> LookupLimit:
        slots, overlap = self._driver.engine.slots, self._overlap
        free_slots = max(1, slots - self.partitions) if overlap.is_ahead else slots
        # Twice as many as make a wide round, since names fail and share addresses.
        names = 2 * self._settings.busy_addresses * self.partitions
        return LookupLimit(
            min(tasks, slots),
            overlap.lookup_seconds / math.ceil(tasks / free_slots),
            math.ceil(names / tasks),
            overlap.is_ahead,
            self._deadline,
            self._stop_key,
        )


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


def total_loads(selections: Iterable[Selected]) -> Counter[str]:
    """The selected URLs by IP address, or by name for a host that has none."""
    loads: Counter[str] = Counter()
    for selected in selections:
        loads.update(selected.loads)
    return loads


def _focused_size(histograms: Sequence[Histogram]) -> int:
    """A round that took all that is due would be breadth-first, however well its URLs were ordered."""
    return max(_SMALLEST_FOCUSED_ROUND, sum(sum(histogram.values()) for histogram in histograms) // _FOCUSED_ROUNDS)
