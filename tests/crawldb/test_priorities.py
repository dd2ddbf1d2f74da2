"""What generate selects when more is due than fits."""

from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.crawling import InlineEngine
from warcmill.config import sources
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.generate.quotas import divide_limit
from warcmill.crawldb.parquet import read_table
from warcmill.crawldb.schemas import HOSTS, URLS, VERDICTS
from warcmill.crawldb.segments import Segment
from warcmill.crawldb.update.merges import WHOLE_ROWS, MergeRule
from warcmill.crawldb.update.ranges import write_changes
from warcmill.crawldb.update.sightings import with_host_columns
from warcmill.jobs.driver import Driver
from warcmill.jobs.generate import generate
from warcmill.jobs.tables import update_tables
from warcmill.urls import host_key, host_of

NOW = 1_790_000_000_000
FAR = 4_000_000_000_000


@pytest.fixture
def generated(tmp_path_factory):
    def run(rows, limit, choices=None, hosts=None, verdicts=()):
        """Returns the listed URLs. Every host has an address already, so no name is looked up."""
        given = sources.checked(
            {"scope": "any", "contact": "a@b.test", "allow_private": True} | (choices or {}), "the test"
        )
        driver = Driver(Crawl.open(str(tmp_path_factory.mktemp("crawl")), given, create=True), InlineEngine())
        store = driver.crawl.store
        usual = {"state": "unfetched", "depth": 1, "chain": 0, "score": 1.0, "retries": 0, "next_fetch": NOW}
        urls = pa.Table.from_pylist([usual | {"url": url} | row for url, row in rows.items()], URLS.schema)
        urls = with_host_columns(urls.drop_columns(["host", "domain", "host_key"]))
        known = [
            {
                "host": host,
                "host_key": host_key(host),
                "addresses": [f"127.9.{n // 250}.{n % 250 + 1}"],
                "addresses_expire": FAR,
            }
            | {"updated": FAR}
            | (hosts or {}).get(host, {})
            for n, host in enumerate(urls["host"].unique().to_pylist())
        ]
        tables = {URLS: urls, HOSTS: pa.Table.from_pylist(known, HOSTS.schema)}
        tables[VERDICTS] = pa.Table.from_pylist(list(verdicts), VERDICTS.schema)
        files = [write_changes(store, f"work/0/{spec.name}", spec, table) for spec, table in tables.items()]
        rules = WHOLE_ROWS | {"verdicts": MergeRule(lambda _, old, changes: changes["verdicts"], (VERDICTS,))}
        driver.db.commit(lambda head: head.successor("test", {}, tables=update_tables(driver, head, files, rules)))
        lists = [one for name in generate(driver, limit)["segments"] for one in Segment.load(store, name).lists]
        return {url for one in lists for url in read_table(store, one.key("urls"))["url"].to_pylist()}

    return run


def pages(host, count, **row):
    return {f"http://{host}/{number}": row for number in range(count)}


def by_host(urls):
    return Counter(map(host_of, urls))


def test_a_farm_of_subdomains_does_not_take_the_round(generated):
    farm = {url: row for number in range(200) for url, row in pages(f"s{number}.farm.test", 2, score=2.0).items()}
    sites = {url: row for number in range(10) for url, row in pages(f"site{number}.test", 10).items()}
    assert sum("farm" in url for url in generated(farm | sites, 100)) <= 30
    assert sum("farm" in url for url in generated(farm | sites, None, {"generate.max_per_domain": 7})) == 7


def test_likely_failures_go_last_unless_prediction_is_off(generated):
    rows = pages("flaky.test", 5, score=2.0) | pages("sound.test", 5) | pages("retried.test", 5, score=1.5, retries=2)
    hosts = {"flaky.test": {"success_rate": 0.4}}
    assert by_host(generated(rows, 5, hosts=hosts)) == {"sound.test": 5}
    assert by_host(generated(rows, 5, {"generate.predict": False}, hosts)) == {"flaky.test": 5}


def test_a_page_that_has_waited_the_longest_interval_goes_first(generated):
    rows = pages("new.test", 5, score=100.0) | pages("old.test", 1, score=1e-9, state="fetched", last_fetch=NOW // 2)
    assert by_host(generated(rows, 1)) == {"old.test": 1}


def test_rank_counts_and_a_verdict_costs_its_pattern_its_place(generated):
    rows = {"http://a.test/ranked": {"rank": 9.0}, "http://a.test/print/1": {"score": 5.0}, "http://a.test/plain": {}}
    verdict = {"host_key": "test.a", "pattern": "/print/", "weight": 0.1}
    assert generated(rows, 2, verdicts=[verdict]) == {"http://a.test/ranked", "http://a.test/plain"}


def test_quotas_hold_by_ending_and_by_the_hosts_language(generated):
    held = {"http://english.test/held": {"state": "fetched", "language": "eng", "next_fetch": FAR}}
    rows = pages("a.example", 20, score=3.0) | pages("english.test", 20, score=2.0) | pages("other.test", 20) | held
    quotas = {"generate.quotas.tld:example": 0.1, "generate.quotas.language:eng": 0.25}
    assert by_host(generated(rows, 20, quotas)) == {"a.example": 2, "english.test": 5, "other.test": 13}


def test_a_sample_repeats_with_its_seed_and_varies_with_the_collection(generated):
    rows = pages("heavy.test", 100, score=4.0) | pages("light.test", 100)
    first, again, other = (generated(rows, 50, {"generate.sampling": True, "collection": name}) for name in "aab")
    assert first == again != other
    assert 30 <= by_host(first)["heavy.test"] < 50


cells = st.tuples(st.integers(0, 4), st.sampled_from(["", "a", "b", "a b"]))


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.dictionaries(cells, st.integers(1, 9)), min_size=1, max_size=4), *[st.integers(0, 40)] * 3)
def test_a_divided_limit_breaks_no_limit_and_wastes_no_room(tallies, limit, a, b):
    shares = divide_limit(tallies, limit, {"a": a, "b": b})
    total = sum(shares, Counter())
    room = {"": limit - total.total(), "a": a - total["a"] - total["a b"], "b": b - total["b"] - total["a b"]}
    assert min(room.values()) >= 0
    for tally, share in zip(tallies, shares, strict=True):
        for group in {group for _, group in tally}:
            held = sum(count for (_, own), count in tally.items() if own == group)
            assert share[group] == held or (share[group] < held and 0 in [room[n] for n in ("", *group.split())])
