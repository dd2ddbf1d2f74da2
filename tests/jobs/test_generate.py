"""What generate selects. Nothing is fetched."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.crawling import open_driver
from warcmill.cli.demo import LoopbackWeb
from warcmill.crawldb import optouts
from warcmill.crawldb.generate.quotas import divide_limit
from warcmill.crawldb.parquet import read_table
from warcmill.crawldb.segments import Segment
from warcmill.jobs.generate import Overlap, generate
from warcmill.jobs.inject import inject
from warcmill.urls import host_of

ADDRESSES = {"a.test": "127.2.0.1", "b.test": "127.2.0.2", "c.test": "127.2.0.2", "giant.test": "127.2.0.3"}
SIZES = {"a.test": 8, "b.test": 8, "c.test": 8, "giant.test": 26}
URLS = [f"http://{host}/{number}" for host, size in SIZES.items() for number in range(size)]
SCORES = {url: 1 + index * 7 % len(URLS) for index, url in enumerate(URLS)}
BEST_FIRST = sorted(URLS, key=SCORES.get, reverse=True)


@pytest.fixture(params=[10, 1000], ids=["many buckets", "one bucket"])
def generated(request, tmp_path):
    (tmp_path / "seeds.txt").write_text("".join(f"{url}\tnutch.score={score}\n" for url, score in SCORES.items()))

    def run(choices=None, max_urls=None, opted_out=None):
        driver = open_driver(tmp_path / "crawl", web, {"crawldb.bucket_rows": request.param} | (choices or {}))
        store = driver.crawl.store
        inject(driver, [str(tmp_path / "seeds.txt")])
        if opted_out:
            optouts.add(store, opted_out, "")
        lists = [one for name in generate(driver, max_urls)["segments"] for one in Segment.load(store, name).lists]
        urls = [url for one in lists for url in read_table(store, one.key("urls"))["url"].to_pylist()]
        return urls, sum(one.follow_quota for one in lists)

    with LoopbackWeb({}, ADDRESSES) as web:
        yield run


def test_a_limit_takes_the_best_and_leaves_no_room_to_follow(generated):
    urls, quota = generated(max_urls=12)
    assert (sorted(urls), quota) == (sorted(BEST_FIRST[:12]), 0)


def test_what_a_limit_leaves_over_may_be_followed(generated):
    urls, quota = generated({"generate.max_urls": 70})
    assert (sorted(urls), quota) == (sorted(URLS), 20)


def test_a_host_gets_its_best_urls_in_order_and_as_many_as_its_delay_allows(generated):
    urls, _ = generated({"delay": 2, "fetch.time_limit": 10})
    for host in SIZES:
        assert [url for url in urls if host_of(url) == host] == [url for url in BEST_FIRST if host_of(url) == host][:5]


def test_hosts_on_one_address_share_its_budget(generated):
    urls, _ = generated({"ip_delay": 1, "fetch.time_limit": 6})
    assert Counter(map(host_of, urls)) == {"a.test": 6, "b.test": 3, "c.test": 3, "giant.test": 6}


def test_low_scores_and_opted_out_hosts_are_left(generated):
    urls, _ = generated({"generate.min_score": 30}, opted_out="giant.test")
    assert sorted(urls) == sorted(url for url in URLS if SCORES[url] >= 30 and host_of(url) != "giant.test")


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.dictionaries(st.integers(0, 5), st.integers(1, 9)), max_size=5), st.integers(1, 80))
def test_spans_together_give_the_best_grades(counts, limit):
    grades = [sorted(Counter(buckets).elements(), reverse=True) for buckets in counts]
    shares = divide_limit([{(grade, ""): count for grade, count in buckets.items()} for buckets in counts], limit, {})
    taken = [grade for own, share in zip(grades, shares, strict=True) for grade in own[: share.total()]]
    assert sorted(taken, reverse=True) == sorted((grade for own in grades for grade in own), reverse=True)[:limit]


def listed_hosts(driver, report):
    store = driver.crawl.store
    lists = [one for name in report["segments"] for one in Segment.load(store, name).lists]
    return [host_of(url) for one in lists for url in read_table(store, one.key("urls"))["url"].to_pylist()]


@pytest.mark.parametrize("bucket_rows", [40, 1000], ids=["two buckets", "one bucket"])
def test_the_limit_is_spent_on_what_one_shared_address_leaves(tmp_path, bucket_rows):
    shared = {f"h{number:02d}.test": "127.2.0.1" for number in range(0, 60, 2)}
    own = {f"h{number:02d}.test": f"127.2.1.{number}" for number in range(1, 60, 2)}
    (tmp_path / "seeds.txt").write_text(
        "".join(f"http://{host}/\tnutch.score={2 if host in shared else 1}\n" for host in shared | own)
    )
    choices = {"crawldb.bucket_rows": bucket_rows, "ip_delay": 1, "fetch.time_limit": 3, "generate.max_urls": 20}
    with LoopbackWeb({}, shared | own) as web:
        driver = open_driver(tmp_path / "crawl", web, choices)
        inject(driver, [str(tmp_path / "seeds.txt")])
        first = listed_hosts(driver, generate(driver))
        assert (len(first), len(shared.keys() & first)) == (20, 3)
        # The shared address is now pending, and its hosts are known by it without another look-up.
        web.dns_queries.clear()
        assert sorted(listed_hosts(driver, generate(driver))) == sorted(own.keys() - first)
    assert not shared.keys() & web.dns_queries


def test_hosts_that_there_is_no_time_to_look_up_stay_due(tmp_path):
    addresses = {f"h{number}.test": f"127.2.{number // 250}.{number % 250 + 1}" for number in range(350)}
    with LoopbackWeb({}, addresses) as web:
        driver = open_driver(tmp_path, web, {"generate.partitions": 1, "dns.rate": 2000})
        inject(driver, [f"http://{host}/" for host in addresses])
        hurried = generate(driver, overlap=Overlap(lookup_seconds=0.01))
        assert hurried["more_due"]
        assert 180 <= hurried["hosts"] <= 200
        rest = generate(driver)
    assert not rest["more_due"]
    assert sorted(listed_hosts(driver, hurried) + listed_hosts(driver, rest)) == sorted(addresses)
