"""Whole crawls: the same result by every route, later visits, and where a crawl is kept."""

import gzip
import json
import ssl

import boto3
import pytest
import trustme

from tests.support.crawling import Stored, open_driver, run_crawl
from tests.support.moto_server import moto_server
from tests.support.webs import BRISK, asked, assert_tidy, assert_whole, let_time_pass, tree_site, tree_urls
from warcmill.cli.demo import LoopbackWeb, Reply, html, links, politeness, redirect, static_site, text
from warcmill.errors import UsageError
from warcmill.jobs.inject import inject
from warcmill.jobs.refilter import refilter

DAY = 86_400


@pytest.fixture(scope="module")
def s3():
    with moto_server() as endpoint:
        client = boto3.client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="whole-crawls")
        yield client


@pytest.fixture(scope="module")
def routes(tmp_path_factory):
    extra = ["/moved", "/missing", "/p2", "/notes.txt", "http://b.site.test:{port}/", "http://elsewhere.test/"]
    odd = {
        "/moved": redirect("/p5"),
        "/notes.txt": text("plain words"),
        "/robots.txt": text("User-agent: *\nDisallow: /p7"),
    }
    sites = {"a.site.test": static_site(odd, tree_site(13, extra_links=extra)), "b.site.test": tree_site(4)}
    choices = {"following": {}, "by rounds": {"fetch.follow": False}, "parsing later": {"fetch.parse": False}}
    choices["parsing later"] |= choices["by rounds"]
    with LoopbackWeb(sites) as web:
        return {
            name: run_crawl(tmp_path_factory.mktemp("route"), web, BRISK | own, web.seeds[:1])
            for name, own in choices.items()
        }


def columns(stored, table, *names):
    return sorted(tuple(str(row[name]) for name in names) for row in stored.rows(table))


@pytest.mark.slow
def test_following_links_saves_rounds_and_changes_no_page(routes):
    following, by_rounds = routes["following"], routes["by rounds"]
    assert following.report["rounds"] < by_rounds.report["rounds"]
    assert following.captured() == by_rounds.captured()
    assert set(following.captured().values()) == {1}
    names = "url", "state", "depth", "status", "digest", "excluded_by"
    assert columns(following, "urls", *names) == columns(by_rounds, "urls", *names)


def test_the_parse_stage_gives_what_parsing_in_the_fetch_gives(routes):
    def wat_payloads(stored):
        envelopes = [json.loads(body)["Envelope"] for _, body in stored.records("wat", "metadata")]
        responses = [one["Payload-Metadata"].get("HTTP-Response-Metadata") for one in envelopes]
        return len(envelopes), sorted(json.dumps(one) for one in responses if one)

    def texts(stored):
        return sorted((head["WARC-Target-URI"], body) for head, body in stored.records("wet", "conversion"))

    inline, later = routes["by rounds"], routes["parsing later"]
    for table, *names in (
        ("urls", "url", "state", "depth", "score", "referrer", "language", "mime", "digest", "signals"),
        ("pages", "url", "title", "charset", "language", "text_length", "simhash"),
        ("links", "source", "target", "anchor", "kind"),
    ):
        assert columns(later, table, *names) == columns(inline, table, *names)
    assert (texts(later), wat_payloads(later)) == (texts(inline), wat_payloads(inline))
    assert_tidy(later.store)


@pytest.mark.parametrize(
    ("choices", "pages"),
    [({"depth": 1}, 4), ({"max_pages": 6}, 6), ({"traps.max_pages_per_host": 5}, 5), ({"rules.exclude": "p[12]$"}, 5)],
    ids=str,
)
@pytest.mark.parametrize("follow", [True, False])
@pytest.mark.slow
def test_limits_bind_followed_links_as_they_bind_generate(tmp_path, choices, pages, follow):
    with LoopbackWeb({"a.test": tree_site(13)}) as web:
        run_crawl(tmp_path, web, BRISK | choices | {"fetch.follow": follow})
    assert len(asked(web, "a.test")) == pages


