import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.products import always_in_stock, answers, f1
from warcmill.config.settings import Settings
from warcmill.fetch.single_page import load_page
from warcmill.items.extract import items_of
from warcmill.reports.inspect import describe

URL = "https://shop.example/kettle"


def json_ld(value):
    return f'<script type="application/ld+json">{value if isinstance(value, str) else json.dumps(value)}</script>'


def product(name, price, **more):
    return {"@type": "Product", "name": name, "offers": {"price": price, "priceCurrency": "EUR"}, **more}


def first(html, *fields):
    item = items_of(html, URL)[0]
    return tuple(item[field] for field in fields)


MARKUP = {
    "json-ld": json_ld("""/*<![CDATA[*/ {"@graph": [ // it's a comment
        {"@type": ["Product"], "name": "Kettle", "url": "http://a/*b", "sku": "K-1", "offers": {"@id": "#o"},},
        {"@type": "Offer", "@id": "#o", "price": 19.90, "priceCurrency": "EUR", "note": "it\\'s"},]}; /*]]>*/"""),
    "microdata": """<div itemscope itemtype="https://schema.org/Product"><p itemprop="brand" itemscope>
        <b itemprop="name">Acme</b></p><b itemprop="name">Kettle</b><i itemprop="sku">K-1</i>
        <p itemprop="offers" itemscope><b itemprop="price">19,90 €</b></p></div>""",
    "rdfa": """<div vocab="https://schema.org/" typeof="Product"><b property="name">Kettle</b><i property="sku">K-1</i>
        <p property="offers" typeof="Offer"><b property="schema:price" content="19.90"></b>
        <meta property="priceCurrency" content="eur"></p></div>""",
    "microformats": """<div class="h-product"><b class="p-name">Kettle</b> <i class="u-identifier">K-1</i>
        <p class="p-price p-2">€19.90</p></div>""",
    "opengraph": """<meta property="og:type" content="product"><meta property="og:title" content="Kettle">
        <meta property="product:price:amount" content="19.90"><meta property="product:price:currency" content="EUR">
        <meta property="product:retailer_item_id" content="K-1">""",
}


@pytest.mark.parametrize("method", MARKUP)
def test_each_kind_of_markup(method):
    (item,) = items_of(MARKUP[method], URL)
    fields = "name", "price", "currency", "sku"
    assert [item[field] for field in fields] == ["Kettle", "19.90", "EUR", "K-1"]
    assert {item["methods"][field] for field in fields} == {method}


def test_product_without_markup():
    html = """<header>Free shipping over $50</header><h1>Kettle</h1><dl><dt>Item no.</dt><dd>K-100</dd></dl>
        <p class="price"><del>$29.00</del> <span>$19<sup>99</sup></span></p><p hidden>Sold out</p>
        <button>Add to cart</button><div class="related"><p class="price">$5.00</p><p>Out of stock</p></div>"""
    assert first(html, "name", "price", "sku", "availability") == ("Kettle", "19.99", "K-100", "InStock")


def test_notice_of_being_sold_out():
    html = "<h1>Kessel</h1><p class='preis'>1.299,00 €</p><p>Leider ausverkauft</p>"
    assert first(html, "price", "availability") == ("1299.00", "OutOfStock")


@pytest.mark.parametrize("stated", ["1999", "29.00", "0"])
def test_page_corrects_its_markup(stated):
    html = json_ld(product("Kettle", stated)) + "<h1>Kettle</h1><s>29,00 €</s> <b class='price'>19,99 €</b>"
    assert first(html, "price") == ("19.99",)


def test_main_product_comes_first():
    html = json_ld([product("Red mug", "4"), product("Steel kettle", "20")]) + "<h1>Steel kettle</h1>"
    assert [(item["name"], item["price"]) for item in items_of(html, URL)] == [("Steel kettle", "20"), ("Red mug", "4")]


def test_prices_alone_make_no_product():
    tiles = "".join(f"<li>Mug <b class='price'>${n}.00</b><button>Add to cart</button></li>" for n in range(1, 9))
    assert items_of(f"<h1>Mugs</h1><ul>{tiles}</ul>", URL) == []
    assert items_of("<h1>Budget</h1><p>The bridge cost $40 for each resident.</p>", URL) == []


def test_article():
    authors = [{"@type": "Person", "name": "Ann"}, "Bo"]
    html = json_ld({"@type": "NewsArticle", "headline": "Q&amp;A", "author": authors, "datePublished": "2024-05-01"})
    assert first(html, "type", "headline", "author", "published") == ("article", "Q&A", "Ann, Bo", "2024-05-01")


def test_business_from_markup():
    rules = [
        {"dayOfWeek": ["https://schema.org/Friday", "Saturday"], "opens": "18:00:00", "closes": "02:00:00"},
        {"dayOfWeek": "Sunday", "opens": "00:00", "closes": "00:00"},
    ]
    address = {"streetAddress": "1 High St", "addressLocality": "Ely"}
    html = json_ld({"@type": "NightClub", "name": "Owl", "address": address, "openingHoursSpecification": rules})
    hours = {"friday": ["18:00-02:00"], "saturday": ["18:00-02:00"], "sunday": []}
    assert first(html, "name", "address", "opening_hours") == ("Owl", "1 High St, Ely", hours)


