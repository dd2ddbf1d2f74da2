"""Makes a cluster's executors ready: they are there, have our code, can see the crawl, and know the way to S3."""

import os
import socket
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from warcmill import __version__
from warcmill.config.settings import Settings
from warcmill.errors import UsageError, WarcmillError
from warcmill.jobs import shipping
from warcmill.jobs.spark_failures import cause_in, text_of
from warcmill.jobs.spark_scratch import Scratch
from warcmill.storage import Store

WAIT_PROPERTY, _WAIT = "spark.warcmill.executorWait", "300s"
_SETTLING = 1.5
_AWS_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_EC2_METADATA_DISABLED",
)


def check_master(master: str) -> None:
    """Spark takes a minute to give up on a standalone master that is not there."""
    if not master.startswith(("local", "spark://", "k8s://", "yarn")):
        raise UsageError(f"{master!r} is not a Spark master. Write local[4], spark://host:7077, yarn or k8s://host.")
    if not master.startswith("spark://"):
        return
    for address in master.removeprefix("spark://").split(","):
        host, _, port = address.rpartition(":")
        if not host or not port.isdecimal() or int(port) >= 1 << 16:
            raise UsageError(f"The master {master} needs a host and a port, as in spark://host:7077.")
        with suppress(OSError, UnicodeError), socket.create_connection((host.strip("[]"), int(port)), timeout=10):
            return
    raise WarcmillError(f"No Spark master answers at {master}. Check the address, and that the master is running.")


def prepare_executors(
    context: Any,
    settings: Settings,
    store: Store | None,
    python: str | None,
    scratch: Scratch,
    warn: Callable[[str], None] | None,
) -> None:
    # This environment travels inside the tasks. Unlike spark.executorEnv, it is in no log, page or command line.
    context.environment |= {name: os.environ[name] for name in _AWS_VARIABLES if name in os.environ}
    with _time_limited(context):
        _choose_python(context, python, scratch)
    _wait_for_the_rest(context)
    with _marked(store) as marker:
        found = _probe(context, marker, context.defaultParallelism)
    if store and (blind := [one["host"] for one in found if not one["sees_marker"]]):
        raise UsageError(
            f"The executor on {blind[0]} cannot see the folder {store.location}. On a cluster, it must be "
            "s3://bucket/prefix, or a folder that every machine mounts at the same path."
        )
    archives = {"warcmill-code": shipping.pack_code(settings, scratch.folder)}
    if lacking := [one for one in found if one["version"] != __version__]:
        shipping.check_platforms({one["platform"] for one in lacking})
        if warn:
            warn(
                f"The executor on {lacking[0]['host']} lacks warcmill {__version__}, so its libraries are packed and "
                "sent, which can take minutes. To start sooner, install it there and name its Python in PYSPARK_PYTHON."
            )
        archives["warcmill-libraries"] = shipping.pack_libraries(settings, scratch.folder)
    for name, archive in archives.items():
        context.addArchive(f"{archive.as_uri()}#{name}")
    # Spark unpacks them in each executor's working folder, also in one that joins later.
    path = [*archives, context.environment.get("PYTHONPATH")]
    context.environment["PYTHONPATH"] = os.pathsep.join(filter(None, path))


def _choose_python(context: Any, chosen: str | None, scratch: Scratch) -> None:
    """These are the first tasks, so they also make a cluster that allocates on demand start an executor."""
    from py4j.protocol import Py4JJavaError

    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    candidates = [chosen] if chosen else [sys.executable, f"python{version}", "python3"]
    for python in candidates:
        context.pythonExec = python
        try:
            _probe(context, None, 1)
            return
        except Py4JJavaError as error:
            text = text_of(error)
            if "cancelled" in text:
                raise
    raise WarcmillError(
        f"The executors could not run {' or '.join(candidates)}: {cause_in(text)}\n"
        f"Install Python {version} on them, and name it in PYSPARK_PYTHON. {scratch.note(text)}"
    )


def _probe(context: Any, marker: str | None, tasks: int) -> list[dict[str, Any]]:
    def look(_: int) -> dict[str, Any]:
        """Nested, so that it is pickled whole and runs where warcmill is not installed."""
        import importlib.metadata
        import platform

        installed = next(iter(importlib.metadata.distributions(name="warcmill")), None)
        return {
            "host": socket.gethostname(),
            "platform": f"{platform.system()} {platform.machine()}",
            "version": installed and installed.version,
            "sees_marker": marker is None or os.path.exists(marker),
        }

    context.setJobDescription("look at the executors")
    return context.parallelize(range(tasks), tasks).map(look).collect()


@contextmanager
def _time_limited(context: Any) -> Iterator[None]:
    wait = context.getConf().get(WAIT_PROPERTY, _WAIT)
    seconds = getattr(context._jvm, "org.apache.spark.util.Utils").timeStringAsSeconds(wait)
    done, expired = threading.Event(), threading.Event()

    def cancel_when_none_came() -> None:
        with suppress(Exception):  # the JVM may be gone
            if not done.wait(seconds) and not _executor_count(context):
                expired.set()
                while not done.wait(0.2):
                    context.cancelAllJobs()

    threading.Thread(target=cancel_when_none_came, daemon=True).start()
    try:
        yield
    except Exception:
        if not expired.is_set():
            raise
        raise WarcmillError(
            f"No executor came from {context.master} in {seconds} s. Check that it has workers with free cores and "
            f"with spark.executor.memory to spare, and that they can reach this machine. {WAIT_PROPERTY} sets the wait."
        ) from None
    finally:
        done.set()


def _wait_for_the_rest(context: Any) -> None:
    """The number of slots decides how many lists generate makes. It is asked for again in each round."""
    for _ in range(20):
        before = _executor_count(context)
        time.sleep(_SETTLING)
        if _executor_count(context) == before:
            return


def _executor_count(context: Any) -> int:
    return len(context._jsc.sc().statusTracker().getExecutorInfos()) - 1  # the driver is listed too


@contextmanager
def _marked(store: Store | None) -> Iterator[str | None]:
    """A file with a new name, since an executor may well have a folder of its own at the same path."""
    key = f"probe-{uuid.uuid4().hex}"
    path = store.local_path(key) if store else None
    if store is None or path is None:
        yield None
        return
    store.write(key, b"")
    try:
        yield str(path)
    finally:
        store.delete([key])
