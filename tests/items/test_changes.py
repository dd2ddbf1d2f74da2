"""Two real crawls of many shops. Something else happens to each, and each is judged by itself."""

from collections import defaultdict
from itertools import product

import pytest

from tests.support.crawling import open_driver, run_crawl
from tests.support.shops import MARKUPS, RULES, SHAPES, Shop
from tests.support.webs import BRISK, let_time_pass
from warcmill.cli.demo import LoopbackWeb, Reply, html, redirect, text
from warcmill.items import saved_rules
from warcmill.jobs.extract import extract
from warcmill.reports.items.changes import changes

KINDS = [f"{markup}-{shape}" for markup, shape in product(MARKUPS, SHAPES)]
HOURS = (
    "<title>{0}</title><h1>{0}</h1><p>Welcome.</p><div><h2>Opening hours</h2><p>Mon-Fri 9:00-{1}, Sat closed</p></div>"
)
LINKS = '<a href="/menu">Menu</a>'


def reprice(shop):
    shop.reprice("kettle", "29.90")
    shop.reprice("toaster", "44.00")
    shop.reprice("grinder", "44.00")


def restock(shop):
    del shop.products["whisk"]
    shop.products["ladle"] = "Steel Soup Ladle", "12.00"


def redesign(shop):
    shop.is_redesigned = True


def answering(replies):
    return lambda shop: shop.replies.update(replies)


def move_kettle(shop):
    shop.products["kettle-2"] = shop.products.pop("kettle")[0], "30.00"
    shop.replies["/p/kettle"] = redirect("/p/kettle-2")


def cafe(closing):
    return {"/": html(HOURS.format("Café", closing) + LINKS), "/menu": html(HOURS.format("Menu", closing))}


BROKEN_OFF = Reply(wire=[b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 9999\r\n\r\n<h1>Kitchen"])
EVENTS = {
    **{f"{kind}.{event.__name__}": event for kind in KINDS for event in (reprice, restock, redesign)},
    "none-both.busy": answering({"*": text("Busy", 503)}),
    "none-both.blocked": answering({"*": text("Forbidden", 403)}),
    "none-both.vanished": answering({"*": text("Not found", 404)}),
    "none-both.maintenance": answering({"*": html("<title>Sorry</title><h1>Back soon</h1>")}),
    "none-both.checked": answering({"/p/kettle": html("<title>Just a moment...</title>")}),
    "none-both.walled": answering({"*": redirect("/login"), "/login": html("<h1>Sign in</h1>")}),
    "none-both.robots": answering({"/robots.txt": text("User-agent: *\nDisallow: /\n")}),
    "none-both.robotsdown": answering({"/robots.txt": text("Busy", 503)}),
    "none-listing.cut": answering({"*": BROKEN_OFF}),
    "json-ld-paged.half": answering({"/?page=2": text("Oops", 500)}),
    "none-both.moved": move_kettle,
    "none-both.about": lambda shop: setattr(shop, "about", "We are moving to Mill Lane in the autumn."),
    "none-both.closed": answering({"/about": text("Gone", 410)}),
    "none-both.hours": answering(cafe("18:00")),
    "none-both.dns": lambda shop: None,
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shops")
    # Each is a registered domain of its own.
    names = {name: f"{name.replace('.', '-')}.test" for name in EVENTS}
    shops = {name: Shop(*name.partition(".")[0].rsplit("-", 1)) for name in EVENTS}
    shops["none-both.hours"].replies = cafe("17:00")
    with LoopbackWeb({names[name]: shop for name, shop in shops.items()}) as web, pytest.MonkeyPatch.context() as patch:
        run_crawl(folder, web, BRISK)
        for name, shop in shops.items():
            shop.visit += 1
            EVENTS[name](shop)
        del web.addresses[names["none-both.dns"]]
        let_time_pass(patch, 7 * 86_400)
        run_crawl(folder, web, BRISK | {"rounds": 3}, seeds=[], recrawl=True)
        driver = open_driver(folder, web)
        saved_rules.save(driver.crawl.store, "shops", RULES)
        extract(driver)
        report = changes(driver.crawl)
    by_host = defaultdict(lambda: ([], []))
    for change in report["changes"]:
        row = tuple(change[key] for key in ("change", "type", "name", "field", "old", "new"))
        by_host[change["site"].partition(":")[0]][0].append(row)
    for warning in report["warnings"]:
        by_host[warning["site"].partition(":")[0]][1].append((warning["warning"], warning["reason"]))
    return {name: by_host[host] for name, host in names.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_three_new_prices_are_three_changes(found, kind):
    assert found[f"{kind}.reprice"] == (
        [
            ("changed", "product", "Burr Coffee Grinder", "price", "49.00", "44.00"),
            ("changed", "product", "Copper Kettle 1.7 L", "price", "34.50", "29.90"),
            ("changed", "product", "Retro Toaster Duo", "price", "49.00", "44.00"),
        ],
        [],
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_product_comes_and_one_goes(found, kind):
    assert found[f"{kind}.restock"] == (
        [
            ("removed", "product", "Balloon Whisk", "price", "7.25", None),
            ("added", "product", "Steel Soup Ladle", "price", None, "12.00"),
        ],
        [],
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_redesign_is_one_warning(found, kind):
    changed, warnings = found[f"{kind}.redesign"]
    assert (changed, [word for word, _ in warnings]) == ([], ["redesigned"])
    assert ("no longer match" in warnings[0][1]) == kind.startswith("taught")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("none-both.busy", "HTTP 503"),
        ("none-both.blocked", "HTTP 403"),
        ("none-both.vanished", "every page is gone"),
        ("none-both.maintenance", "the same text"),
        ("none-both.checked", "Just a moment"),
        ("none-both.walled", "/login"),
        ("none-both.robots", "Disallow: /"),
        ("none-both.robotsdown", "robots.txt: HTTP 503"),
        ("none-both.dns", "not in DNS"),
        ("none-listing.cut", "broke off"),
        ("json-ld-paged.half", "HTTP 500"),
    ],
)
def test_what_cannot_be_read_is_a_warning_and_no_change(found, name, reason):
    changed, [(word, said)] = found[name]
    assert (changed, word) == ([], "unreadable")
    assert reason in said


def test_a_moved_page_is_compared_with_its_new_address(found):
    assert found["none-both.moved"] == ([("changed", "product", "Copper Kettle 1.7 L", "price", "34.50", "30.00")], [])


def test_a_page_with_no_items_gives_its_old_and_new_lines(found):
    old, new = "We have sold pots and pans in this town for forty years.", "We are moving to Mill Lane in the autumn."
    assert found["none-both.about"] == ([("changed", "page", "About us | Shop", "text", old, new)], [])
    assert found["none-both.closed"] == ([("removed", "page", "About us | Shop", None, None, None)], [])


def test_hours_on_every_page_change_once(found):
    changed, warnings = found["none-both.hours"]
    days = "monday", "tuesday", "wednesday", "thursday", "friday"
    old, new = ({day: [hours] for day in days} for hours in ("09:00-17:00", "09:00-18:00"))
    assert [row[3:] for row in changed] == [("opening_hours", old, new)]
    assert not warnings
