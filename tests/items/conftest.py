import shutil
from types import SimpleNamespace

import pytest

from tests.support.crawling import open_driver, run_crawl
from tests.support.inline_cli import command_line
from tests.support.shops import Shop
from tests.support.webs import BRISK
from warcmill.cli.demo import LoopbackWeb, html, static_site, text
from warcmill.jobs.extract import extract

TIMETABLE = '<title>Trains</title><table class="departures"><tr data-train="7"><td>Ely<td>9:15</table>'
PRODUCT = (
    '<title>Pot</title><script type="application/ld+json">{"@type": "Product", "sku": "007", "offers": {"price": 5}, '
    '"name": "=HYPERLINK(1)\\u001b[2J \\u003cscript>alert(1)\\u003c/script> Crème"}</script><a href="/timetable">t</a>'
    '<a href="/private">p</a>'
)


@pytest.fixture(scope="session")
def two_crawls(tmp_path_factory):
    """Adverts rotate, items are reordered, one site answers 503, one is redesigned, and three prices change."""
    folder = tmp_path_factory.mktemp("watch") / "crawl"
    shops = {
        "marked.test": Shop("json-ld", "both"),
        "plain.test": Shop("none", "listing"),
        "down.test": Shop("microdata", "listing"),
        "new.test": Shop("none", "listing"),
    }
    private = html('<meta name="robots" content="noarchive">' + PRODUCT.replace("007", "008"))
    odd = static_site({"/": html(PRODUCT), "/private": private, "/timetable": html(TIMETABLE)})
    with LoopbackWeb(shops | {"odd.test": odd}) as web:
        run_crawl(folder, web, BRISK)
        shutil.copytree(folder, folder.with_name("first"))
        for shop in shops.values():
            shop.visit += 1
        shops["marked.test"].reprice("kettle", "29.90")
        shops["marked.test"].reprice("whisk", "8.00")
        shops["plain.test"].reprice("scales", "17.50")
        shops["down.test"].replies["*"] = text("Busy", 503)
        shops["new.test"].is_redesigned = True
        run_crawl(folder, web, BRISK | {"rounds": 1}, seeds=[], recrawl=True)
    return SimpleNamespace(folder=folder, first=folder.with_name("first"), web=web)


@pytest.fixture(scope="session")
def extracted(two_crawls):
    folder = shutil.copytree(two_crawls.folder, two_crawls.folder.with_name("extracted"))
    extract(open_driver(folder, two_crawls.web))
    return folder


@pytest.fixture
def folder(extracted, tmp_path):
    return shutil.copytree(extracted, tmp_path / "crawl")


@pytest.fixture
def warcmill(folder, capsys):
    return command_line(capsys, folder)
