import csv
from datetime import datetime
from itertools import pairwise

import pyarrow as pa

from tests.support.crawling import open_driver
from tests.support.reporting import json_of, troubled_sites, warcmill
from warcmill.cli.demo import LoopbackWeb
from warcmill.crawldb.schemas import REQUESTS
from warcmill.crawldb.segments import Segment
from warcmill.fetch.output.checkpoints import Checkpoint, Checkpoints, Part
from warcmill.jobs.generate import generate


def test_agrees_with_each_servers_log(crawled):
    for host in crawled.web.sites:
        requests = json_of("audit", host, "--dir", crawled.folder)["requests"]
        logged = [(crawled.web.url(host, v.target), v.address, v.status) for v in crawled.web.log if v.host == host]
        assert sorted((one["url"], one["address"], one["status"]) for one in requests) == sorted(logged)


def test_the_smallest_gap_is_no_more_than_the_server_saw(crawled):
    report = json_of("audit", crawled.web.url("busy.test", "/any"), "--dir", crawled.folder)
    visits = [visit for visit in crawled.web.log if visit.host == "busy.test"]
    seen = min(after.start - before.end for before, after in pairwise(visits))
    assert report["delay"] - 0.001 <= report["smallest_gap"] <= seen + 0.001
    assert report["user_agent"] == visits[0].headers["user-agent"]


def test_the_note_quotes_robots_txt_harmlessly(crawled):
    note = warcmill("audit", "shop.test", "--dir", crawled.folder).out
    assert "Disallow: /secret/" in note
    assert "the robots.txt of alias.test redirects here" in note
    assert "\x1b" not in note


def test_subdomains_are_named_beside_the_note_and_not_in_it(crawled):
    assert "nowhere.shop.test" in json_of("audit", "shop.test", "--dir", crawled.folder)["subdomains"]
    result = warcmill("audit", "shop.test", "--dir", crawled.folder)
    assert "nowhere.shop.test" in result.err
    assert "nowhere.shop.test" not in result.out
    assert warcmill("audit", "busy.test", "--dir", crawled.folder).err == ""


def test_a_failed_look_up_is_no_request(crawled):
    report = json_of("audit", "nowhere.shop.test", "--dir", crawled.folder)
    assert (report["requests"], report["unsent"], report["smallest_gap"]) == ([], 1, None)


def test_since_and_csv(crawled):
    command = ["audit", "busy.test", "--dir", crawled.folder]
    rows = list(csv.DictReader(warcmill(*command, "--csv", "--since", "1d").out.splitlines()))
    assert [row["status"] for row in rows] == ["404", "200", "429"]
    assert len(json_of(*command, "--since", rows[1]["started"])["requests"]) == 2
    assert warcmill(*command, "--since", "lately").status == 2


def test_includes_the_checkpoints_of_a_running_fetch(copy):
    with LoopbackWeb(troubled_sites()) as web:
        driver = open_driver(copy, web, {"depth": 5})
        [name] = generate(driver)["segments"]
    [listed] = Segment.load(driver.crawl.store, name).lists
    row = {"url": web.url("shop.test", "/3"), "host": "shop.test", "host_key": "test.shop", "address": "127.0.0.1"}
    row |= {"started": datetime(2100, 1, 1), "ended": datetime(2100, 1, 1), "status": 418}
    part = Part(Checkpoint(True), {}, {"requests": pa.Table.from_pylist([row], REQUESTS.schema)})
    Checkpoints(driver.crawl.store, name, listed.partition).commit(part)
    assert json_of("audit", "shop.test", "--dir", copy)["requests"][-1]["status"] == 418
