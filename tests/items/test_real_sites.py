"""Two visits to pages as common shop systems, restaurants and newspapers write them."""

import json

import pytest

from tests.items.test_odd_shops import compared, page_of
from warcmill.items.extract import items_of
from warcmill.items.proposal import propose
from warcmill.items.rules import apply_rules, parse_rules
from warcmill.items.task import notice_on

URL = "http://shop.test/"
SALE = (
    '<del>1.299,00&nbsp;€</del> <span class="sr">Ursprünglicher Preis war: 1.299,00&nbsp;€</span>'
    '<ins>1.099,00&nbsp;€</ins><span class="sr">Aktueller Preis ist: 1.099,00&nbsp;€.</span>'
)


def told(before, after):
    changes, warnings, _ = compared(before, after)
    assert warnings == []
    return [(change.name, change.field, change.old, change.new) for change in changes]


def marked(name, data, body=""):
    return f'<title>{name}</title><script type="application/ld+json">{json.dumps(data)}</script><h1>{name}</h1>{body}'


def bike(price, stock):
    return f'<title>Rad</title><h1>Rad</h1><p class="price">{price}</p><p>{stock}</p><button>In den Warenkorb</button>'


def test_a_former_price_that_is_repeated_for_screen_readers_is_not_the_price():
    assert told({"/": bike("1.299,00 €", "2 vorrätig")}, {"/": bike(SALE, "Nicht vorrätig")}) == [
        ("Rad", "price", "1299.00", "1099.00"),
        ("Rad", "availability", "InStock", "OutOfStock"),
    ]
    rules = parse_rules('[[rule]]\nurl = "*"\nfields = { price = "p.price" }', "test")
    assert apply_rules(rules, bike(SALE, ""), URL).items[0]["price"] == "1099.00"


def test_cards_keep_a_name_apart_from_its_price_and_show_stock_by_class():
    card = '<li class="product {}"><a href="/{}"><h2>Kinderrad {}</h2><span class="price">329,00 €</span></a></li>'
    cards = "".join(card.format(state, size, size) for state, size in [("", 16), ("outofstock", 20), ("", 24)])
    item = items_of(f"<h1>Räder</h1><ul>{cards}</ul>", URL)[1]
    assert (item["name"], item["price"], item["availability"]) == ("Kinderrad 20", "329.00", "OutOfStock")


def test_a_code_after_a_shared_sign_names_the_currency():
    assert items_of(bike("$80.00 CAD", ""), URL)[0]["currency"] == "CAD"


def jumper(sold_out="", **prices):
    offers = [
        {
            "name": size,
            "sku": f"J-{size}",
            "price": price,
            "availability": "OutOfStock" if size == sold_out else "InStock",
        }
        for size, price in prices.items()
    ]
    shown = f'<p class="price">${offers[0]["price"]}</p>'
    return {"/": marked("Jumper", {"@type": "Product", "name": "Jumper", "offers": offers}, shown)}


@pytest.mark.parametrize(
    ("after", "changes"),
    [
        (jumper(S=80, M=80, L=92), [("price (L)", "85", "92")]),
        (jumper(S=70, M=70, L=85), [("price", "80", "70")]),
        (jumper("M", S=80, M=80, L=85), [("availability (M)", "InStock", "OutOfStock")]),
        (jumper(L=85, M=80, S=80), []),
        (jumper(L=92, M=80, S=80), [("price (L)", "85", "92")]),
        (jumper(M=80, L=85), [("variants", ["S", "M", "L"], ["M", "L"])]),
        (jumper(M=70), [("price", "80", "70"), ("sku", "J-S", "J-M")]),
    ],
)
def test_variants_are_compared_by_name(after, changes):
    assert [row[1:] for row in told(jumper(S=80, M=80, L=85), after)] == changes


def stool(offer="<p class=price>£40.00</p><button>Add to basket</button>", more=""):
    return {"/": f"<title>Stool</title><h1>Stool</h1>{offer}<p>Made by hand.</p>{more}"}


def test_a_product_whose_page_drops_its_price_is_still_there():
    sold_out = stool("<p>Sold out</p>")
    assert told(stool(), sold_out) == [("Stool", "availability", "InStock", "OutOfStock")]
    assert told(sold_out, stool()) == [("Stool", "availability", "OutOfStock", "InStock")]
    others = {"/2": stool()["/"].replace("Stool", "Bench")}
    [change] = compared(stool() | others, stool("<p>Call for price</p>") | others).changes
    assert (change.change, change.old, change.new) == ("changed", "40.00", None)


