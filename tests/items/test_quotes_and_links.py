import json
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.items.changes.history import Pair
from warcmill.items.changes.of_links import link_changes
from warcmill.items.changes.quotes import in_context
from warcmill.items.page import Page


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([" ", ""]), st.sets(st.integers(0, 2999), min_size=1, max_size=5))
def test_every_changed_word_is_quoted_and_little_else(space, places):
    olds = [chr(0x4E00 + number) for number in range(3000)]
    news = [chr(0x7000 + number) if number in places else word for number, word in enumerate(olds)]
    old, new = in_context(space.join(olds), space.join(news))
    assert all(olds[place] in old and news[place] in new for place in places)
    assert len(old) == len(new) <= 100 * len(places)


def test_short_lines_stay_whole_and_long_additions_are_bounded():
    assert in_context("Open at 9", "Open at 10") == ("Open at 9", "Open at 10")
    old, new = in_context("", "First " + "word " * 50_000 + "last")
    assert (old, new[:5], new[-4:], len(new) < 500) == ("", "First", "last", True)


def changed(*targets):
    def page(target):
        return Page(links=json.dumps({"Pay": f"https://{target}"}))

    pairs = [
        Pair(f"https://a.test/{n}", datetime.min, page(old), page(new), True) for n, (old, new) in enumerate(targets)
    ]
    return [(change.new, change.pages) for change in link_changes(pairs, {})]


def test_a_link_that_changed_on_many_pages_is_one_change():
    assert changed(*[("bank.test/", "thief.test/")] * 3) == [("https://thief.test/", 3)]
    assert changed(("bank.test/?to=1234", "bank.test/?to=9876")) == [("https://bank.test/?to=9876", 1)]


@pytest.mark.parametrize("query", ["iban=DE8937040044053201300", "account=179000000", "wallet=0x52908400098527886E0F"])
def test_an_account_in_a_link_is_no_token(query):
    assert changed((f"bank.test/?{query}1", f"bank.test/?{query}2")) == [(f"https://bank.test/?{query}2", 1)]


@pytest.mark.parametrize(
    "targets",
    [
        [("a.test/?utm_source=x", "a.test/?utm_source=y")],
        [("a.test/?token=0a1b2c3d4e5f6a7b8c", "a.test/?token=9f8e7d6c5b4a3f2e1d")],
        [("a.test/?t=1790000000", "a.test/?t=1790086400")],
        [(f"a.test/{number}", f"a.test/{number + 9}") for number in range(3)],
    ],
)
def test_tokens_and_random_links_are_no_change(targets):
    assert changed(*targets) == []
