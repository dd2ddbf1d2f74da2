import gzip

import pytest

from tests.support.crawling import loopback_choices, loopback_flags, open_driver
from tests.support.raw_server import raw_server, read_request
from tests.support.reporting import GERMAN, json_of, troubled_sites, warcmill
from warcmill.cli.demo import LoopbackWeb, Politeness, html, politeness, redirect, static_site
from warcmill.cli.demo.replies import text
from warcmill.config import sources
from warcmill.errors import WarcmillError
from warcmill.fetch.single_page import fetch_pages
from warcmill.parse.seeds import Seed

PAGE = f"""<meta charset="windows-1252"><title>Grüße \x1b[2J</title><meta name="robots" content="noarchive">
<p>{GERMAN} <a href="../b?utm_source=x#top">weiter</a> <a href="/cart" rel="nofollow">Korb</a>""".encode("cp1252")


@pytest.fixture
def web():
    jumps = {"/": redirect("http://shop.test:{port}/old"), "/loop": redirect("/loop")}
    jumps["/sneak"] = redirect("http://shop.test:{port}/secret/a")
    with LoopbackWeb(troubled_sites() | {"jump.test": static_site(jumps)}) as web:
        yield web


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_saved_page(tmp_path, pack):
    (file := tmp_path / "page").write_bytes(pack(PAGE))
    command = ["inspect", file, "--url", "http://a.test/x/y/z", "--set", "rules.exclude=cart"]
    report = json_of(*command)
    assert (report["charset"], report["language"], report["signals"]) == ("windows-1252", "deu", ["noarchive"])
    assert report["title"].startswith("Grüße")
    assert GERMAN in report["text"]
    assert [list(link.values()) for link in report["links"]] == [
        ["http://a.test/x/b", "weiter", "next", None],
        ["http://a.test/cart", "Korb", "nofollow", "rules.exclude: cart"],
    ]
    assert "\x1b" not in warcmill(*command).out


def test_a_file_is_read_only_as_far_as_the_limit(tmp_path):
    (file := tmp_path / "bomb.html.gz").write_bytes(gzip.compress(b"<p>" + b"a " * 10**6))
    report = json_of("inspect", file, "--max-bytes", "1kB")
    assert (report["bytes"], report["truncated"]) == (1000, "length")


def test_a_file_that_cannot_be_read_is_a_usage_error(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(PAGE)[:40])
    for file in tmp_path / "cut.gz", tmp_path, "missing.html":
        result = warcmill("inspect", file)
        assert (result.status, "Cannot read" in result.err) == (2, True)


def test_redirects_are_followed_politely(web):
    report = json_of("inspect", web.url("jump.test"), "--delay", "0.1", *loopback_flags(web))
    assert (report["url"], report["status"], len(report["redirects"])) == (web.url("shop.test", "/1"), 200, 2)
    assert [visit.target for visit in web.log] == ["/robots.txt", "/", "/robots.txt", "/old", "/1"]
    assert politeness(web.log, 0.1, 0.01) == Politeness()


@pytest.mark.parametrize(
    ("host", "path", "words"),
    [
        ("jump.test", "/sneak", "robots.txt:3: Disallow: /secret/"),
        ("alias.test", "/secret/a", "robots.txt:3: Disallow: /secret/"),
        ("jump.test", "/loop", "in a loop"),
        ("slow.test", "/secret", "Crawl-delay of 500 s"),
        ("broken.test", "/secret", "http_503"),
        ("typo.test", "/", "dns_no_such_host"),
    ],
)
def test_a_refusal_says_why(web, host, path, words):
    result = warcmill("inspect", web.url(host, path), "--delay", "0", *loopback_flags(web))
    assert (result.status, words in result.err) == (1, True)
    assert not any("secret" in visit.target for visit in web.log)


def test_a_private_address_gets_no_request(web):
    result = warcmill("inspect", web.url("shop.test"), "--set", f"dns.servers={web.dns_server}")
    assert (result.status, "--allow-private" in result.err, web.log) == (2, True, [])


def test_a_page_leads_to_no_site_that_has_opted_out(web):
    with pytest.raises(WarcmillError, match="opted out"):
        fetch_pages(sources.build(loopback_choices(web)), [Seed(web.url("jump.test"))], frozenset({"shop.test"}))
    assert {visit.host for visit in web.log} == {"jump.test"}


def test_a_request_that_a_kept_alive_connection_loses_is_sent_again():
    def answer_once(connection):
        body = b"" if b"/robots.txt" in read_request(connection) else b"<title>Here</title>"
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        read_request(connection)

    with raw_server(answer_once) as port:
        assert json_of("inspect", f"http://127.0.0.1:{port}/", "--allow-private", "--delay", "0")["title"] == "Here"


def test_rule_files_of_one_name_all_count(tmp_path):
    (file := tmp_path / "page").write_bytes(PAGE)
    for folder, lines in ("first", "-/cart\n+."), ("second", "+."):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "rules.txt").write_text(lines)
    files = f"rules.files=['{tmp_path}/first/rules.txt', '{tmp_path}/second/rules.txt']"
    report = json_of("inspect", file, "--url", "http://a.test/cart", "--set", files)
    assert report["excluded_by"].endswith("first/rules.txt:1: -/cart")


def test_a_crawl_lends_its_opt_outs_and_its_copies_of_rule_files(web, tmp_path):
    (rules := tmp_path / "rules.txt").write_text("-/1\n+.")
    folder = tmp_path / "crawl"
    open_driver(folder, web, {"rules.files": [str(rules)]}).crawl.save_settings()
    rules.unlink()
    assert json_of("inspect", web.url("shop.test", "/1"), "--dir", folder)["excluded_by"] == "rules.txt:1: -/1"
    warcmill("optout", "add", "jump.test", "--dir", folder)
    assert "opted out" in warcmill("inspect", web.url("jump.test"), "--dir", folder).err
    assert {visit.host for visit in web.log} == {"shop.test"}


def test_a_robots_txt_that_redirects_waits_for_the_other_hosts_turn():
    slow = static_site({"/robots.txt": text("User-agent: *\nCrawl-delay: 0.5"), "/": html("<title>B</title>")})
    alias = static_site({"/robots.txt": redirect("http://b.test:{port}/robots.txt"), "/": html("<title>A</title>")})
    with LoopbackWeb({"a.test": alias, "b.test": slow}) as web:
        fetch_pages(sources.build(loopback_choices(web)), [Seed(web.url("b.test")), Seed(web.url("a.test"))])
    at_b = [visit for visit in web.log if visit.host == "b.test"]
    assert [visit.target for visit in at_b] == ["/robots.txt", "/", "/robots.txt"]
    assert politeness(at_b, 0.5).too_soon == 0


def test_a_failing_robots_txt_is_requested_once_however_short_the_wait(web):
    with pytest.raises(WarcmillError, match="http_503"):
        fetch_pages(sources.build(loopback_choices(web) | {"fetch.retry_waits": [0]}), [Seed(web.url("broken.test"))])
    assert len(web.log) == 1


def test_a_loop_between_two_spellings_ends_after_four_requests():
    def flip(request):
        return redirect("/a" if "?" in request.target else "/a?utm_source=x")

    site = static_site({"/a": flip, "/a?utm_source=x": flip})
    with LoopbackWeb({"a.test": site}) as web, pytest.raises(WarcmillError, match="in a loop"):
        fetch_pages(sources.build(loopback_choices(web)), [Seed(web.url("a.test", "/a"))])
    assert len(web.log) == 1 + 4
