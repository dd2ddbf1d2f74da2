"""Parsing in a child process, so that a crash or an endless page costs that page and never holds up a request."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from gevent import socket
from gevent.queue import Queue

from warcmill.config.settings import Settings
from warcmill.config.url_policy import key_rules
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import WarcmillError
from warcmill.fetch.parsing.page_parser import ParseResult, ParserSettings, Response, parse_function
from warcmill.fetch.task_group import TaskGroup
from warcmill.worker import READY, cause_of_death, start_worker

Then = Callable[[ParseResult | None], None]

_NAME = "the parser"
_MAX_FAILED_STARTS = 3
_BATCH_PAGES, _BATCH_BYTES = 16, 2 << 20


def parser_settings(settings: Settings, focus_model: str | None = None) -> ParserSettings:
    """The part of the settings that a parser needs."""
    return ParserSettings(
        settings.agent,
        key_rules(settings),
        settings.parse.plugins,
        settings.parse.timeout,
        sitemaps=settings.discovery.sitemaps,
        feeds=settings.discovery.feeds,
        requisites=settings.requisites,
        languages=settings.focus.languages,
        keywords=settings.focus.keywords,
        model=focus_model,
        scorers=settings.focus.plugins,
        quality=settings.focus.quality,
        documents=settings.parse.documents,
        ignore_nofollow=settings.hosts_with("ignore_nofollow"),
    )


class ParserProcess:
    """A pipeline of responses through a worker process, in batches. Results come back in the order of `submit`."""

    def __init__(self, crawl: Crawl, tasks: TaskGroup) -> None:
        self.backlog_bytes = 0
        self._settings = parser_settings(crawl.settings, crawl.focus_model)
        self._tasks = tasks
        self._waiting: deque[tuple[Response | None, Then]] = deque()  # The first always has a response.
        self._suspects = 0  # how many of the waiting responses were in a batch that failed
        self._start()
        tasks.spawn(self._receive_forever)

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def submit(self, response: Response | None, then: Then) -> None:
        """Has a response parsed, and `then` called with the result. With no response, it only keeps its place."""
        if response is None and not self._waiting:
            then(None)
            return
        self._waiting.append((response, then))
        if response:
            self.backlog_bytes += len(response.body)
            self._unsent.put(response)

    def close(self) -> int:
        """Ends the child, and returns its exit status."""
        self._sender.kill()
        return self._child.kill()

    def _start(self) -> None:
        self._child = start_worker(socket.socketpair)
        self._unsent = Queue(items=[response for response, _ in self._waiting if response])
        self._batch_sizes: deque[int] = deque()  # of those sent and not yet answered
        self._sender = self._tasks.spawn(self._send_forever)

    def _send_forever(self) -> None:
        self._child.send((partial(parse_function, self._settings), self._settings.timeout, _NAME))
        for response in self._unsent:
            batch, size = [response], len(response.body)
            # Suspects go singly, so that a failure can be pinned on its page.
            most = 1 if self._suspects else _BATCH_PAGES
            while len(batch) < most and not self._unsent.empty():
                if (size := size + len(self._unsent.peek().body)) > _BATCH_BYTES:
                    break
                batch.append(self._unsent.get())
            self._batch_sizes.append(len(batch))
            self._child.send((batch,))

    def _receive_forever(self) -> None:
        failed_starts = 0
        while True:
            answers = self._child.messages()
            error = next(answers, None)
            self._deliver_all(answers)
            status = self.close()
            if error == READY:
                self._blame_oldest(status)
            elif (failed_starts := failed_starts + 1) == _MAX_FAILED_STARTS:
                raise WarcmillError(
                    f"The parser process does not start ({error or f'exit status {status}'}). "
                    "Check that warcmill and every parse plug-in can be imported on the executors."
                )
            self._start()

    def _deliver_all(self, answers: Iterator[list[ParseResult] | str]) -> None:
        """Goes on until the child ends, or fails on a batch of several."""
        for answer in answers:
            if isinstance(answer, str) and self._batch_sizes[0] > 1:
                return
            self._batch_sizes.popleft()
            for result in [ParseResult(error=answer)] if isinstance(answer, str) else answer:
                self._deliver(result)

    def _blame_oldest(self, exit_status: int) -> None:
        # Anything may have killed the child, so only a second death blames a page.
        if self._suspects:
            self._deliver(ParseResult(error=cause_of_death(exit_status, _NAME)))
        elif self._batch_sizes:
            self._suspects = self._batch_sizes[0]

    def _deliver(self, result: ParseResult) -> None:
        self._suspects = max(0, self._suspects - 1)
        while True:
            response, then = self._waiting.popleft()
            self.backlog_bytes -= len(response.body) if response else 0
            then(result if response else None)
            if not self._waiting or self._waiting[0][0]:
                return
