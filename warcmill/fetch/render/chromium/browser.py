"""A task's handle on one browser process, which may hang or die at the cost of the page that it was showing."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator

from gevent import socket
from gevent.pool import Group
from gevent.queue import Empty, Queue

from warcmill.config.settings import Settings
from warcmill.errors import UsageError
from warcmill.fetch.render.chromium import messages
from warcmill.fetch.render.chromium.messages import (
    BrowserRequest,
    BrowserResponse,
    Done,
    Hurry,
    Launch,
    Open,
    Ready,
    Rendering,
    Reply,
    Snapshot,
)
from warcmill.fetch.render.installation import find_browser
from warcmill.worker import ChildProcess

Respond = Callable[[BrowserRequest], BrowserResponse | None]

_OLDEST_VERSION = 126  # for URL.parse
_START_SECONDS = 120
# Chromium grows with use.
_PAGES_PER_PROCESS = 200
_TICK = 0.1
# Chromium keeps a socket three folders further down, and a socket's path may have some 100 bytes.
_LONGEST_TEMP_PATH = 40
# All that the browser gets of the task's environment, which may hold credentials.
_ENVIRONMENT = ("PATH", "HOME", "LANG", "TZ", "LD_LIBRARY_PATH", "PLAYWRIGHT_NODEJS_PATH")
_WITHOUT_SANDBOX = (
    "Allow user namespaces or install Debian's chromium-sandbox. "
    "If you trust the sites or the container, --set render.sandbox=false does without."
)
_proven: set[tuple[str | None, bool]] = set()  # the settings with which a browser has started


class _Clock:
    """The browser's own time: it stands still while any request is being answered."""

    def __init__(self) -> None:
        self._used = 0.0
        self._since = time.monotonic()
        self._stops = 0

    def read(self) -> float:
        now = time.monotonic()
        self._used += 0 if self._stops else now - self._since
        self._since = now
        return self._used

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        self.read()
        self._stops += 1
        try:
            yield
        finally:
            self.read()
            self._stops -= 1


class Browser:
    """Renders one page at a time. The process starts with the first."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._child: ChildProcess | None = None
        self._groups: list[int] = []  # of processes
        self._pages = 0
        self._helpers = Group()

    def render(self, page: Open, respond: Respond) -> Rendering:
        """Renders a page. `respond` runs in a greenlet for each request, and its time does not count as the page's."""
        if self._child and (self._pages >= _PAGES_PER_PROCESS or not self._inbox.empty()):
            self.close()  # between pages, the only news is of its death
        if self._child is None:
            self.start()
        self._pages += 1
        responders = Group()
        try:
            self._outbox.put(page)
            html, done = self._follow(respond, responders)
        finally:
            responders.kill()
        if done.failure and not done.is_sound:
            self.close()
        return Rendering(html, done.failure)

    def start(self) -> str:
        """Starts the browser, and returns its version."""
        render = self._settings.render
        program = find_browser(render)
        is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_PATH
        self._folder = tempfile.mkdtemp(prefix="warcmill-", dir=None if is_short else "/tmp")
        self._inbox, self._outbox, self._pages = Queue(), Queue(), 0
        environment = {
            name: value for name, value in os.environ.items() if name in _ENVIRONMENT or name.startswith("PYTHON")
        }
        environment |= dict.fromkeys(("TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"), self._folder)
        self._child = child = ChildProcess("warcmill.fetch.render.chromium.child", environment, socket.socketpair)
        self._groups = [child.process.pid]
        self._helpers.spawn(self._send_forever, child)
        self._helpers.spawn(self._receive_forever, child)
        sandbox = render.sandbox and os.geteuid() != 0  # as root, Chromium starts only without
        agent, max_bytes = self._settings.user_agent, self._settings.max_bytes
        self._outbox.put(Launch(program, self._folder, sandbox, agent, render.max_events, max_bytes))
        try:
            first = self._inbox.get(timeout=_START_SECONDS)
        except Empty:
            first = Done(f"no sign of life in {_START_SECONDS} s")
        if isinstance(first, Ready):
            self._groups.append(first.process)
            if int(first.version.partition(".")[0]) < _OLDEST_VERSION:
                self.close()
                raise UsageError(f"{program} is version {first.version}. Rendering needs {_OLDEST_VERSION} or later.")
            return first.version
        self.close()
        mend = _WITHOUT_SANDBOX if first.failure == messages.NO_SANDBOX else "Check render.browser."
        raise UsageError(f"The browser {program} does not start ({first.failure}). {mend}")

    def close(self) -> None:
        if (child := self._child) is None:
            return
        if self._groups == [child.process.pid]:  # Chromium is starting, and only the child will learn its number
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                child.socket.shutdown(socket.SHUT_WR)
                child.process.wait(messages.PARTING_SECONDS + 1)
        self._kill()
        self._child = None
        try:
            self._helpers.kill()  # This yields, so the caller may be killed here.
        finally:
            child.kill()
            shutil.rmtree(self._folder, ignore_errors=True)

    def _kill(self) -> None:
        """Kills the process groups, once and early, since their numbers may later be those of others."""
        while self._groups:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._groups.pop(), signal.SIGKILL)

    def _follow(self, respond: Respond, responders: Group) -> tuple[bytes | None, Done]:
        """Serves the page until it is done. It is hurried at half time, so that a slow one still ends in good order."""
        limit = self._settings.render.timeout
        html, clock, is_hurried = None, _Clock(), False
        while (used := clock.read()) < limit:
            try:
                message = self._inbox.get(timeout=_TICK)
            except Empty:
                message = None
            if isinstance(message, Exception):
                raise message
            if isinstance(message, BrowserRequest):
                responders.spawn(self._answer, message, respond, clock)
            elif isinstance(message, Snapshot):
                html = message.html
            elif isinstance(message, Done):
                return html, message
            if used > limit / 2 and not is_hurried:
                is_hurried = True
                self._outbox.put(Hurry())
        return html, Done(f"the browser ran out of time (render.timeout is {limit:g} s)")

    def _answer(self, request: BrowserRequest, respond: Respond, clock: _Clock) -> None:
        try:
            with clock.stopped():
                self._outbox.put(Reply(request.number, respond(request)))
        except Exception as error:  # such as the storage's, which is no fault of the page
            self._inbox.put(error)

    def _send_forever(self, child: ChildProcess) -> None:
        for message in self._outbox:
            child.send(message)

    def _receive_forever(self, child: ChildProcess) -> None:
        for message in child.messages():
            self._inbox.put(message)
        self._kill()
        self._inbox.put(Done("the browser died"))


def try_browser(settings: Settings) -> None:
    """Checks, once in a process, that the browser starts. A task would find out only after it had fetched pages."""
    if (choice := (settings.render.browser, settings.render.sandbox)) not in _proven:
        with contextlib.closing(Browser(settings)) as browser:
            browser.start()
        _proven.add(choice)
