import time

import pytest

from tests.support.crawling import open_driver
from tests.support.reporting import json_of, warcmill
from warcmill.cli.demo import LoopbackWeb, links, static_site
from warcmill.crawldb.crawl import read_json, write_json
from warcmill.crawldb.generate.candidates import as_next_due
from warcmill.crawldb.pausing import pause
from warcmill.crawldb.pins import LOOP_LEASE
from warcmill.crawldb.segments import Segment
from warcmill.jobs.fetch import fetch
from warcmill.jobs.generate import generate
from warcmill.jobs.inject import inject
from warcmill.jobs.parse import parse
from warcmill.jobs.updatedb import updatedb
from warcmill.storage import open_store
from warcmill.storage.lease import try_acquire


@pytest.fixture
def injected(tmp_path):
    with LoopbackWeb({"a.test": static_site({"/": links("http://b.test/")})}) as web:
        driver = open_driver(tmp_path, web, {"fetch.parse": False, "discovery.sitemaps": False})
        inject(driver, web.seeds)
        yield driver, web


def test_next_leads_a_script_through_a_whole_crawl(injected, tmp_path):
    (driver, web), steps, obstacles = injected, [], []
    stages = {"generate": generate, "fetch": fetch, "parse": parse, "updatedb": updatedb}
    while (step := warcmill("status", "--next", "--dir", tmp_path).out.strip()) in stages and len(steps) < 9:
        steps.append(step)
        stages[step](driver)
        obstacles.append([one["message"] for one in json_of("explain", web.seeds[0], "--dir", tmp_path)["obstacles"]])
        assert json_of("validate", "--dir", tmp_path)["ok"]
    assert [*steps, step] == ["generate", "fetch", "parse", "updatedb", "generate", "done"]
    assert obstacles[1][0].endswith("waits for parse.")
    assert [warcmill("status", "--get", name, "--dir", tmp_path).out for name in ("rounds", "pages")] == ["1\n", "1\n"]


@pytest.mark.parametrize(
    ("age", "due_in", "older", "expected"),
    [
        (0, 50, 0, "wait"),
        (0, -1, 0, "generate"),
        (0, 600, 0, "done"),
        (0, None, 1, "generate"),
        (9000, None, 0, "generate"),
    ],
)
def test_only_a_fresh_report_on_the_newest_version_ends_the_loop(copy, age, due_in, older, expected):
    store, now = open_store(str(copy)), time.time()
    version = json_of("status", "--dir", copy)["version"] - older
    changes = {"ended": now - age, "next_due": as_next_due(due_in and int(now + due_in) * 1000), "version": version}
    write_json(store, "reports/generate.json", read_json(store, "reports/generate.json") | changes)
    assert warcmill("status", "--next", "--dir", copy).out.split()[0] == expected


def test_a_script_is_told_of_dedup_and_index_as_the_settings_say(injected, tmp_path, monkeypatch):
    def told(flag, *words):
        return warcmill("status", flag, "--dir", tmp_path, *words).out.split()

    driver, both = injected[0], ["--set=auto.dedup=true", "--set=auto.index=true"]
    assert told("--at-end", *both) == []
    for stage in generate, fetch, parse, updatedb:
        stage(driver)
    assert [told("--at-end", *words) for words in ([], both[1:], both)] == [[], ["index"], ["dedup", "index"]]
    assert told("--next", *both) == ["generate"]
    monkeypatch.setattr("warcmill.crawldb.stage_reports._MIN_PAGES_IN_A_RUN", 1)
    assert (told("--next"), told("--next", *both)) == (["generate"], ["dedup"])


def test_a_paused_crawl_makes_a_script_wait(copy):
    pause(open_store(str(copy)))
    assert warcmill("status", "--next", "--dir", copy).out.startswith("wait ")
    assert "(paused)" in warcmill("status", "--dir", copy).out


def test_shows_the_running_loop_and_its_tasks(injected, tmp_path):
    driver, _ = injected
    store, [name] = driver.crawl.store, generate(driver)["segments"]
    loop, task = (try_acquire(store, one, 300) for one in (LOOP_LEASE, Segment.load(store, name).lists[0].lease))
    task.renew({"segment": name, "counters": {"pages": 1234}, "hosts": 1, "waiting": 7})
    shown = warcmill("status", "--dir", tmp_path).out
    assert all(words in shown for words in ("running as process", "is being fetched", "1,234"))
    loop.release()
    task.release()
    report = json_of("status", "--dir", tmp_path)
    assert report["reports"]["generate"]["ended"].endswith("Z")
    assert (report["loop"], report["pending"][0]["tasks"], report["pending"][0]["waits_for"]) == (None, [], "fetch")
