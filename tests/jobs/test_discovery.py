"""Sitemaps, feeds and requisites in whole crawls."""

import gzip
from collections import Counter
from dataclasses import replace

import pytest

from tests.support.crawling import run_crawl
from warcmill.cli.demo import LoopbackWeb, Politeness, Reply, html, links, politeness, redirect, static_site, text
from warcmill.errors import StorageError
from warcmill.fetch.output.checkpoints import Checkpoints
from warcmill.jobs.fetch import fetch

PAGE = html("<p>A page")
ON = {"discovery.sitemaps": True}


def urlset(*entries):
    return "<urlset>" + "".join(f"<url><loc>{loc}</loc>{''.join(more)}</url>" for loc, *more in entries) + "</urlset>"


def index(*locations):
    return "<sitemapindex>" + "".join(f"<sitemap><loc>{loc}</loc></sitemap>" for loc in locations) + "</sitemapindex>"


def asked(web):
    return Counter(f"{visit.host}{visit.target}" for visit in web.log)


def at(host, path):
    return f"http://{host}:{{port}}{path}"


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    def zipped(request):
        return text(gzip.compress(f"http://named.test:{request.port}/zipped\n".encode()))

    named = {
        "/": PAGE,
        "/robots.txt": text(
            f"User-agent: *\nDisallow: /secret\nSitemap: /index.xml\nSitemap: {at('cdn.test', '/i.xml')}"
        ),
        "/index.xml": text(index(at("named.test", "/index.xml"), at("named.test", "/a.xml"), at("named.test", "/z"))),
        "/a.xml": text(
            urlset(
                (at("named.test", "/daily"), "<changefreq>daily</changefreq><priority>1</priority>"),
                (at("named.test", "/always"), "<changefreq>always</changefreq><priority>0</priority>"),
                (at("named.test", "/secret"),),
                (at("www.named.test", "/sibling"),),
                (at("victim.test", "/planted"),),
            )
        ),
        **dict.fromkeys(("/daily", "/always", "/zipped", "/from-cdn"), PAGE),
    }
    cdn = {
        "/i.xml": text(index(at("cdn.test", "/child.xml"))),
        "/child.xml": text(urlset((at("named.test", "/from-cdn"),), (at("victim.test", "/planted-too"),))),
    }
    feed = f"<rss><channel><item><title>News</title><link>{at('victim.test', '/story')}</link></item></channel></rss>"
    guessed = {
        "/": html('<link rel=alternate type="application/rss+xml" href="/feed"><p>Home'),
        "/feed": text(feed),
        "/sitemap.xml": text(urlset((at("guessed.test", "/orphan"),))),
        "/orphan": PAGE,
    }
    sites = {
        "named.test": static_site(named, lambda request: zipped(request) if request.target == "/z" else text("", 404)),
        "guessed.test": static_site(guessed),
        "cdn.test": static_site(cdn),
        "www.named.test": static_site({"/sibling": PAGE}),
        "victim.test": static_site({"/story": PAGE}),
    }
    with LoopbackWeb(sites) as web:
        choices = ON | {"scope": "any", "contact": "a@b.test", "delay": 0.02}
        yield (
            web,
            run_crawl(tmp_path_factory.mktemp("crawl"), web, choices, [web.url("named.test"), web.url("guessed.test")]),
        )


def test_sitemaps_go_through_the_polite_queue_once_each(crawled):
    web, _ = crawled
    assert politeness(web.log, 0.02) == Politeness()
    assert {"named.test/daily", "named.test/zipped", "www.named.test/sibling"} <= set(asked(web))
    assert "named.test/secret" not in asked(web)


def test_sitemap_xml_is_guessed_only_where_robots_txt_names_none(crawled):
    web, stored = crawled
    assert "guessed.test/orphan" in asked(web)
    assert "named.test/sitemap.xml" not in asked(web)
    assert "errors" not in stored.report["counters"]


def test_a_sitemap_speaks_for_its_own_domain_and_the_one_that_named_it_but_a_feed_links_anywhere(crawled):
    web, _ = crawled
    assert {"named.test/from-cdn", "victim.test/story"} <= set(asked(web))
    assert not [target for target in asked(web) if "planted" in target]


def test_hints_are_clamped_and_sitemaps_are_no_pages(crawled):
    web, stored = crawled
    urls = stored.urls()
    daily, always = (urls[web.url("named.test", path)] for path in ("/daily", "/always"))
    assert (daily["interval"], always["interval"]) == (86_400, 3600)
    assert daily["score"] == pytest.approx(3 * always["score"])
    assert urls[web.url("guessed.test", "/feed")]["kind"] == "feed"
    assert stored.report["pages"] == sum(row["state"] == "fetched" and not row["kind"] for row in urls.values())


