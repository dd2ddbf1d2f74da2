"""Settings for one site, credentials, scope, and rules that change between runs."""

import gzip
import ssl
from base64 import b64encode

import pyarrow.parquet as pq
import pytest
import trustme

from tests.support.crawling import loopback_flags, open_driver, run_crawl
from tests.support.reporting import json_of, warcmill
from tests.support.webs import BRISK, asked, gaps, tree_site
from warcmill.cli.demo import LoopbackWeb, html, links, redirect, static_site, text
from warcmill.config import sources
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.scope import Scope
from warcmill.errors import UsageError
from warcmill.net.access import SiteAccess
from warcmill.net.cookies import parse_cookies_txt

SECRET = "s3cr3t-value"
SHY = '<meta name="robots" content="nofollow">'


def test_the_longer_name_wins_and_an_owners_settings_reach_no_subdomain(tmp_path):
    (tmp_path / "c.toml").write_text(
        '[sites."A.test"]\ndelay = 5\nmax-pages = 9\nignore_robots = true\nheaders = {X-A = "1"}\n'
        '[sites.wiki.a.test]\ndelay = "1m"\nheaders.X-B = "2"\ncookies = "c.txt"\n'
    )
    settings = sources.build(sources.from_file(tmp_path / "c.toml"))
    own, wiki, other = map(settings.site, ("a.test", "en.wiki.a.test", "ba.test"))
    assert (own.delay, own.ignore_robots, other.delay) == (5, True, None)
    assert (wiki.delay, wiki.max_pages, wiki.ignore_robots, wiki.headers) == (60, 9, False, {"X-A": "1", "X-B": "2"})
    assert wiki.cookies == str(tmp_path / "c.txt")
    later = sources.layered({"sites.b.test.ignore_robots": True}, sources.from_file(tmp_path / "c.toml"))
    assert "b.test" not in sources.build(later).sites


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        ("sites.a.test.dealy=1", "Did you mean delay"),
        ("sites.a.test/wiki.delay=1", "not named by a host"),
        ("sites.a.test.delay=soon", "write a time"),
        (f"sites.a.test.token=Bearer {SECRET}", "the token alone"),
        (f"sites.a.test.headers.Cookie={SECRET}é", "one-line ASCII"),
        (f"fetch.headers.Authorization: Basic {SECRET}==", "Authorization=VALUE"),
        (f"sites.a.test.cookies=s={SECRET}", "sites.a.test.headers.Cookie"),
    ],
)
def test_a_wrong_site_setting_is_explained_without_its_secret(assignment, words):
    with pytest.raises(UsageError, match=words) as caught:
        sources.from_assignments([assignment])
    assert SECRET not in str(caught.value)


def test_delay_page_budget_interval_and_rules_hold_for_one_site(tmp_path):
    own = {"delay": 0.1, "max_pages": 4, "interval": "2h", "exclude": ["/p2$"]}
    with LoopbackWeb(dict.fromkeys(("www.a.test", "b.test"), tree_site(9))) as web:
        stored = run_crawl(tmp_path, web, BRISK | {f"sites.a.test.{name}": value for name, value in own.items()})
    assert (asked(web, "www.a.test"), len(asked(web, "b.test"))) == (["/", "/p1", "/p3", "/p4"], 9)
    assert min(gaps(web, "www.a.test")) >= 0.1
    waits = {row["host"]: row["next_fetch"] - row["last_fetch"] for row in stored.rows("urls") if row["last_fetch"]}
    assert waits == {"www.a.test": 7_200_000, "b.test": 30 * 86_400_000}
    assert json_of("stats", "--dir", tmp_path)["standings"]["host_full"] == 2
    assert "max_pages, 4" in warcmill("explain", web.url("www.a.test", "/p5"), "--dir", tmp_path).out


