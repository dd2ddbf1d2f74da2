"""Makes a cluster's executors ready: they are there, have our code and a memory budget, and can reach the crawl."""

import os
import re
import socket
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from warcmill import __version__, memory
from warcmill.config.settings import Settings
from warcmill.errors import UsageError, WarcmillError
from warcmill.spark import shipping
from warcmill.spark.containers import Container, has_containers
from warcmill.spark.failures import cause_in, text_of
from warcmill.spark.properties import is_local
from warcmill.storage import Store
from warcmill.textfiles import SENT_FILES

WAIT_PROPERTY, _WAIT = "spark.warcmill.executorWait", "300s"
_SETTLING = 1.5
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def check_master(master: str) -> None:
    """Refuses a master that is misspelt or does not answer. Spark would take a minute to give up on it."""
    if not master.startswith(("local", "spark://", "k8s://", "yarn")):
        raise UsageError(
            f"{master!r} is not a Spark master. Write local[4], spark://host:7077, yarn, k8s://host or none."
        )
    if not master.startswith("spark://"):
        return
    for address in master.removeprefix("spark://").split(","):
        host, _, port = address.rpartition(":")
        if not host or not port.isdecimal() or int(port) >= 1 << 16:
            raise UsageError(f"The master {master} needs a host and a port, as in spark://host:7077.")
        with suppress(OSError, UnicodeError), socket.create_connection((host.strip("[]"), int(port)), timeout=10):
            return
    raise WarcmillError(
        f"No Spark master answers at {master}. Check the host and port, and that the master is running."
    )


class Executors:
    """The executors of a running SparkContext. Tasks for them are made with `context`, once `prepare` has run."""

    def __init__(self, context: Any, note: Callable[[str], str], warn: Callable[[str], None]) -> None:
        """`note` keeps the details of a failure, and returns a sentence that says where."""
        # pyspark reads the tasks' Python and environment off the context, which may be somebody else's. It refuses
        # copy.copy(), so this is how our jobs get their own.
        self.context = object.__new__(type(context))
        vars(self.context).update(vars(context), environment=context.environment | _ONE_THREAD)
        self._conf = context.getConf()
        self._note = note
        self._warn = warn

    def prepare(self, settings: Settings, store: Store | None) -> None:
        """With a `store`, executors that cannot see it are refused."""
        context = self.context
        budget = self._task_memory(settings.spark.task_memory)
        # This environment travels inside the tasks. Unlike spark.executorEnv, it is in no log, page or command line.
        context.environment |= {memory.VARIABLE: str(budget)} | shipping.aws_environment()
        if is_local(context.master):
            context.pythonExec = sys.executable  # whatever a shell has set for other Spark jobs
            return
        with _time_limited(context) as tag:
            self._choose_python(tag)
        self._wait_for_the_rest()
        with _marked(store) as marker:
            found = _probe(context, marker, max(1, _live_slots(context)))
        if store and (blind := [one["host"] for one in found if not one["sees_marker"]]):
            raise UsageError(
                f"The executor on {blind[0]} cannot see the folder {store.location}. On a cluster, it must be "
                "s3://bucket/prefix, or a folder that every machine mounts at the same path."
            )
        self._send_code(settings, [one for one in found if one["version"] != __version__])

    def slots(self) -> int:
        """How many tasks the executors that are there now can run at once. If all are lost, it waits for one."""
        if self._conf.get("spark.dynamicAllocation.enabled", "").lower() == "true":
            # These come only for tasks that wait, so those that are there say little.
            return max(_live_slots(self.context), self.context.defaultParallelism)
        if not _live_slots(self.context):
            _probe(self.context, None, 1)
            self._wait_for_the_rest()
        return max(1, _live_slots(self.context))

    def _task_memory(self, chosen: int | None) -> int:
        master = self.context.master
        if has_containers(master):
            return Container.of(self._conf.get).budget(chosen, self._warn)
        if is_local(master):
            return chosen or memory.local_task_memory(_live_slots(self.context))
        return chosen or memory.DEFAULT_TASK_MEMORY

    def _choose_python(self, tag: str) -> None:
        """These are the first tasks, so they also make a cluster that allocates on demand start an executor."""
        from py4j.protocol import Py4JJavaError

        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        chosen = self._conf.get("spark.pyspark.python") or os.environ.get("PYSPARK_PYTHON")
        candidates = [chosen] if chosen else [sys.executable, f"python{version}", "python3"]
        for python in candidates:
            self.context.pythonExec = python
            try:
                _probe(self.context, None, 1, tag)
                return
            except Py4JJavaError as error:
                text = text_of(error)
                # The last is what a context that stops while the job is being submitted leaves.
                if re.search(r"cancelled|shut ?down|stopped SparkContext|InvalidClassException|SparkEnv", text):
                    raise  # it is not Python's fault
        if other := re.search(r"Python in worker has different version:? \(?(\d+)[., ]+(\d+)", text):
            raise UsageError(
                f"The driver runs Python {version} but the executors' {python} is Python {other[1]}.{other[2]}, "
                f"so name a Python {version} of theirs in PYSPARK_PYTHON."
            )
        raise WarcmillError(
            f"The executors could not run {' or '.join(candidates)}: {cause_in(text)}\n"
            f"Install Python {version} on them, and name it in PYSPARK_PYTHON. {self._note(text)}"
        )

    def _wait_for_the_rest(self) -> None:
        """The number of slots decides how many lists generate makes. It is asked for again in each round."""
        for _ in range(20):
            before = _live_slots(self.context)
            time.sleep(_SETTLING)
            if _live_slots(self.context) == before:
                return

    def _send_code(self, settings: Settings, lacking: list[dict[str, Any]]) -> None:
        from pyspark import SparkFiles

        # An executor that joins later fetches every archive, whoever's task it runs. This folder lasts as long.
        folder = Path(SparkFiles.getRootDirectory(), "warcmill-archives")
        archives = [shipping.pack_code(settings, folder, shipping.as_sent(settings.task_files))]
        if lacking:
            shipping.check_platforms({one["platform"] for one in lacking})
            self._warn(
                f"The executor on {lacking[0]['host']} lacks warcmill {__version__}, so its libraries are packed and "
                "sent, which can take minutes. To start sooner, install it there and name its Python in PYSPARK_PYTHON."
            )
            archives.append(shipping.pack_libraries(settings, folder))
        names = [f"warcmill-{archive.name.partition('.')[0]}" for archive in archives]
        for name, archive in zip(names, archives, strict=True):
            self.context.addArchive(f"{archive.as_uri()}#{name}")
        # Spark unpacks them in each executor's working folder.
        path = os.pathsep.join(filter(None, [*names, self.context.environment.get("PYTHONPATH")]))
        self.context.environment |= {"PYTHONPATH": path, SENT_FILES: f"{names[0]}/{shipping.SENT}"}