def test_a_sitemap_that_ends_early_says_so(tmp_path):
    cut = urlset((at("a.test", "/kept"),), (at("a.test", "/lost"),))[:-30]
    with LoopbackWeb({"a.test": static_site({"/sitemap.xml": text(cut), "/kept": PAGE})}) as web:
        stored = run_crawl(tmp_path, web, {}, [web.url("a.test", "/sitemap.xml")])
    assert [row["parse_error"] for row in stored.rows("pages")] == [None, "cut short"]


def test_an_endless_row_of_sitemaps_ends_at_the_cap(tmp_path):
    def endless(request):
        return text(index(at("a.test", f"/{len(request.target)}{request.target[1:]}")))

    with LoopbackWeb({"a.test": static_site({"/": PAGE, "/robots.txt": text("Sitemap: /s")}, endless)}) as web:
        stored = run_crawl(tmp_path, web, ON | {"discovery.max_sitemaps_per_host": 4})
    assert len(web.log) == 2 + 4
    assert [row["excluded_by"] for row in stored.rows("urls") if row["excluded_by"]] == [
        "discovery.max_sitemaps_per_host"
    ]


def test_requisites_are_fetched_past_scope_and_depth_and_lead_no_further(tmp_path):
    page = (
        f'<link rel=stylesheet href="{at("cdn.test", "/s.css")}"><script src=/j.js></script><a href=/next>on</a>'
        '<img src=/a.png srcset="/b.png 2x,/c,d.png 3x"><td style="background: url(\'/e.png\')"><img src=/private.png>'
        f'<img src="{at("cdn.test", "/is-a-page")}">'
    )
    sheet = Reply(200, [("Content-Type", "text/css")], b"@import 'more.css'; p { background: url(f.png) }")
    cdn = {"/s.css": sheet, "/is-a-page": links("/deeper")}
    sites = {
        "a.test": static_site({"/": html(page), "/robots.txt": text("User-agent: *\nDisallow: /private")}),
        "cdn.test": static_site(cdn),
    }
    with LoopbackWeb(sites) as web:
        stored = run_crawl(tmp_path, web, {"requisites": True, "depth": 0}, [web.url("a.test")])
    own = ("/robots.txt", "/", "/j.js", "/a.png", "/b.png", "/c,d.png", "/e.png")
    others = ("/robots.txt", "/s.css", "/more.css", "/f.png", "/is-a-page")
    assert asked(web) == Counter([f"a.test{path}" for path in own] + [f"cdn.test{path}" for path in others])
    assert stored.report["pages"] == 1


def test_the_last_page_of_a_limited_run_gets_its_requisites(tmp_path):
    with LoopbackWeb({"a.test": static_site({"/": html("<img src=/a.png><a href=/next>on</a>")})}) as web:
        stored = run_crawl(tmp_path, web, {"requisites": True, "max_pages": 1})
    assert [visit.target for visit in web.log] == ["/robots.txt", "/", "/a.png"]
    assert stored.report["ending"] == "max_pages"


def test_a_run_that_dies_before_its_last_requisites_follows_no_page_when_it_resumes(tmp_path, monkeypatch):
    def die_in_the_second_round(driver, **options):
        if driver.db.head().rounds:
            raise KeyboardInterrupt
        return fetch(driver, **options)

    sites = {"a.test": static_site({"/": html("<img src=/is-a-page>")}, default=links("/next"))}
    choices = {"requisites": True, "max_pages": 1}
    with LoopbackWeb(sites) as web:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("warcmill.jobs.crawl.fetch", die_in_the_second_round)
            run_crawl(tmp_path, web, choices)
        stored = run_crawl(tmp_path, web, choices)
    assert [visit.target for visit in web.log] == ["/robots.txt", "/", "/is-a-page"]
    assert stored.report["pages"] == 1


def test_a_list_resumes_after_a_robots_txt_that_came_from_another_host(tmp_path, monkeypatch):
    sites = {
        "a.test": static_site({"/robots.txt": redirect(at("www.a.test", "/robots.txt")), "/": PAGE}),
        "www.a.test": static_site({"/robots.txt": text("Sitemap: /map.xml")}),
    }
    commit = Checkpoints.commit

    def commit_and_fail(self, part):
        commit(self, part._replace(checkpoint=replace(part.checkpoint, last=False)))
        raise StorageError("The disk is full.")

    with LoopbackWeb(sites) as web:
        with monkeypatch.context() as patch, pytest.raises(StorageError):
            patch.setattr(Checkpoints, "commit", commit_and_fail)
            run_crawl(tmp_path, web, ON, [web.url("a.test")])
        stored = run_crawl(tmp_path, web, ON, [])
    assert stored.captured() == {web.url("a.test"): 1}
    assert asked(web)["www.a.test/map.xml"] == 1
