"""From a browser's request to its answer: bounds, redirects, and a note of what the page had to do without."""

from collections.abc import Callable
from typing import NamedTuple

from gevent.lock import Semaphore

from warcmill.config.settings import RenderSettings
from warcmill.fetch.render.chromium.messages import BrowserRequest, BrowserResponse, Rendering
from warcmill.fetch.render.rules import RenderRules
from warcmill.net.guard import AddressGuard
from warcmill.records import Exchange
from warcmill.urls import origin_of

_MAX_REDIRECTS = 5
_URLS_NAMED = 3
_SHOWN_URL = 200
_PASSED_ON = ("content-type", "link", "access-control-expose-headers", "x-")
_is_public = AddressGuard(allow_private=False).allows


class Unavailable(NamedTuple):
    """Why a browser's request gets no response."""

    reason: str
    is_temporary: bool = False


class Redirect(NamedTuple):
    """Where a subresource has moved."""

    url: str


Fetched = Exchange | Redirect | Unavailable


class Responder:
    """Responds to one page's requests, one at a time, with what `fetch` gets."""

    def __init__(
        self, settings: RenderSettings, choice: RenderRules, address: str, fetch: Callable[[BrowserRequest], Fetched]
    ) -> None:
        self.unavailable: dict[str, Unavailable] = {}  # by URL
        self._max_requests = settings.max_requests
        self._skipping = choice.skipping
        self._is_public_page = _is_public(address)
        self._fetch = fetch
        self._asked: set[tuple[object, ...]] = set()
        self._unanswered: set[str] = set()
        self._turn = Semaphore()

    def __call__(self, request: BrowserRequest) -> BrowserResponse | None:
        if self._skipping(request.url):
            return None
        if request[1:] not in self._asked and len(self._asked) >= self._max_requests:
            self.unavailable["further requests"] = Unavailable("render.max_requests")
            return None
        self._asked.add(request[1:])
        with self._turn:
            # A failing request takes a host's turn and stops the page's clock, so a page that polls would never end.
            fetched = None if request.url in self._unanswered else self._follow(request)
        if fetched is None:
            return None
        if isinstance(fetched, Unavailable):
            self._unanswered.add(request.url)
            self.unavailable[request.url] = fetched
            return None
        if fetched.status >= 400:
            self.unavailable[request.url] = Unavailable(f"http_{fetched.status}")
        headers = ((name.lower(), value) for name, value in fetched.headers if (name + value).isprintable())
        return BrowserResponse(fetched.status, tuple(h for h in headers if h[0].startswith(_PASSED_ON)), fetched.body)

    def summary(self, rendering: Rendering) -> str:
        """How the rendering went, for the reason in the page's row."""
        if rendering.html is None:
            return f"not rendered: {rendering.failure}"
        named = [f"{url[:_SHOWN_URL]} ({lack.reason})" for url, lack in self.unavailable.items()]
        more = f" and {len(named) - _URLS_NAMED} more" if len(named) > _URLS_NAMED else ""
        without = f" without {', '.join(named[:_URLS_NAMED])}{more}" if named else ""
        return f"rendered{without}" + (f", until {rendering.failure}" if rendering.failure else "")

    def _follow(self, request: BrowserRequest) -> Exchange | Unavailable:
        """The browser sees no redirect, since it would follow one without asking."""
        for _ in range(1 + _MAX_REDIRECTS):
            fetched = self._fetch(request)
            if not isinstance(fetched, Redirect):
                return fetched if isinstance(fetched, Unavailable) else self._objection(fetched) or fetched
            if self._skipping(fetched.url):
                return Unavailable("render.skip")
            headers = request.headers if origin_of(fetched.url) == origin_of(request.url) else ()
            request = request._replace(url=fetched.url, headers=headers)
        return Unavailable("too many redirects")

    def _objection(self, exchange: Exchange) -> Unavailable | None:
        # It could send what it has read to its own host.
        if self._is_public_page and not _is_public(exchange.address):
            return Unavailable("a public page may not read a private address")
        if exchange.truncated:
            return (
                Unavailable("larger than max_bytes")
                if exchange.truncated == "length"
                else Unavailable("broke off", is_temporary=True)
            )
        return Unavailable(f"http_{exchange.status}") if 300 <= exchange.status < 400 else None
