"""The way from a fetch result to the store: through the parser, into the recorder, and out as checkpoints."""

from collections import deque
from collections.abc import Callable
from functools import partial

import gevent

from warcmill import clock
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.states import Outcome
from warcmill.fetch.heartbeat import Heartbeat, check_lease
from warcmill.fetch.host import Host
from warcmill.fetch.output.checkpoints import Checkpoints, Part
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.output.recorder import Recorder
from warcmill.fetch.parsing.page_parser import ParseResult, Response
from warcmill.fetch.parsing.parser_process import ParserProcess
from warcmill.fetch.results import FetchResult, PageResult, RenderResult, RobotsResult
from warcmill.fetch.task_group import TaskGroup, in_thread

OnLinks = Callable[[FetchResult, Outlinks | None], None]


class ResultWriter:
    """Parses and records a task's results in order, and commits them in parts while the requests go on."""

    def __init__(
        self, crawl: Crawl, recorder: Recorder, checkpoints: Checkpoints, heartbeat: Heartbeat, tasks: TaskGroup
    ) -> None:
        self.segment = recorder.segment.name
        self.counters = recorder.counters
        self._recorder = recorder
        self._checkpoints = checkpoints
        self._heartbeat = heartbeat
        self._tasks = tasks
        self._parser = tasks.closing(ParserProcess(crawl, tasks)) if recorder.parses else None
        self._parts: deque[tuple[float, Part]] = deque()  # each with when it was cut
        # A kill also loses the part that is being written and the pages at the parser. Half leaves room for both.
        self._ticker = tasks.spawn(self._cut_regularly, crawl.settings.fetch.checkpoint / 2)
        for host in heartbeat.pauses.inherited:
            self.touch(host)

    @property
    def backlog(self) -> int:
        """The number of results that wait for the parser."""
        return self._parser.backlog if self._parser else 0

    @property
    def backlog_bytes(self) -> int:
        return self._parser.backlog_bytes if self._parser else 0

    @property
    def is_behind(self) -> bool:
        """Whether fetching more now would fill the memory, or lose more to a kill than a checkpoint allows."""
        return len(self._parts) > 1

    def add(self, result: FetchResult, on_links: OnLinks | None = None) -> None:
        """Queues a result for the parser. Once it is recorded, `on_links` gets it with the links that it found."""

        def record(parsed: ParseResult | None) -> None:
            links = self._record(result, parsed)
            if on_links:
                on_links(result, links)

        # A host's row, which holds its robots.txt, must never reach a checkpoint before that file's record does.
        if self._parser is None or isinstance(result, RobotsResult):
            record(None)
        else:
            self._parser.submit(_response_to_parse(result), record)

    def add_at_once(self, result: FetchResult) -> None:
        """Records a result that has nothing to parse, ahead of those that wait for the parser."""
        self._record(result, None)

    def _record(self, result: FetchResult, parsed: ParseResult | None) -> Outlinks | None:
        links = self._recorder.record(result, parsed)
        if self._recorder.is_full:
            self._cut()
        self._tasks.notify()
        return links

    def touch(self, host: Host) -> None:
        """Has the host's row written with the next part."""
        self._recorder.touch(host)

    def flush(self, *, last: bool) -> None:
        """Commits all that is recorded, and waits for that. With `last`, the list is finished."""
        self._ticker.kill()
        self._cut(last=last)
        self._tasks.wait_until(lambda: not self._parts)

    def _cut_regularly(self, period: float) -> None:
        while True:
            gevent.sleep(period)
            if not self._recorder.is_empty:
                self._cut()

    def _cut(self, *, last: bool = False) -> None:
        self._parts.append((clock.now(), self._recorder.cut(last=last)))
        if len(self._parts) == 1:
            self._tasks.spawn(self._commit_all)

    def _commit_all(self) -> None:
        while self._parts:
            cut_at, part = self._parts[0]
            check_lease(self._heartbeat.lease)
            in_thread(partial(self._checkpoints.commit, part))
            self._parts.popleft()
            self._heartbeat.pauses.forget_before(cut_at)
            self._tasks.notify()


def _response_to_parse(result: FetchResult) -> Response | None:
    if not isinstance(result, PageResult) or result.outcome is not Outcome.SUCCESS or result.only_for_rendering:
        return None
    exchange, item = result.exchange, result.item
    if exchange.status != 200:
        return None
    body = (isinstance(result, RenderResult) and result.html) or exchange.body
    return Response(exchange.url, item.url, result.mime, exchange.headers, body, result.site_signals, item.owner)
