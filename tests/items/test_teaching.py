import random
import re

import pytest

from tests.support.taught_shop import PRODUCTS, detail, listing
from warcmill.errors import UsageError
from warcmill.items.rules import apply_rules, parse_rules, write_rules
from warcmill.items.teach import Example, Value, learn, misread
from warcmill.items.teach.following import with_links, without_links
from warcmill.items.teach.rule_urls import patterns_for
from warcmill.urls import UrlRules

URL = "https://shop.example/product/one"


def example(html, *more, url=URL, **values):
    return Example(url, html, [Value(*pair) for pair in (*values.items(), *more)])


def taught(*examples, **options):
    """As it comes back from its file."""
    return parse_rules(write_rules([learn(examples, **options)]), "taught.toml")[0]


def rows(rule, html, url=URL):
    return [tuple(item[field.name] for field in rule.fields) for item in apply_rules([rule], html, url).items]


@pytest.mark.parametrize("first", [each for each in PRODUCTS if each.maker], ids=lambda product: product.sku)
def test_any_one_product_teaches_the_others(first):
    rule = taught(example(detail(first), name=first.name.upper(), price=first.price, sku=first.sku, brand=first.maker))
    for product in PRODUCTS:
        assert rows(rule, detail(product)) == [(product.name, product.price, product.sku, product.maker or None)]


def test_a_missing_price_is_not_made_up_from_another_number():
    rule = taught(example(detail(PRODUCTS[0]), price="1299", sku="EM-1001"))
    assert rows(rule, detail(PRODUCTS[3]._replace(shown="Sold out"))) == [(None, "SC-4")]
    rule = taught(example(listing(PRODUCTS), name="Burr Grinder", price="120"))
    assert rows(rule, listing([PRODUCTS[3]._replace(shown="Sold out")])) == [("Brew Scale <2 kg>", None)]


@pytest.mark.parametrize(
    ("template", "field", "shown", "typed", "other", "value"),
    [
        ("<b>{}</b>", "price", "1.299,00 €", "1299", "7,50 €", "7.50"),
        ("<b>{}</b>", "price", "$19<sup>99</sup>", "$19.99", "$5<sup>00</sup>", "5.00"),
        ("<p>RRP $30, now {} each", "price", "$25", "25", "$1,020.50", "1020.50"),
        ("<p>Only {} left", "count", "3", "3", "12", "12"),
        ("<p>{}", "name", "It’s\n a&nbsp;<i>Kettle</i>", "it's a kettle", "Jug", "Jug"),
        ("<p>by {} | 3 min", "author", "Ann Lee", "Ann Lee", "B. de Vries", "B. de Vries"),
        ("<div>Colour: red<br>Ref: {}<br>Size: 2</div>", "sku", "A1", "A1", "B-22/x", "B-22/x"),
        ("<div class=about>{}</div>", "about", "Boils water very fast", "Boils water", "Holds milk", "Holds milk"),
        ("<button data-code={}>Buy</button>", "sku", "A1", "A1", "B2", "B2"),
        ("<script>var item = {{id: 5, sku: '{}'}}</script>", "sku", "A1", "A1", "B 2", "B 2"),
        ('<script type="application/ld+json">{{"@type": "Book", "isbn": "{}"}}</script>', "isbn", "11", "11", "2", "2"),
        ("<img src=/logo.png><img id=big src={}>", "image", "a.png", "a.png", "/b.png", "https://shop.example/b.png"),
        ("<p>{}</p>", "availability", "<i class=in-stock>In stock</i>", "InStock", "<i>Sold out</i>", "OutOfStock"),
        ("<p>{}</p>", "availability", "Ships in a week", "ships in a week", "Ships today", "Ships today"),
        ("<p>{}", "published", "3 May 2027", "2027-05-03", "9 June 2026", "2026-06-09"),
        ("<p>{}", "published", "01/02/2027", "2027-01-02", "03/04/2027", "2027-03-04"),
        ("<ul id=h>{}</ul>", "hours", "<li>Mon 9-5<li>Tue 9-1", "Mon 9-5, Tue 9-1", "<li>Sun closed", {"sunday": []}),
        ("<dl><dt>Size<dd>2<dt>品番<dd>{}</dl>", "sku", "東京1", "東京1", "X", "X"),
    ],
)  # fmt: skip
def test_values_as_a_person_types_them(template, field, shown, typed, other, value):
    page = "<h1>A page</h1>" + template
    rule = taught(example(page.format(shown), (field, typed)))
    assert rows(rule, page.format(other)) == [(value,)]


