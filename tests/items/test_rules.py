import pickle
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

from warcmill.errors import UsageError
from warcmill.items.rules import Field, Locator, Rule, apply_rules, combined, parse_rules, with_rule, write_rules
from warcmill.items.rules.url_patterns import fits

URL = "https://www.shop.example/product/kettle-77"
EXAMPLE = (Path(__file__).parents[2] / "examples/extraction-rules.toml").read_text()
HEAD = '[[rule]]\nname = "r"\nurl = "*"\n'


def value_of(field, html):
    items = apply_rules(parse_rules(f"{HEAD}[rule.fields]\n{field}", "r.toml"), html, URL).items
    return items[0][field.split()[0]] if items else None


def test_the_example_file_reads_a_product_and_a_listing():
    rules = pickle.loads(pickle.dumps(parse_rules(EXAMPLE, "extraction-rules.toml")))
    page = """<h1>Blue <b>kettle</b></h1><span class=price>1.299,00 €</span><img class=photo src=/k.png>
        <table><tr><th>Brand<td>Ode</table><p class=weight>1,5 kg<p class=details>Item no. K-1 (new)"""
    (item,) = apply_rules(rules, page, URL).items
    found = {"name": "Blue kettle", "price": "1299.00", "currency": "EUR", "sku": "K-1", "brand": "Ode"}
    found |= {"image": "https://www.shop.example/k.png", "weight": "1.5"}
    assert item == {"type": "product", "availability": None, "gtin": None, "mpn": None, **found} | {
        "methods": dict.fromkeys(found, "rule")
    }
    listing = """<ul class=products><li><h2><a href=a>A</a></h2><i class=price>$1</i><li class=advert>Buy!
        <li><h2><a href=b>B</a></h2><i class=stock>Sold out</i></ul>"""
    items = apply_rules(rules, listing, "http://shop.example/search?q=k").items
    assert [(each["url"][-1], each["price"], each["availability"]) for each in items] == [
        ("a", "1", None),
        ("b", None, "OutOfStock"),
    ]


def test_a_rule_is_broken_only_on_its_own_pages_and_the_url_does_not_hide_it():
    rules = parse_rules(EXAMPLE, "extraction-rules.toml")
    assert apply_rules(rules, "<h1>Redesigned</h1>", URL) == ([], ["shop-product"])
    assert apply_rules(rules, "", URL) == ([], ["shop-product"])
    assert apply_rules(rules, "<h1>About</h1>", "https://shop.example/about") == ([], [])


@pytest.mark.parametrize(
    ("field", "html", "value"),
    [
        ('price = "p"', "<p><del>$30</del> $19<sup>99</sup>", "19.99"),
        ('price = "p"', "<p><span>1.299,</span><div>50 €</div>", "1299"),
        ('price = "div"', "<div><span>1.299,</span><div>50 €</div></div>", "1299.50"),
        ('price = "b"', '<b style="text-decoration: line-through">£9</b><b>£7</b>', "7"),
        ('old_price = "del"', "<del>$30</del>", "30"),
        ('price = ["i", "b"]', "<i>On request</i><b>5 zł</b>", "5"),
        ('price = ["meta", "b"]', "<meta content=0.00><b>$2</b>", "2"),
        ('price = "meta"', "<meta content=1.299>", "1.299"),
        ('price = { json_ld = "Product.offers.price" }', '<script type="application/ld+json">'
         '{"@type": "Product", "offers": [{"price": 19.90}]}</script>', "19.90"),
        ('a = "b::attr(title)"', "<b title=' x  y'>z</b>", "x y"),
        ('a = "b::text"', "<b>z</b>", "z"),
        ('a = "//b/@title"', "<b title=x>z</b>", "x"),
        ('count = "count(//b)"', "<b></b><b></b>", "2"),
        ('a = "table > tbody > tr > td"', "<table><tr><td>x</table>", "x"),
        ('a = "p > i + b ~ u s, q"', "<p><b></b><u><s>no</s></u><i></i><b></b><u><s>x</s></u>", "x"),
        ('a = "ul:nth-child(2) > li:last-child"', "<ul><li>no</ul><ul><li>no<li>x</ul>", "x"),
        ('a = "div"', "<div>one\n two<script>no</script><p>three<!-- no --> four</div>", "one two\nthree four"),
        ("a = { css = ['i', 'b'], regex = '\\d+' }", "<i>x</i><b>no. 12</b>", "12"),
        ("a = { url = '-(\\d+)$' }", "", "77"),
        ('a = { css = "b", type = "number" }', "<b>about -3.5 °C</b>", "-3.5"),
        ('link = "a"', "<base href=/x/><a href=y>z</a>", "https://www.shop.example/x/y"),
        ('link = "a"', "<a href='javascript:alert(1)'>z</a>", None),
        ('hours = "p"', "<p>Sat 10-14<br>Sun closed", {"saturday": ["10:00-14:00"], "sunday": []}),
        ('date = "p"', "<p>Posted March 3rd, 2027", "2027-03-03"),
        ('date = "p"', "<p>1. März 2027", "2027-03-01"),
        ('date = "p"', "<p>le 1er août 2027", "2027-08-01"),
        ('date = "p"', "<p>2027-02-01T10:00:00Z", "2027-02-01"),
        ('date = "p"', "<p>01.02.2027", "2027-02-01"),
        ('date = "p"', "<p>12/25/2027", "2027-12-25"),
        ('date = "p"', "<p>01/02/2027", "01/02/2027"),
        ('date = "p"', "<p>31.02.2027", None),
        ('a = { css = "p", type = "date-mdy" }', "<p>01/02/2027", "2027-01-02"),
        ("a = { css = 'p', regex = '(a|aa)+$' }", f"<p>{'a' * 90}!", None),
    ],
)  # fmt: skip
def test_fields(field, html, value):
    assert value_of(field, html) == value


