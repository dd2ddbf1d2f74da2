import pyarrow as pa
import pytest

from tests.support.reporting import json_of, warcmill
from warcmill.archive import read_capture
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.parquet import write_table
from warcmill.crawldb.schemas import VERDICTS
from warcmill.storage import open_store


@pytest.mark.parametrize(
    ("host", "path", "settings", "kind", "words"),
    [
        ("shop.test", "/cart", [], "excluded", "filter.txt:2: -/cart"),
        ("shop.test", "/x/x/x/x/x/x", [], "excluded", "repeating path segments"),
        ("shop.test", "/secret/a", [], "denied", "/robots.txt:3: Disallow: /secret/"),
        ("shop.test", "/secret/never-linked", [], "denied", "/robots.txt:3: Disallow: /secret/"),
        ("shop.test", "/3", [], "too_deep", "--depth is 2"),
        ("shop.test", "/3", ["generate.min_score=5"], "low_score", "generate.min_score"),
        ("shop.test", "/3", ["traps.max_pages_per_host=2"], "host_full", "max_pages_per_host"),
        ("shop.test", "/unfollowed", [], "nofollow", "/shy"),
        ("shop.test", "/unheard-of", [], "never_seen", "Never seen"),
        ("outside.test", "/", [], "out_of_scope", "outside.test"),
        ("nowhere.shop.test", "/", [], "no_dns", "dns_no_such_host"),
        ("slow.test", "/", [], "set_aside", "Crawl-delay: 500"),
        ("broken.test", "/", [], "robots_deferred", "http_503"),
        ("busy.test", "/b", [], "host_paused", "http_429"),
        ("127.0.0.1", "/", ["allow_private=false"], "private_address", "--allow-private"),
    ],
)
def test_says_what_keeps_a_url_out(crawled, host, path, settings, kind, words):
    command = ["explain", crawled.web.url(host, path), "--dir", crawled.folder, *(f"--set={one}" for one in settings)]
    assert words in {one["kind"]: one["message"] for one in json_of(*command)["obstacles"]}[kind]


@pytest.mark.parametrize("spelling", ["HTTP://Shop.TEST.:{}/a/../%32?utm_source=x#top", "shop.test:{}/2", " <{url}> "])
def test_a_fetched_page_in_any_spelling(crawled, spelling):
    url = crawled.web.url("shop.test", "/2")
    report = json_of("explain", spelling.format(crawled.web.port, url=url), "--dir", crawled.folder)
    assert (report["url"], report["state"], report["obstacles"]) == (url, "fetched", [])
    assert report["path"] == [crawled.web.url("shop.test", path) for path in ("/", "/1", "/2")]
    assert [(visit["outcome"], visit["status"]) for visit in report["history"]] == [("success", 200)]
    assert report["next_visit"] > report["last_fetch"]
    member = open_store(str(crawled.folder)).read(*(report[f"capture_{part}"] for part in ("file", "offset", "length")))
    assert read_capture(member).header("WARC-Target-URI") == url


def test_a_url_that_was_never_seen_has_the_same_keys(crawled):
    seen, unseen = (
        json_of("explain", crawled.web.url("shop.test", path), "--dir", crawled.folder) for path in ("/", "/nowhere")
    )
    assert (seen["state"], unseen["state"], list(seen)) == ("fetched", None, list(unseen))


def test_a_paused_host_puts_off_the_next_visit(crawled):
    report = json_of("explain", crawled.web.url("busy.test", "/b"), "--dir", crawled.folder)
    assert report["next_visit"] == report["obstacles"][0]["until"] > report["next_fetch"]
    assert "is paused after http_429" in warcmill("explain", report["url"], "--dir", crawled.folder).out


def test_reads_no_bucket_of_other_hosts(crawled, copy):
    first, *others = CrawlDb(open_store(str(copy))).head().tables["urls"]
    assert others
    for bucket in others:
        (copy / bucket.file).unlink()
    assert json_of("explain", crawled.web.url("alias.test"), "--dir", copy)["state"] == "fetched", first


def test_shows_the_verdicts_that_match(crawled, copy):
    store = open_store(str(copy))
    rows = [{"host_key": "test.shop", "pattern": one, "verdict": "soft_404", "weight": 0.5} for one in (r"/\d$", "/de")]
    size = write_table(store, "crawldb/verdicts.parquet", pa.Table.from_pylist(rows, VERDICTS.schema))
    table = {"verdicts": [Bucket((), "crawldb/verdicts.parquet", 2, size)]}
    CrawlDb(store).commit(lambda head: head.successor("dedup", {}, tables=head.tables | table))
    command = ["explain", crawled.web.url("shop.test", "/2"), "--dir", copy]
    assert [verdict["pattern"] for verdict in json_of(*command)["verdicts"]] == [r"/\d$"]
    assert "soft_404" in warcmill(*command).out


def test_what_is_no_url_is_a_usage_error(crawled):
    assert warcmill("explain", "mailto:a@b.test", "--dir", crawled.folder).status == 2


def test_shows_the_priority_that_generate_would_give_and_its_factors(crawled):
    def priority(*settings):
        words = ["explain", crawled.web.url("shop.test"), "--dir", crawled.folder]
        return json_of(*words, *(word for setting in settings for word in ("--set", setting)))["priority"]

    predicted, plain = priority(), priority("generate.predict=false")
    assert 0 < predicted["success"] < plain["success"] == 1
    assert predicted["priority"] == pytest.approx(plain["priority"] * predicted["success"] ** 2, rel=1e-3)