def test_a_second_locator_outlasts_a_change_and_none_outlasts_a_redesign():
    page = '<h1>Kettle</h1><div class=buy><b>Price:</b><span id=cost class="amount css-1x2y3z">$5</span></div>'
    rule = taught(example(page, name="Kettle", price="5"))
    assert "css-" not in write_rules([rule])
    for change in "id=cost|amount|buy", "id=cost|Price:", "amount|Price:|buy":
        assert rows(rule, re.sub(change, "", page)) == [("Kettle", "5")]
    assert apply_rules([rule], "<h1>Kettle</h1><div><i>$5</i></div>", URL) == ([], [rule.name])


PLAIN, ON_SALE = "<h1>A</h1><b class=cost>$9</b>", "<h1>B</h1><b class=cost>$8</b><b class=deal>$6</b><i id=n>K7</i>"


def test_a_second_example_corrects_the_first_together_or_later():
    first, second = example(PLAIN, price="9"), example(ON_SALE, price="6", url="https://shop.example/sale/b")
    for rule in taught(first, second), taught(second, known=[taught(first)]):
        assert rows(rule, PLAIN) + rows(rule, ON_SALE, second.url) == [("9",), ("6",)]
    before = taught(first)
    grown = taught(example(ON_SALE, code="K7"), known=[before])
    assert (grown.name, grown.type, grown.fields[0]) == (before.name, "product", before.fields[0])
    assert rows(grown, ON_SALE) == [("8", "K7")]


def test_examples_that_contradict_each_other_are_reported():
    examples = [example(ON_SALE, price="6"), example(ON_SALE, price="8")]
    assert len(list(misread(learn(examples), examples))) == 1


LISTINGS = {
    "table": ("<table><tr><th>Name<th>Code<th>Price{}</table>", "<tr><td>{name}<td>{n}<td>{price}"),
    "bare list": ("<ul><li><a>Home</a><li><a>Help</a></ul><ul>{}</ul>", "<li><a>{name}</a> <b>{price}</b>"),
    "one line": ("<ol>{}</ol>", "<li>{name} – {price}"),
    "cut titles": ("{}", "<article class='pod p{n}00'><a title='{name}'>{name:.4}…</a><p class=cost>{price}</article>"),
    "adverts": ("<div id=all>{}</div>", "<div class=hit><h2>{name}</h2><i>{price}</i></div><div><h2>Ad</h2></div>"),
    "headings": ("{}", "<section><h1>{name}</h1><dl><dt>Weight<dd>{n} kg<dt>Price<dd>{price}</dl></section>"),
}


@pytest.mark.parametrize("layout", LISTINGS)
@pytest.mark.parametrize("count", [1, 2])
def test_a_record_or_two_teach_a_listing(layout, count):
    chance = random.Random(layout)

    def page(size):
        records = [(f"Item {chance.randrange(10**6):x} blue", f"{chance.randrange(20, 99)}.50") for _ in range(size)]
        frame, record = LISTINGS[layout]
        parts = (record.format(name=name, price=f"£{price}", n=n) for n, (name, price) in enumerate(records))
        return "<h1>All</h1>" + frame.format("".join(parts)), records

    html, records = page(6)
    given = [pair for name, price in chance.sample(records, count) for pair in (("name", name), ("price", price))]
    rule = taught(example(html, *given))
    for other, expected in (html, records), page(9), page(1):
        assert rows(rule, other) == expected


