"""Turns the links that a user clicks on into a pattern for rules.exclude that keeps the other links out."""

from typing import Any

import pyarrow.compute as pc

from warcmill.config.url_policy import normaliser
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb
from warcmill.items.rules.dom import Dom
from warcmill.items.teach.following import shapes_in, with_links, without_links
from warcmill.jobs.driver import Driver
from warcmill.jobs.refilter import refilter
from warcmill.reports.explain import explain
from warcmill.reports.items.teaching import Html
from warcmill.reports.lookup import Lookup
from warcmill.server.context import ServedCrawl
from warcmill.spark.engine import InlineEngine
from warcmill.urls import UrlRules, host_of, origin_of, resolve

_MAX_REFILTERED = 500_000  # URLs. More are a job for Spark.
_MAX_PREVIEWED = 20_000
_MAX_SEEDS = 100


def links_of(page: Html) -> dict[int, str]:
    """Return a page's links to its own host, by the number of their element."""
    dom, site = Dom(page.html, page.url), _site(page.url)
    hrefs = ((number, each.get("href")) for number, each in enumerate(dom.root.iter()) if each.tag == "a")
    return {number: url for number, href in hrefs if href and (url := resolve(href, dom.base)) and _site(url) == site}


def is_limited(crawl: Crawl, url: str) -> bool:
    """Tell whether such a pattern is already saved for the URL's host."""
    return bool(shapes_in(crawl.settings.rules.exclude, url))


def preview(crawl: Crawl, page: Html, links: list[str]) -> dict[str, Any]:
    """Report which known URLs would be followed and which left out."""
    normalise, exclude = normaliser(crawl.settings).normalise, _exclude(crawl, page, links)
    check = UrlRules(exclude=exclude).check
    known = _rows(crawl, page.url)["url"][:_MAX_PREVIEWED].to_pylist()
    return {
        "following": {
            "followed": [url for url in known if not check(url)],
            "left": [url for url in known if check(url)],
            "pattern": exclude[-1],
        },
        "marked": [number for number, url in links_of(page).items() if not check(normalise(url))],
    }


def save(site: ServedCrawl, page: Html, links: list[str]) -> dict[str, Any]:
    """Save the pattern, and refilter a small CrawlDB. With no links, the host's pattern is removed."""
    crawl = site.as_saved()
    crawl = Crawl.open(site.store.location, crawl.choices | {"rules.exclude": _exclude(crawl, page, links)})
    crawl.url_rules()
    crawl.save_settings()
    is_small = CrawlDb(site.store).head().rows("urls") <= _MAX_REFILTERED
    refiltered = refilter(Driver(crawl, InlineEngine())) if is_small else None
    return {"exclude": list(crawl.settings.rules.exclude), "refiltered": refiltered}


def _exclude(crawl: Crawl, page: Html, links: list[str]) -> list[str]:
    exclude = crawl.settings.rules.exclude
    if not links:
        return without_links(exclude, page.url)
    # The seeds and the way from them stay in, or no later fetch would find new links.
    seeds = _rows(crawl, page.url).filter((pc.field("depth") == 0) & pc.field("kind").is_null())
    ways_in = [*explain(crawl, page.url)["path"], *seeds["url"][:_MAX_SEEDS].to_pylist()]
    return with_links(exclude, page.url, map(normaliser(crawl.settings).normalise, links), ways_in)


def _rows(crawl: Crawl, url: str) -> Any:
    return Lookup(crawl.store, CrawlDb(crawl.store).head()).of_hosts("urls", [host_of(url)])


def _site(url: str) -> str:
    return origin_of(url).partition("://")[2]
