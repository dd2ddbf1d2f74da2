from dataclasses import replace

import pytest

from tests.support.crawling import InlineEngine
from tests.support.made_up_items import groups_in, products, with_items
from warcmill.crawldb.crawl import Crawl
from warcmill.items import groups
from warcmill.items.state import Extracted
from warcmill.jobs.driver import Driver
from warcmill.jobs.grouping import regrouped


@pytest.mark.parametrize("bucket_rows", [500_000, 50], ids=["in one task", "in many"])
def test_only_what_has_changed_is_matched_again(tmp_path, monkeypatch, bucket_rows):
    driver = Driver(Crawl.open(str(tmp_path), {"crawldb.bucket_rows": bucket_rows}, create=True), InlineEngine())
    store, keyed, blocking_keys = driver.crawl.store, [], groups.blocking_keys
    linked, link = [], groups.link
    monkeypatch.setattr(groups, "blocking_keys", lambda item: keyed.append(item) or blocking_keys(item))
    monkeypatch.setattr(groups, "link", lambda items: linked.append(items) or link(items))
    state = regrouped(driver, with_items(store, Extracted(), products(range(1, 31), "ab")))
    assert groups_in(store, state) == sorted((item, f"a/{item[2:]}") for item in products(range(1, 31), "ab"))
    blocks_at_first = len(linked)

    keyed.clear()
    linked.clear()
    # One item is new, one has become another product, and one is as it was.
    changes = products([1], "c") | {"b/2": products([3], "a")["a/3"]} | products([4], "a")
    state = regrouped(driver, with_items(store, state, changes))
    assert len(keyed) == 2
    assert len(linked) < blocks_at_first / 5
    found = dict(groups_in(store, state))
    assert (found["c/1"], found["b/2"], found.get("a/2")) == ("a/1", "a/3", None)
    assert groups_in(store, state) == groups_in(store, regrouped(driver, replace(state, tables=state.files("items"))))
