"""A task's main loop: gives each host its turn when politeness allows, and passes the results on to be recorded."""

import math
import time
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING

from warcmill import clock
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.states import Outcome
from warcmill.fetch.downloader import Network, Visitor
from warcmill.fetch.eviction import Eviction
from warcmill.fetch.frontier import Frontier
from warcmill.fetch.heartbeat import Heartbeat, check_lease
from warcmill.fetch.holds import Holds
from warcmill.fetch.host import Host
from warcmill.fetch.outage import OutageWatch
from warcmill.fetch.output.committer import Committer
from warcmill.fetch.output.recorder import Recorder
from warcmill.fetch.parsing.page_parser import ParseResult, Response
from warcmill.fetch.parsing.parser_process import ParserProcess
from warcmill.fetch.results import Visit
from warcmill.fetch.task_group import TaskGroup
from warcmill.memory import body_memory
from warcmill.net.client import HttpClient
from warcmill.net.dns import Resolver
from warcmill.net.politeness.pacing import TailWatch, Window
from warcmill.net.politeness.workbench import Workbench
from warcmill.records import Exchange
from warcmill.storage.lease import Lease, Note
from warcmill.urls import UrlRules

if TYPE_CHECKING:
    from warcmill.fetch.render.renderer import Renderer

OUTAGE_COUNTER = "outage_limit_reached"

_STARTS_IN_A_ROW = 32
_WINDOW_RECHECK = 0.02
# How long requests under way may still take when someone waits for the task to end.
_GRACE = 2.0


class Ending(StrEnum):
    DONE = "done"
    TIME_LIMIT = "time_limit"
    SLOW_TAIL = "slow_tail"
    STOPPED = "stopped"
    OUTAGE = "network_down"
    EVICTED = "evicted"  # the only one after which the list is taken up again