@pytest.mark.parametrize(
    "hours",
    [
        "<h2>Hours</h2><table><tr><td>Mon<td>Closed<tr><td>Tue<td>9:00 - 17:00</table>",
        "<p>Tuesdays, Lunch 9AM - 5PM, Closed on Mondays</p>",
    ],
)
def test_business_from_text(hours):
    html = f"<h1>Owl</h1><p>Since 1990-1995</p>{hours}<p>Call 555 1234</p>"
    assert first(html, "name", "opening_hours") == ("Owl", {"monday": [], "tuesday": ["09:00-17:00"]})


def test_other_things_keep_their_properties():
    html = json_ld({"@type": "Event", "name": "Fair", "location": {"@type": "Place", "name": "Ely"}})
    assert first(html, "schema", "properties") == ("Event", {"name": ["Fair"], "location.name": ["Ely"]})


HOSTILE = {
    "deep": "<div itemscope itemprop=a>" * 50_000,
    "attributes": "<p " + " ".join(f"a{n}=1" for n in range(50_000)) + ">",
    "formatting": "".join(f"<p><b id={n}>x" for n in range(3_000)),
    "digits": "<h1>a</h1><p class=price>$" + "1 " * 200_000,
    "deep json": json_ld("[" * 100_000),
    "open comments": json_ld('/* "\\' * 100_000),
    "cycle": json_ld({"@type": "Product", "@id": "a", "name": "\ud800", "offers": [{"@id": "a"}] * 500}),
    "hours": "<p>Open Mon 9:00-10:00, " * 5_000,
}


@pytest.mark.parametrize("name", HOSTILE)
@pytest.mark.slow
def test_hostile_page_leaves_the_product_before_it(name):
    items = items_of(json_ld(product("a", "5")) + "<title>a</title>" + HOSTILE[name], URL)
    assert items[0]["price"] == "5"
    json.dumps(items, ensure_ascii=False).encode()


NAMES = "@type @id @graph name offers price sku availability openingHours openingHoursSpecification opens address"
WORDS = st.sampled_from(["Product", "Store", "Article", "Event", "Mo 24:59-0", "1e999", "²", "", ":"]) | st.text()
VALUES = st.recursive(
    WORDS | st.floats() | st.none(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(NAMES.split()), inner),
    max_leaves=12,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(VALUES, st.text())
def test_any_page_gives_a_method_for_each_value(value, text):
    for item in items_of(f"{json_ld(value)}<h1>{text}</h1><p class=price>{text}", text):
        assert set(item["methods"]) == {name for name in item if item[name] is not None} - {"type", "methods"}


@pytest.mark.slow
def test_real_shops(shared_sets):
    given = answers(shared_sets / "product-pages")
    assert f1("price", given) >= 0.88
    assert f1("sku", given) >= 0.75
    assert f1("availability", given) > always_in_stock(given)


def test_inspect_decodes_the_page_for_its_items(tmp_path):
    path = tmp_path / "page.html"
    path.write_bytes("<meta charset=windows-1252><h1>Café</h1><p class=price>4,50 €".encode("cp1252"))
    (item,) = describe(Settings(), load_page(Settings(), path, URL))["items"]
    assert (item["name"], item["price"], item["currency"]) == ("Café", "4.50", "EUR")


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            '<p id="a"><b itemprop="sku">M1</b></p><div itemscope itemtype="https://schema.org/Product" itemref="a b">'
            '<h1 itemprop="name">Mug</h1></div><p id="b"><b itemprop="brand">Acme</b></p>',
            {"sku": "M1", "brand": "Acme"},
        ),
        (
            '<div typeof="s:Product"><p property="s:name">Mug</p><div rel="s:offers"><div typeof="s:Offer"><i '
            'property="s:price" content="7"></i><i rel="s:availability" resource="s:OutOfStock"></i></div></div></div>',
            {"price": "7", "availability": "OutOfStock"},
        ),
        ('<div class="h-entry"><h1 class="p-name">Hi</h1><a class="p-author h-card">Wim</a></div>', {"author": "Wim"}),
        ('<p class="h-card"><b class="p-name">Joe</b><i class="p-street-address">1 Quay</i>', {"address": "1 Quay"}),
        (
            '<p itemscope itemtype="Event"><a itemprop="eventStatus" href="/EventCancelled">Off</a>',
            {"properties": {"eventstatus": ["/EventCancelled"]}},
        ),
        (json_ld({"@type": "Event", "isAccessibleForFree": False}), {"properties": {"isaccessibleforfree": ["false"]}}),
    ],
)
def test_the_less_common_forms_of_markup(html, expected):
    assert first(html, *expected) == tuple(expected.values())


@pytest.mark.parametrize("name", ["Jug", "Enamelled milk jug"])
def test_a_name_of_any_length_may_stand_in_for_a_heading(name):
    menu = f"<title>{name} | Shop</title><nav><b>Jug</b></nav>"
    facts = "<table><tr><td>Ours</td><td>4,50 €</td></tr><tr><td>Item no.</td><td>M-103</td></tr></table>"
    assert first(f"{menu}<div><b>{name}</b></div>{facts}", "name", "price") == (name, "4.50")
    assert items_of(menu + facts, URL) == []
