"""A standalone Spark cluster on loopback: a master, and two workers whose Python has no packages at all."""

import os
import shutil
import signal
import subprocess
import tempfile
import venv
from pathlib import Path

from tests.support.commands import SPARK_4, descendants, send, wait_until
from tests.support.minio import free_port
from warcmill.spark.java import NEWEST_FOR_HADOOP, find_java, java_home

# Up to six JVMs share the machine, and none lives long enough to gain from more.
LIGHT_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
_DEFAULTS = f"""
spark.ui.enabled false
spark.master.rest.enabled false
spark.executor.memory 512m
spark.executor.extraJavaOptions {LIGHT_JVM}
spark.driver.extraJavaOptions {LIGHT_JVM}
"""
# Keys that MinIO refuses, so that tasks reach it only with what the driver passes on.
WORKERS_AWS = {
    "AWS_ACCESS_KEY_ID": "wrong",
    "AWS_SECRET_ACCESS_KEY": "wrong",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class SparkCluster:
    """A context manager. A driver takes `master` and `env`."""

    def __init__(self, spark_home=SPARK_4):
        self._spark_home = spark_home

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="spark-cluster-"))
        self._daemons = []
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for daemon in self._daemons:
            send([daemon.pid, *descendants(daemon.pid)], signal.SIGKILL)
            daemon.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def executors(self):
        return [pid for pid, command in self._processes().items() if "CoarseGrainedExecutorBackend" in command]

    def python_workers(self):
        """The processes that run tasks: the forks of each executor's daemon."""
        daemons = [pid for pid, command in self._processes().items() if "pyspark.daemon" in command]
        return [pid for daemon in daemons for pid in descendants(daemon) if pid in daemons]

    def logs(self):
        files = [*self.folder.glob("*.log"), *self.folder.glob("worker*/*/*/std*")]
        return "".join(file.read_text(errors="replace") for file in files)

    def command_lines(self):
        return "\n".join(self._processes().values())

    def _processes(self):
        return {pid: command for daemon in self._daemons for pid, command in descendants(daemon.pid).items()}

    def _start(self):
        port = free_port()
        self.master = f"spark://127.0.0.1:{port}"
        venv.create(self.folder / "python", symlinks=True)
        (self.folder / "conf").mkdir()
        (self.folder / "conf/spark-defaults.conf").write_text(_DEFAULTS)
        self.env = {
            "SPARK_HOME": str(self._spark_home),
            "SPARK_CONF_DIR": str(self.folder / "conf"),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(self.folder),
            "JAVA_HOME": str(java_home(find_java(NEWEST_FOR_HADOOP), self.folder)),
            "PYSPARK_PYTHON": str(self.folder / "python/bin/python"),
        }
        self._start_daemon("master", "master.Master", "--port", port)
        self._wait_for("I have been elected leader", 1)
        for name in "worker1", "worker2":
            self._start_daemon(name, "worker.Worker", "-c", 1, "-m", "1g", "-d", self.folder / name, self.master)
        self._wait_for("Successfully registered with master", 2)

    def _start_daemon(self, name, kind, *arguments):
        launcher = f"{self.env['SPARK_HOME']}/bin/spark-class"
        command = [launcher, f"org.apache.spark.deploy.{kind}", "--host", "127.0.0.1", "--webui-port", 0, *arguments]
        own = {"PATH": os.defpath, "SPARK_DAEMON_JAVA_OPTS": LIGHT_JVM, "TMPDIR": tempfile.gettempdir()}
        with (self.folder / f"{name}.log").open("wb") as log:
            self._daemons.append(
                subprocess.Popen(
                    list(map(str, command)),
                    env=self.env | WORKERS_AWS | own,
                    cwd=self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            )

    def _wait_for(self, words, times):
        def one_has_died():
            return any(daemon.poll() is not None for daemon in self._daemons)

        wait_until(lambda: one_has_died() or self.logs().count(words) >= times, words)
        if one_has_died():
            raise RuntimeError(f"The cluster did not start:\n{self.logs()}")
