"""Blocks and rights in a whole crawl, and what the summary says of a crawl that fell short."""

import gzip
import io
import json
from itertools import count

import pytest

from tests.support.crawling import loopback_flags, run_crawl
from tests.support.inline_cli import NO_SPARK
from tests.support.reporting import json_of, warcmill
from tests.support.webs import BRISK, asked, tree_site
from warcmill.archive.lookup import Archive
from warcmill.cli.demo import LoopbackWeb, html, links, redirect, static_site, text
from warcmill.net.politeness import backoff
from warcmill.parse.seeds import BadSeed, read_seeds

ARTICLE = "<title>Locks</title><main><p>The keeper opens the upper gate at seven, and the first barge goes through.</p>"
WALL = html(
    '<title>One moment</title><p>We are verifying that you are human.<script src="/c.js"></script>',
    headers=[("ETag", '"w"')],
)
_exports = count()


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(backoff, "_SHORTEST_UNIT", 0.01)


def exported(folder, *flags):
    target = folder.parent / f"{folder.name}-corpus-{next(_exports)}"
    card = json_of("export", target, "--dir", folder, "--format", "jsonl", NO_SPARK, *flags)
    rows = [
        json.loads(line) for one in target.glob("data/*") for line in gzip.decompress(one.read_bytes()).splitlines()
    ]
    return {row["url"]: row for row in rows}, card


def summary(web, folder, *words):
    result = warcmill("crawl", *words, "--dir", folder, "--delay", 0, NO_SPARK, *loopback_flags(web))
    return result.status, " ".join(result.out.split())


@pytest.mark.parametrize(
    ("wall", "reason"),
    [
        (WALL, "blocked_challenge"),
        (text("", 402, [("crawler-price", "USD 0.01")]), "blocked_payment: USD 0.01"),
        (redirect("/login?next=/", 302), "blocked_login"),
    ],
)
def test_a_block_replaces_no_good_capture(tmp_path, wall, reason):
    good, choices = html(ARTICLE, headers=[("ETag", '"g"')]), BRISK | {"auto.index": True}
    with LoopbackWeb({"a.test": static_site({"/": [good, wall, good]})}) as web:
        url = web.url("a.test")
        before = run_crawl(tmp_path, web, choices).urls()[url]
        stored = run_crawl(tmp_path, web, choices, recrawl=True)
        after = stored.urls()[url]
        kept = "state", "capture_file", "fingerprint", "etag", "last_change"
        assert ([after[name] for name in kept], after["reason"]) == ([before[name] for name in kept], reason)
        assert stored.captured("wet") == {url: 1} and list(stored.urls()) == [url]
        assert "upper gate" in exported(tmp_path)[0][url]["text"]
        assert b"upper gate" in Archive(stored.store).get(url).response.body
        assert "upper gate" not in warcmill("changes", "--dir", tmp_path, NO_SPARK).out
        assert [one["kind"] for one in json_of("explain", url, "--dir", tmp_path)["obstacles"]] == ["blocked"]
        assert warcmill("validate", "--dir", tmp_path).status == 0
        assert run_crawl(tmp_path, web, choices, retry_failed=True).urls()[url]["block"] is None


def test_a_bot_check_pauses_its_host_and_a_paid_section_does_not(tmp_path):
    home = html(ARTICLE + "".join(f'<a href="/{number}">.</a>' for number in range(12)) + '<a href="/free">.</a>')
    sites = {"walled.test": static_site({"/": home}, WALL)}
    sites["paid.test"] = static_site({"/": home, "/free": html(ARTICLE)}, text("", 402))
    with LoopbackWeb(sites) as web:
        status, words = summary(web, tmp_path, *web.seeds, "--strict", "--set=discovery.sitemaps=false")
    assert len([one for one in asked(web, "walled.test") if one[1:].isdigit()]) == 5 and "/free" in asked(
        web, "paid.test"
    )
    assert status == 3 and "because of blocks" in words and "a bot check on walled.test, for 5 URLs" in words
    blocks = json_of("stats", "--dir", tmp_path)["blocks"]
    assert [(one["host"], one["block"], one["urls"]) for one in blocks] == [
        ("paid.test", "payment", 12),
        ("walled.test", "challenge", 5),
    ]
    assert set(exported(tmp_path)[0]) == {*web.seeds, web.url("paid.test", "/free")}