@pytest.mark.parametrize(
    ("scope", "reached"),
    [
        ("host", {"old.test", "www.new.test"}),
        ("domain", {"old.test", "www.new.test", "blog.new.test"}),
        ("any", {"old.test", "www.new.test", "blog.new.test", "other.test"}),
    ],
)
def test_scope_takes_in_the_target_of_a_seed_but_not_of_a_link(tmp_path, scope, reached):
    front = {"/": links("http://blog.new.test:{port}/", "/out"), "/out": redirect("http://other.test:{port}/")}
    sites = {
        "old.test": static_site({"/": redirect("http://www.new.test:{port}/")}),
        "www.new.test": static_site(front),
    }
    with LoopbackWeb(sites | {"blog.new.test": tree_site(1), "other.test": tree_site(1)}) as web:
        run_crawl(tmp_path, web, BRISK | {"scope": scope, "contact": "me@a.test"}, web.seeds[:1])
    assert {visit.host for visit in web.log} == reached


def test_a_bare_seed_falls_back_to_http_and_a_full_one_does_not(tmp_path):
    with LoopbackWeb({"bare.test": tree_site(2), "full.test": tree_site(2)}) as web:
        seeds = [f"bare.test:{web.port}", f"https://full.test:{web.port}/"]
        stored = run_crawl(tmp_path, web, BRISK | {"timeout": 3}, seeds)
    assert sorted(stored.captured()) == tree_urls(web, 2, ["bare.test"])


def test_a_later_collection_revisits_with_validators_and_points_into_the_earlier_one(tmp_path, monkeypatch):
    def steady(request):
        return Reply(304) if request.headers.get("if-none-match") == '"1"' else html("same", headers=[("ETag", '"1"')])

    site = static_site({"/": links("/steady", "/news"), "/news": [html("old"), html("new")]}, steady)
    with LoopbackWeb({"a.test": site}) as web:
        first = run_crawl(tmp_path, web, BRISK | {"collection": "january"}).urls()
        assert run_crawl(tmp_path, web).report["rounds"] == 0
        let_time_pass(monkeypatch, 400 * DAY)
        stored = run_crawl(tmp_path, web, {"collection": "february"})
    steady_url, second = web.url("a.test", "/steady"), stored.urls()
    assert [visit.status for visit in web.log if visit.target == "/steady"] == [200, 304]
    assert second[steady_url]["capture_file"] == first[steady_url]["capture_file"]
    assert second[steady_url]["last_fetch"] > first[steady_url]["last_fetch"]
    assert second[web.url("a.test", "/news")]["capture_file"].startswith("crawl-data/february/")
    revisited = [head["WARC-Refers-To-Target-URI"] for head, _ in stored.records("crawldiagnostics", "revisit")]
    assert steady_url in revisited
    assert stored.store.folders("crawl-data") == ["february", "january"]
    assert_tidy(stored.store)


@pytest.mark.parametrize("inline", [True, False])
def test_files_roll_over_at_their_size(tmp_path, inline):
    with LoopbackWeb({"a.test": tree_site(30)}) as web:
        choices = BRISK | {"fetch.file_size": 20_000, "fetch.parse": inline}
        store = run_crawl(tmp_path, web, choices, tree_urls(web, 30)).store
    sizes = [entry.size for entry in store.list("crawl-data") if "/warc/" in entry.key]
    assert len(sizes) > 1
    assert max(sizes) <= 20_000
    assert_whole(store, tree_urls(web, 30))


def test_credentials_are_sent_and_never_stored(tmp_path):
    with LoopbackWeb({"a.test": tree_site(2)}) as web:
        headers = {"fetch.headers.Authorization": "Bearer hush-hush", "fetch.headers.Accept-Language": "de"}
        stored = run_crawl(tmp_path, web, BRISK | headers, [web.url("me:hush-hush@a.test"), *web.seeds])
    assert {visit.headers["authorization"] for visit in web.log} == {"Bearer hush-hush"}
    for entry in stored.store.list(""):
        data = stored.store.read(entry.key)
        assert b"hush-hush" not in (gzip.decompress(data) if entry.key.endswith(".gz") else data), entry.key
    assert "hush-hush" not in str([stored.rows(name) for name in ("urls", "requests", "outcomes")])
    assert b"Accept-Language" in stored.store.read("settings.json")


