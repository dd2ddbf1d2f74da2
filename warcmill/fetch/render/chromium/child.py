"""The browser process: drives Chromium for the task on its standard input, and takes it along when that closes."""

import asyncio
import contextlib
import itertools
import os
import pickle
import re
import shutil
import signal
import socket
import sys
from collections.abc import Awaitable

from playwright.async_api import Browser, Error, async_playwright

from warcmill.fetch.render.chromium import messages
from warcmill.fetch.render.chromium.messages import (
    BrowserRequest,
    BrowserResponse,
    Done,
    Headers,
    Hurry,
    Launch,
    Open,
    Ready,
    Reply,
)
from warcmill.fetch.render.chromium.tab import Tab, TabError
from warcmill.worker import LENGTH_BYTES, pack

# The second wall. Whatever is not intercepted, such as a WebSocket, a preconnect or a peer connection, must go through
# a proxy whose name has no address. Nor has any other name or number, and no name server is asked.
NO_NETWORK = (
    "--proxy-server=http://no-network.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)
# A call fails a moment before Playwright says that the browser is gone.
_DEATH_NOTICE = 0.5
# In Chromium's log, which Playwright quotes below a first line that says nothing.
_LAST_WORDS = re.compile(r":FATAL:[^]]*\] (.+)|(error while loading shared libraries.+)")
_FEATURES_OFF = (
    # Each window would load its own address bar, which costs more than most pages do.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI", "SpareRendererForSitePerProcess"),
    # This list takes the place of Playwright's, so it repeats those that change URLs or call out.
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "MediaRouter", "DialMediaRouteProvider", "Translate"),
    *("OptimizationHints", "NetworkTimeServiceQuerying", "PreconnectToSearch", "AimEnabled", "LensOverlay"),
    *("PaintHolding", "DestroyProfileOnBrowserClose", "WebRtcHideLocalIpsWithMdns"),
)
_FRUGAL = (
    *("--disable-gpu", "--blink-settings=imagesEnabled=false", "--js-flags=--max-old-space-size=512"),
    f"--disable-features={','.join(_FEATURES_OFF)}",
)


class _Child:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._pages: asyncio.Queue[Open] = asyncio.Queue()
        self._asked: dict[int, asyncio.Future[BrowserResponse | None]] = {}
        self._numbers = itertools.count()
        self._tab: Tab | None = None
        self._is_dead = asyncio.Event()
        self._chromium: int | None = None

    async def run(self) -> None:
        launch = await self._receive()
        if not isinstance(launch, Launch):
            return
        starting = asyncio.create_task(self._start(launch))
        work = self._listen(), self._serve(launch, starting), self._is_dead.wait()
        await asyncio.wait([asyncio.create_task(one) for one in work], return_when=asyncio.FIRST_COMPLETED)
        # Until Chromium has started we cannot kill it, and it would make its folder anew.
        await asyncio.wait([starting], timeout=messages.PARTING_SECONDS)
        with contextlib.suppress(ProcessLookupError):
            if self._chromium:
                os.killpg(self._chromium, signal.SIGKILL)
        shutil.rmtree(launch.folder, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)  # Playwright's driver too

    async def _listen(self) -> None:
        while (message := await self._receive()) is not None:
            if isinstance(message, Open):
                self._pages.put_nowait(message)
            elif isinstance(message, Hurry) and self._tab:
                self._tab.is_hurried = True
            elif isinstance(message, Reply) and (asked := self._asked.pop(message.number, None)):
                asked.set_result(message.answer)

    async def _start(self, launch: Launch) -> Browser | None:
        try:
            playwright = await async_playwright().start()
            browser = await playwright.chromium.launch(
                executable_path=launch.program, chromium_sandbox=launch.sandbox, args=[*NO_NETWORK, *_FRUGAL]
            )
            self._chromium = await _process_of(browser)
        except (Error, OSError) as error:
            self._send(Done(_why_not_started(error)))
            return None
        self._send(Ready(browser.version, self._chromium))
        browser.on("disconnected", lambda _: self._is_dead.set())
        return browser

    async def _serve(self, launch: Launch, starting: Awaitable[Browser | None]) -> None:
        browser = await starting
        while browser:
            self._tab = Tab(launch, await self._pages.get(), self._ask, self._send)
            try:
                await self._tab.show(browser)
            except TabError as error:
                self._send(Done(str(error), is_sound=True))
            except Error as error:
                await asyncio.sleep(_DEATH_NOTICE)
                self._send(Done(f"the browser failed: {_first_line(str(error))}"))
            else:
                self._send(Done())
            self._asked.clear()

    async def _ask(self, url: str, is_script: bool, headers: Headers) -> BrowserResponse | None:
        number = next(self._numbers)
        self._asked[number] = asyncio.get_running_loop().create_future()
        self._send(BrowserRequest(number, url, is_script, headers))
        return await self._asked[number]

    def _send(self, message: object) -> None:
        self._writer.write(pack(message))

    async def _receive(self) -> object:
        try:
            length = int.from_bytes(await self._reader.readexactly(LENGTH_BYTES))
            return pickle.loads(await self._reader.readexactly(length))
        except (asyncio.IncompleteReadError, ConnectionError):
            return None


async def _process_of(browser: Browser) -> int:
    session = await browser.new_browser_cdp_session()
    processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
    return os.getpgid(next(process["id"] for process in processes if process["type"] == "browser"))


def _why_not_started(error: Exception) -> str:
    if "sandboxing failed" in str(error) or "No usable sandbox" in str(error):
        return messages.NO_SANDBOX
    return _first_line(found[1] or found[2] if (found := _LAST_WORDS.search(str(error))) else str(error))


def _first_line(error: str) -> str:
    """A page can word an error, and this goes into tables and terminals."""
    return ascii(error.partition("\n")[0][:150])[1:-1]


async def _main() -> None:
    await _Child(*await asyncio.open_unix_connection(sock=socket.socket(fileno=sys.stdin.fileno()))).run()


if __name__ == "__main__":
    asyncio.run(_main())
