from tests.support.crawling import open_driver, run_crawl
from tests.support.reporting import json_of
from warcmill.cli.commands.crawl.summary import show_summary
from warcmill.cli.demo import LoopbackWeb, html, static_site, text
from warcmill.reports.stats import remaining_work

FINE = static_site({"/": html("Fine")})
ONE_TRY = {"fetch.retry_waits": [600]}


def test_a_cause_is_that_of_the_host_that_is_named_and_https_that_fell_back_holds_nothing(tmp_path):
    with LoopbackWeb({"bare.test": FINE, "down.test": lambda _: text("Later", 503)}) as web:
        # The site speaks no TLS, and may leave the first try unanswered.
        run_crawl(tmp_path, web, ONE_TRY | {"timeout": 3}, [f"bare.test:{web.port}", web.url("down.test")])
        left = remaining_work(open_driver(tmp_path, web).crawl)
    assert left["standings"]["robots_deferred"]["example"] == "down.test"
    assert left["causes"] == {"robots_deferred": "http_503"}
    assert json_of("stats", "--dir", tmp_path)["hosts"]["robots_deferred"] == 1


def test_a_later_run_that_leaves_older_pages_alone_names_recrawl(tmp_path, capsys):
    with LoopbackWeb({"a.test": FINE, "b.test": FINE}) as web:
        for host, is_named in ("a.test", False), ("b.test", True):
            report = run_crawl(tmp_path, web, {}, [web.url(host)]).report
            show_summary(open_driver(tmp_path, web).crawl, report, as_json=False)
            assert ("--recrawl" in capsys.readouterr().out) is is_named
