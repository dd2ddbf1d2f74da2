"""`--master none`: the jobs in the driver's own process, on a machine with no Java and no PySpark."""

import json
import signal
import sys
import tempfile
import threading
import tracemalloc

import pytest

from tests.support.commands import WARCMILL, Command, EndlessWeb, assert_calm, run, wait_until
from tests.support.crawling import Stored, loopback_choices, loopback_flags, run_crawl
from warcmill.cli.demo import politeness
from warcmill.config import sources
from warcmill.crawldb.query import query
from warcmill.errors import StorageError, WarcmillError
from warcmill.memory import MIB
from warcmill.spark.engine import InlineEngine
from warcmill.spark.master import open_engine
from warcmill.storage import open_store

DELAY = 0.02


@pytest.fixture
def bare(tmp_path):
    """The environment of a machine where Java and PySpark cannot be used."""
    (folder := tmp_path / "site").mkdir()
    (folder / "sitecustomize.py").write_text("import sys; sys.modules.update(pyspark=None, py4j=None, jdk4py=None)")
    return {"PYTHONPATH": folder, "PATH": folder, "JAVA_HOME": "", "SPARK_HOME": ""}


def crawl_words(web, folder):
    return [*WARCMILL, "crawl", *web.seeds, "--dir", folder, "--master=none", "--delay", DELAY, *loopback_flags(web)]


def test_without_java_the_error_and_the_doctor_point_to_it(tmp_path, bare):
    inject = [*WARCMILL, "inject", "http://one.test/", "--dir", tmp_path / "crawl"]
    assert "add --master none" in run(*inject, env=bare, status=1)
    assert "add --master none" in run(*WARCMILL, "doctor", env=bare, status=1)
    assert "ran 1 task" in run(*WARCMILL, "doctor", "--master", "none", "--spark", env=bare)


@pytest.mark.slow
def test_ctrl_c_and_sigterm_store_what_was_fetched_and_the_same_command_resumes(tmp_path, bare):
    folder = tmp_path / "crawl"
    with EndlessWeb(hosts=2) as web:
        for number in signal.SIGINT, signal.SIGTERM:
            before = len(web.page_visits())
            with Command(*crawl_words(web, folder), env=bare) as crawl:
                crawl.wait_until(lambda: len(web.page_visits()) > before + 5, "some pages")  # noqa: B023
                crawl.process.send_signal(number)
                assert crawl.wait() == 130
                assert_calm(crawl.output)
                assert "the same command resumes" in crawl.output
            stored = Stored(open_store(str(folder)))
            assert (stored.captured().total(), stored.head.pending) == (len(web.page_visits()), [])
        web.end()
        run(*crawl_words(web, folder), env=bare)
    assert stored.captured() == stored.captured("wet") == web.pages
    assert (web.refetched(), politeness(web.log, DELAY).too_soon) == ([], 0)


def test_a_crawl_outlives_the_shell_that_started_it(tmp_path, bare):
    with EndlessWeb(hosts=1) as web:
        words = [*crawl_words(web, tmp_path / "crawl"), "--max-pages=60", "--set=auto.dedup=false", "--json"]
        with Command("/bin/sh", "-c", '"$@" >result & wait', "sh", *words, env=bare, cwd=tmp_path) as shell:
            shell.wait_until(web.page_visits, "a page")
            shell.process.kill()
            assert json.loads(wait_until((tmp_path / "result").read_text, "its end", 60))["pages"] == 60


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_python_program_once_its_crawl_has_saved_its_work(tmp_path, bare, number):
    with EndlessWeb(hosts=1) as web:
        choices = loopback_choices(web) | {"delay": DELAY, "spark.master": "none"}
        program = f"import warcmill; warcmill.crawl({web.seeds!r}, 'crawl', {choices!r})"
        with Command(sys.executable, "-c", program, env=bare, cwd=tmp_path) as python:
            python.wait_until(lambda: len(web.page_visits()) > 5, "some pages")
            python.process.send_signal(number)
            assert python.wait() == -number
        web.end()
        assert run_crawl(tmp_path / "crawl", web).captured() == web.pages
    assert web.refetched() == []


def test_ctrl_c_in_a_query_is_a_keyboard_interrupt():
    with pytest.raises(KeyboardInterrupt), open_engine(sources.build({"spark.master": "none"})) as engine:
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        engine.map("test", query, ["SELECT sum(hash(n)) FROM range(100_000_000_000) AS numbers (n)"])


def test_a_shuffle_holds_the_pieces_of_one_key_at_a_time():
    def split(item):
        return ((key, bytes([item]) * MIB) for key in range(40))

    tracemalloc.start()
    try:
        firsts = InlineEngine().shuffle("test", [1, 2, 3], split, lambda _, pieces: [one[0] for one in pieces], 1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert firsts == {key: [1, 2, 3] for key in range(40)}
    assert peak < 40 * MIB


def test_a_shuffle_that_cannot_spill_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(WarcmillError, match="Point TMPDIR"):
        InlineEngine().shuffle("test", [0], lambda _: [(0, bytes(20 * MIB))], lambda *_: None, 1)


def test_a_task_that_is_run_again_leaves_no_piece_twice():
    failures = [StorageError("gone"), StorageError("gone")]

    def split(item):
        yield 0, item
        if failures:
            raise failures.pop()

    assert InlineEngine(tries=3).shuffle("test", "ab", split, lambda _, pieces: pieces, 1) == {0: ["a", "b"]}
