"""Parsing in a child process, so that a crash or an endless page costs that page and never holds up a request."""

import os
import pickle
import subprocess
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from gevent import socket
from gevent.event import Event

from warcmill.config.settings import Settings
from warcmill.confinement import cause_of_death, child_command
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import WarcmillError
from warcmill.fetch.parsing.page_parser import ParseResult, ParserSettings, Response
from warcmill.fetch.task_group import TaskGroup

Then = Callable[[ParseResult | None], None]

_SOCKET_BUFFER = 4 << 20
# A tree is many small nodes, and with huge pages glibc spares the processor most look-ups of their addresses.
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
_NO_RESPONSE = pickle.dumps(None)


def parser_settings(settings: Settings, focus_model: str | None = None) -> ParserSettings:
    return ParserSettings(
        settings.agent,
        settings.rules.drop_parameters,
        settings.parse.plugins,
        settings.parse.timeout,
        sitemaps=settings.discovery.sitemaps,
        feeds=settings.discovery.feeds,
        requisites=settings.requisites,
        languages=settings.focus.languages,
        keywords=settings.focus.keywords,
        model=focus_model,
        scorers=settings.focus.plugins,
        documents=settings.parse.documents,
    )


class ParserProcess:
    """Calls back in the order of `submit`, from a greenlet of the crew."""

    def __init__(self, crawl: Crawl, crew: TaskGroup) -> None:
        self.backlog_bytes = 0
        self._settings = parser_settings(crawl.settings, crawl.focus_model)
        self._crew = crew
        self._waiting: deque[tuple[Response | None, Then]] = deque()
        self._unsent: deque[Response | None] = deque()
        self._has_unsent = Event()
        self._suspects = 0  # how many of those waiting were there when the child last died
        self._start()
        crew.spawn(self._receive_forever)

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def submit(self, response: Response | None, then: Then) -> None:
        """With no response, `then` only keeps its place in the order."""
        if response is None and not self._waiting:
            then(None)
            return
        self._waiting.append((response, then))
        self.backlog_bytes += len(response.body) if response else 0
        self._unsent.append(response)
        self._has_unsent.set()

    def close(self) -> None:
        self._sender.kill()
        self._socket.close()
        self._process.kill()
        self._process.wait()

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            theirs.setblocking(True)
            os.set_blocking(theirs.fileno(), True)
            for end in self._socket, theirs:
                with suppress(OSError):  # Linux trims a size over its limit, but macOS refuses it.
                    end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
            command, environment = child_command("warcmill.fetch.parsing.parser_child")
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                env=_HUGE_PAGES | environment,
                # Out of reach of the signal that tells the task to flush, which needs the parser to finish.
                start_new_session=True,
            )
        self._sender = self._crew.spawn(self._send_forever)

    def _send_forever(self) -> None:
        try:
            self._socket.sendall(pickle.dumps((self._settings, self._suspects)))
            while True:
                while self._unsent:
                    response = self._unsent.popleft()
                    self._socket.sendall(pickle.dumps(response) if response else _NO_RESPONSE)
                self._has_unsent.clear()
                self._has_unsent.wait()
        except ConnectionError:
            return  # the receiver meets the end of the stream and starts another child

    def _receive_forever(self) -> None:
        failed_starts = 0
        while True:
            with self._socket.makefile("rb", 1 << 18) as answers:
                started = _next_answer(answers.read) is not None
                while (answer := _next_answer(answers.read)) is not None:
                    self._deliver(pickle.loads(answer) if answer else None)
            self.close()
            if started:
                self._blame_oldest(self._process.returncode)
            elif (failed_starts := failed_starts + 1) == 3:
                raise WarcmillError(
                    f"The parser process does not start (exit status {self._process.returncode}). "
                    "Check that warcmill and every parse plug-in can be imported on the executors."
                )
            self._unsent = deque(response for response, _ in self._waiting)
            self._start()

    def _blame_oldest(self, exit_status: int) -> None:
        """The child holds answers back, and something else may have killed it. So only a second death blames a page."""
        if self._suspects and self._waiting[0][0]:
            self._deliver(ParseResult(error=cause_of_death(exit_status)))
        else:
            self._suspects = len(self._waiting)

    def _deliver(self, reading: ParseResult | None) -> None:
        response, then = self._waiting.popleft()
        self._suspects = max(0, self._suspects - 1)
        self.backlog_bytes -= len(response.body) if response else 0
        then(reading)


def _next_answer(read: Callable[[int], bytes]) -> bytes | None:
    """None when the child has ended."""
    try:
        header = read(4)
        data = read(int.from_bytes(header))
    except ConnectionError:
        return None
    return data if len(header) == 4 and len(data) == int.from_bytes(header) else None
