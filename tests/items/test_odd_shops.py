"""Comparisons of two visits, with no crawl: shops that are written in the plainest and oddest ways."""

import json
import random
from datetime import datetime, timedelta
from email.message import Message
from itertools import product

import pytest

from warcmill.archive.record import Record
from warcmill.items.changes import History, compare_site
from warcmill.items.page import PageReader
from warcmill.items.recipe import Recipe

THEN = datetime(2027, 1, 1)
NOW = THEN + timedelta(days=7)
NAMES = "Oak Chair", "Pine Table", "Brass Lamp", "Wool Rug", "Widget 1", "Widget 12"
ROWS = {
    "bare": "<li>{link} ${price}</li>",
    "dash": "<p>{name} - {price} EUR</p>",
    "card": '<div class="item">{link}<div class="price">£{price}</div><button>Add to cart</button></div>',
    "terms": "<dt>{name}</dt><dd>{price} kr</dd>",
    "numbers": "<tr><td>{link}</td><td>{price}</td></tr>",
    "links": "<li>{link}</li>",
}
FRAMES = {"bare": "<ul>{}</ul>", "links": "<ul>{}</ul>", "terms": "<dl>{}</dl>", "numbers": "<table>{}</table>"}
DETAILS = {
    "none": "",
    "bare": "<h1>{name}</h1><p>${price}</p>",
    "label": "<h2>{name}</h2><div>Price: {price} EUR</div><p>In stock</p>",
    "prose": "<h1>{name}</h1><p>This fine piece can be yours for just ${price} while stocks last.</p>",
}
ADVERTS = (
    '<div class="ad">{}</div>',
    "<aside>{}</aside>",
    '<div id="banner"><a href="http://ads.invalid/">{}</a></div>',
    "<p>Advertisement: {}</p>",
    '<div class="promo"><b>{}</b></div>',
    '<a href="http://ads.invalid/x">{}</a>',
)


def page_of(url, body):
    headers = Message()
    headers["Content-Type"] = "text/html; charset=utf-8"
    return PageReader(Recipe([], (), True, "warcmill"))(url, Record(url, 200, headers, Message(), body.encode(), ""))


def compared(before, after):
    def history(path):
        url = f"http://shop.test{path}"
        old, new = page_of(url, before[path]), page_of(url, after[path])
        return History(url, True, None, THEN, THEN, NOW, NOW, "read", "read", NOW, None, None, old, THEN, new, NOW)

    return compare_site(map(history, before), THEN)


def shop(row, detail, advert, prices, chance):
    def page(title, body):
        pitch = f"{chance.choice(['Fast loans', 'Free spins', 'Cheap flights'])} from ${chance.randrange(2, 500)}"
        stamp = f"<small>Last updated: 2027-01-{chance.randrange(10, 29)} 10:{chance.randrange(10, 60)}</small>"
        return f"<html><head><title>{title}</title></head><body>{advert.format(pitch)}{body}{stamp}</body></html>"

    facts = [{"name": n, "price": p, "link": f'<a href="/p/{i}">{n}</a>'} for i, (n, p) in enumerate(prices.items())]
    rows = "".join(ROWS[row].format_map(fact) for fact in chance.sample(facts, len(facts)))
    pages = {"/": page("Shop", "<h1>Our range</h1>" + FRAMES.get(row, "<div>{}</div>").format(rows))}
    return pages | {
        f"/p/{i}": page(f["name"], DETAILS[detail].format_map(f)) for i, f in enumerate(facts) if DETAILS[detail]
    }


@pytest.mark.parametrize(("row", "detail"), [pair for pair in product(ROWS, DETAILS) if pair != ("links", "none")])
def test_only_prices_count_and_each_once(row, detail):
    for seed, advert in enumerate(ADVERTS):
        chance = random.Random(f"{row}{detail}{seed}")
        old = {name: f"{chance.choice([20, 20, 35, 48, 120])}.50" for name in NAMES}
        new = old | {name: f"{float(old[name]) - 3:.2f}" for name in chance.sample(NAMES, 3)}
        before = shop(row, detail, advert, old, chance)
        assert compared(before, shop(row, detail, advert, old, chance))[:2] == ([], []), advert
        changes, warnings, _ = compared(before, shop(row, detail, advert, new, chance))
        assert (len(changes), warnings) == (3, []), (advert, changes)
        for name in (name for name in NAMES if old[name] != new[name]):
            about = [change for change in changes if name in f"{change.name} {change.old}"]
            assert any(old[name] in change.old and new[name] in change.new for change in about), (advert, changes)


def test_the_sizes_of_one_shirt_change_once():
    def shirt(price):
        sizes = [{"@type": "Product", "name": "Shirt", "sku": size, "offers": {"price": price}} for size in "SML"]
        data = json.dumps([sizes[0], {"@type": "ItemList", "itemListElement": sizes[1:]}])
        return {"/": f'<title>Shirt</title><h1>Shirt</h1><script type="application/ld+json">{data}</script>'}

    assert [item.type for item in page_of("http://shop.test/", shirt("19.9")["/"]).items].count("product") == 3
    assert compared(shirt("19.9"), shirt("19.90")).changes == []
    assert [change.new for change in compared(shirt("19.9"), shirt("21.00")).changes] == ["21.00"]


def test_a_page_that_only_ticks_or_shuffles_has_not_changed():
    def blog(order, views):
        posts = "".join(f"<li>Notes on {topic}</li>" for topic in order)
        return f"<title>Blog</title><h1>Blog</h1><ul>{posts}</ul><p>{views} views</p>"

    before = {"/": blog(["tea", "jam"], 3), "/2": blog(["figs", "oats"], 4)}
    assert compared(before, {"/": blog(["oats", "tea"], 9), "/2": blog(["jam", "figs"], 8)}).changes == []
    [change] = compared(before, {"/": blog(["rye", "tea"], 9), "/2": blog(["jam", "figs", "oats"], 8)}).changes
    assert (change.old, change.new) == (None, "Notes on rye")
