"""One page in a browser context of its own: it is loaded, left to settle, and explored event by event."""

import asyncio
import codecs
import contextlib
import time
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any

from playwright.async_api import Browser, BrowserContext, Error, Page, Route

from warcmill.fetch.render.chromium.messages import BrowserResponse, Headers, Launch, Open, Snapshot
from warcmill.parse.charset import decode

_PARTS = ("guard.js", "settling.js", "snapshot.js", "controls.js", "explorer.js")
# In one scope, of which the page sees only `__warcmill`.
_SCRIPT = (
    "(() => {"
    + "".join((files("warcmill.fetch.render.chromium") / name).read_text("utf-8") for name in _PARTS)
    + "})()"
)
_POLL = 0.04
# How long a page that keeps changing, with no request under way, is waited for.
_PATIENCE_AT_LOAD, _PATIENCE_AFTER_AN_EVENT = 4.0, 1.5
_DATA = ("xhr", "fetch")


class TabError(Exception):
    """A failure that is the page's own, after which the browser is still sound."""


class Tab:
    """Loads one page, lets it settle and fires its events."""

    def __init__(
        self,
        launch: Launch,
        opened: Open,
        request: Callable[[str, bool, Headers], Awaitable[BrowserResponse | None]],
        send: Callable[[Snapshot], None],
    ) -> None:
        self.is_hurried = False
        self._launch = launch
        self._opened = opened
        self._ask = request
        self._send = send
        self._is_served = False
        self._under_way = 0
        self._last_answer = 0.0
        self._page: Page

    async def show(self, browser: Browser) -> None:
        context = await browser.new_context(
            user_agent=self._launch.user_agent, service_workers="block", accept_downloads=False, reduced_motion="reduce"
        )
        context.set_default_timeout(0)  # the task keeps the time, since only it knows how long it made us wait
        try:
            await self._explore(context)
        finally:
            await context.close()

    async def _explore(self, context: BrowserContext) -> None:
        await context.route("**/*", self._route)
        await context.add_init_script(_SCRIPT)
        self._page = await context.new_page()
        context.on("page", lambda popup: popup.close())
        await self._page.goto(self._opened.url, wait_until="commit")
        await self._settle(_PATIENCE_AT_LOAD)
        await self._look()
        for number in range(self._launch.max_events):
            if self.is_hurried or not await self._call("fire", number < self._launch.max_events / 2):
                break
            await self._settle(_PATIENCE_AFTER_AN_EVENT)
            if await self._look():
                await self._call("comeBack")
                await self._settle(_PATIENCE_AFTER_AN_EVENT)
                await self._look()

    async def _settle(self, patience: float) -> None:
        since, was_quiet = time.monotonic(), False
        while not self.is_hurried:
            await asyncio.sleep(_POLL)
            is_quiet = await self._call("isQuiet")
            if self._under_way:
                was_quiet = False
            elif (is_quiet and was_quiet) or time.monotonic() - max(since, self._last_answer) > patience:
                return
            else:
                was_quiet = is_quiet and time.monotonic() - self._last_answer > _POLL

    async def _look(self) -> bool:
        """Returns whether the application has moved on to another of its pages."""
        match await self._call("look", self._launch.max_bytes):
            case [None, bool(has_left)]:
                return has_left
            case [str(html), bool(has_left)]:
                if len(encoded := html.encode(errors="replace")) > self._launch.max_bytes:
                    raise TabError("the rendered page is larger than max_bytes")
                # The mark outranks whatever charset the response declared.
                self._send(Snapshot(codecs.BOM_UTF8 + encoded))
                return has_left
        raise TabError("the page's scripts broke ours")

    async def _call(self, name: str, argument: int = 0) -> Any:
        return await self._page.evaluate(f"argument => __warcmill.{name}(argument)", argument)

    async def _route(self, route: Route) -> None:
        self._under_way += 1
        try:
            with contextlib.suppress(Error):  # the page may have lost interest, or be closed
                await self._answer(route)
        finally:
            self._under_way -= 1

    async def _answer(self, route: Route) -> None:
        request = route.request
        kind = request.resource_type
        if kind == "document" and not self._is_served:
            self._is_served = True
            charset = decode(self._opened.body, self._opened.content_type).charset
            await route.fulfill(content_type=f"text/html; charset={charset}", body=self._opened.body)
        elif kind == "document":
            await route.fulfill(status=204)  # which, unlike a failure, leaves the page as it is
        elif kind == "stylesheet":
            await route.fulfill(content_type="text/css", body="")  # bundlers wait for it, and the text does not
        elif request.method == "GET" and (kind == "script" or kind in _DATA):
            own = {name: value for name, value in request.headers.items() if _is_the_scripts_own(name)}
            answer = await self._ask(request.url, kind == "script", tuple(({"accept": "*/*"} | own).items()))
            self._last_answer = time.monotonic()
            if answer is None:
                await route.abort()
            else:
                await route.fulfill(status=answer.status, headers=dict(answer.headers), body=answer.body)
        else:
            await route.abort()


def _is_the_scripts_own(name: str) -> bool:
    # With these, a GET could stand for any method.
    return name in ("accept", "authorization") or (name.startswith("x-") and "method" not in name)
