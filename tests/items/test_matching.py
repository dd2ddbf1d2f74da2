import random
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.matching import groups_of, labelled_titles, made_up_titles, precision_and_recall
from warcmill.items import matching
from warcmill.items.matching import blocking_keys, link, normal_gtin


def is_same(one, other):
    return link([one, other]) == [0, 0]


def product(name, **fields):
    return {"type": "product", "name": name, **fields}


@pytest.mark.parametrize("part", ["studied", "later"])
def test_reworded_titles_among_near_misses(part):
    titles = labelled_titles()[part]
    precision, recall = precision_and_recall(titles, groups_of(titles))
    assert precision >= 0.9
    assert recall >= 0.8


def test_what_is_the_same_shares_a_key_whichever_comes_first():
    items = [product(title) for _, title in labelled_titles()["later"]]
    for one, other in combinations(items, 2):
        if is_same(one, other):
            assert is_same(other, one)
            assert set(blocking_keys(one)) & set(blocking_keys(other))


@pytest.mark.parametrize(
    ("text", "gtin"),
    [
        ("036000291452", "00036000291452"),
        ("0 036000 291452", "00036000291452"),
        ("0-306-40615-2", "09780306406157"),
        ("036000291453", ""),
        ("0000000000000", ""),
        ("2001234567893", ""),
        ("n/a", ""),
    ],
)
def test_gtin(text, gtin):
    assert normal_gtin(text) == gtin


def test_identifiers_come_before_names():
    assert link([product("Tissues", gtin="036000291452"), product("Mouchoirs", gtin="0036000291452")]) == [0, 0]
    assert link([product("Acme Aero 14", gtin=code) for code in ("036000291452", "4006381333931")]) == [0, 1]
    parts = [("ACME Ltd", "k-170"), ("Acme", "K170"), ("Bolt", "K170"), ("Acme", "K171")]
    names = "Kettle", "Wasserkocher", "Bouilloire", "Kettle"
    assert link([product(name, brand=b, mpn=m) for name, (b, m) in zip(names, parts, strict=True)]) == [0, 0, 1, 2]


def test_a_shops_sku_and_an_empty_name_link_nothing():
    assert link([product("Acme Kettle", sku="100200"), product("Bolt Drill", sku="100200")]) == [0, 1]
    assert link([product(None), product(None), product("Mug"), product("Mug")]) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("one", "other", "are_same"),
    [
        ("1TB", "1000 GB", True),
        ('15.6"', "15,6 Zoll", True),
        ("0,5 l", "500ml", True),
        ("2nd Generation", "Mk II", True),
        ("Traveller", "Traveler", True),
        ("Traveller", "Explorer", False),
        ("16GB", "32 GB", False),
        ('15.6"', '17.3"', False),
        ("6 x 330ml", "330ml", False),
        ("Pro", "Pro Max", False),
        ("Gen 2", "", False),
        ("black", "weiß", False),
        ("Case", "", False),
    ],
)
def test_units_and_variants(one, other, are_same):
    assert is_same(product(f"Acme Aero {one}"), product(f"Buy AERO {other} by Acme | Bargain Barn")) is are_same


def test_a_vague_title_joins_neither_model():
    names = ["Acme Aero 14 256GB", "Aero 14 (256 GB), Acme", "Acme Aero 14", "Acme Aero 14 1TB", "Aero 14 Acme 1000GB"]
    assert is_same(product(names[2]), product(names[0]))
    assert link(map(product, names)) == [0, 0, 1, 2, 2]


def test_the_order_of_items_does_not_matter():
    titles = labelled_titles()["studied"]
    order = random.Random(2).sample(range(len(titles)), len(titles))
    groups, shuffled = groups_of(titles), groups_of([titles[index] for index in order])
    assert len({(groups[index], group) for index, group in zip(order, shuffled, strict=True)}) == len(set(groups))
    assert len(set(shuffled)) == len(set(groups))


def test_comparisons_are_bounded_for_each_item(monkeypatch):
    calls, compare = [], matching.compare
    monkeypatch.setattr(matching, "compare", lambda *names: calls.append(1) or compare(*names))
    titles = made_up_titles(480) + [(-n, f"Acme Cable USB Charging {n}cm") for n in range(1, 500)]
    assert precision_and_recall(titles, groups_of(titles)) == (1, 1)
    assert len(calls) < 50 * len(titles)


def test_businesses_need_a_telephone_and_a_word_of_the_name():
    entries = [
        ("Luigi's Pizzeria", "+44 20 7946 0123"),
        ("Luigis", "(020) 7946-0123"),
        ("Luigi's Pizzeria", "020 7946 0999"),
        ("Corner Florist", "020 7946 0123"),
    ]
    assert link([{"type": "business", "name": name, "telephone": number} for name, number in entries]) == [0, 0, 1, 2]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text(st.sampled_from('019²٣ ./,x-"gbmlΩé') | st.characters(), max_size=20), min_size=2, max_size=4))
def test_any_text_is_accepted(texts):
    assert len(link([product(text, brand=text, gtin=text, mpn=text) for text in texts])) == len(texts)
