"""Splitting and routing, against a sorted list."""

import random
from bisect import bisect_right

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.crawling import Stored, open_driver
from warcmill.cli.demo import LoopbackWeb
from warcmill.crawldb.buckets import Bucket, buckets_of_hosts, host_ranges, slices_by_range, split
from warcmill.crawldb.parquet import read_table
from warcmill.crawldb.schemas import URLS
from warcmill.jobs.inject import inject

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
HOSTS = ["a", "a.b", "a-b", "ab", "giant", "z"]
KEYS = st.sets(st.tuples(st.sampled_from(HOSTS) | st.just("giant"), st.text("xyé", max_size=4)), min_size=1).map(sorted)


def as_table(keys):
    return pa.table(list(zip(*keys, strict=True)), names=URLS.key)


def keys_of(table):
    return list(zip(*table.select(URLS.key).to_pydict().values(), strict=True))


@seeded
@given(KEYS, st.integers(2, 12))
def test_split_keeps_every_row_where_routing_will_look_for_it(keys, most):
    pieces = list(split(as_table(keys), URLS, (), most))
    firsts = [first for first, _ in pieces]
    assert [key for _, rows in pieces for key in keys_of(rows)] == keys
    assert all(0 < len(rows) <= most for _, rows in pieces)
    routed = slices_by_range(as_table(keys), URLS, firsts)
    assert [(index, keys_of(rows)) for index, rows in routed] == list(enumerate(keys_of(rows) for _, rows in pieces))


@seeded
@given(KEYS, st.integers(2, 12))
def test_all_of_a_host_is_in_one_span_and_in_the_buckets_named_for_it(keys, most):
    held = {
        Bucket(first, "", 0, 0): {host for host, _ in keys_of(rows)}
        for first, rows in split(as_table(keys), URLS, (), most)
    }
    for host in {host for host, _ in keys}:
        holders = {bucket for bucket, hosts in held.items() if host in hosts}
        assert holders <= set(buckets_of_hosts(list(held), [host]))
        assert sum(not holders.isdisjoint(buckets) for buckets in host_ranges(list(held))) == 1


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_a_table_of_tiny_buckets_with_a_giant_host_stays_a_sorted_set(tmp_path, seed):
    rng, model = random.Random(seed), set()
    driver = open_driver(tmp_path, LoopbackWeb({}), {"crawldb.bucket_rows": 10, "dns.servers": "127.0.0.1"})
    stored = Stored(driver.crawl.store)
    for size in 8, 60, 5, 40, 1:
        before = set(stored.head.tables["urls"])
        hosts = rng.choices(["giant", *(f"h{number}" for number in range(6))], [6, 1, 1, 1, 1, 1, 1], k=size)
        urls = [f"http://{host}.test/{rng.randrange(150)}" for host in hosts]
        inject(driver, urls)
        model.update(urls)
        buckets = stored.head.tables["urls"]
        firsts = [bucket.first for bucket in buckets]
        for index, bucket in enumerate(buckets):
            keys = keys_of(read_table(stored.store, bucket.file))
            assert keys == sorted(keys)
            assert len(keys) == bucket.rows <= 10
            assert {bisect_right(firsts, key) - 1 for key in keys} == {index}
        assert sorted(stored.table("urls")["url"].to_pylist()) == sorted(model)
        assert len(before - set(buckets)) <= size
