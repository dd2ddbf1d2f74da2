from tests.support.crawling import open_driver
from tests.support.reporting import json_of, troubled_sites, warcmill
from warcmill.cli.demo import LoopbackWeb
from warcmill.jobs.generate import generate


def test_each_url_is_counted_once_under_what_holds_it(crawled):
    stats = json_of("stats", "--dir", crawled.folder)
    assert sum(stats["standings"].values()) == sum(stats["states"].values()) == stats["urls"]
    held = {"out_of_scope": 1, "too_deep": 1, "no_dns": 1, "set_aside": 1, "robots_deferred": 1, "host_paused": 1}
    assert stats["standings"].items() >= (held | {"excluded": 2, "retry": 1, "due": 0}).items()
    assert stats["excluded_by"] == {"filter.txt:2: -/cart": 1, "trap: repeating path segments": 1, "trap: too deep": 1}
    assert stats["hosts"].items() >= {"host_paused": 1, "set_aside": 1, "robots_deferred": 1, "no_dns": 1}.items()


def test_answers_and_files_are_counted(crawled):
    stats = json_of("stats", "--dir", crawled.folder)
    assert stats["errors"] == {"http_404": 1, "http_429": 1, "http_503": 1, "dns_no_such_host": 1}
    assert stats["statuses"]["200"] == stats["pages"] == stats["mime_types"]["text/html"] == 8
    assert (stats["languages"]["deu"], stats["signals"]) == (1, {"noindex": 1})
    warcs = list(crawled.folder.glob("crawl-data/main/segments/*/warc/*"))
    assert stats["collections"]["main"]["warc"] == {"files": len(warcs), "bytes": sum(f.stat().st_size for f in warcs)}
    assert "filter.txt:2: -/cart" in warcmill("stats", "--dir", crawled.folder).out


def test_due_now_is_what_generate_hands_out(copy):
    wider = {"depth": 5, "fetch.max_crawl_delay": 30, "scope": "any", "contact": "us@example.org"}
    stats = json_of("stats", "--dir", copy, *(f"--set={name}={value}" for name, value in wider.items()))
    with LoopbackWeb(troubled_sites()) as web:
        assert generate(open_driver(copy, web, wider))["urls"] == stats["standings"]["due"] == 2


def test_yield_by_domain_and_language(crawled):
    best = json_of("stats", "--dir", crawled.folder, "--by", "domain")[0]
    assert (best["domain"], best["pages"], best["failed"]) == ("shop.test", 6, 1)
    german = json_of("stats", "--dir", crawled.folder, "--language", "de")
    assert [(row["host"], row["in_language"]) for row in german if row["in_language"]] == [("shop.test", 1)]
    assert german[0]["pages"] > 1, "the rest of a host's pages show what the yield cost"
    assert 1 < len(german) < json_of("stats", "--dir", crawled.folder)["hosts"]["known"], "all that were tried"
    shown = warcmill("stats", "--dir", crawled.folder, "--language", "de,French", "--limit", "1").out
    assert "in deu, fra" in shown and "--limit 0 shows all" in shown
    assert "Did you mean German?" in warcmill("stats", "--dir", crawled.folder, "--language", "germn").err
