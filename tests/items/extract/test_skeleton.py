import random

import pytest

from warcmill.items.extract.page.skeleton import is_redesign, skeleton_likeness, skeleton_of

ADVERTS = [
    "",
    '<div class="ad"><a href="/x"><img src="a.png"></a></div>',
    '<aside class="sponsored"><h3>Cruises</h3><ul><li><b>Now</b></li></ul></aside>',
    '<div class="box-7"><a href="/y">Win a car</a></div>',
]
KETTLE = '<h1>Kettle</h1><p class="price">£19</p><p class="in-stock">In stock</p><button>Buy</button>'


def shop(main, advert=""):
    menu = '<header><a class="logo">Shop</a><nav><ul><li><a>Home</a></li></ul></nav></header>'
    return skeleton_of(f"<title>Shop</title>{menu}{advert}<main>{main}</main><footer><p>Since 1999</p></footer>")


def listing(numbers):
    prices = ("<del>£9</del> £5" if number % 3 == 0 else f"£{number}" for number in numbers)
    cards = (f'<li class="card n{n}"><h2><a>Mug</a></h2><p class="price">{p}</p></li>' for n, p in enumerate(prices))
    return f"<h1>Mugs</h1><ul>{''.join(cards)}</ul>"


def test_adverts_and_the_order_and_number_of_records_are_no_redesign():
    chance = random.Random(1)
    pages = [shop(listing(chance.sample(range(50), count)), chance.choice(ADVERTS)) for count in range(30)]
    assert not any(is_redesign(one, other) for one in pages for other in pages)
    assert shop(listing([1, 2, 3]), ADVERTS[1]) == shop(listing([9, 8, 7, 5]), ADVERTS[2])


def test_a_sale_and_a_sell_out_are_no_redesign():
    later = '<h1>Kettle</h1><p class="price sale"><del>£19</del> £9</p><p class="sold-out">Sold out</p>'
    assert not is_redesign(shop(KETTLE), shop(later))
    assert not is_redesign(*map(skeleton_of, ('<h1>A</h1><p class="in">B</p>', '<h1>A</h1><p class="out">B</p>')))


def test_what_authors_write_is_data():
    text = "Some words that go on. " * 20
    one, other = f"<p>{text}<em>a</em></p><ul><li>b</li></ul>", f"<p>{text}<code>a</code></p><table><tr><td>b"
    assert shop(f"<article>{one}</article>") == shop(f"<article>{other}</article>")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (KETTLE, '<div class="pdp"><h2 class="name">Kettle</h2><span class="cost">£19</span><a>Buy</a></div>'),
        (KETTLE, "<h1>Kettle</h1><table><tr><th>Price</th><td>£19</td></tr></table><form><input></form>"),
        (listing([1, 2]), listing([1, 2]).replace("card", "tile").replace("price", "cost").replace("ul>", "ol>")),
    ],
)
def test_new_markup_under_the_old_menu_is_a_redesign(old, new):
    assert is_redesign(shop(old), shop(new))
    assert (
        skeleton_likeness(shop(old), shop(new))
        == skeleton_likeness(shop(new), shop(old))
        < skeleton_likeness(shop(old), shop(old))
        == 1
    )


def test_large_pages_are_sampled_alike():
    def named(numbers):
        return skeleton_of("".join(f'<div class="{chr(97 + n % 26)}{chr(97 + n // 26)}">x</div>' for n in numbers))

    assert len(named(range(400))) == 512
    assert skeleton_likeness(named(range(400)), named(range(200))) == 1
    assert not is_redesign(named(range(400)), named(range(80, 480)))
    assert is_redesign(named(range(400)), named(range(300, 670)))


def test_an_emptied_page_is_a_redesign():
    assert is_redesign(shop(KETTLE), skeleton_of(""))
    assert not is_redesign(skeleton_of(""), skeleton_of("\0<"))