@pytest.mark.parametrize(
    ("old", "new", "is_change"),
    [
        ("4.5 out of 5 (10 ratings)", "4.6 out of 5 (11 ratings)", False),
        ("31 sold", "34 sold", False),
        ("Lieferung bis Montag, 4. Januar", "Lieferung bis Dienstag, 12. Januar", False),
        ("Order within 3 hrs 12 mins", "Order within 5 hrs 2 mins", False),
        ("Night porter, posted 2 days ago", "Night porter, posted a week ago", False),
        ("Night porter, posted 2 days ago", "Head baker, posted 2 days ago", True),
        ("Delivery in 2 days", "Delivery in 5 days", True),
    ],
)
def test_tallies_ages_and_delivery_dates_tick_by_themselves(old, new, is_change):
    assert bool(told(stool(more=f"<p>{old}</p>"), stool(more=f"<p>{new}</p>"))) == is_change


def test_a_new_logo_address_is_no_change():
    pages = ({"/": marked("Mill", {"@type": "Organization", "name": "Mill", "logo": f"/l?v={n}"})} for n in (1, 2))
    assert told(*pages) == []


def restaurant(pie=21, closing=10, orders="21:00"):
    dish = '<div class="menu-item"><div class="menu-item-title">{}</div><span class="menu-item-price">£{}</span></div>'
    dishes = "".join(dish.format(*each) for each in [("Leek soup", 7), ("Venison pie", pie), ("Hake", 22)])
    links = '<ul class="menu"><li><a href="/">Gift card £50</a><li><a href="/visit">Hamper £80</a></ul>'
    hours = f"<div><p>Open Tues - Fri 12pm - 10pm</p><p>Sat 10am - {closing}pm</p></div>"
    return {
        "/": f'<title>Menu | Heron</title><h1>Dinner</h1><div class="menu">{dishes}</div>{links}{hours}',
        "/visit": f"<title>Visit | Heron</title><h1>Visit</h1><p>Last orders at {orders}</p><p>Do come by.</p>{hours}",
    }


def test_a_restaurants_menu_is_no_navigation():
    assert told(restaurant(), restaurant(pie=23)) == [("Venison pie", "price", "21", "23")]


def test_new_hours_in_the_footer_hide_no_other_change_and_a_set_time_is_no_clock():
    assert told(restaurant(), restaurant(closing=11, orders="21:30")) == [
        ("Heron", "opening_hours", {"saturday": ["10:00-22:00"]}, {"saturday": ["10:00-23:00"]}),
        ("Visit | Heron", "text", "Last orders at 21:00", "Last orders at 21:30"),
    ]


STORIES = "Bridge approved", "Ferry fares rise", "Choir wins prize", "Dredging begins"


def newspaper(front, most_read, note=""):
    rail = "<ol>{}</ol>".format("".join(f'<li><a href="/{n}">{STORIES[n]}</a>' for n in most_read))
    teasers = "".join(
        f'<div><h2><a href="/{n}">{STORIES[n]}</a></h2><p>More on case {"abcd"[n]}.</p></div>' for n in front
    )
    return {"/": f"<title>News</title>{teasers}"} | {
        f"/{n}": f"<title>{name}</title><header><b>{n + 3} °C</b></header><main><h1>{name}</h1>"
        f"<article><p>All about {name}, at some length.</p>{note * (n == 2)}</article></main>{rail}"
        for n, name in enumerate(STORIES)
    }


def test_teasers_come_and_go_and_a_correction_counts():
    after = newspaper([1, 2, 3], [3, 2], "<p>It has 40 members.</p>")
    assert told(newspaper([0, 1, 2], [0, 1]), after) == [("Choir wins prize", "text", None, "It has 40 members.")]


def test_the_masthead_is_not_proposed_as_a_field():
    pages = [(f"http://shop.test{path}", html) for path, html in newspaper([], []).items()][1:]
    assert "°C" not in str(apply_rules(propose(pages), pages[0][1], pages[0][0]).items)


@pytest.mark.parametrize(
    ("html", "notice"),
    [
        ("<title>Just a moment...</title><p>Ray ID: 8c1f</p>", "Just a moment"),
        ("<title>Shop</title><h1>503 Service Unavailable</h1>", "503 Service Unavailable"),
        ("<title>Access denied - Help</title><p>" + "What to do if it is. " * 100, None),
        ("<title>Boiler maintenance</title><h1>Boiler maintenance</h1>", None),
        (marked("Just a Moment", {"@type": "Product", "name": "Just a Moment", "offers": {"price": 9}}), None),
    ],
)
def test_a_bot_check_or_an_error_is_not_the_page(html, notice):
    assert notice_on(page_of(URL, html)) == notice
