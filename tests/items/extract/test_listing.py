"""Small sites with no markup, as an analyst meets them."""

import pytest

from warcmill.items.extract import items_of

GOODS = [("Blue Kettle", "19.99"), ("Red Toaster", "34.50"), ("Mug", "4.00")]
ADVERTS = [
    '<div class="ad">Mega Blender only $99.00!</div>',
    '<div class="promo"><b class="cost">$99.00</b></div>',
    "<p>Today only: Mega Blender for $99.00</p>",
    '<div class="box"><a href="//other.example">Mega Blender</a> <span class="price">$99.00</span></div>',
    '<aside><h3>Mega Blender</h3><span class="price">$99.00</span><button>Buy now</button></aside>',
]
CARDS = {
    "links": '<li class="product"><a href="/p">{0}</a> <span class="price">${1}</span></li>',
    "tiles": '<a class="tile" href="/p"><span>{0}</span><span>{1} zł</span></a>',
    "sale": "<article><i>Hot deal</i><h2>{0}</h2><del>£50.00</del> <b>£{1}</b><button>Add to cart</button></article>",
    "rows": "<tr><td>AB-{1}0</td><td>{0}</td><td>{1} €</td></tr>",
    "lines": "<li>{0} – {1} €</li>",
    "bare names": "<li>{0} <b>CHF {1}</b></li>",
    "headings": "<h3>{0}</h3><p>Well made.</p><p>£{1}</p>",
}


def found(body, *fields, title="Shop"):
    frame = f"<title>{title}</title><header><a href=/>Shop</a> <a href=/cart>Basket £7.00</a></header>"
    items = items_of(f"{frame}{body}<footer>Free delivery over £50</footer>", "https://shop.example/page")
    return [tuple(item.get(field) for field in fields or ("name", "price")) for item in items]


def cards(style="links", goods=GOODS):
    return "".join(CARDS[style].format(*each) for each in goods)


@pytest.mark.parametrize("style", CARDS)
def test_a_listing_gives_its_products(style):
    holder = "table" if style == "rows" else "div"
    assert found(f"<h1>Kitchen</h1><{holder}>{cards(style)}</{holder}>") == GOODS


@pytest.mark.parametrize("advert", ADVERTS)
def test_an_advert_is_no_product_and_lends_no_price(advert):
    assert found(f"<h1>Kitchen</h1>{advert}<ul>{cards()}</ul>") == GOODS
    assert found(f"{advert}<h1>Blue Kettle</h1><p>$19.99</p>") == GOODS[:1]
    assert found(f"<h1>Blue Kettle</h1>{advert}<p>$19.99</p><p>SKU: BK-100</p>") == GOODS[:1]
    assert found(f"<h1>About us</h1>{advert}<p>We are a family firm.</p>") == []


def test_a_sponsored_card_is_left_out_and_a_sold_out_one_is_not():
    more = """<li class="product sponsored"><a href="/x">Mega Blender</a> <span class="price">$99.00</span></li>
        <li class="product" data-sku="J-77"><a href="/j">Milk Jug</a> <span>Sold out</span></li>"""
    listed = found(f"<h1>Kitchen</h1><ul>{cards()}{more}</ul>", "name", "price", "sku", "availability")
    assert listed == [*((*each, None, "InStock") for each in GOODS), ("Milk Jug", None, "J-77", "OutOfStock")]


def test_suggestions_do_not_make_a_listing():
    others = f"<ul>{cards(goods=GOODS[1:])}</ul>"
    assert found(f"<h1>Blue Kettle</h1><p>Price: £19.99</p><h2>More</h2>{others}") == GOODS[:1]
    assert ("Mug", "4.00") not in found(f"<h1>Blue Kettle</h1><p>Sold out</p>{others}")


def test_a_table_of_costs_and_a_news_story_are_no_listings():
    costs = [("Price (excl. tax)", "16.66"), ("Price (incl. tax)", "19.99"), ("Tax", "3.33")]
    rows = "".join(f"<tr><th>{name}</th><td>£{amount}</td></tr>" for name, amount in costs)
    assert found(f'<h1>Blue Kettle</h1><p class="price">£19.99</p><table>{rows}</table>') == GOODS[:1]
    story = "<p>The plan costs £4,000,000.</p><p>Tickets rise to £5.</p><p>Parking will be £2 a day.</p>"
    assert found(f"<h1>Council approves budget</h1>{story}") == []


@pytest.mark.parametrize(
    ("body", "price"),
    [
        ("<p>£19.99</p>", "19.99"),
        ("<p>A fine kettle.</p><p>Price: £19.99 incl. VAT</p>", "19.99"),
        ('<p>Art.nr: 12345</p><p class="pris">1 299:-</p>', "1299"),
        ("<p>Réf. : BO-12</p><p>1 049,90 € TTC</p><p>874,92 € HT</p>", "1049.90"),
    ],
)
def test_a_heading_and_a_price_are_a_product(body, price):
    assert found(f"<h1>Kettle</h1>{body}") == [("Kettle", price)]


def test_labelled_identifiers():
    details = "<dl><dt>EAN</dt><dd>4006381333931</dd><dt>Marke</dt><dd>Acme</dd></dl><p>MPN: K-17/B</p>"
    page = f"<h1>Kettle</h1><p>CHF 49.–</p>{details}"
    assert found(page, "gtin", "brand", "mpn") == [("4006381333931", "Acme", "K-17/B")]


def test_a_contact_page_names_the_business():
    story = "A fine old pub by the river, with a garden and real ales. " * 8
    body = f"""<h1>Contact</h1><address>12 High St<br>Ely<br>Tel. 01353 555 010</address>
        <p>{story}Opening hours: Fri-Sat noon-1am.</p>"""
    hours = {"friday": ["12:00-01:00"], "saturday": ["12:00-01:00"]}
    business = found(body, "name", "telephone", "address", "opening_hours", title="Contact | The Anchor")
    assert business == [("The Anchor", "01353 555 010", "12 High St, Ely", hours)]
