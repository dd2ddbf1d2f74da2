"""The small web behind the stored crawls, and the way to store one more.

When FORMAT is raised, run `python -m tests.formats.stored_crawl` once. An archive here is never made again or edited.
"""

import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

from tests.support.crawling import open_driver, run_crawl
from warcmill.cli.demo import LoopbackWeb, html, links, redirect, static_site, text
from warcmill.crawldb import optouts
from warcmill.crawldb.manifest import FORMAT
from warcmill.items import saved_rules
from warcmill.jobs import compact
from warcmill.jobs.extract import extract
from warcmill.jobs.generate import generate
from warcmill.jobs.inject import inject
from warcmill.jobs.rank import rank

FOLDER = Path(__file__).parent
# It is part of the stored URLs, and lies below the ports that a system hands out.
PORT = 18471
STORY = "<title>The tide</title><p>The tide comes in twice a day, and leaves its weed along the harbour wall.</p>"
_RULE = '[[rule]]\nname = "kettle"\nurl = "shop.test*/kettle"\ntype = "product"\nfields = { name = "b", price = "i" }\n'


def sites(price):
    news = {
        "/robots.txt": text("User-agent: *\nDisallow: /private\n"),
        "/": links("/story", "/copy", "/old", "/missing", "/private", "/print/story", "http://shop.test:{port}/"),
        "/story": html(STORY),
        "/copy": html(STORY),
        "/old": redirect("/story"),
    }
    shop = {"/": links("/kettle"), "/kettle": html(f"<title>Kettle</title><b>Kettle</b> <i>{price}</i>")}
    pages_of = {"news.test": news, "shop.test": shop, "late.test": {"/": html("<p>Late")}, "shy.test": {"/": links()}}
    return {host: static_site(pages) for host, pages in pages_of.items()}


def small_web(price):
    return LoopbackWeb(sites(price), port=PORT)


def _crawl(location):
    """Two collections with every stage run, and a segment that waits for its fetch."""
    Path("filter.txt").write_text("-/print/\n+.\n")
    choices = {"rules.files": ["filter.txt"], "auto.dedup": True, "auto.index": True, "discovery.sitemaps": True}
    with small_web("10.00") as web:
        store = run_crawl(location, web, choices | {"collection": "first"}, web.seeds[:2]).store
    saved_rules.save(store, "kettle", _RULE)
    optouts.add(store, "shy.test", "asked by mail")
    with small_web("12.00") as web:
        run_crawl(location, web, choices | {"collection": "second"}, [], recrawl=True)
        driver = open_driver(location, web, choices)
        rank(driver)
        extract(driver)
        inject(driver, web.seeds[2:])
        generate(driver)


def _anonymous(entry):
    """Leases name the machine."""
    entry.uname = entry.gname = ""
    return None if entry.name.startswith("crawl/leases") else entry


if __name__ == "__main__":
    compact.MIN_RECEIPTS = 1  # or a crawl this small would have no compacted logs
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        _crawl("crawl")
        for file in Path("crawl").rglob("*.json"):
            file.write_text(file.read_text().replace(str(Path.cwd()), "/elsewhere"))
        with tarfile.open(FOLDER / f"format-{FORMAT}.tar.xz", "x:xz") as archive:
            archive.add("crawl", filter=_anonymous)
