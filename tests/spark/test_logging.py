"""What the driver and the tasks log."""

import logging
import re
import time

import pytest

from warcmill.config import sources
from warcmill.crawldb.manifest import CrawlDb
from warcmill.spark.spark_engine import SparkEngine
from warcmill.spark.task_logging import task_level
from warcmill.storage import open_store
from warcmill.storage.lease import acquire, try_acquire


@pytest.mark.parametrize(("driver", "on_a_cluster"), [("WARNING", logging.INFO), ("DEBUG", logging.DEBUG)])
def test_a_clusters_tasks_log_at_info_or_follow_a_verbose_driver(caplog, driver, on_a_cluster):
    caplog.set_level(driver, "warcmill")
    assert task_level(is_local=False) == on_a_cluster


def test_local_tasks_log_only_for_a_verbose_driver_which_relays_their_lines(tmp_path, caplog):
    store = open_store(str(tmp_path))
    try_acquire(store, "busy", 86_400)

    def work(word):
        logging.getLogger("warcmill.test").debug("100%% %s", word)
        logging.getLogger("warcmill.test").warning("a warning")
        acquire(store, "busy", 60, give_up=iter([False, True]).__next__)

    caplog.set_level("DEBUG", "warcmill")
    with SparkEngine(sources.build({})) as engine:
        engine.map("loud", work, ["detail"])
        # A thread relays the lines, and would drop those that it came to while the level is raised.
        deadline = time.monotonic() + 60
        while "[loud, task 0] finished" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.05)
        logging.getLogger("warcmill").setLevel("WARNING")
        engine.map("quiet", work, ["detail"])
        logging.getLogger("warcmill").setLevel("DEBUG")
        assert engine.shuffle("sum", [1, 2], lambda n: [(0, n)], lambda _, pieces: sum(pieces), 1) == {0: 3}
        assert "[quiet" not in engine._session._scratch.log_text()
    lines = [re.sub(r"[\d.]+ s$", "N s", line) for line in caplog.messages]
    assert [line.removeprefix("[loud, task 0] ") for line in lines if line.startswith("[loud")] == [
        "started",
        "100% detail",
        "a warning",
        "waiting for the lease busy",
        "gave up waiting for the lease busy",
        "finished in N s",
    ]
    assert {"[sum (map), task 0] started", "[sum (reduce), task 0] finished in N s"} <= set(lines)


def test_commits_and_lost_commits_are_logged(tmp_path, caplog):
    caplog.set_level("INFO", "warcmill")
    store = open_store(str(tmp_path))

    def overtaken(head):
        if not head.version:
            CrawlDb(store).commit(lambda head: head.successor("inject", {}))
        return head.successor("rank", {})

    CrawlDb(store).commit(overtaken)
    assert caplog.messages == [
        "inject committed version 1",
        "rank lost to another driver the commit of version 1",
        "rank committed version 2",
    ]
