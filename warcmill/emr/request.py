"""The RunJobFlow request. Making it reads and writes nothing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from warcmill import __version__
from warcmill.config.units import parse_seconds
from warcmill.emr.fleets import EXECUTOR_CORES, Fleets
from warcmill.emr.staging import HOME, Staging
from warcmill.errors import UsageError

TAG = "warcmill"

_PYTHON = f"{HOME}/venv/bin/python"
_TASK_MIB = 1536
_JVM_OVERHEAD_MIB = 512
_MAX_STEP_CHARACTERS = 10_240
_LEAST_IDLE, _MOST_IDLE = 60, 7 * 86_400
_YARN = {
    # The driver is on the primary node, but the application also ends with its YARN master.
    "yarn.node-labels.enabled": "true",
    "yarn.node-labels.am.default-node-label-expression": "CORE",
    # A fetch task flushes on SIGTERM. YARN's own 250 ms are too few, and a spot node has 20 s in all.
    "yarn.nodemanager.sleep-delay-before-sigkill.ms": "15000",
}


@dataclass(frozen=True)
class Cluster:
    region: str
    subnets: Sequence[str]
    fleets: Fleets
    release: str
    service_role: str
    instance_profile: str
    keep_alive: int  # seconds


def idle_seconds(time: str) -> int:
    """The value of --keep-alive."""
    try:
        seconds = math.ceil(parse_seconds(time))
    except ValueError as error:
        raise UsageError(f"--keep-alive {time}: {error}.") from None
    if seconds and not _LEAST_IDLE <= seconds <= _MOST_IDLE:
        raise UsageError(f"--keep-alive {time}: EMR takes 1m to 7d, and a bare number is seconds.")
    return seconds


def build_request(cluster: Cluster, staging: Staging, spark_conf: Mapping[str, str]) -> dict[str, Any]:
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
        "spark.executorEnv.AWS_DEFAULT_REGION": cluster.region,
        "spark.driver.memory": "4g",
        # The work is done in Python processes, which YARN counts as overhead. The heap only passes batches along.
        "spark.executor.cores": str(EXECUTOR_CORES),
        "spark.executor.memory": "2g",
        "spark.executor.memoryOverhead": f"{EXECUTOR_CORES * _TASK_MIB + _JVM_OVERHEAD_MIB}m",
        # A segment has one fetch list for each slot, so their number must be known and must not move.
        "spark.dynamicAllocation.enabled": "false",
        "spark.yarn.heterogeneousExecutors.enabled": "false",
        "spark.executor.instances": str(cores // EXECUTOR_CORES),
        "spark.default.parallelism": str(cores),
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        "spark.speculation": "false",
        # Lost spot machines add up over a crawl of days, and must not end it.
        "spark.executor.failuresValidityInterval": "1h",
        "spark.executor.maxNumFailures": str(max(20, cores)),
    }
    exports = {"PYSPARK_PYTHON": _PYTHON, "AWS_DEFAULT_REGION": cluster.region}
    return [
        {"Classification": "spark-defaults", "Properties": spark | dict(spark_conf)},
        {"Classification": "spark-env", "Configurations": [{"Classification": "export", "Properties": exports}]},
        {"Classification": "yarn-site", "Properties": _YARN},
    ]
