"""A crawl's pages to teach on, and what a taught rule gives on them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import pyarrow.compute as pc

from warcmill.archive.bulk_reader import LOCATION_COLUMNS, read_locations
from warcmill.config.url_policy import normaliser
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb
from warcmill.items.rules import Rule, write_rules
from warcmill.items.rules.applying import items_by
from warcmill.items.rules.dom import Dom
from warcmill.records import CaptureLocation
from warcmill.reports.lookup import Lookup, Row, first_row
from warcmill.urls import host_of

KNOWN_FIELDS = (
    *("name", "price", "currency", "sku", "availability", "brand", "gtin", "mpn", "id", "url", "image"),
    *("title", "headline", "author", "published", "description", "telephone", "address", "opening_hours"),
)
_TRIED = 12  # other pages
_MAX_NEIGHBOURS = 100
_MAX_REDIRECTS = 5


def field_named(typed: str) -> str:
    """Turn a typed name into a field's: `Price` becomes `price`, and `Delivery time` becomes `delivery_time`."""
    words = typed.split()
    name = "_".join(words)
    return name.lower() if len(words) > 1 or name.lower() in KNOWN_FIELDS else name


class Html(NamedTuple):
    """A page's URL and markup."""

    url: str
    html: str


class ArchivedPages:
    """Reads the last capture of a crawl's pages, as `extract` does."""

    def __init__(self, crawl: Crawl) -> None:
        self._store, self._normalise = crawl.store, normaliser(crawl.settings).normalise
        self._lookup = Lookup(crawl.store, CrawlDb(crawl.store).head())

    def get(self, url: str) -> Html | None:
        """Return the page at a URL, following redirects."""
        for _ in range(_MAX_REDIRECTS):
            row = first_row(self._lookup.url(self._normalise(url)))
            if not row or not row["redirect_to"]:
                return self._read(row) if row and row["capture_file"] else None
            url = row["redirect_to"]
        return None

    def _of_host(self, url: str) -> list[Row]:
        """The URL and place of each of its host's archived pages."""
        rows = self._lookup.of_hosts("urls", [host_of(url)])
        is_page = pc.field("capture_file").is_valid() & pc.field("kind").is_null() & (pc.field("state") == "fetched")
        is_html = pc.match_substring(pc.field("mime"), "html")
        return rows.filter(is_page & is_html).select(["url", *LOCATION_COLUMNS]).to_pylist()

    def others_for(self, rule: Rule, examples: Sequence[str]) -> Iterator[Html]:
        """Yield a sample of the other pages that a rule applies to, as deep as an example if there are any."""
        depths = {url.count("/") for url in examples}
        rows = [row for row in self._of_host(examples[0]) if rule.fits(row["url"]) and row["url"] not in examples]
        alike = [row for row in rows if row["url"].count("/") in depths] or rows
        return filter(None, map(self._read, alike[:: max(1, len(alike) // _TRIED)]))

    def neighbours(self, url: str) -> Iterator[Html]:
        """Yield some pages of the same host, first those in the same folder and those as deep."""
        folder = url.rstrip("/").rpartition("/")[0] + "/"
        rows = self._of_host(url)
        rows.sort(key=lambda row: (not row["url"].startswith(folder), row["url"].count("/") != url.count("/")))
        return filter(None, map(self._read, rows[:_MAX_NEIGHBOURS]))

    def _read(self, row: Row) -> Html | None:
        place = CaptureLocation(*(row[name] for name in LOCATION_COLUMNS))
        pages = [Html(row["url"], record.html) for _, record in read_locations(self._store.open, [place])]
        return next((page for page in pages if page.html), None)


def trial(rules: Sequence[Rule], examples: Sequence[Html], archive: ArchivedPages | None) -> dict[str, Any]:
    """Report the items that each rule finds on the examples, and on a sample of other archived pages."""

    def results(rule: Rule, pages: Iterable[Html]) -> list[dict[str, Any]]:
        return [{"url": url, "items": items_by(rule, Dom(html, url))} for url, html in pages]

    urls = [page.url for page in examples]
    return {
        "toml": write_rules(rules),
        "rules": [
            {
                "name": rule.name,
                "url": list(rule.urls),
                "listing": bool(rule.each),
                "fields": {field.name: field.type for field in rule.fields},
                "examples": results(rule, examples),
                "others": results(rule, islice(archive.others_for(rule, urls), _TRIED) if archive else ()),
            }
            for rule in rules
        ],
    }