def test_export_leaves_out_sites_that_forbid_training(tmp_path):
    def site(*robots, headers=(), tdmrep=""):
        files = {"/robots.txt": [text(one) for one in robots or [""]], "/.well-known/tdmrep.json": text(tdmrep)}
        return static_site(files | {"/": html(ARTICLE, headers=headers)})

    reserved = '[{"location": "/", "tdm-reservation": 1}]'
    sites = {
        "open.test": site(),
        "waived.test": site(headers=[("TDM-Reservation", "0")], tdmrep=reserved),
        "header.test": site(headers=[("Content-Usage", "train-ai=n")]),
        "usage.test": site("User-agent: *\nContent-Usage: train-ai=n\n"),
        "signal.test": site("User-agent: *\nContent-Signal: ai-train=no\n"),
        "named.test": site("User-agent: GPTBot\nDisallow: /\n"),
        "tdm.test": site(tdmrep=reserved),
    }
    with LoopbackWeb(sites) as web:
        run_crawl(tmp_path, web, BRISK | {"discovery.tdmrep": True})
    everything, (kept, card) = exported(tmp_path)[0], exported(tmp_path, "--for-ai-training")
    assert (sorted(kept), card["dropped"]) == (web.seeds[:2], {"no_ai_training": 5})
    signals = [everything[web.url(host)]["signals"] for host in ("usage.test", "tdm.test")]
    assert signals == [["train-ai=n"], ["tdm-reservation=1"]]


def test_strict_is_for_seeds_with_no_page_and_the_default_status_stays(tmp_path):
    sites = {
        "a.test": tree_site(2, extra_links=["/lost"]),
        "old.test": static_site({"/": redirect("http://a.test:{port}/")}),
    }
    with LoopbackWeb(sites) as web:
        assert summary(web, tmp_path, *web.seeds, "--strict")[0] == 0
        status, words = summary(web, tmp_path, web.url("a.test", "/typo"))
        assert status == 0 and f"1 of 3 seeds gave no page, such as {web.url('a.test', '/typo')} (http_404)" in words
        assert summary(web, tmp_path, "--strict")[0] == 3


def test_the_summary_counts_each_rule_and_only_pages(tmp_path):
    sites = {"a.test": static_site({"/": links("/x/1", "/x/2", "/y/1", "/z")}, html('<img src="/logo">'))}
    sites["closed.test"] = static_site({"/robots.txt": text("User-agent: *\nDisallow: /\n")})
    with LoopbackWeb(sites) as web:
        _, words = summary(web, tmp_path / "1", web.seeds[0], "--exclude-url", "/x/*", "--exclude-url", "/y/*")
        assert "3 kept out by a rule or trap: 2 by rules.exclude_urls: /x/*; 1 by rules.exclude_urls: /y/*" in words
        assert "every URL has been tried" not in (words := summary(web, tmp_path / "1")[1]) and "3 URLs cannot" in words
        assert "No page was fetched: robots.txt forbids 1 URL " in summary(web, tmp_path / "2", web.seeds[1])[1]


def test_a_resumed_run_tells_its_earlier_pages(tmp_path):
    with LoopbackWeb({"a.test": tree_site(5)}) as web:
        summary(web, tmp_path, *web.seeds, "--max-pages", 2)
        run = json.loads((tmp_path / "control/run.json").read_text())
        (tmp_path / "control/run.json").write_text(
            json.dumps(run | {"finished": False, "limits": [None, 5, None, False]})
        )
        assert "Whole run 5 pages, 2 before it was resumed" in summary(web, tmp_path, "--max-pages", 5)[1]


@pytest.mark.parametrize("rows", ["Name,Link\nA,a.test\nB,#N/A\nC,# none\n", "a.test\n# a comment\n#N/A\n#REF!\n"])
def test_a_spreadsheets_missing_value_is_reported(rows):
    seeds = list(read_seeds(io.BytesIO(rows.encode()), "seeds.csv"))
    assert [one.line for one in seeds if isinstance(one, BadSeed)] == [3, 4] and len(seeds) == 3
