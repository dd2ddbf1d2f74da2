from collections import Counter

from tests.support.crawling import run_crawl
from tests.support.inline_cli import command_line
from tests.support.webs import asked, gaps
from warcmill.cli.demo import LoopbackWeb, html, links, redirect, static_site, text


def test_broken_links_within_the_crawl_and_beyond_it(capsys, tmp_path):
    outside = {"/fine": links("/deeper"), "/moved": redirect("/lost"), "/members": text("No robots", 403)}
    outside["/robots.txt"] = text("User-agent: *\nDisallow: /private")
    pages = {}
    sites = {"home.test": static_site(pages), "away.test": static_site(outside), "quiet.test": static_site({})}
    with LoopbackWeb(sites) as web:
        away = [web.url("away.test", path) for path in ("/fine", "/moved", "/lost", "/members", "/private")]
        pages["/"] = links("/missing", "/other", *away, web.url("quiet.test"), web.url("nowhere.test"))
        pages["/other"] = html(f'<a rel="nofollow" href="/marked">=Marked</a><a href="{away[2]}">again</a>')
        stored, run = run_crawl(tmp_path, web, seeds=[web.url("home.test")]), command_line(capsys, tmp_path)
        run("optout", "add", "quiet.test")
        known = run("links", "--broken", "--exit-code")
        assert (known.status, "/missing  (HTTP 404)" in known.out, "1 broken link on 1 page" in known.out) == (
            1,
            True,
            True,
        )
        version = stored.head.version
        checked = run("links", "--check", "--json", "--set=delay=0.1")
    problems = Counter((row["target"].rpartition("/")[2], row["problem"]) for row in checked.json)
    assert problems == {
        **{(name, "HTTP 404"): 1 for name in ("missing", "marked", "moved")},
        ("lost", "HTTP 404"): 2,
        ("", "dns_no_such_host"): 1,
    }
    assert all(words in checked.err for words in ("refuses robots", "forbidden by", "opted out"))
    assert sorted(asked(web, "away.test")) == ["/fine", "/lost", "/members", "/moved"]
    assert (min(gaps(web, "away.test")) >= 0.1, asked(web, "quiet.test"), stored.head.version) == (True, [], version)
    assert "'=Marked" in run("links", "--from", "/other", "--csv").out


def test_a_check_keeps_to_pauses_and_remembers_new_ones(capsys, tmp_path):
    pages, short, busy = {}, {}, static_site({"/robots.txt": text("")}, text("Later", 429, [("Retry-After", "3600")]))
    sites = {"home.test": static_site(pages), "short.test": static_site(short), "own.test": busy, "away.test": busy}
    with LoopbackWeb(sites) as web:
        pages["/"], short["/"] = links(web.url("short.test"), web.url("away.test")), redirect(web.url("own.test", "/a"))
        run_crawl(tmp_path, web, seeds=[web.url("home.test"), web.url("own.test")])
        results = [command_line(capsys, tmp_path)("links", "--check") for _ in range(2)]
    assert all("2 of 2 links could not be checked" in result.err for result in results)
    assert ("/a" in asked(web, "own.test"), asked(web, "away.test")) == (False, ["/"])


def test_a_retry_after_that_a_check_meets_binds_the_crawl(capsys, tmp_path):
    later, pages = text("Later", 429, [("Retry-After", "3600")]), {"/robots.txt": text("")}
    sites = {"home.test": static_site(pages, later), "away.test": static_site({"/robots.txt": text("")}, later)}
    with LoopbackWeb(sites) as web:
        pages["/"] = html(f'<a rel="nofollow" href="/marked">Marked</a><a href="{web.url("away.test")}">Away</a>')
        run_crawl(tmp_path, web, seeds=[web.url("home.test")])
        run = command_line(capsys, tmp_path)
        run("links", "--check")
        assert run("crawl", web.url("home.test", "/new"), web.url("away.test", "/new"), "--retry-failed").status == 0
    assert (asked(web, "home.test"), asked(web, "away.test")) == (["/", "/marked"], ["/"])
    assert run("validate").status == 0