@pytest.mark.parametrize(
    ("pattern", "fitting", "other"),
    [
        ("shop.example", "https://www.shop.example:8443/a?b", "https://shop.example.evil.test/"),
        ("https://Shop.example/p/*", "http://shop.example/p/a/b", "http://evil.test/shop.example/p/a"),
        ("*.example/list", "http://a.example/list?page=2", "http://a.example/lists"),
        ("/p.php?id=*", "http://a.test/p.php?id=[1]", "http://a.test/p.phpxid=1"),
        ("a.test:81/*", "http://a.test:81/", "http://a.test/"),
        ("bücher.example/café/*", "http://xn--bcher-kva.example/caf%C3%A9/1", "http://xn--bcher-kva.example/cafe/1"),
    ],
)
def test_url_patterns(pattern, fitting, other):
    assert (fits(pattern, fitting), fits(pattern, other)) == (True, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[rule]]\nurl = “x”", "is not valid TOML"),
        ('url = "*"', "url is outside any rule"),
        ("rule = 1", "rule is not a table"),
        ('[[rule]]\nfields.a = "b"', "rule 1: url is missing"),
        ("[[rule]]\nurl = '^https://a\\.test/'", "looks like a regular expression"),
        ('[[rule]]\nurl = "my shop/*"', "does not start with a host"),
        (HEAD, "rule r: it needs from 1 to 100 fields"),
        (f'{HEAD}price = "b"', "Fields go below [rule.fields]"),
        (f'{HEAD}feilds.a = "b"', "Did you mean fields?"),
        (f'{HEAD}fields.type = "b"', "no field can be called type"),
        (f'{HEAD}fields."a b" = "b"', "cannot name a field"),
        (f"{HEAD}fields.a = 3", "field a: a locator is 3"),
        (f"{HEAD}fields.a = []", "from 1 to 50 locators"),
        (f'{HEAD}fields.a = "b["', "is not a CSS selector"),
        (f'{HEAD}fields.a = "b::before"', "is not a CSS selector"),
        (f'{HEAD}fields.a = "//b["', "is not XPath 1.0"),
        (f'{HEAD}fields.a = "lower-case(//b)"', "is not XPath 1.0"),
        (f'{HEAD}fields.a = {{ css = "b", regex = "(" }}', "is not a regular expression"),
        (f'{HEAD}fields.a = {{ css = "b", type = "money" }}', "there is no type 'money'"),
        (f'{HEAD}fields.a = {{ css = "b", attr = "c" }}', "Did you mean attribute?"),
        (f'{HEAD}fields.a = {{ css = "b", attribute = "@c" }}', "is no attribute"),
        (f'{HEAD}fields.a = {{ css = "b", xpath = "//b" }}', "exactly one of"),
        (f'{HEAD}fields.a = {{ find = "b", regex = "c" }}', "regex stands beside find"),
        (f'{HEAD}fields.a = {{ json_ld = "price" }}', "needs a type and its properties"),
        (f'{HEAD}fields.a = "b"\neach = "li::attr(id)"', "each must select elements"),
        (f'{HEAD}fields.a = "b"\nmin_fields = 2', "from 1 to 1"),
        (f'{HEAD}fields.a = "b"\n' * 2, "two rules are named r"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(UsageError, match=rf"^r\.toml.*{re.escape(message)}"):
        parse_rules(text, "r.toml")


def test_whatever_is_written_is_read_back_and_is_printable():
    chance = random.Random(8)
    for _ in range(200):
        odd = "x" + "".join(chance.choices("a'\"\\\n\x1b\x7f\xa0\u2028é😀#[] ", k=chance.randrange(8)))
        locators = Locator("css", "b", "id", re.escape(odd)), Locator("xpath", "b"), Locator("css", "b")
        rule = Rule(odd, ("*",), odd, (Field("größe", "number", locators),))
        text = write_rules([rule])
        assert parse_rules(text, "r") == [rule]
        assert text.replace("\n", "").isprintable()


def test_changing_one_rule_keeps_the_other_and_every_comment():
    first, second = parse_rules(EXAMPLE, "r")
    changed, added = replace(first, type="kettle"), replace(second, name="new")
    text = with_rule(with_rule(EXAMPLE, "r", changed), "r", added)
    assert parse_rules(text, "r") == [changed, second, added]
    assert all(comment in text for comment in re.findall("# .*", EXAMPLE))
    assert EXAMPLE[EXAMPLE.index("# One item from each record") :] in text


def test_a_rules_item_replaces_the_general_one_and_keeps_what_it_left_out():
    automatic = {"type": "product", "price": "9", "sku": "A", "methods": {"price": "heuristic", "sku": "text"}}
    ruled = {"type": "product", "price": "5", "sku": None, "methods": {"price": "rule"}}
    article = {"type": "article", "methods": {}}
    both = {"type": "product", "price": "5", "sku": "A", "methods": {"price": "rule", "sku": "text"}}
    assert combined([ruled], [automatic, article]) == [both, article]
    assert combined([ruled, ruled], [automatic]) == [ruled, ruled]


def test_a_listings_rule_neither_drops_nor_borrows_from_the_pages_own_product():
    own, *cards = ({"type": "product", "name": name, "price": name, "methods": {}} for name in "123")
    own |= {"sku": "A", "methods": {"sku": "text"}}
    assert combined(cards, [own]) == [own, *cards]
    assert combined(cards[:1], [own]) == cards[:1]


@pytest.mark.parametrize("name", ["kind", "item_type"])
def test_a_field_may_have_any_name_that_items_do_not_use(name):
    assert value_of(f'{name} = "p"', "<p>Kettle") == "Kettle"