class Fetcher:
    def __init__(
        self,
        crawl: Crawl,
        *,
        rules: UrlRules,
        hosts: dict[str, Host],
        holds: Holds,
        frontier: Frontier,
        client: HttpClient,
        resolver: Resolver,
        parser: ParserProcess | None,
        recorder: Recorder,
        committer: Committer,
        heartbeat: Heartbeat,
        crew: TaskGroup,
        segment: str,
    ) -> None:
        self._segment = segment
        self._settings = settings = crawl.settings
        self._hosts = hosts
        self._holds = holds
        self._frontier = frontier
        self._client = client
        self._parser = parser
        self._recorder = recorder
        self._committer = committer
        self._heartbeat = heartbeat
        self._crew = crew
        self._bench = Workbench(settings.address_delay)
        self._window = Window(client.max_connections)
        self._renderer: Renderer | None = None
        self._outage = OutageWatch(crawl, resolver)
        self._max_backlog_bytes = body_memory()
        client.has_room = self._has_room
        network = Network(client, resolver, self._outage)
        visitor = partial(Visitor, settings, rules, network=network, opted_out=lambda: heartbeat.opted_out)
        if settings.render.is_on:
            from warcmill.fetch.render import renderer

            self._renderer = own = renderer.Renderer(crawl, rules, crew, heartbeat, self._wake, self._report)
            self._visitor = visitor(frontier, report=own.report, last_word=own.settle)
            self._errand_runner = visitor(own.errands, report=own.errands.report)
        else:
            self._visitor = visitor(frontier, report=self._report)

    def run(self, deadline: float, lease: Lease, eviction: Eviction) -> Ending:
        """Fetches until the round or the run, at `deadline`, ends. Afterwards all that was fetched is committed."""
        self._heartbeat.start(self._crew, self.note)
        self._seat_hosts()
        ending = self._dispatch(deadline, lease, eviction)
        self._wind_down(eviction)
        self._recorder.counters[OUTAGE_COUNTER] += ending is Ending.OUTAGE
        if eviction.is_due() and ending is not Ending.DONE:
            ending = Ending.EVICTED
        if ending is not Ending.EVICTED:
            for host in self._hosts.values():
                self._hand_back(host, ending)
                self._crew.nap_until(lambda: not self._committer.is_behind)
            self._crew.nap_until(lambda: not self._backlog)
        self._committer.flush(last=ending is not Ending.EVICTED)
        return ending

    def note(self) -> Note:
        """For the driver's progress display, and for a successor."""
        return {
            "segment": self._segment,
            "counters": self._recorder.counters,
            "hosts": self._frontier.busy_hosts,
            "waiting": self._frontier.waiting,
            "longest_queue": self._frontier.longest_queue(),
            "outage": self._outage.cause,
            **self._holds.note(self._committer.safe_until),
        }

    @property
    def _backlog(self) -> int:
        return self._parser.backlog if self._parser else 0

    @property
    def _is_busy(self) -> bool:
        return bool(self._bench.in_flight or (self._renderer and self._renderer.is_busy))

    def _has_room(self) -> bool:
        """Whether the parser and the storage keep up, so that one more body may come into memory."""
        held = self._outage.held_bytes + (self._parser.backlog_bytes if self._parser else 0)
        return held <= self._max_backlog_bytes and not self._committer.is_behind

    def _seat_hosts(self) -> None:
        now = clock.now()
        for host in self._hosts.values():
            self._bench.add(host.key, host.address, host.next_request)
            # Whoever had the address before us may have used it a moment ago.
            self._bench.hold_address(host.address, now + self._settings.address_delay)
            if host.lookup_failure and self._frontier.has_work(host):
                exchange = Exchange(f"dns:{host.name}", "", now, now, host.lookup_failure, " ".join(host.addresses))
                host.rest_after(exchange)
                self._report(Visit(host, exchange))
                self._hand_back(host, host.lookup_failure)
            elif self._has_turn(host):
                self._bench.wake(host.key)

    def _dispatch(self, deadline: float, lease: Lease, eviction: Eviction) -> Ending:
        fetch, outage, started = self._settings.fetch, self._outage, clock.now()
        tail = TailWatch(started, fetch.throughput_window, fetch.min_throughput)
        requests_before = self._recorder.counters["requests"]  # those of earlier attempts
        ending = None
        while True:
            check_lease(lease)
            now, due = clock.now(), self._bench.next_time()
            is_idle = not (self._is_busy or self._backlog)
            if is_idle and due is None:
                return ending or Ending.DONE
            if urgent := self._urgent_ending(now, deadline, eviction):
                return urgent
            # An outage takes nothing from the round's time, and is no slow tail.
            round_end = min(started + self._settings.round_seconds + outage.seconds_lost(now), deadline)
            requests = self._recorder.counters["requests"] - requests_before
            if outage.cause:
                ending = None
                tail.restart(now, requests)
            # A task that has done nothing sits its time out, or the loop would spin through empty rounds.
            elif now >= round_end or (requests and is_idle and due is not None and due >= round_end):
                ending = Ending.TIME_LIMIT
            elif tail.is_dragging(now, requests):
                ending = Ending.SLOW_TAIL
            # The requests under way may yet show that an outage has begun.
            if ending and not self._bench.in_flight:
                return ending
            self._crew.nap(math.inf if ending else self._start_turns(now))

    def _urgent_ending(self, now: float, deadline: float, eviction: Eviction) -> Ending | None:
        if eviction.is_due():
            return Ending.EVICTED
        if self._heartbeat.asked_to_stop:
            return Ending.STOPPED
        if self._outage.has_lasted_too_long(now):
            return Ending.OUTAGE
        return Ending.TIME_LIMIT if now >= deadline else None

    def _start_turns(self, now: float) -> float:
        """Returns how long nothing more can start, unless there is news."""
        bench = self._bench
        if not self._has_room():
            return float("inf")
        for _ in range(_STARTS_IN_A_ROW):
            due = bench.next_time()
            if due is not None and due > now:
                return due - now
            if due is None:
                return float("inf")
            if not self._window.admits(now, bench.in_flight, self._backlog):
                return _WINDOW_RECHECK
            if not self._outage.admits(now):
                return float("inf")
            if key := bench.take(now):
                self._crew.spawn(self._turn, self._hosts[key])
        return 0

    def _turn(self, host: Host) -> None:
        visitor = self._errand_runner if self._renderer and self._renderer.holds(host) else self._visitor
        visitor.take_turn(host, partial(self._on_ready, host))
        self._recorder.touch(host)
        if self._holds.notice(host):
            self._heartbeat.hurry()
        self._bench.finish(host.key, host.next_request, self._has_turn(host))
        self._crew.notify()

    def _on_ready(self, host: Host) -> bool:
        may_send = self._bench.ready(host.key, clock.now())
        if self._bench.has_neighbours(host.key):
            self._crew.notify()
        return may_send

    def _has_turn(self, host: Host) -> bool:
        if reason := self._visitor.reason_to_leave(host):
            self._hand_back(host, reason)
        has_work = self._frontier.has_work(host)
        return self._renderer.has_turn(host, has_work, reason) if self._renderer else has_work

    def _wake(self, host: Host) -> None:
        if self._has_turn(host):
            self._bench.wake(host.key)
        self._crew.notify()

    def _report(self, visit: Visit) -> None:
        # A host's row, which holds its robots.txt, must never reach a checkpoint before that file's record does.
        if self._parser is None or visit.target is None:
            self._record(visit, None)
            return
        exchange, target, response = visit.exchange, visit.target, None
        if exchange and target and exchange.status == 200 and visit.outcome is Outcome.SUCCESS and not visit.is_aside:
            body = visit.rendered or exchange.body
            response = Response(
                exchange.url, target.url, visit.mime, exchange.headers, body, visit.site_signal, target.owner
            )
        self._parser.submit(response, partial(self._record, visit))

    def _record(self, visit: Visit, reading: ParseResult | None) -> None:
        links = self._recorder.record(visit, reading)
        if self._frontier.follow(visit.host, visit.target, links) and self._frontier.has_work(visit.host):
            self._bench.wake(visit.host.key)
        self._committer.cut_if_full()
        self._window.page_done(self._backlog)
        self._crew.notify()

    def _hand_back(self, host: Host, reason: str) -> None:
        for target in self._frontier.give_up(host):
            self._record(Visit(host, None, target, Outcome.NOT_ATTEMPTED, reason), None)

    def _wind_down(self, eviction: Eviction) -> None:
        hurried_at = None
        if self._renderer:
            self._renderer.end_round()
        while self._is_busy:
            if hurried_at is None and (eviction.is_due() or self._heartbeat.asked_to_stop):
                hurried_at = time.monotonic()
            if hurried_at is not None and time.monotonic() - hurried_at > _GRACE:
                self._client.cancel_all()
                self._outage.close()
                if self._renderer:
                    self._renderer.abandon()
            self._crew.nap()
        self._crew.nap_until(lambda: not self._backlog)
