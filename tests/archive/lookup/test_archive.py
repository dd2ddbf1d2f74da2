import shutil

import pytest

from tests.support.crawling import InlineEngine
from tests.support.library import PICTURE, shared_library
from tests.support.made_up_segments import add_segment
from warcmill.archive.index import zipnum
from warcmill.archive.lookup import Archive, Query
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError, WarcmillError
from warcmill.jobs.driver import Driver
from warcmill.jobs.index import index
from warcmill.storage import open_store

DAY = 86_400
URLS = [
    *(f"http://a.test/{path}" for path in ("", "docs/", "docs/one", "docs/two?x=1", "docsify")),
    *("http://a.test:81/", "https://www.a.test/", "http://b.a.test/", "http://a-b.test/", "http://a1.test/"),
]
MANY = [f"http://many.test/{number:03d}" for number in range(300)]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return shared_library(tmp_path_factory)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    driver = Driver(Crawl.open(str(tmp_path_factory.mktemp("made-up")), create=True), InlineEngine())
    store = driver.crawl.store
    add_segment(store, "1.0", [(url, 0) for url in URLS + MANY[::2]], "old")
    daily = [("http://daily.test/", day * DAY) for day in range(30)]
    add_segment(store, "2.0", [(url, 0) for url in MANY[1::2]] + daily, "new")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipnum, "BLOCK_LINES", 3)
        index(driver)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipnum, "_PAGE_BYTES", 37)
        yield Archive(store)


def urls(archive, *args, **options):
    return [entry.url for entry in archive.search(Query(*args, **options))]


def days(archive, **options):
    return [entry.timestamp[4:8] for entry in archive.search(Query("daily.test", **options))]


@pytest.mark.parametrize(
    ("url", "match", "expected"),
    [
        ("a.test", None, [0, 6]),
        ("HTTPS://A.test/DOCS#top", None, [1]),
        ("a.test/docs*", None, [1, 2, 3, 4]),
        ("a.test/docs/", "prefix", [1, 2, 3]),
        ("a.test/docs/two?*", None, [3]),
        ("a.test/anything", "host", [0, 1, 2, 3, 4, 6]),
        ("a.test:81/*", None, [5]),
        ("*.a.test", None, range(8)),
        ("aaa.aaa", "domain", []),
        ("zzz.zzz", None, []),
    ],
)
def test_matches(archive, url, match, expected):
    assert sorted(urls(archive, url, match)) == sorted(URLS[number] for number in expected)


def test_every_url_is_found_and_collections_are_merged_in_order(archive):
    assert [urls(archive, url) for url in MANY] == [[url] for url in MANY]
    assert urls(archive, "many.test/*") == MANY
    assert urls(archive, "many.test/*", collections=["old"]) == MANY[::2]


@pytest.mark.parametrize("url", ["many.test/*", "many.test/1*", "daily.test"])
@pytest.mark.parametrize("size", [1, 4, 1000])
def test_the_pages_hold_every_match_once(archive, url, size):
    pages = archive.count_pages(Query(url, page_size=size)).pages
    paged = [entry.line for page in range(pages) for entry in archive.search(Query(url, page=page, page_size=size))]
    assert sorted(paged) == [entry.line for entry in archive.search(Query(url))]
    with pytest.raises(UsageError, match=f"this query has {pages}"):
        archive.search(Query(url, page=pages, page_size=size))


def test_times_order_and_limit(archive):
    assert days(archive, since="20270130", until="2027-02-01") == ["0130", "0131", "0201"]
    assert len(days(archive, until="202701")) == 17
    assert days(archive, closest="2027-01-20T09:00", limit=3) == ["0120", "0121", "0119"]
    assert days(archive, reverse=True, limit=2) == ["0213", "0212"]
    assert archive.find("daily.test").timestamp == "20270213080000"
    assert archive.find("daily.test", "2027-01-20T23:00+12:00").timestamp == "20270120080000"


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (["url:docs/"], 3),
        (["!url:docs"], 2),
        (["=url:http://a.test/docs/"], 1),
        ([r"~url:.*\?x=\d"], 1),
        (["=statuscode:200", "!~url:https"], 5),
        (["docsify"], 1),
        (["languages:eng"], 0),
    ],
)
def test_filters(archive, filters, expected):
    assert len(urls(archive, "a.test", "host", filters=filters)) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"url": ""},
        {"url": "ftp://a.test/"},
        {"match": "near"},
        {"since": "yesterday"},
        {"until": "202713"},
        {"closest": "0001-01-01T00:00+12:00"},
        {"filters": ["colour:red"]},
        {"filters": ["~url:("]},
        {"filters": ["~url:(a{999}){999}"]},
        {"limit": -1},
        {"limit": 10**30},
        {"page_size": 0},
        {"collections": ["../old"]},
    ],
)
def test_bad_queries_are_refused(archive, options):
    with pytest.raises(UsageError):
        archive.search(Query(**{"url": "a.test"} | options))


def test_a_capture_by_url_and_time(library):
    archive, url = Archive(library.store), library.url("port.test", "/news")
    assert b"Tuesday" in archive.get(url).response.body
    assert b"Monday" in archive.get(url, "2001").response.body
    assert archive.get(library.url("port.test", "/never")) is None


def test_revisits_are_followed_into_an_earlier_collection(library):
    archive = Archive(library.store)
    unmodified, identical = (archive.get(library.url("port.test", path)) for path in ("/harbour", "/boat.png"))
    for capture in unmodified, identical:
        assert capture.entry.is_revisit
        assert (capture.entry.collection, capture.original.collection) == ("second", "first")
    assert (unmodified.entry.status, unmodified.response.status) == (304, 200)
    assert identical.response.body == PICTURE


def test_the_spelling_that_was_asked_for_comes_first_and_then_what_is_no_redirect(library):
    archive, url = Archive(library.store), library.url("port.test", "/docs")
    assert [archive.get(one).response.status for one in (url, f"{url}/", url.removeprefix("http://"))] == [
        301,
        200,
        200,
    ]


def test_a_lost_shard_is_reported(library, tmp_path):
    shutil.copytree(library.location, tmp_path / "copy")
    next(tmp_path.glob("copy/cc-index/collections/first/indexes/cdx-*")).unlink()
    with pytest.raises(WarcmillError, match=r"first/indexes/cdx-.* is missing.*db repair"):
        Archive(open_store(str(tmp_path / "copy"))).find(library.url("port.test"))
