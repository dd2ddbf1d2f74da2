"""One page outside any crawl: fetched under a crawl's manners or read from a file."""

import gzip
import mimetypes
import zlib
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from warcmill.config import url_policy
from warcmill.config.settings import Settings
from warcmill.errors import UsageError, WarcmillError
from warcmill.fetch.parsing.page_parser import Response
from warcmill.fetch.results import location_of, mime_of
from warcmill.fetch.standalone import Guest
from warcmill.parse import is_html, sniff_type
from warcmill.parse.charset import decode

if TYPE_CHECKING:
    from warcmill.fetch.render.standalone import GuestBrowser

_GZIP_MAGIC = b"\x1f\x8b"


class SinglePage(NamedTuple):
    response: Response
    status: int | None = None  # None for a file
    truncated: str | None = None
    redirects: tuple[str, ...] = ()  # the URLs that led here
    rendering: str | None = None  # how it went, if the settings ask for any


def load_page(settings: Settings, path: Path, url: str) -> SinglePage:
    """A saved page, gzipped or not, as if it had come from `url` with no headers."""
    try:
        with path.open("rb") as file:
            stream = gzip.open(file) if file.peek(2).startswith(_GZIP_MAGIC) else file  # noqa: SIM115
            body = stream.read(settings.max_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}. Check the file.") from None
    truncated, body = "length" if len(body) > settings.max_bytes else None, body[: settings.max_bytes]
    # Only a page is trusted to be what its name says: index.php and page.txt are often saved HTML too.
    is_named_html = mimetypes.guess_type(path.name)[0] == "text/html"
    mime = sniff_type("text/html" if is_named_html else None, body)
    return SinglePage(Response(url, url_policy.normaliser(settings).normalise(url), mime, [], body), None, truncated)


def fetch_pages(settings: Settings, urls: list[str], opted_out: frozenset[str] = frozenset()) -> list[SinglePage]:
    """With the delays kept between them. Raises WarcmillError where a crawl would not have got a page either."""
    if not urls:
        return []
    with closing(Guest(settings, opted_out)) as guest, ExitStack() as cleanup:
        browser = None
        if settings.render.is_on:
            from warcmill.fetch.render.standalone import GuestBrowser

            browser = cleanup.enter_context(closing(GuestBrowser(settings, url_policy.url_rules(settings), guest)))
        return [_fetch(guest, browser, settings, url) for url in urls]


def _fetch(guest: Guest, browser: "GuestBrowser | None", settings: Settings, url: str) -> SinglePage:
    visited: list[str] = []
    while len(visited) <= settings.fetch.max_redirects and visited.count(url) < 2:
        exchange, site_signal = guest.get_page(url)
        if (location := location_of(exchange)) is None:
            key = url_policy.normaliser(settings).normalise(url)
            response = Response(url, key, mime_of(exchange), exchange.headers, exchange.body, site_signal)
            response, rendering = browser.show(response, exchange) if browser else (response, None)
            return SinglePage(response, exchange.status, exchange.truncated, tuple(visited), rendering)
        visited.append(url)
        url = location
    raise WarcmillError(f"{visited[0]} redirects in a loop or more often than fetch.max_redirects, last to {url}")


def html_of(response: Response) -> str:
    """Empty if it is no HTML."""
    return decode(response.body, response.content_type).utf8.decode(errors="replace") if is_html(response.mime) else ""
