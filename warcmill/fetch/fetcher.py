"""The main loop of a fetch task."""

import math
from collections import Counter
from enum import StrEnum
from typing import TYPE_CHECKING

from warcmill import clock
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.states import Outcome
from warcmill.fetch.downloader import Downloader
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.frontier import Frontier
from warcmill.fetch.guesses import next_guess
from warcmill.fetch.heartbeat import Heartbeat, check_lease
from warcmill.fetch.host import Host
from warcmill.fetch.lease_note import TaskProgress
from warcmill.fetch.outage import OutageWatch
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.output.writer import ResultWriter
from warcmill.fetch.results import FetchResult, PageResult, RobotsResult, Skipped
from warcmill.fetch.scheduler import Scheduler
from warcmill.fetch.task_group import TaskGroup
from warcmill.memory import body_memory
from warcmill.net.politeness.pacing import Pace, TailWatch, Window
from warcmill.records import Exchange, Failure

if TYPE_CHECKING:
    from warcmill.fetch.render.renderer import Renderer

OUTAGE_COUNTER = "outage_limit_reached"

# Both keep one greenlet from starving the others.
_MAX_STARTS_IN_A_ROW, _MAX_SKIPS_IN_A_TURN = 32, 500
_WINDOW_RECHECK = 0.02
# How long requests under way may still take when someone waits for the task to end.
_GRACE = 2.0


class Ending(StrEnum):
    """Why a task stopped fetching. It is also the reason of the URLs that the task did not get to."""

    DONE = "done"
    TIME_LIMIT = "time_limit"
    SLOW_TAIL = "slow_tail"
    STOPPED = "stopped"
    OUTAGE = "network_down"
    EVICTED = "evicted"  # the only one after which another attempt goes on with the list


