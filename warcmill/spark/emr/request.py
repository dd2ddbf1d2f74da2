"""The RunJobFlow request. Making it reads and writes nothing."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from warcmill import __version__
from warcmill.config.settings import SparkSettings
from warcmill.config.units import parse_seconds
from warcmill.errors import UsageError
from warcmill.spark.containers import Container
from warcmill.spark.emr.fleets import EXECUTOR_CORES, Fleets
from warcmill.spark.emr.staging import HOME, Staging
from warcmill.spark.shipping import SENT
from warcmill.textfiles import SENT_FILES

TAG = "warcmill"

_PYTHON = f"{HOME}/venv/bin/python"
# Most work is done in Python processes. The heap serves Spark SQL, which spills what does not fit.
_EXECUTOR = {"spark.executor.cores": str(EXECUTOR_CORES), "spark.executor.memory": "2g"}
# The first release with both Spark 3.5 and Python 3.11, and the last whose Spark we know.
_OLDEST_RELEASE, _NEWEST_RELEASE = (7, 1), (8, 1)
_MAX_STEP_CHARACTERS = 10_240
_MIN_IDLE, _MAX_IDLE = 60, 7 * 86_400
_YARN = {
    # The driver is on the primary node, but the application also ends with its YARN master.
    "yarn.node-labels.enabled": "true",
    "yarn.node-labels.am.default-node-label-expression": "CORE",
    # A fetch task flushes on SIGTERM. YARN's own 250 ms are too few, and a spot node has 20 s in all.
    "yarn.nodemanager.sleep-delay-before-sigkill.ms": "15000",
}
# By default YARN counts only memory, and would put three times as many tasks as cores on an r machine.
_BY_CORES = {
    "yarn.scheduler.capacity.resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
}


@dataclass(frozen=True)
class Cluster:
    """What a launch asks EMR for."""

    region: str
    subnets: Sequence[str]
    fleets: Fleets
    release: str
    service_role: str
    instance_profile: str
    keep_alive: int  # seconds


def idle_seconds(time: str) -> int:
    """Parses and checks the value of --keep-alive."""
    try:
        seconds = math.ceil(parse_seconds(time))
    except ValueError as error:
        raise UsageError(f"--keep-alive {time}: {error}.") from None
    if seconds and not _MIN_IDLE <= seconds <= _MAX_IDLE:
        raise UsageError(f"--keep-alive {time}: EMR takes 1m to 7d, and a bare number is seconds.")
    return seconds


def check_release(label: str, warn: Callable[[str], None]) -> None:
    """Refuse a value of --release whose Spark or Python cannot run a crawl. EMR itself says whether it exists."""
    hint = "Name emr-7.1.0 or a later one, such as emr-7.13.0 for Spark 3.5 or emr-spark-8.1.0 for Spark 4.1."
    parts = re.fullmatch(r"emr-(spark-)?(\d+)\.(\d+)\.\d+", label)
    if parts is None or (parts[1] and int(parts[2]) < 8):
        raise UsageError(f"--release {label} is not an EMR release label. {hint}")
    version = int(parts[2]), int(parts[3])
    if version < _OLDEST_RELEASE:
        lacks = "Python 3.11" if version[0] == 7 else "Spark 3.5"
        raise UsageError(f"--release {label} is older than the {lacks} that warcmill needs. {hint}")
    if version > _NEWEST_RELEASE:
        warn(f"{label} may have a Spark later than 4.1, on which this warcmill has not been tried.")


def spark_properties(spark: SparkSettings) -> dict[str, str]:
    """The user's Spark properties, over those that size an executor for its tasks."""
    chosen = _EXECUTOR | spark.conf
    return chosen | Container.of(chosen.get).sized(spark.task_memory)


def build_request(cluster: Cluster, staging: Staging, spark_conf: Mapping[str, str]) -> dict[str, Any]:
    """The arguments of RunJobFlow. `spark_conf` comes from `spark_properties`."""
    stays = cluster.keep_alive > 0
    request = {
        "Name": f"warcmill {staging.store.location}"[:256],
        "ReleaseLabel": cluster.release,
        "Applications": [{"Name": "Spark"}],
        "LogUri": staging.store.url("emr/logs") + "/",
        "ServiceRole": cluster.service_role,
        "JobFlowRole": cluster.instance_profile,
        "Tags": [
            {"Key": TAG, "Value": __version__},
            {"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"},
        ],
        "EbsRootVolumeSize": 30,
        "Instances": {
            "Ec2SubnetIds": list(cluster.subnets),
            "InstanceFleets": cluster.fleets.request(),
            "KeepJobFlowAliveWhenNoSteps": stays,
        },
        "BootstrapActions": [
            {
                "Name": "install warcmill",
                "ScriptBootstrapAction": {"Path": staging.url("bootstrap.sh"), "Args": [staging.url("node"), HOME]},
            }
        ],
        "Configurations": _configurations(cluster, spark_conf),
        "Steps": [
            {
                "Name": "crawl",
                "ActionOnFailure": "CONTINUE" if stays else "TERMINATE_CLUSTER",
                "HadoopJarStep": {"Jar": "command-runner.jar", "Args": _step(staging)},
            }
        ],
    }
    return request | ({"AutoTerminationPolicy": {"IdleTimeout": cluster.keep_alive}} if stays else {})


def _step(staging: Staging) -> list[str]:
    """spark-submit brings EMR's own pyspark, and in client mode keeps the driver off spot machines."""
    words = ["spark-submit", "--master", "yarn", "--deploy-mode", "client", f"{HOME}/submit.py", *staging.arguments]
    if sum(map(len, words)) > _MAX_STEP_CHARACTERS:
        raise UsageError(
            f"An EMR step takes {_MAX_STEP_CHARACTERS:,} characters of arguments. Put the seeds in a file."
        )
    return words


def _configurations(cluster: Cluster, spark_conf: Mapping[str, str]) -> list[dict[str, Any]]:
    cores = cluster.fleets.cores
    spark = {
        "spark.pyspark.python": _PYTHON,
        "spark.pyspark.driver.python": _PYTHON,
        "spark.executorEnv.AWS_DEFAULT_REGION": cluster.region,
        "spark.driver.memory": "4g",
        # A segment has one fetch list for each slot that is there, so the executors must come before the work.
        "spark.dynamicAllocation.enabled": "false",
        "spark.yarn.heterogeneousExecutors.enabled": "false",
        "spark.executor.instances": str(cores // Container.of(spark_conf.get).cores),
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        "spark.speculation": "false",
        # Lost spot machines add up over a crawl of days, and must not end it.
        "spark.executor.failuresValidityInterval": "1h",
        "spark.executor.maxNumFailures": str(max(20, cores)),
    }
    exports = {"PYSPARK_PYTHON": _PYTHON, "AWS_DEFAULT_REGION": cluster.region, SENT_FILES: f"{HOME}/{SENT}"}
    return [
        {"Classification": "spark-defaults", "Properties": spark | dict(spark_conf)},
        {"Classification": "spark-env", "Configurations": [{"Classification": "export", "Properties": exports}]},
        {"Classification": "yarn-site", "Properties": _YARN},
        {"Classification": "capacity-scheduler", "Properties": _BY_CORES},
    ]
