"""A second crawl that stops before it has visited every page."""

from tests.support.crawling import open_driver, run_crawl
from tests.support.shops import Shop
from tests.support.webs import BRISK
from warcmill.cli.demo import LoopbackWeb
from warcmill.fetch.fetcher import Ending
from warcmill.items.task import is_telling
from warcmill.jobs.extract import extract
from warcmill.reports.items.changes import changes


def test_a_page_that_was_handed_back_says_nothing_of_its_site():
    for ending in Ending.TIME_LIMIT, Ending.SLOW_TAIL, Ending.STOPPED:
        assert not is_telling({"kind": None, "outcome": "not_attempted", "reason": ending.value})


def test_its_sites_are_unfinished_until_it_goes_on(tmp_path):
    shop = Shop("json-ld", "details")
    with LoopbackWeb({"shop.test": shop}) as web:

        def report():
            extract(driver := open_driver(tmp_path, web))
            return changes(driver.crawl)

        run_crawl(tmp_path, web, BRISK)
        shop.reprice("whisk", "6.00")
        run_crawl(tmp_path, web, BRISK | {"max_pages": 2}, seeds=[], recrawl=True)
        part = report()
        run_crawl(tmp_path, web, BRISK, seeds=[])
        whole = report()
    assert [(each["warning"], each["pages"]) for each in part["warnings"]] == [("unfinished", whole["pages"] - 2)]
    assert ([change["new"] for change in whole["changes"]], whole["warnings"]) == (["6.00"], [])


def test_pages_that_the_settings_now_leave_out_are_not_waited_for(tmp_path):
    with LoopbackWeb({"shop.test": Shop("json-ld", "details")}) as web:
        run_crawl(tmp_path, web, BRISK)
        run_crawl(tmp_path, web, BRISK | {"depth": 0}, seeds=[], recrawl=True)
        extract(driver := open_driver(tmp_path, web, {"depth": 0}))
    report = changes(driver.crawl)
    assert (report["pages"], report["warnings"]) == (1, [])
