import re
import signal
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
import pytest

from tests.support.commands import WARCMILL, Command, EndlessWeb, assert_calm, descendants, run, send
from tests.support.crawling import Stored, loopback_flags
from tests.support.datasets import dataset, rows_of
from tests.support.minio import SECRET_KEY
from warcmill.cli.demo import LoopbackWeb, links, politeness
from warcmill.config import sources
from warcmill.spark.spark_engine import SparkEngine
from warcmill.spark.sql import Sql
from warcmill.storage import open_store

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("one cluster"), pytest.mark.timeout(900)]


def test_the_executors_python_lacks_the_package_and_its_libraries(cluster):
    for module in "warcmill", "pyarrow":
        attempt = subprocess.run([cluster.env["PYSPARK_PYTHON"], "-I", "-c", f"import {module}"], capture_output=True)
        assert b"ModuleNotFoundError" in attempt.stderr


def test_a_crawl_shows_progress_runs_plugins_and_outlives_its_executors(cluster, location, tmp_path):
    delay, checkpoint = 0.2, 6
    (tmp_path / "my_words.py").write_text("UNWANTED = '/2'\n")
    (tmp_path / "my_rules.py").write_text(
        "from my_words import UNWANTED\ndef rule(url): return 'unwanted' if url.endswith(UNWANTED) else None\n"
    )
    with EndlessWeb(hosts=6) as web:
        words = [*WARCMILL, "crawl", *web.seeds, "--dir", location, "--master", cluster.master, "--delay", delay]
        words += [f"--set=fetch.checkpoint={checkpoint}", "--set=rules.plugins=my_rules:rule", *loopback_flags(web)]
        as_a_terminal = {"TTY_COMPATIBLE": "1", "TERM": "xterm"}
        with Command(*words, "--set=generate.partitions=2", env=cluster.env | as_a_terminal, cwd=tmp_path) as crawl:

            def wait_for_work():
                since = time.time()
                crawl.wait_until(lambda: web.is_busy_since(since, pages=8), "every site to be fetched from")

            wait_for_work()
            crawl.wait_until(lambda: re.search(r"fetch  [1-9]\d* pages", crawl.output), "live progress")
            assert SECRET_KEY not in cluster.command_lines() + "".join(descendants(crawl.pid).values())

            evicted, spared = cluster.executors()
            send([evicted], signal.SIGTERM)
            crawl.wait_until(lambda: evicted not in cluster.executors(), "the executor to end")
            wait_for_work()
            assert web.refetched() == []

            killed = time.time()
            send([*reversed(descendants(spared)), spared], signal.SIGKILL)
            wait_for_work()
            web.end()
            assert crawl.wait() == 0, crawl.output
            assert_calm(crawl.output)
    assert all(killed - checkpoint < visit.end < killed + 1 for visit in web.refetched())
    assert politeness(web.log, delay, delay / 10).too_soon == 0
    store = open_store(location)
    assert Stored(store).captured() == {url: 1 for url in web.pages if not url.endswith("/2")}
    assert SECRET_KEY not in cluster.logs() + store.read("settings.json").decode()


def test_an_iteration_in_spark_sql_outlives_its_executors(cluster, location, monkeypatch):
    for name, value in cluster.env.items():
        monkeypatch.setenv(name, value)
    text = "SELECT a.n, b.next FROM steps a JOIN steps b ON a.next = b.n"
    steps = dataset(pa.table({"n": np.arange(2000), "next": (np.arange(2000) + 1) % 2000}))
    with SparkEngine(sources.build({"spark.master": cluster.master}), warn=lambda _: None) as engine:
        sql = Sql(open_store(location), "work", 100, engine)
        steps = sql.select("double", text, steps=steps)
        for executor in cluster.executors():
            send([*descendants(executor), executor], signal.SIGKILL)
        steps = sql.select("double", text, steps=steps)
    assert sorted((row["n"], row["next"]) for row in rows_of(steps)) == [(n, (n + 4) % 2000) for n in range(2000)]
    assert "double (steps), task 0" in cluster.logs()


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that differs from process to process")
def test_a_folder_that_executors_cannot_see_is_refused(cluster, tmp_path):
    with LoopbackWeb({"one.test": lambda _: links()}) as web:
        words = [*WARCMILL, "inject", *web.seeds, "--dir", "/proc/self/cwd/crawl", "--master", cluster.master]
        output = run(*words, "--set=spark.conf.spark.cores.max=1", env=cluster.env, cwd=tmp_path, status=2)
    assert "cannot see the folder" in output


def test_a_cluster_that_gives_no_executor_is_reported(cluster, location):
    too_much = ["--set=spark.conf.spark.executor.memory=2g", "--set=spark.conf.spark.warcmill.executorWait=2s"]
    words = [*WARCMILL, "inject", "http://one.test/", "--dir", location, "--master", cluster.master, *too_much]
    assert "No executor came" in run(*words, env=cluster.env, status=1)
