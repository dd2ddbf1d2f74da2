"""From a browser's request to its answer: bounds, redirects, and a note of what the page had to do without."""

from collections.abc import Callable
from typing import NamedTuple

from gevent.lock import Semaphore

from warcmill.config.settings import RenderSettings
from warcmill.fetch.render.choice import Choice
from warcmill.fetch.render.chromium.messages import Answer, Ask, Rendering
from warcmill.net.guard import AddressGuard
from warcmill.records import Exchange
from warcmill.urls import origin_of

_MAX_REDIRECTS = 5
_LACKS_NAMED = 3
_SHOWN_URL = 200
_PASSED_ON = ("content-type", "link", "access-control-expose-headers", "x-")
_is_public = AddressGuard(allow_private=False).allows


class Lack(NamedTuple):
    reason: str
    may_pass: bool = False


class Moved(NamedTuple):
    url: str


Fetched = Exchange | Moved | Lack


class Answerer:
    """For one page. `fetch` is called for one request at a time."""

    def __init__(self, settings: RenderSettings, choice: Choice, address: str, fetch: Callable[[Ask], Fetched]) -> None:
        self.lacks: dict[str, Lack] = {}  # by URL
        self._max_requests = settings.max_requests
        self._skipping = choice.skipping
        self._is_public_page = _is_public(address)
        self._fetch = fetch
        self._asked: set[tuple[object, ...]] = set()
        self._unanswered: set[str] = set()
        self._turn = Semaphore()

    def __call__(self, ask: Ask) -> Answer | None:
        if self._skipping(ask.url):
            return None
        if ask[1:] not in self._asked and len(self._asked) >= self._max_requests:
            self.lacks["further requests"] = Lack("render.max_requests")
            return None
        self._asked.add(ask[1:])
        with self._turn:
            # Even a refusal takes a host's turn and stops the page's clock, so a page that polls would never end.
            fetched = None if ask.url in self._unanswered else self._follow(ask)
        if fetched is None:
            return None
        if isinstance(fetched, Lack):
            self._unanswered.add(ask.url)
            self.lacks[ask.url] = fetched
            return None
        if fetched.status >= 400:
            self.lacks[ask.url] = Lack(f"http_{fetched.status}")
        headers = ((name.lower(), value) for name, value in fetched.headers if (name + value).isprintable())
        return Answer(fetched.status, tuple(h for h in headers if h[0].startswith(_PASSED_ON)), fetched.body)

    def in_words(self, rendering: Rendering) -> str:
        """For the page's row."""
        if rendering.html is None:
            return f"not rendered: {rendering.failure}"
        named = [f"{url[:_SHOWN_URL]} ({lack.reason})" for url, lack in self.lacks.items()]
        more = f" and {len(named) - _LACKS_NAMED} more" if len(named) > _LACKS_NAMED else ""
        without = f" without {', '.join(named[:_LACKS_NAMED])}{more}" if named else ""
        return f"rendered{without}" + (f", until {rendering.failure}" if rendering.failure else "")

    def _follow(self, ask: Ask) -> Exchange | Lack:
        """The browser sees no redirect, since it would follow one without asking."""
        for _ in range(1 + _MAX_REDIRECTS):
            fetched = self._fetch(ask)
            if not isinstance(fetched, Moved):
                return fetched if isinstance(fetched, Lack) else self._objection(fetched) or fetched
            if self._skipping(fetched.url):
                return Lack("render.skip")
            headers = ask.headers if origin_of(fetched.url) == origin_of(ask.url) else ()
            ask = ask._replace(url=fetched.url, headers=headers)
        return Lack("too many redirects")

    def _objection(self, exchange: Exchange) -> Lack | None:
        # It could send what it has read to its own host.
        if self._is_public_page and not _is_public(exchange.address):
            return Lack("a public page may not read a private address")
        if exchange.truncated:
            return Lack("larger than max_bytes") if exchange.truncated == "length" else Lack("broke off", may_pass=True)
        return Lack(f"http_{exchange.status}") if 300 <= exchange.status < 400 else None
