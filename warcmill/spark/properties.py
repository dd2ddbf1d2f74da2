"""The Spark properties that we set."""

import os
import re
from pathlib import Path

from warcmill.config.settings import Settings
from warcmill.spark.engine import TASK_TRIES
from warcmill.spark.jvm import cores

REQUIRED = {
    # A second copy of a fetch task would only wait for the first one's lease.
    "spark.speculation": "false",
    "spark.ui.showConsoleProgress": "false",
}
_DEFAULTS = {
    "spark.app.name": "warcmill",
    "spark.task.maxFailures": str(TASK_TRIES),
    # A sort's pointers are one array, of up to 32 bytes a row. If the heap has no gap that large, Spark never gets that
    # memory back, and spills so many small files that merging them fills the heap.
    "spark.shuffle.spill.numElementsForceSpillThreshold": "4000000",
}
_CLUSTER_DEFAULTS = {
    # Tasks read from the store, so no executor is nearer to their input than another.
    "spark.locality.wait": "0",
    "spark.scheduler.minRegisteredResourcesRatio": "0.8",
}
_LOCAL_DEFAULTS = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.python.daemon.module": "warcmill.spark.daemon",
    "spark.broadcast.compress": "false",
    # Otherwise a laptop that wakes from sleep gives up on its own executor.
    "spark.network.timeout": "24d",
}
_MAX_SOCKET_FOLDER = 60


def is_local(master: str) -> bool:
    """Whether a master runs its tasks in the driver's JVM."""
    return re.fullmatch(r"local(\[.*\])?", master) is not None


def with_retries(master: str) -> str:
    """The master with a number of tries, if it is local. By default that tries each task once."""
    local = re.fullmatch(r"local(?:\[(\*|\d+)\])?", master)
    if local is None:
        return master
    return f"local[{cores() if local[1] == '*' else local[1] or 1},{TASK_TRIES}]"


def defaults(master: str, scratch: Path) -> dict[str, str]:
    """Our values for the properties that neither the user nor the cluster's spark-defaults.conf has set."""
    if not is_local(master):
        return _DEFAULTS | _CLUSTER_DEFAULTS
    # Over TCP, each task's small writes wait for delayed acknowledgements.
    sockets = {"spark.python.unix.domain.socket.enabled": "true", "spark.python.unix.domain.socket.dir": str(scratch)}
    return _DEFAULTS | _LOCAL_DEFAULTS | (sockets if len(bytes(scratch)) <= _MAX_SOCKET_FOLDER else {})


def with_s3a(settings: Settings, spark_home: Path) -> dict[str, str]:
    """The user's properties. If one names a path on S3, Spark itself needs Hadoop's connector, which only EMR has."""
    chosen = settings.spark.conf
    if not any(re.search(r"\bs3a?://", value) for value in chosen.values()) or Path("/emr").is_dir():
        return dict(chosen)
    added = {"spark.hadoop.fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem"}
    endpoint = settings.s3.endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if endpoint:
        added |= {"spark.hadoop.fs.s3a.endpoint": endpoint, "spark.hadoop.fs.s3a.path.style.access": "true"}
    if region := os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"):
        added["spark.hadoop.fs.s3a.endpoint.region"] = region
    packages = chosen.get("spark.jars.packages", "")
    hadoop = next(spark_home.glob("jars/hadoop-client-api-*.jar"), None)
    if hadoop is None or "hadoop-aws" in packages or any(spark_home.glob("jars/hadoop-aws-*.jar")):
        return added | chosen
    connector = f"org.apache.hadoop:hadoop-aws:{hadoop.stem.removeprefix('hadoop-client-api-')}"
    return added | chosen | {"spark.jars.packages": f"{packages},{connector}".lstrip(",")}
