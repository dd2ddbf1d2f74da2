import shlex

import pytest

from tests.support.crawling import open_driver
from tests.support.reporting import warcmill
from warcmill.cli.commands.crawl.summary import show_summary
from warcmill.cli.demo import LoopbackWeb, links, static_site, text
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError
from warcmill.jobs.crawl import crawl_loop
from warcmill.reports import stats


def summary_of_run(folder, web, choices, seeds, capsys):
    driver = open_driver(folder, web, {"discovery.sitemaps": False} | choices)
    show_summary(driver.crawl, crawl_loop(driver, seeds), as_json=False)
    return capsys.readouterr().out


def test_says_what_waits_and_offers_commands_that_work(crawled, capsys):
    show_summary(Crawl.open(str(crawled.folder)), crawled.report, as_json=False)
    summary, _, commands = capsys.readouterr().out.partition("Try next\n")
    for words in "Fetched 8 pages", "http_404 (1)", "1 out of scope", "busy.test; http_429; next try", "slow.test":
        assert words in summary
    assert [warcmill(*shlex.split(line)[1:]).status for line in commands.splitlines()] == [0, 0, 0]


def test_a_large_crawldb_is_not_read(crawled, copy, capsys, monkeypatch):
    monkeypatch.setattr(stats, "MAX_URLS_READ", 5)
    for file in (copy / "crawldb").rglob("*.parquet"):
        file.unlink()
    show_summary(Crawl.open(str(copy)), crawled.report, as_json=False)
    assert "see `warcmill stats`" in capsys.readouterr().out


def test_refused_seeds_name_the_flag_on_every_run(tmp_path, capsys):
    with LoopbackWeb({"a.test": static_site({"/": links()})}) as web:
        for seeds in web.seeds, []:
            with pytest.raises(UsageError, match="--allow-private"):
                summary_of_run(tmp_path, web, {"allow_private": False}, seeds, capsys)
        assert not web.log
        assert "Fetched 1 page" in summary_of_run(tmp_path, web, {}, [], capsys)
        assert "every URL has been tried" in summary_of_run(tmp_path, web, {}, [], capsys)


def test_says_why_nothing_was_fetched(tmp_path, capsys):
    with LoopbackWeb({"a.test": static_site({"/robots.txt": text("User-agent: *\nDisallow: /\n")})}) as web:
        seeds = [*web.seeds, web.url("typo.test"), web.url("a.test", "/cart")]
        summary = summary_of_run(tmp_path, web, {"rules.exclude": ["cart"]}, seeds, capsys)
    for words in "No page was fetched", "robots.txt forbids 1 URL", "no IP address in DNS", "rules.exclude":
        assert words in summary
