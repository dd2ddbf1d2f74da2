"""The stages through spark-submit, and the shell loop over them."""

import os
import signal

import pyarrow as pa
import pytest

from tests.support.commands import BIN, CRAWL_SH, ROOT, Command, EndlessWeb, assert_calm, run
from tests.support.crawling import Stored, loopback_flags, open_driver, run_crawl
from warcmill.crawldb.schemas import URLS
from warcmill.jobs.generate import generate
from warcmill.jobs.inject import inject
from warcmill.reports.status import next_step
from warcmill.spark.java import NEWEST_FOR_HADOOP, find_java, java_home
from warcmill.storage import open_store

STAGES = ["inject", "generate", "fetch", "parse", "updatedb"]


@pytest.fixture
def activated(tmp_path):
    """A shell with the virtual environment on its PATH, and no PYSPARK_PYTHON."""
    return {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "JAVA_HOME": java_home(find_java(NEWEST_FOR_HADOOP), tmp_path),
        "SPARK_SUBMIT_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }


def timeless(rows):
    """Without times, and without where a capture lies, which holds its segment's name."""
    steady = [
        field.name
        for field in URLS.schema
        if not pa.types.is_temporal(field.type) and not field.name.startswith("capture_")
    ]
    return {row["url"]: {name: row[name] for name in steady} for row in rows}


@pytest.mark.timeout(900)
@pytest.mark.cluster  # for its time
def test_the_five_stages_give_what_a_round_of_crawl_gives(tmp_path, activated):
    folder = tmp_path / "stages"
    with EndlessWeb(hosts=3) as web:
        web.end(at_least=10)
        seeds = [web.url(host, path) for host in web.sites for path in ("/", "/4")]
        flags = ["--delay", 0, "--set=fetch.parse=false", "--set=discovery.sitemaps=false", *loopback_flags(web)]
        flags += ["--set=auto.dedup=false", "--set=auto.index=false"]
        output = run(CRAWL_SH, "--rounds", 1, folder, *seeds, "--", *flags, env=activated, cwd=tmp_path)
        whole = run_crawl(tmp_path / "whole", web, {"rounds": 1, "fetch.follow": False}, seeds)
    said = [line.removeprefix("crawl.sh: ") for line in output.splitlines() if line.startswith("crawl.sh: ")]
    assert said == [*STAGES, "The limit of rounds is reached."]
    staged = Stored(open_store(str(folder)))
    assert timeless(staged.rows("urls")) == timeless(whole.rows("urls"))
    assert staged.captured() == dict.fromkeys(seeds, 1)
    for subset, kind in ("warc", "response"), ("wet", "conversion"):
        ours, theirs = (
            {h["WARC-Target-URI"]: body for h, body in one.records(subset, kind)} for one in (staged, whole)
        )
        assert ours == theirs
    assert staged.captured("wat") == whole.captured("wat")


@pytest.mark.parametrize(
    ("through_loop", "number"),
    [(False, signal.SIGINT), (True, signal.SIGINT), (True, signal.SIGTERM)],
    ids=["spark-submit", "crawl.sh", "crawl.sh and SIGTERM"],
)
@pytest.mark.slow
def test_a_signal_ends_a_submitted_fetch_in_good_order(tmp_path, activated, through_loop, number):
    words = [CRAWL_SH] if through_loop else ["spark-submit", ROOT / "jobs/fetch.py", "--dir"]
    with EndlessWeb(hosts=1) as web:
        driver = open_driver(tmp_path / "crawl", web, {"delay": 0.1})
        inject(driver, web.seeds)
        generate(driver)
        with Command(*words, "crawl", env=activated, cwd=tmp_path) as command:
            command.wait_until(lambda: web.is_busy_since(0, pages=3), "three pages")
            (os.killpg if number == signal.SIGINT else os.kill)(command.pid, number)
            assert command.wait() == 128 + number, command.output
            assert "Error" not in command.output
            assert_calm(command.output)
    assert next_step(driver.crawl) == "updatedb"
    assert Stored(driver.crawl.store).captured().total() == len(web.page_visits())


def test_spark_submit_passes_on_the_exit_status(tmp_path, activated):
    output = run("spark-submit", ROOT / "jobs/generate.py", "--dir", tmp_path / "none", env=activated, status=2)
    assert "There is no crawl" in output


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "Name the crawl's folder"),
        (["--rounds", "0", "crawl"], "whole number"),
        (["crawl", "--", "--max-time=soon"], "takes a time"),
        (["crawl", "--master"], "needs a value"),
        (["--delay", "1", "crawl"], "go after a --"),
        (["--max-time", "0", "crawl"], "takes a time"),
        (["-s", "seeds", "crawl", "2"], "Nutch's"),
        (["crawl", "2"], "--rounds N"),
        (["crawl"], "There is no crawl"),
        (["--master", "local", "--deploy-mode", "cluster", "crawl", "one.test"], "no cluster deploy mode"),
        (["--master", "yarn", "--deploy-mode", "cluster", "crawl", "seedz.txt"], "neither a file"),
    ],
)
def test_the_loop_refuses_wrong_usage(tmp_path, activated, words, complaint):
    assert complaint in run(CRAWL_SH, *words, env=activated, cwd=tmp_path, status=2)


def test_the_loop_starts_no_stage_while_the_stop_file_exists(tmp_path, activated):
    (tmp_path / ".STOP").touch()
    assert ".STOP exists" in run(CRAWL_SH, "crawl", "http://one.test/", env=activated, cwd=tmp_path, status=3)
    assert not (tmp_path / "crawl").exists()