def collect(rdd: Any, name: str, tag: str | None = None) -> list[Any]:
    """Runs a job under this name."""
    with named_jobs(rdd.context, name, tag):
        return rdd.collect()


@contextmanager
def named_jobs(context: Any, name: str, tag: str | None = None) -> Iterator[None]:
    """Names the block's jobs. It leaves no trace on the thread, and no task behind if it is interrupted."""
    tag = tag or _new_tag()
    before = context.getLocalProperty("spark.job.description")
    context.setJobDescription(name)
    context.addJobTag(tag)
    try:
        yield
    except KeyboardInterrupt:
        context.cancelJobsWithTag(tag)
        raise
    finally:
        with suppress(Exception):  # the JVM may be gone
            context.removeJobTag(tag)
            context.setJobDescription(before)


def _new_tag() -> str:
    return f"warcmill-{uuid.uuid4().hex}"


def _live_slots(context: Any) -> int:
    """Asks the private Scala context. The public `defaultParallelism` is a constant, or counts departing executors."""
    scala = context._jsc.sc()
    return scala.maxNumConcurrentTasks(scala.resourceProfileManager().defaultResourceProfile())


def _probe(context: Any, marker: str | None, tasks: int, tag: str | None = None) -> list[dict[str, Any]]:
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

    return collect(context.parallelize(range(tasks), tasks).map(look), "look at the executors", tag)


@contextmanager
def _time_limited(context: Any) -> Iterator[str]:
    """Jobs with the tag that it yields are cancelled if no executor comes."""
    wait = context.getConf().get(WAIT_PROPERTY, _WAIT)
    # Only Spark's own parser takes every spelling that its other time properties do, such as 5min.
    seconds = getattr(context._jvm, "org.apache.spark.util.Utils").timeStringAsSeconds(wait)
    tag, done, expired = _new_tag(), threading.Event(), threading.Event()

    def cancel_when_none_came() -> None:
        with suppress(Exception):  # the JVM may be gone
            if not done.wait(seconds) and not _live_slots(context):
                expired.set()
                while not done.wait(0.2):
                    context.cancelJobsWithTag(tag)

    threading.Thread(target=cancel_when_none_came, daemon=True).start()
    try:
        yield tag
    except Exception:
        if not expired.is_set():
            raise
        raise WarcmillError(
            f"No executor came from {context.master} in {seconds} s. Check that it has workers with free cores and "
            f"with spark.executor.memory to spare, and that they can reach this machine. {WAIT_PROPERTY} sets the wait."
        ) from None
    finally:
        done.set()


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
