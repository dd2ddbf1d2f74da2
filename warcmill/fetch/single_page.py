"""One page outside any crawl: fetched under a crawl's manners or read from a file, and then read as a crawl would."""

import gzip
import mimetypes
import zlib
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from warcmill.config import url_policy
from warcmill.config.settings import Settings
from warcmill.errors import UsageError, WarcmillError
from warcmill.extract import items_of
from warcmill.fetch.guest import Guest
from warcmill.fetch.page_reader import PageReader, Reading, Response
from warcmill.fetch.parser_process import reader_settings
from warcmill.fetch.target import location_of
from warcmill.parse import ParsedPage, is_html, sniff_type
from warcmill.parse.charset import decode
from warcmill.parse.documents import is_document
from warcmill.parse.documents.apart import read_document
from warcmill.parse.licence import find_licence
from warcmill.parse.main_text import main_text
from warcmill.records import LinkKind
from warcmill.textfiles import read_text_file
from warcmill.urls import UrlRules

if TYPE_CHECKING:
    from warcmill.fetch.rendering.guest_browser import GuestBrowser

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


def fetch_page(settings: Settings, url: str) -> SinglePage:
    """Raises WarcmillError, with the reason, where a crawl would not have got the page either."""
    return fetch_pages(settings, [url])[0]


def fetch_pages(settings: Settings, urls: list[str], opted_out: frozenset[str] = frozenset()) -> list[SinglePage]:
    """With the delays kept between them."""
    if not urls:
        return []
    with closing(Guest(settings, opted_out)) as guest, ExitStack() as cleanup:
        browser = None
        if settings.render.is_on:
            from warcmill.fetch.rendering.guest_browser import GuestBrowser

            browser = cleanup.enter_context(closing(GuestBrowser(settings, _url_rules(settings), guest)))
        return [_fetch(guest, browser, settings, url) for url in urls]


def _fetch(guest: Guest, browser: "GuestBrowser | None", settings: Settings, url: str) -> SinglePage:
    visited: list[str] = []
    while len(visited) <= settings.fetch.max_redirects and visited.count(url) < 2:
        exchange, site_signal = guest.get_page(url)
        if (location := location_of(exchange)) is None:
            declared = "application/octet-stream" if exchange.still_encoded else exchange.header("content-type")
            key, body = url_policy.normaliser(settings).normalise(url), exchange.body
            response = Response(url, key, sniff_type(declared, body), exchange.headers, body, site_signal)
            response, rendering = browser.show(response, exchange) if browser else (response, None)
            return SinglePage(response, exchange.status, exchange.truncated, tuple(visited), rendering)
        visited.append(url)
        url = location
    raise WarcmillError(f"{visited[0]} redirects in a loop or more often than fetch.max_redirects, last to {url}")


def describe(settings: Settings, single: SinglePage, *, thorough: bool = False) -> dict[str, Any]:
    response = single.response
    model = settings.focus.model and read_text_file(Path(settings.focus.model), "focus model")
    reader = PageReader(reader_settings(settings, model))
    parsed = _parse(settings, reader, response)
    reading = reader.reading_of(response, parsed) if parsed else reader.read(response)
    rules = _url_rules(settings)
    return {
        "url": response.url,
        "status": single.status,
        "redirects": list(single.redirects),
        "type": response.mime,
        "bytes": len(response.body),
        "truncated": single.truncated,
        "rendering": single.rendering,
        "excluded_by": rules.check(response.key),
        **_content(parsed or ParsedPage(), reading),
        **_for_a_corpus(response, parsed, thorough),
        "items": _items(response),
        "links": _links(reading, rules),
    }


def _url_rules(settings: Settings) -> UrlRules:
    files = {Path(path).name: read_text_file(Path(path), "rule file") for path in settings.rules.files}
    return url_policy.url_rules(settings, files)


def _parse(settings: Settings, reader: PageReader, response: Response) -> ParsedPage | None:
    """None for a sitemap or feed too, even one in plain text."""
    parse, mime = settings.parse, response.mime
    if not (parse.documents and is_document(mime)) or mime in parse.plugins:
        return reader.parse(response)
    if mime == "text/plain" and reader.read(response).kind:
        return None
    return read_document(mime, response.body, response.content_type, parse.timeout)


def _content(page: ParsedPage, reading: Reading) -> dict[str, Any]:
    """Everything that is taken from the body, but for its links."""
    return {
        "title": page.title,
        "charset": reading.charset,
        "language": page.languages[0].code if page.languages else None,
        "languages": [language.code for language in page.languages],
        "canonical": reading.canonical,
        "signals": reading.signals.split("; ") if reading.signals else [],
        "topic": reading.topic,
        "meta": dict(reversed(page.metas)),  # the first of a name counts
        "text": page.text,
        "parse_error": reading.error,
    }


def _for_a_corpus(response: Response, page: ParsedPage | None, thorough: bool) -> dict[str, Any]:
    """What export would make of the page. The crawl itself does not spend time on it."""
    if not is_html(response.mime):
        return {"main_text": page.text if page else "", "licence": None}
    licence = find_licence(response.body, content_type=response.content_type)
    text = main_text(response.body, thorough, content_type=response.content_type)
    return {"main_text": text, "licence": licence.id if licence else None}


def html_of(response: Response) -> str:
    """Empty if it is no HTML."""
    return decode(response.body, response.content_type).utf8.decode(errors="replace") if is_html(response.mime) else ""


def _items(response: Response) -> list[dict[str, Any]]:
    return items_of(html, response.url) if (html := html_of(response)) else []


def _links(reading: Reading, rules: UrlRules) -> list[dict[str, Any]]:
    kinds = reading.links.kinds
    return [
        {"url": url, "anchor": anchor, "kind": kinds.get(url, LinkKind.LINK.value), "excluded_by": rules.check(url)}
        for url, anchor in reading.links.anchors.items()
    ]