@pytest.mark.slow
def test_an_owner_lifts_nofollow_and_robots_txt_after_the_summary_has_named_them(tmp_path):
    site = static_site(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /private\n"),
            "/": html(f'{SHY}<a href="/1">1</a><a href="http://sub.a.test:{{port}}/">sub</a>'),
            "/1": html('<a href="/2" rel="nofollow">2</a>'),
        },
        html("<p>A page"),
    )
    with LoopbackWeb(dict.fromkeys(("a.test", "sub.a.test"), site)) as web:
        flags = ["--dir", tmp_path, "--delay", 0, "--master", "none", *loopback_flags(web)]
        first = " ".join(warcmill("crawl", web.url("a.test"), web.url("a.test", "/private"), *flags).out.split())
        assert (
            "nothing more is due, because of nofollow" in first and "--set sites.a.test.ignore_nofollow=true" in first
        )
        lifted = [f"--set=sites.a.test.ignore_{what}=true" for what in ("nofollow", "robots")]
        again = warcmill("crawl", *flags, *lifted)
    assert {"/1", "/2", "/private"} <= set(asked(web, "a.test")) and "/1" not in asked(web, "sub.a.test")
    assert "sites.sub.a.test.ignore_nofollow" in again.out
    audits = [json_of("audit", host, "--dir", tmp_path) for host in web.sites]
    assert [(one["ignore_robots"], one["ignore_nofollow"]) for one in audits] == [(True, True), (False, False)]
    newest = max(tmp_path.glob("crawl-data/main/segments/*/warc/*"))
    assert b"robots.txt ignored on a.test; nofollow ignored on a.test" in gzip.decompress(newest.read_bytes())