def test_a_field_is_added_to_a_listing_in_a_grid():
    html = listing(PRODUCTS)
    rule = taught(example(html, price="49.9"), known=[taught(example(html, name="Milk Jug"))])
    assert rows(rule, html) == [(product.name, product.price) for product in PRODUCTS]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([("name", "Coper Ketle")], "The nearest text is 'Copper Kettle'"),
        ([("price", "49.95")], "The nearest text is '49,90 €'"),
        ([("name", "Qqqq")], "Nothing there is like it"),
        ([("name", " ")], "Give name a value"),
        ([("size", "big", "number")], "cannot be read as number"),
        ([("size", "big", "huge")], "there is no type 'huge'"),
        ([("type", "Kettle")], "No field can be called type"),
        ([("a", "Warranty"), ("b", "Home"), ("a", "Made by")], "No repeated part"),
        ([], "has no values"),
    ],
)
def test_a_wrong_example_is_refused(values, message):
    with pytest.raises(UsageError, match=message):
        learn([example(detail(PRODUCTS[1]), *values)])


@pytest.mark.slow
def test_odd_markup_gives_a_rule_or_a_refusal():
    chance = random.Random(8)
    parts = [
        "<o:p>",
        "<a 1='\"' class='1a \\ b:c'>",
        "<th>a\"b'</th>",
        "<td id='é x'>",
        "<b>(x:</b>",
        "</p>",
        "<li>",
        "\0",
    ]
    parts += ["<svg>", "<x-y name='a]'>", "<script>", "K7", "<i title=K7>", "<div>" * 300, "<!--", "*+: K7 ("]
    learnt = 0
    for _ in range(150):
        lesson = example("".join(chance.choices(parts, k=8)), sku="K7")
        try:
            rule = taught(lesson)
        except UsageError as error:
            assert "sku='K7'" in str(error)
        else:
            learnt += 1
            assert list(misread(rule, [lesson])) == []
    assert learnt > 50


@pytest.mark.parametrize(
    ("urls", "pattern"),
    [
        (["/en/product/red/12?x=1"], "/en/product/*"),
        (["/blue-kettle-2/dp/B01"], "/*/dp/*"),
        (["/laptops/12"], "/*"),
        (["/shop/view.php?id=1"], "/shop/view.php"),
        (["/product/1", "/offer/2"], "/*"),
    ],
)
def test_the_url_pattern(urls, pattern):
    assert patterns_for(f"https://www.a.test{url}" for url in urls) == (f"a.test{pattern}",)


def test_taught_links_add_up_and_leave_other_hosts_alone():
    site = "https://a.test"
    exclude = with_links([r"\.zip$"], f"{site}/tea", [f"{site}/kettle-1002.html"], [f"{site}/", "https://b.test/x|y"])
    exclude = with_links(exclude, f"{site}/a|b", [f"{site}/category/tea?page=2"], [])
    check = UrlRules(exclude=exclude).check
    followed = "/", "/tea", "/a|b", "/jug-7.html", "/category/x", "/category/x?page=9", "/sitemap.xml", "/a/b.css?v=2"
    assert [path for path in followed if check(site + path)] == []
    assert all(check(site + path) for path in ("/about.html", "/cart", "/category/x?sort=1", "/a/jug-7.html", "/x|y"))
    assert not any(map(check, ["https://b.test/cart", "https://a.test.example/cart", "https://a.test:81/cart"]))
    assert without_links(exclude, site + "/") == [r"\.zip$"]


def test_a_title_without_the_sites_name_makes_no_item_of_another_page():
    html = '<title>Jug | Shop</title><div class="a"><b class="t">Jug</b></div><p class="price">$4.50</p>'
    rule = taught(example(html, name="Jug", price="4.50"))
    assert rows(rule, "<title>About | Shop</title><p>We sell jugs.</p>") == []
