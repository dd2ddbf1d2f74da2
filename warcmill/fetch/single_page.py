"""One page outside any crawl: fetched as politely as in a crawl, or read from a file."""

import gzip
import mimetypes
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from warcmill.config import url_policy
from warcmill.config.settings import Settings
from warcmill.errors import UsageError, WarcmillError
from warcmill.fetch.parsing.page_parser import Response
from warcmill.fetch.results import location_of
from warcmill.fetch.standalone import NoServer, StandaloneFetcher
from warcmill.fetch.task_group import TaskGroup
from warcmill.parse import is_html, sniff_type
from warcmill.parse.html.tree import markup_of
from warcmill.parse.seeds.seed import Seed, www_guess

if TYPE_CHECKING:
    from warcmill.fetch.render.standalone import StandaloneRenderer

_GZIP_MAGIC = b"\x1f\x8b"


class SinglePage(NamedTuple):
    """A page's response, and how it was obtained."""

    response: Response
    status: int | None = None  # None for a file
    truncated: str | None = None
    redirects: tuple[str, ...] = ()  # the URLs that led here
    rendering: str | None = None  # how it went, if the settings ask for any
    block: str | None = None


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


def fetch_pages(settings: Settings, seeds: list[Seed], opted_out: frozenset[str] = frozenset()) -> list[SinglePage]:
    """Fetches pages one after another. Raises WarcmillError where a crawl would not have got a page either."""
    if not seeds:
        return []
    with TaskGroup() as tasks:
        fetcher, renderer = StandaloneFetcher(settings, tasks, opted_out, [seed.url for seed in seeds]), None
        if settings.renders:
            from warcmill.fetch.render.standalone import StandaloneRenderer

            renderer = tasks.closing(StandaloneRenderer(settings, fetcher))
        return [_first_to_answer(partial(_fetch, fetcher, renderer, settings), seed) for seed in seeds]


def _first_to_answer(fetch: Callable[[str], SinglePage], seed: Seed) -> SinglePage:
    """Tries a bare name as a crawl does. If no guess has a server, the error is that of the first."""
    guesses = [seed.url]
    if seed.bare:
        secure = filter(None, [seed.url, www_guess(seed.url)])
        guesses = [guess for one in secure for guess in (one, one.replace("https", "http", 1))]
    errors = []
    for url in guesses:
        try:
            return fetch(url)
        except NoServer as error:
            errors.append(error)
    raise errors[0]


def _fetch(
    fetcher: StandaloneFetcher, renderer: "StandaloneRenderer | None", settings: Settings, url: str
) -> SinglePage:
    visited: list[str] = []
    while len(visited) <= settings.fetch.max_redirects and visited.count(url) < 2:
        page = fetcher.fetch(url)
        exchange = page.exchange
        if exchange.url != url:  # The downloader has followed a redirect to another spelling.
            visited.append(url)
            url = exchange.url
        if exchange.block or (location := location_of(exchange)) is None:
            key = url_policy.normaliser(settings).normalise(url)
            response = Response(url, key, page.mime, exchange.headers, exchange.body, page.site_signals)
            response, rendering = (
                renderer.render(response, exchange) if renderer and not exchange.block else (response, None)
            )
            return SinglePage(response, exchange.status, exchange.truncated, tuple(visited), rendering, exchange.block)
        visited.append(url)
        url = location
        if page.reason == "redirect_loop":
            break
    raise WarcmillError(f"{visited[0]} redirects in a loop or more often than fetch.max_redirects, last to {url}")


def html_of(response: Response) -> str:
    """The decoded body, or "" if it is not HTML."""
    return markup_of(response.body, response.content_type) if is_html(response.mime) else ""
