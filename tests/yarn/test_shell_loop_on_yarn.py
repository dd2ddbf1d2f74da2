"""scripts/crawl.sh and spark-submit in both deploy modes, on a YARN whose nodes see none of the client's files."""

import os
import signal
import sys
import time
from functools import partial

import pytest

from tests.support.commands import CRAWL_SH, ROOT, SPARK_3, SPARK_4, WARCMILL, Command, assert_calm, run, wait_until
from tests.support.crawling import loopback_flags, run_crawl
from tests.support.minio import SECRET_KEY
from tests.support.operator_files import assert_polite_and_whole, write_focus_model, write_inputs
from tests.support.spark_cluster import WORKERS_AWS
from tests.support.webs import assert_whole, tree_site, tree_urls
from tests.support.yarn import Yarn
from warcmill import memory
from warcmill.cli.demo import LoopbackWeb
from warcmill.storage import open_store

pytestmark = [pytest.mark.yarn, pytest.mark.timeout(3600)]

NODE = {"yarn.nodemanager.resource.memory-mb": 12288}
ONE_EXECUTOR = {"spark-defaults": {"spark.executor.instances": 1, "spark.executor.cores": 2}}
IN_THE_CLUSTER = ["--master", "yarn", "--deploy-mode", "cluster"]


@pytest.fixture
def yarn(tmp_path, request):
    """Its nodes have warcmill installed, and have no keys of their own. Nobody has sized the containers."""
    with Yarn(tmp_path, getattr(request, "param", SPARK_4), [NODE], WORKERS_AWS, ONE_EXECUTOR) as started:
        (python := started.client / "python").write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
        python.chmod(0o755)
        pythons = {"PYSPARK_DRIVER_PYTHON": python, "PYSPARK_PYTHON": sys.executable}
        started.shell = {"env": started.env | pythons, "cwd": started.client}
        yield started


@pytest.mark.parametrize("mode", ["client", "cluster"])
def test_the_loop_crawls_through_a_killed_container_and_a_sigterm(mode, yarn, location, web):
    (yarn.client / "my_rules.py").write_text("def rule(url): return None\n")
    more = "auto.dedup = false\nauto.index = false\nrules.plugins = ['my_rules:rule']"
    options, seeds = write_inputs(yarn.client, web, more)
    words = [CRAWL_SH, "--master", "yarn", "--deploy-mode", mode, *options, location]
    with Command(*words, *seeds, **yarn.shell) as loop:
        loop.wait_until(lambda: web.log, "a request", seconds=900)
        loop.wait_until(lambda: web.is_busy_since(0, pages=3), "pages of every site")
        assert yarn.task_budgets() == {memory.DEFAULT_TASK_MEMORY}
        assert bool(yarn.drivers()) == (mode == "cluster")

        kills = []
        for victims in [yarn.executors, yarn.drivers][: 1 + (mode == "cluster")]:
            (old,) = yarn.executors()
            yarn.kill_container(victims()[0])
            kills.append(time.time())
            loop.wait_until(lambda old=old: old not in yarn.executors(), "the executor to end")
            loop.wait_until(yarn.executors, "another in its place")
            loop.wait_until(partial(web.is_busy_since, time.time(), 3), "the fetch to go on")

        os.kill(loop.pid, signal.SIGTERM)
        assert loop.wait() == 143, loop.output
        stopped = time.time()
        assert_calm(loop.output)
        assert "6 seeds, 6 new" in loop.output and "Stopping: what has been fetched" in loop.output
    assert run(*WARCMILL, "status", "--next", "--dir", location).strip() == "updatedb"
    assert max(visit.start for visit in web.log) < stopped

    web.end()
    assert "Nothing is due." in run(*words, **yarn.shell).splitlines()[-1]
    assert_polite_and_whole(location, web, yarn.client, kills)
    yarn.assert_memory_was_watched_and_enough()
    assert {status for _, status in yarn.endings()} == {"SUCCEEDED"}
    logs = "".join(file.read_text(errors="replace") for file in yarn.folder.glob("node0/log-dirs/*/*/*"))
    assert SECRET_KEY not in logs + yarn.log() + yarn.log("node0")
    assert open_store(location).list("submitted") == []


@pytest.mark.parametrize("yarn", [SPARK_4, SPARK_3], ids=["spark4", "spark3"], indirect=True)
def test_a_remote_drivers_refusal_keeps_its_status_and_its_words(yarn, location):
    write_focus_model(yarn.client / "topic.json")
    (yarn.client / "seeds.txt").write_text("# only the driver reads this far\n")
    words = [CRAWL_SH, *IN_THE_CLUSTER, "--set", "focus.model=topic.json", location, "seeds.txt"]
    assert "Error: None of the input is a seed" in run(*words, **yarn.shell, status=2)
    assert wait_until(yarn.endings, "YARN's summary") == [("warcmill inject", "FAILED")]
    assert "Did you mean delay?" in run(*words, "--set", "delai=1", **yarn.shell, status=2)


def test_a_remote_driver_that_cannot_answer_is_reported(yarn):
    output = run(CRAWL_SH, *IN_THE_CLUSTER, "crawl", "http://one.test/", **yarn.shell, status=1)
    assert "yarn logs -applicationId application_" in output
    assert "a folder that every machine mounts" in output


def test_a_stage_that_is_submitted_by_hand_may_have_nothing_to_do(yarn, minio, location):
    with LoopbackWeb({"a.test": tree_site(2)}) as web:
        run_crawl(location, web)
    keys = [f"--conf=spark.yarn.appMasterEnv.{name}={value}" for name, value in minio.env.items()]
    submit = [SPARK_4 / "bin/spark-submit", *IN_THE_CLUSTER, *keys, "--conf=spark.yarn.maxAppAttempts=1"]
    env = yarn.env | {"PYSPARK_PYTHON": sys.executable}
    with Command(*submit, ROOT / "jobs/updatedb.py", "--dir", location, env=env) as stage:
        assert stage.wait() == 0, stage.output
    with Command(*submit, ROOT / "jobs/updatedb.py", "--dir", location, "--delay=soon", env=env) as stage:
        assert stage.wait() == 1
        assert "User application exited with status 2" in stage.output


@pytest.mark.parametrize("yarn", [SPARK_3], ids=["spark3"], indirect=True)
def test_the_command_takes_its_spark_from_spark_home(yarn, location):
    with LoopbackWeb({"a.test": tree_site(5)}) as web:
        words = [*WARCMILL, "crawl", *web.seeds, "--dir", location, "--master", "yarn", "--delay", 0]
        words += ["--set=auto.dedup=false", "--set=discovery.sitemaps=false", *loopback_flags(web)]
        run(*words, "--set=spark.task_memory=700MiB", **yarn.shell)
    assert_whole(open_store(location), tree_urls(web, 5))
    # 1 GiB of heap, and as overhead 700 MiB for each of two tasks and the JVM's 512, in YARN's steps of 32.
    assert "capacity <memory:2944," in yarn.log()


def test_containers_that_are_too_small_are_refused_or_warned_of(yarn, location):
    words = [*WARCMILL, "inject", "http://one.test/", "--dir", location, "--master", "yarn"]
    words += ["--set=spark.conf.spark.executor.memoryOverhead=512m"]
    refusal = run(*words, "--set=spark.conf.spark.executor.cores=4", **yarn.shell, status=2)
    assert "Set spark.executor.memoryOverhead to 6656m" in refusal
    assert "Warning: " in run(*words, **yarn.shell)
