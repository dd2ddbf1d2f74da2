"""Whole commands on a real JVM. Each start costs seconds, so a test goes through several events."""

import signal
import socket
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.commands import WARCMILL, Command, EndlessWeb, assert_calm, descendants, processes, run, send
from tests.support.commands import wait_until as wait
from tests.support.crawling import Stored, loopback_flags
from warcmill.cli.demo import politeness
from warcmill.config import sources
from warcmill.spark.spark_engine import SparkEngine
from warcmill.storage import open_store

DELAY, CHECKPOINT = 0.1, 4


@pytest.fixture
def temporary():
    """A TMPDIR of the test's own, with a name short enough for Unix sockets."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def leftovers(folder):
    return list(folder.glob("*spark*"))


def test_the_demo_is_quiet_and_leaves_nothing_behind(tmp_path, temporary):
    (tmp_path / "numpy.py").write_text("raise SystemExit('a stray file shadowed a library')")
    output = run(*WARCMILL, "demo", cwd=tmp_path, env={"TMPDIR": temporary, "PYSPARK_PYTHON": "/no/such/python"})
    assert "none too soon" in output
    assert Stored(open_store(str(tmp_path / "warcmill-demo"))).captured().total() > 200
    assert leftovers(temporary) == []


@pytest.mark.timeout(900)
@pytest.mark.cluster  # for its time
def test_a_crawl_is_interrupted_in_every_way_and_loses_nothing(tmp_path, temporary):
    with EndlessWeb(hosts=3) as web:
        words = [*WARCMILL, "crawl", *web.seeds, "--dir", tmp_path, "--delay", DELAY, *loopback_flags(web)]
        words.append(f"--set=fetch.checkpoint={CHECKPOINT}")

        def interrupted(how):
            """Returns once no process of the run is left."""
            before = len(web.page_visits())
            with Command(*words, env={"TMPDIR": temporary}) as crawl:
                # Not of every site: the last run may have finished one list and left another.
                crawl.wait_until(lambda: len(web.page_visits()) > before + 20, "some pages to be fetched")
                family = descendants(crawl.pid)
                how(crawl, family)
                status = crawl.wait()
                wait(lambda: not family.keys() & processes().keys(), "the run's processes to end")
                assert_calm(crawl.output)
                return status, crawl.output

        def second_loop_then_ctrl_c(crawl, _):
            assert "Another `warcmill crawl` is running" in run(*words, status=1)
            crawl.ctrl_c()

        def ctrl_c_twice(crawl, family):
            workers = [pid for pid, command in family.items() if "warcmill.spark.daemon" in command]
            send(workers, signal.SIGSTOP)  # or the run might end before the second
            crawl.ctrl_c()
            crawl.wait_until(lambda: "Ctrl-C again" in crawl.output, "the first Ctrl-C to be heard")
            crawl.ctrl_c()
            crawl.wait()
            send(workers, signal.SIGCONT)

        def kill_the_jvm(_, family):
            send([pid for pid, command in family.items() if "PythonGatewayServer" in command], signal.SIGKILL)

        def kill_everything(crawl, family):
            kills.append(time.time())
            send([crawl.pid, *(pid for pid, command in family.items() if "read -r" not in command)], signal.SIGKILL)

        kills = []
        assert interrupted(second_loop_then_ctrl_c)[0] == 130
        assert Stored(open_store(str(tmp_path))).captured().total() == len(web.page_visits())
        assert interrupted(ctrl_c_twice)[0] == 130
        assert interrupted(kill_everything)[0] == -signal.SIGKILL
        assert leftovers(temporary) == []
        status, output = interrupted(kill_the_jvm)
        assert (status, "its JVM has ended" in output) == (1, True), output
        assert [file.suffix for file in leftovers(temporary)] == [".log"]
        web.end()
        run(*words)
    assert all(kills[0] - CHECKPOINT < visit.end < kills[0] + 1 for visit in web.refetched())
    assert politeness(web.log, DELAY).too_soon == 0
    for subset in "warc", "wat", "wet":
        assert Stored(open_store(str(tmp_path))).captured(subset) == web.pages


@pytest.mark.slow
def test_a_tasks_storage_error_is_shown_as_it_was_worded(tmp_path):
    with EndlessWeb(hosts=1) as web:
        words = [*WARCMILL, "crawl", *web.seeds, "--dir", tmp_path, "--delay", 0, *loopback_flags(web)]
        web.end()
        (tmp_path / "crawl-data").write_text("a file where the fetch task needs a folder")
        output = run(*words, status=1)
    assert len(web.page_visits()) == 1
    assert "crawl-data" in output
    assert "Spark" not in output


@pytest.mark.parametrize(
    ("master", "words"), [("cluster", "is not a Spark master"), ("spark://127.0.0.1", "needs a host and a port")]
)
def test_a_wrong_master_is_refused(tmp_path, master, words):
    assert words in run(*WARCMILL, "inject", "http://one.test/", "--dir", tmp_path, "--master", master, status=2)


def test_a_master_that_does_not_answer_is_reported(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        master = f"spark://127.0.0.1:{deaf.getsockname()[1]}"
        output = run(*WARCMILL, "inject", "http://one.test/", "--dir", tmp_path, "--master", master, status=1)
    assert "No Spark master answers" in output


def test_a_java_that_does_not_start_is_quoted(tmp_path):
    broken = {"JAVA_TOOL_OPTIONS": "-Xss1", "XDG_CACHE_HOME": tmp_path / "cache", "TMPDIR": tmp_path}
    output = run(*WARCMILL, "inject", "http://one.test/", "--dir", tmp_path / "crawl", env=broken, status=1)
    assert "JVM did not start" in output
    assert "stack size" in output


@pytest.mark.slow
def test_a_session_can_follow_one_whose_jvm_was_killed(capfd):
    for _ in range(2):
        with SparkEngine(sources.build({})) as engine:
            assert engine.map("abs", abs, [-1]) == [1]
    assert capfd.readouterr() == ("", "")
