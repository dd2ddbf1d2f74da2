"""A launch from end to end. The request that moto receives sets up YARN, and its script and step run as they are."""

import gzip
import json
import os
import platform
import shutil
import stat
import subprocess
import time
from pathlib import Path

import boto3
import pytest
from moto.emr.responses import ElasticMapReduceResponse

import warcmill
from tests.support.commands import ROOT, SPARK_3, SPARK_4, WARCMILL, Command, assert_calm, run
from tests.support.moto_server import moto_server
from tests.support.operator_files import assert_polite_and_whole, write_inputs
from tests.support.yarn import Yarn
from warcmill import memory
from warcmill.crawldb.segments import SEGMENTS, Segment
from warcmill.spark.emr.staging import HOME
from warcmill.storage import open_store

pytestmark = [pytest.mark.yarn, pytest.mark.timeout(1800)]

GRAVITON = platform.machine() == "aarch64"
MACHINES = ["--instance-type", "r6g.xlarge", "--graviton"] if GRAVITON else ["--instance-type", "r5.xlarge"]
# What EMR gives YARN of such a machine. By memory alone, two executors would fit on its four cores.
EMR_DEFAULTS = {
    "yarn.nodemanager.resource.memory-mb": 23424,
    "yarn.nodemanager.resource.cpu-vcores": 4,
    "yarn.scheduler.maximum-allocation-mb": 23424,
}


@pytest.fixture
def requests(monkeypatch):
    """The bodies of the RunJobFlow calls that moto has answered. It keeps no fleets itself."""
    received, answer = [], ElasticMapReduceResponse.run_job_flow
    monkeypatch.setattr(
        ElasticMapReduceResponse, "run_job_flow", lambda call: received.append(json.loads(call.body)) or answer(call)
    )
    with moto_server() as endpoint:
        monkeypatch.setenv("AWS_ENDPOINT_URL_EMR", endpoint)
        yield received


def by_file(configurations):
    return {one["Classification"]: (one.get("Configurations") or [one])[0]["Properties"] for one in configurations}


def bootstrap(request, tmp_path, keys):
    """On a machine that has aws and python3.11, and where sudo is not needed."""
    assert shutil.which("python3.11"), "EMR's nodes run Python 3.11. Put a python3.11 on the PATH."
    shutil.rmtree(HOME, ignore_errors=True)  # in the tests' own /opt
    (action,) = (one["ScriptBootstrapAction"] for one in request["BootstrapActions"])
    folder, _, name = action["Path"].rpartition("/")
    (script := tmp_path / name).write_bytes(open_store(folder).read(name))
    script.chmod(0o755)
    assert "is installed" in run(script, *action["Args"], env=keys, cwd="/")
    closed = [path for path in Path(HOME).rglob("*") if not path.stat().st_mode & stat.S_IROTH]
    assert closed == [], "YARN runs the tasks as another user"


def yarn_of(request, tmp_path, spark, keys):
    """One node for each fleet but the primary's."""
    fleets = [fleet for fleet in request["Instances"]["InstanceFleets"] if fleet["InstanceFleetType"] != "MASTER"]
    nodes = [
        by_file(fleet["InstanceTypeConfigs"][0].get("Configurations", ())).get("yarn-site", {}) for fleet in fleets
    ]
    files = by_file(request["Configurations"])
    assert files.keys() <= {"spark-defaults", "spark-env", "yarn-site", "capacity-scheduler"}
    return Yarn(tmp_path, spark, nodes, keys, files | {"yarn-site": EMR_DEFAULTS | files["yarn-site"]})


@pytest.mark.parametrize(
    ("release", "spark"), [("emr-spark-8.1.0", SPARK_4), ("emr-7.13.0", SPARK_3)], ids=["spark4", "spark3"]
)
def test_the_step_crawls_through_the_loss_of_a_spot_machine(release, spark, requests, minio, location, web, tmp_path):
    bucket, store = location.split("/")[2], open_store(location)
    operator, node = (minio.env | minio.keys_under(role, bucket, "crawl") for role in ("operator", "node"))
    (laptop := tmp_path / "laptop").mkdir()
    options, seeds = write_inputs(laptop, web, "fetch.time_limit = 15")
    options += ["--release", release, *MACHINES, "--on-demand-cores", 4, "--spot-cores", 4, "--subnet", "subnet-1"]
    offline = {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": ROOT / ".tools/wheels"}
    output = run(*WARCMILL, "emr", "launch", *seeds, "--dir", location, *options, env=operator | offline, cwd=laptop)
    cluster = output.partition(" is starting")[0].split()[-1]
    shutil.rmtree(laptop)

    (request,) = requests
    bootstrap(request, tmp_path, node)
    (step,) = (one["HadoopJarStep"] for one in request["Steps"])
    assert step["Jar"] == "command-runner.jar"

    def partitions():
        return [Segment.load(store, name).partitions for name in store.folders(SEGMENTS)]

    with yarn_of(request, tmp_path, spark, node) as yarn:
        env = node | yarn.env | {"PATH": f"{spark}/bin:{os.defpath}"}
        with Command(*step["Args"], env=env, cwd="/") as crawl:
            crawl.wait_until(lambda: web.is_busy_since(0, pages=3), "pages of every site")
            assert [len(yarn.executors(name)) for name in ("node0", "node1")] == [1, 1]
            assert yarn.task_budgets() == {memory.DEFAULT_TASK_MEMORY}

            # Only EMR's own YARN keeps the application master to the core nodes.
            core, spot = sorted(["node0", "node1"], key=lambda name: not yarn.processes("ExecutorLauncher", name))
            yarn.take_away(spot)
            lost, before = time.time(), len(partitions())
            crawl.wait_until(lambda: len(partitions()) > before and web.is_busy_since(lost), "a round after the loss")
            assert len(yarn.executors(core)) == 1
            web.end()
            assert crawl.wait() == 0, crawl.output
            assert_calm(output := crawl.output)
        yarn.assert_memory_was_watched_and_enough()
    assert (partitions()[0], partitions()[-1]) == (8, 4)
    assert "lacks warcmill" not in output
    assert_polite_and_whole(location, web, laptop)
    assert warcmill.Crawl(location).get(web.seeds[0]).status == 200

    as_node = boto3.client("s3", **{name.lower(): node[name] for name in node if "KEY" in name or "TOKEN" in name})
    log = f"crawl/emr/logs/{cluster}/steps/s-1/stdout.gz"
    as_node.put_object(Bucket=bucket, Key=log, Body=gzip.compress(output.encode()))
    assert "Round 1" in run(*WARCMILL, "emr", "logs", cluster, env=operator)
    assert warcmill.__version__ in subprocess.check_output([f"{HOME}/venv/bin/warcmill", "--version"], text=True)