def stored_bytes(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    return b"".join(gzip.decompress(one.read_bytes()) if one.suffix == ".gz" else one.read_bytes() for one in files)


@pytest.mark.parametrize(
    ("choices", "header", "value", "hosts"),
    [
        ({"fetch.headers.Cookie": f"s={SECRET}"}, "cookie", f"s={SECRET}", {"a.test", "www.a.test"}),
        ({"sites.www.a.test.token": SECRET}, "authorization", f"Bearer {SECRET}", {"www.a.test"}),
        (
            {"sites.a.test.user": "ada", "sites.a.test.password": SECRET},
            "authorization",
            "Basic " + b64encode(f"ada:{SECRET}".encode()).decode(),
            {"a.test", "www.a.test"},
        ),
        ({"sites.a.test.cookies": "cookies.txt"}, "cookie", f"s={SECRET}", {"a.test"}),
    ],
)
@pytest.mark.slow
def test_credentials_reach_only_their_site_and_no_file(tmp_path, monkeypatch, choices, header, value, hosts):
    def site(request):
        renewed = [("Set-Cookie", f"s={SECRET}")] * (header == "cookie" and header in request.headers)
        page = html('<img src="/logo"><a href="http://www.a.test:{port}/">www</a>', headers=renewed)
        moves = {"/logo": redirect("http://cdn.test:{port}/logo"), "/old": redirect("http://new.test:{port}/")}
        return static_site({"/": page, **moves})(request)

    monkeypatch.chdir(tmp_path)
    lines = [f"#HttpOnly_{host}\tFALSE\t/\tFALSE\t0\ts\t{SECRET}\r\n" for host in ("a.test", "cdn.test")]
    (tmp_path / "cookies.txt").write_text("".join(lines))
    sites = dict.fromkeys(("a.test", "www.a.test"), site) | dict.fromkeys(("cdn.test", "new.test"), tree_site(1))
    with LoopbackWeb(sites) as web:
        seeds = [web.url("a.test"), web.url("a.test", "/old")]
        stored = run_crawl(tmp_path / "crawl", web, BRISK | {"requisites": True} | choices, seeds)
    assert {one.host for one in web.log} == set(sites)
    assert {(one.host, one.headers[header]) for one in web.log if header in one.headers} == {(h, value) for h in hosts}
    everything = stored_bytes(tmp_path / "crawl") + repr(stored.rows("hosts")).encode()
    assert SECRET.encode() not in everything and value.encode() not in everything


@pytest.mark.parametrize("name", ["fetch.headers.Authorization", "sites.a.test.token"])
def test_credentials_do_not_go_from_https_to_http(tmp_path, name):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("a.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with (
        LoopbackWeb({"a.test": tree_site(1)}) as plain,
        LoopbackWeb({"a.test": static_site({"/": redirect(plain.url("a.test"))})}, tls=tls) as web,
    ):
        run_crawl(tmp_path / "crawl", web, BRISK | {name: SECRET, "fetch.ca_file": str(tmp_path / "ca.pem")})
    assert [{"authorization" in one.headers for one in log} for log in (web.log, plain.log)] == [{True}, {False}]


def test_a_later_run_asks_for_the_secret_again(tmp_path):
    with LoopbackWeb({}) as web:
        open_driver(tmp_path, web, {"sites.a.test.token": SECRET}).crawl.save_settings()
    with pytest.raises(UsageError, match="needs its token"):
        Crawl.open(str(tmp_path)).check_settings()
    Crawl.open(str(tmp_path), sources.from_assignments(["sites="])).check_settings()


@pytest.mark.parametrize("name", ["fetch.headers.Authorization", "sites.a.test.token"])
def test_credentials_go_to_no_other_port_and_no_logout(tmp_path, name):
    with LoopbackWeb({"a.test": tree_site(1)}) as other:
        pages = {"/": html('<a href="/logout">.</a><a href="/on">.</a>'), "/on": redirect(other.url("a.test"))}
        with LoopbackWeb({"a.test": static_site(pages)}) as web:
            run_crawl(tmp_path, web, BRISK | {name: SECRET})
    assert [{"authorization" in one.headers for one in log} for log in (web.log, other.log)] == [{True}, {False}]
    assert asked(web, "a.test") == ["/", "/on"]


def test_credentials_go_to_no_neighbour_on_a_platform(tmp_path):
    (tmp_path / "seeds").write_text("https://ada.wordpress.com/")
    warcmill("inject", tmp_path / "seeds", "--dir", tmp_path / "crawl", "--master", "none")
    scope = Scope(sources.build({}), pq.read_table(next((tmp_path / "crawl").rglob("scope/**/*.parquet"))))
    assert scope.seed_ports("ada.wordpress.com") and not scope.seed_ports("bob.wordpress.com")


@pytest.mark.parametrize(
    ("choices", "words"),
    [({"sites.a.test.headers.Cookie": SECRET}, "needs its headers.Cookie"), ({"sites.a.test.cookies": "c"}, "expired")],
)
def test_a_later_run_does_not_go_on_logged_out(tmp_path, monkeypatch, choices, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c").write_text("a.test FALSE / FALSE 1000 s 1")
    with pytest.raises(UsageError, match=words):
        SiteAccess(sources.build(sources.to_save(choices)))


def test_a_subdomains_login_replaces_that_of_its_domain():
    settings = sources.build({"sites.a.test.user": "ada", "sites.a.test.password": "p", "sites.w.a.test.token": "t"})
    site = SiteAccess(settings).settings.site("w.a.test")
    assert (site.user, site.password, site.token) == (None, None, "t")


def test_a_site_can_be_trusted_not_to_block(tmp_path):
    quiz = static_site({"/": html("<title>Are you a robot?</title><form></form>")})
    with LoopbackWeb(dict.fromkeys(("a.test", "b.test"), quiz)) as web:
        stored = run_crawl(tmp_path, web, BRISK | {"sites.a.test.detect_blocks": False})
    assert {row["host"]: row["block"] for row in stored.rows("urls")} == {"a.test": None, "b.test": "challenge"}


def test_a_cookie_file_as_it_is_pasted_or_exported():
    text = ".A.test TRUE / true 17.5 a\nb.test\tFALSE\t/a b\tFALSE\t0\tc d\te f\nb.test\tFALSE\t/\tFALSE\t0\t\tno name"
    expected = [(".a.test", "/", True, 17, "a", ""), ("b.test", "/a b", False, None, "c d", "e f")]
    assert parse_cookies_txt(text, "f") == expected


def test_a_cookie_file_of_another_format_is_refused_without_quoting_it():
    with pytest.raises(UsageError, match="Line 2 of f") as caught:
        parse_cookies_txt(f'\n[{{"name": "s", "value": "{SECRET}"}}]', "f")
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("follow", [True, False])
@pytest.mark.slow
def test_a_prefix_keeps_each_seed_to_its_folder_but_not_its_requisites(tmp_path, follow):
    menu = "".join(f'<a href="{path}">.</a>' for path in ("/", "/docs/a", "/docs-old/", "/blog/2026/b", "/blog/"))
    pages = {"/sitemap.xml": text("http://a.test:{port}/docs/orphan\nhttp://a.test:{port}/other\n")}
    site = static_site(pages | {"/logo.png": text("", content_type="image/png")}, html(f'{menu}<img src="/logo.png">'))
    choices = {"scope": "prefix", "requisites": True, "fetch.follow": follow, "discovery.sitemaps": True}
    with LoopbackWeb({"a.test": site}) as web:
        run_crawl(tmp_path, web, BRISK | choices, [web.url("a.test", path) for path in ("/docs", "/blog/2026/a.html")])
    wanted = ["/blog/2026/a.html", "/blog/2026/b", "/docs", "/docs/a", "/docs/orphan", "/logo.png", "/sitemap.xml"]
    assert sorted(asked(web, "a.test")) == wanted
    assert json_of("stats", "--dir", tmp_path)["standings"]["out_of_scope"] == 4
    assert "only /blog/2026/, /docs/" in warcmill("explain", web.url("a.test", "/docs-old/"), "--dir", tmp_path).out


def test_a_seed_on_a_shared_host_or_redirected_to_one_brings_in_only_its_own_part(tmp_path):
    members = links("/~ada/1", "/~bob/", "/bakery/1", "/butcher/", "http://www.shared.test:{port}/")
    sites = {"shared.test": static_site({}, members), "www.shared.test": tree_site(1), "new.test": tree_site(2)}
    sites["bakery.test"] = static_site({"/": redirect("http://shared.test:{port}/bakery/")})
    sites["old.test"] = static_site({"/": redirect("http://new.test:{port}/")})
    with LoopbackWeb(sites) as web:
        run_crawl(tmp_path, web, BRISK, [web.url("shared.test", "/~ada/"), web.url("bakery.test"), web.url("old.test")])
    assert sorted(asked(web, "shared.test")) == ["/bakery/", "/bakery/1", "/~ada/", "/~ada/1"]
    assert (asked(web, "www.shared.test"), asked(web, "new.test")) == ([], ["/", "/p1"])


def test_changed_rules_take_effect_at_the_next_crawl_in_one_pass(tmp_path):
    site = static_site(
        {"/": links(*(f"/{folder}/{n}" for folder in ("a", "b", "print") for n in range(20)))}, html("<p>.")
    )
    with LoopbackWeb({"a.test": site}) as web:
        run_crawl(tmp_path, web, BRISK | {"rules.exclude_urls": ["/b/*"], "max_pages": 1})
        changed = {"rules.exclude_urls": ["/a/*"], "rules.rewrite": [["/print/", "/b/"]], "generate.max_per_host": 20}
        stored = run_crawl(tmp_path, web, BRISK | changed, [])
        assert (stored.report["rounds"], sorted(asked(web, "a.test")[1:])) == (1, sorted(f"/b/{n}" for n in range(20)))
        version = stored.head.version
        assert run_crawl(tmp_path, web, BRISK, []).head.version == version