def test_a_crawl_on_s3(s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.meta.endpoint_url)
    with LoopbackWeb({"a.test": tree_site(5), "b.test": tree_site(5)}) as web:
        store = run_crawl("s3://whole-crawls/one", web, BRISK | {"delay": 0.02}).store
        assert run_crawl("s3://whole-crawls/one", web).report["rounds"] == 0
    assert_whole(store, tree_urls(web, 5))
    assert politeness(web.log, 0.02) == politeness([], 0)


def test_seed_lists_come_from_folders_the_web_and_s3(tmp_path, s3):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    (tmp_path / "lists" / "more").mkdir(parents=True)
    (tmp_path / "lists" / "more" / "a.txt").write_text("folder.test\r\nnot a seed\r\n", encoding="utf-16")
    (tmp_path / "lists" / "_SUCCESS").write_text("hidden.test")
    s3.put_object(Bucket="whole-crawls", Key="seeds/part-0.gz", Body=gzip.compress(b"bucket.test\n"))
    with LoopbackWeb({"127.0.0.1": static_site({"/list.csv": text("name,url\nWeb,web.test\n")})}, tls=tls) as web:
        choices = {"fetch.ca_file": str(tmp_path / "ca.pem"), "s3.endpoint": s3.meta.endpoint_url}
        driver = open_driver(tmp_path / "crawl", web, choices)
        report = inject(driver, [str(tmp_path / "lists"), web.url("127.0.0.1", "/list.csv"), "s3://whole-crawls/seeds"])
        with pytest.raises(UsageError, match="answered 404") as refusal:
            inject(driver, [web.url("127.0.0.1", "/none.txt?signature=hush")])
    assert "hush" not in str(refusal.value)
    assert (report["new_urls"], report["bad_lines"]) == (3, 1)
    assert sorted(Stored(driver.crawl.store).urls()) == [f"https://{n}.test/" for n in ("bucket", "folder", "web")]


def test_each_list_on_s3_is_read_by_a_task(tmp_path, s3, monkeypatch):
    lists = {"good": "a.test\nb.test\n", "poor": "c.test\n" + "not a seed\n" * 103, "worthless": "not a seed\n"}
    for name, lines in lists.items():
        s3.put_object(Bucket="whole-crawls", Key=f"lists/{name}.txt", Body=lines.encode())
    driver = open_driver(tmp_path, LoopbackWeb({}), {"s3.endpoint": s3.meta.endpoint_url, "dns.servers": "127.0.0.1"})
    tasks, run, bad, warnings = {}, driver.engine.map, [], []
    monkeypatch.setattr(driver.engine, "map", lambda name, work, items: run(name, work, tasks.setdefault(name, items)))
    driver.watcher.bad_seed, driver.watcher.warning = bad.append, warnings.append
    report = inject(driver, ["s3://whole-crawls/lists"])
    assert (len(tasks.pop("read seeds")), report["seeds"], report["new_urls"], report["bad_lines"]) == (3, 3, 3, 104)
    assert (len(bad), warnings) == (101, ["s3://whole-crawls/lists/poor.txt: 3 more bad lines"])
    with pytest.raises(UsageError, match="None of the input is a seed"):
        inject(driver, ["s3://whole-crawls/lists/worthless.txt"])


def test_refilter_marks_readmits_and_merges_without_losing_a_capture(tmp_path):
    with LoopbackWeb({"a.test": static_site({"/": links("/a?ref=1", "/b")}, html("a page"))}) as web:
        stored = run_crawl(tmp_path, web, BRISK | {"rules.exclude": "/b$"})
        driver = open_driver(tmp_path, web, {"rules.exclude": "/c$", "rules.drop_parameters": "ref"})
        inject(open_driver(tmp_path, web), [web.url("a.test", path) for path in ("/a", "/c")])
        report = refilter(driver)
        driver.crawl.save_settings()
        run_crawl(tmp_path, web)
    assert [report[name] for name in ("excluded", "readmitted", "renamed", "merged")] == [1, 1, 1, 1]
    assert asked(web, "a.test") == ["/", "/a?ref=1", "/b"]
    merged = stored.urls()[web.url("a.test", "/a")]
    assert (merged["state"], merged["request_url"]) == ("fetched", web.url("a.test", "/a?ref=1"))
