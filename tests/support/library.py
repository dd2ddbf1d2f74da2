"""A small site that is crawled into two collections, for the tests of what reads an archive."""

import time
from functools import cache

from tests.support.crawling import open_driver
from warcmill.cli.demo import LoopbackWeb, Reply, html, redirect, static_site, text
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.dedup import dedup
from warcmill.jobs.index import index

ENGLISH = "The harbour was quiet that morning, and the fishermen mended their nets while the tide went out. " * 4
GERMAN = "Der Hafen war an diesem Morgen still, und die Fischer flickten ihre Netze, während die Flut zurückging. " * 4
PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
LICENCE = '<a rel="license" href="https://creativecommons.org/licenses/by-sa/4.0/">CC BY-SA</a>'
TABLE = "<table><tr><th>Boat<th>Catch<tr><td>Gull<td>12</table>"
SERVER = ("Server", "nginx/1.27")


def article(title, prose, head="", foot="", headers=()):
    menu = '<nav><a href="/">Front page</a></nav>'
    body = f"<article><h1>{title}</h1><p>{title}. {prose}</p></article>"
    return html(f"<title>{title}</title>{head}{menu}{body}<footer>Imprint {foot}</footer>", headers=headers)


def sites():
    pages = {
        "/harbour": [article("Harbour", ENGLISH, foot=LICENCE, headers=[("ETag", '"1"')]), Reply(304)],
        "/news": [article("Monday", ENGLISH[::-1].lower()), article("Tuesday", "Bread costs more than it did. " * 9)],
        "/docs": redirect("/docs/"),
        "/docs/": article(
            "Docs", "Every boat must carry a lamp and a bell, says the new rule of the port. " * 5 + TABLE
        ),
        "/hidden": article("Hidden", "Nobody should find this page. " * 9, '<meta name="robots" content="noindex">'),
        "/no-ai": article("Ours", "Machines may not learn from this. " * 9, headers=[("X-Robots-Tag", "noai")]),
        "/withdrawn": [article("Withdrawn", "This offer ends on the last day of the month. " * 9), text("Gone", 410)],
        "/bell": text("ring\x07 \x1b]0;title\x07 \u009b31m\n"),
        "/boat.png": text(PICTURE, content_type="image/png"),
    }
    front = "".join(f'<a href="{target}">{target}</a> ' for target in [*pages, "/missing"])
    robots = text("User-agent: *\nAllow: /\n", headers=[SERVER])
    trains = "Trains leave the valley station every second hour. " * 8
    other = article("Other", trains, foot='<a href="/copy">Copy</a>', headers=[("Content-Signal", "ai-train=no")])
    return {
        "port.test": static_site(pages | {"/": html(f"<title>Port</title>{front}"), "/robots.txt": robots}),
        "de.port.test": static_site({"/": article("Hafen", GERMAN), "/robots.txt": robots}),
        "other.test": static_site({"/": other, "/copy": other}),
    }


class Library:
    """Collection `first` has all. In `second`, /news has changed, /withdrawn is gone, the rest are revisits."""

    def __init__(self, location):
        self.location = str(location)
        choices = {"rounds": 1, "recrawl.interval": 1, "recrawl.adaptive": False, "discovery.sitemaps": False}
        with LoopbackWeb(sites()) as web:
            self.url = web.url
            for collection, wait in ("first", 0), ("second", 2):
                time.sleep(wait)  # until every page is due again
                self.driver = open_driver(location, web, choices | {"collection": collection})
                crawl_loop(self.driver, web.seeds)
                index(self.driver)
        dedup(self.driver)
        self.store = self.driver.crawl.store


@cache
def _built(folder):
    return Library(folder / "library")


def shared_library(tmp_path_factory):
    """One for all the test modules of a process. A test that changes the crawl must work on a copy."""
    return _built(tmp_path_factory.getbasetemp())