class Fetcher:
    """Fetches a frontier's URLs, each host at its own pace, and passes every result to the writer."""

    def __init__(
        self, crawl: Crawl, frontier: Frontier, writer: ResultWriter, heartbeat: Heartbeat, tasks: TaskGroup
    ) -> None:
        self._settings = settings = crawl.settings
        self._frontier = frontier
        self._writer = writer
        self._heartbeat = heartbeat
        self._tasks = tasks
        self._scheduler = Scheduler(settings.address_delay, tasks, self._after_turn)
        self._downloader = downloader = tasks.closing(
            Downloader(settings, self._scheduler, lambda: heartbeat.opted_out, heartbeat.lease.held)
        )
        self._outage = downloader.outage = OutageWatch(crawl, downloader.resolver)
        self._window = Window(downloader.client.max_connections)
        self._max_backlog_bytes = body_memory()
        downloader.client.has_room = self._has_room
        self._renderer: Renderer | None = None
        self._rendering: set[Host] = set()  # Their next page waits, so that a host's pages come one at a time.
        self._parked: list[Host] = []  # until the renderer has room
        self._awaited: set[Host] = set()  # Slow hosts that have had no turn yet. A wide list does not end without them.
        self._is_cutting_off = False
        if settings.renders:
            from warcmill.fetch.render import renderer

            self._renderer = tasks.closing(renderer.Renderer(crawl, downloader, writer))

    def run(self, deadline: float, pace: Pace) -> Ending:
        """Fetches until the round ends, or the run does at `deadline`. Afterwards every result is committed."""
        self._heartbeat.start(self._tasks, self._progress)
        tail = self._add_hosts(max(0, min(pace.spread, deadline - clock.now())))
        ending = self._dispatch(deadline, min(pace.time_limit, self._settings.round_seconds), tail)
        self._is_cutting_off = tail.is_wide
        self._wind_down(tail.grace(clock.now()) / 2)
        self._writer.counters[OUTAGE_COUNTER] += ending is Ending.OUTAGE
        if self._heartbeat.is_evicted and ending is not Ending.DONE:
            ending = Ending.EVICTED
        if ending is not Ending.EVICTED:
            for host in self._frontier.hosts.values():
                self._requeue(host, ending)
                self._tasks.wait_until(lambda: not self._writer.is_behind)
        self._writer.flush(last=ending is not Ending.EVICTED)
        return ending

    # One host's turn.

    def _take_turn(self, host: Host) -> None:
        if (item := self._next_item(host)) is None:
            return
        result = self._downloader.download(host, item)
        if self._is_cutting_off and result.exchange.failure is Failure.CANCELLED:
            host.after_cut_off()
        if not isinstance(result, PageResult):
            self._frontier.put_back(host, item)
        elif self._renderer and self._renderer.wants(result):
            self._rendering.add(host)
            self._scheduler.cancel(host)
            self._tasks.spawn(self._render, self._renderer, result)
            return
        elif self._renderer:
            result.only_for_rendering = self._renderer.is_subresource(result)
        self._writer.add(result, self._follow_links)

    def _next_item(self, host: Host) -> FetchItem | None:
        """The host's next item that needs a request. Those before it are written as skipped."""
        for _ in range(_MAX_SKIPS_IN_A_TURN):
            if not self._frontier.has_work(host) or self._downloader.reason_to_leave(host):
                break
            item = self._frontier.take(host)
            skipped = (
                self._frontier.exclusion(host, item)
                or self._downloader.check(host, item)
                or (self._renderer and self._renderer.deferral(host, item))
            )
            if not skipped:
                return item
            self._frontier.refund(host, item, is_held=bool(skipped.held))
            # A followed link that is not attempted reaches the CrawlDB by the links table.
            if skipped.outcome is not Outcome.NOT_ATTEMPTED or not item.followed or skipped.held:
                self._writer.add(skipped, self._follow_links)
        return None

    def _render(self, renderer: "Renderer", page: PageResult) -> None:
        self._writer.add(renderer.render(page), self._follow_links)
        self._rendering.remove(page.host)
        parked, self._parked = self._parked, []
        for host in page.host, *parked:
            self._schedule(host)
        self._tasks.notify()

    def _follow_links(self, result: FetchResult, links: Outlinks | None) -> None:
        host, item = result.host, None if isinstance(result, RobotsResult) else result.item
        if self._frontier.follow(host, item, links) and self._frontier.has_work(host) and host not in self._rendering:
            self._scheduler.submit(host, self._take_turn)
        self._window.page_done(self._writer.backlog)

    def _after_turn(self, host: Host) -> None:
        self._awaited.discard(host)
        self._writer.touch(host)
        self._heartbeat.note_pause(host)
        self._schedule(host)

    def _schedule(self, host: Host) -> None:
        """Asks for the host's next turn, if it is to have one."""
        if host in self._rendering:
            return
        self._scheduler.cancel(host)
        if reason := self._downloader.reason_to_leave(host):
            self._requeue(host, reason)
        elif self._frontier.has_work(host):
            if self._renderer and self._renderer.is_full:
                self._parked.append(host)
            else:
                self._scheduler.submit(host, self._take_turn)

    def _requeue(self, host: Host, reason: str) -> None:
        """Leaves the host's remaining URLs for a later round."""
        self._awaited.discard(host)
        for item in self._frontier.drain(host):
            guess = next_guess(host, item) if reason == host.lookup_failure else None
            self._writer.add_at_once(guess or Skipped(host, item, Outcome.NOT_ATTEMPTED, reason))

    # The round.

    def _add_hosts(self, spread: float) -> TailWatch:
        """In a wide list, hosts with little to do start evenly over `spread` seconds."""
        settings, now, hosts = self._settings, clock.now(), self._frontier.hosts.values()
        addresses = Counter(host.address for host in hosts if host.address)
        # Half will do, as the lists of a segment differ in size. With browsers, far fewer hosts keep a task busy.
        is_wide = len(addresses) >= settings.busy_addresses / 2 and not self._renderer
        # After an earlier attempt, fewer hosts are left, and less of the time.
        spread *= is_wide * self._frontier.busy_hosts / max(1, len(hosts))
        self._awaited = {host for host in hosts if host.is_slow and self._frontier.has_work(host)}
        for number, host in enumerate(hosts):
            needed = self._frontier.waiting_on(host) * host.delay + addresses[host.address] * settings.address_delay
            self._add_host(host, 0 if host.is_slow else now + number / len(hosts) * max(0, spread - needed))
        window, share = settings.fetch.throughput_window, settings.fetch.min_throughput
        return TailWatch(clock.now(), window, share, is_wide * len(addresses), spread)

    def _add_host(self, host: Host, not_before: float) -> None:
        now = clock.now()
        # Whoever had the IP address before us may have used it a moment ago.
        self._scheduler.add(host, now + self._settings.address_delay, not_before)
        if host.lookup_failure and self._frontier.has_work(host):
            exchange = Exchange(f"dns:{host.name}", "", now, now, host.lookup_failure, " ".join(host.addresses))
            host.after_request(exchange)
            self._writer.add_at_once(RobotsResult(host, exchange))
            self._requeue(host, host.lookup_failure)
        else:
            self._schedule(host)

    def _dispatch(self, deadline: float, time_limit: float, tail: TailWatch) -> Ending:
        """Starts turns as they come due, until there is a reason to end."""
        outage, started = self._outage, clock.now()
        requests_before = self._writer.counters["requests"]  # those of earlier attempts
        ending = None
        while True:
            check_lease(self._heartbeat.lease)
            now, due = clock.now(), self._scheduler.next_time()
            is_idle = not (self._is_busy or self._writer.backlog)
            if is_idle and due is None:
                return ending or Ending.DONE
            if urgent := self._urgent_ending(now, deadline):
                return urgent
            # An outage takes nothing from the round's time, and is no slow tail.
            round_end = min(started + time_limit + outage.seconds_lost(now), deadline)
            requests = self._writer.counters["requests"] - requests_before
            has_few_left = tail.has_few_left(now, self._scheduler.active_addresses) and not self._awaited
            if outage.cause:
                ending = None
                tail.restart(now, requests)
            # A task that has done nothing waits its time out, or the crawl would spin through empty rounds.
            elif now >= round_end or (requests and is_idle and due is not None and due >= round_end):
                ending = Ending.TIME_LIMIT
            elif has_few_left or tail.is_dragging(now, requests):
                ending = Ending.SLOW_TAIL
            # The requests under way may yet show that an outage has begun.
            if ending and ((tail.is_wide and not self._awaited) or not self._scheduler.in_flight):
                return ending
            self._tasks.wait(math.inf if ending else self._start_turns(now))

    def _urgent_ending(self, now: float, deadline: float) -> Ending | None:
        if self._heartbeat.is_evicted:
            return Ending.EVICTED
        if self._heartbeat.asked_to_stop:
            return Ending.STOPPED
        if self._outage.has_lasted_too_long(now):
            return Ending.OUTAGE
        return Ending.TIME_LIMIT if now >= deadline else None

    def _start_turns(self, now: float) -> float:
        """Starts the turns that are due and have room, and returns the seconds until it is worth trying again."""
        if not self._has_room():
            return math.inf
        for _ in range(_MAX_STARTS_IN_A_ROW):
            due = self._scheduler.next_time()
            if due is None or due > now:
                return math.inf if due is None else due - now
            if not self._window.admits(now, self._scheduler.in_flight, self._writer.backlog):
                return _WINDOW_RECHECK
            if not self._outage.admits(now):
                return math.inf
            self._scheduler.start_turn(now)
        return 0

    def _wind_down(self, grace: float) -> None:
        """Lets the requests and renderings under way finish, for `grace` seconds or less if the task must end soon."""
        self._scheduler.close()
        if self._renderer:
            self._renderer.end_round()
        cut_off_at = clock.now() + grace
        while self._is_busy:
            if self._heartbeat.is_evicted or self._heartbeat.asked_to_stop:
                cut_off_at = min(cut_off_at, clock.now() + _GRACE)
            if clock.now() > cut_off_at:
                self._downloader.client.cancel_all()
                self._outage.close()
                if self._renderer:
                    self._renderer.abandon()
            self._tasks.wait()
        self._tasks.wait_until(lambda: not self._writer.backlog)

    @property
    def _is_busy(self) -> bool:
        return bool(self._scheduler.in_flight or self._rendering)

    def _has_room(self) -> bool:
        """Whether the parser and the storage keep up, so that one more body may come into memory."""
        held = self._outage.held_bytes + self._writer.backlog_bytes
        return held <= self._max_backlog_bytes and not self._writer.is_behind

    def _progress(self) -> TaskProgress:
        frontier, writer = self._frontier, self._writer
        return TaskProgress(
            writer.segment,
            frontier.busy_hosts,
            frontier.waiting,
            frontier.longest_queue(),
            dict(writer.counters),
            self._outage.cause,
        )
