"""A real YARN on loopback, with the local file system in place of HDFS. scripts/test-yarn.sh gives it a safe place."""

import os
import re
import signal
import socket
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from tests.support.commands import ROOT, descendants, send, wait_until
from tests.support.minio import free_port
from tests.support.spark_cluster import LIGHT_JVM
from warcmill import memory
from warcmill.spark.java import NEWEST_FOR_HADOOP, find_java, java_home

_LOG4J = """
log4j.rootLogger=INFO,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d{HH:mm:ss.SSS} %p %c{1}: %m%n
log4j.logger.org.apache.hadoop.yarn.server.nodemanager.containermanager.monitor.ContainersMonitorImpl.audit=DEBUG
"""
_QUEUES = {
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": 100,
    "yarn.scheduler.capacity.maximum-am-resource-percent": 0.5,
}
# A node sees nothing of the client's folder, and its tasks may not write to what the bootstrap script installed.
_AS_ANOTHER_MACHINE = 'mount -t tmpfs -o ro hidden "$1" && mount --rbind /opt /opt && mount -o remount,bind,ro /opt'


class Yarn:
    """A ResourceManager and its NodeManagers, as a context manager. A client takes `env` and works in `client`.

    `files` holds properties by configuration file, such as "yarn-site" or "spark-defaults". Each of `nodes` is one
    NodeManager's own part of yarn-site. The containers get `node_env`, which stands in for an instance profile.
    """

    def __init__(self, folder, spark_home, nodes, node_env, files=None):
        self.folder, self.client = folder, folder / "client"
        self._spark_home, self._nodes, self._files = spark_home, nodes, files or {}
        self._daemons = {}
        self._ports = {name: free_port() for name in ("", "scheduler.", "resource-tracker.")}
        self.client.mkdir(exist_ok=True)
        common = {"JAVA_HOME": str(java_home(find_java(NEWEST_FOR_HADOOP), folder)), "SPARK_LOCAL_IP": "127.0.0.1"}
        self._node_env = common | {"PATH": os.defpath, "LANG": "C.UTF-8"} | node_env
        conf = str(folder / "conf")
        self.env = common | {"SPARK_HOME": str(spark_home), "SPARK_CONF_DIR": conf, "HADOOP_CONF_DIR": conf}

    def __enter__(self):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "YARN has no login. Run `make test-yarn`."
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for daemon in self._daemons.values():
            if daemon.poll() is None:
                send([daemon.pid, *descendants(daemon.pid)], signal.SIGKILL)
            daemon.wait()

    def processes(self, words, node=None):
        """The ids of the containers' processes whose command line holds `words`."""
        daemons = [self._daemons[node]] if node else self._daemons.values()
        found = (item for daemon in daemons if daemon.poll() is None for item in descendants(daemon.pid).items())
        return [pid for pid, command in found if words in command and "bash" not in command.partition(" ")[0]]

    def executors(self, node=None):
        return self.processes("YarnCoarseGrainedExecutorBackend", node)

    def drivers(self):
        """Those of cluster deploy mode."""
        return self.processes("deploy.yarn.ApplicationMaster")

    def task_budgets(self):
        """What the live Python workers have been told that a task may take."""
        found = b"".join(_environment(pid) for pid in self.processes("pyspark.daemon"))
        return set(map(int, re.findall(rb"\0%s=(\d+)" % memory.VARIABLE.encode(), found)))

    def kill_container(self, executor):
        send([*reversed(descendants(executor)), executor], signal.SIGKILL)

    def take_away(self, node):
        """As a spot machine goes: the NodeManager ends its containers, and tells the ResourceManager."""
        self._daemons[node].terminate()
        self._daemons[node].wait(120)

    def log(self, daemon="manager"):
        return (self.folder / f"{daemon}.log").read_text(errors="replace")

    def endings(self):
        """Each ended application's name and final status, oldest first."""
        return re.findall(r"ApplicationSummary: appId=\w+,name=([^,]*),.*?finalStatus=(\w+)", self.log())

    def assert_memory_was_watched_and_enough(self):
        logs = "".join(self.log(name) for name in self._daemons if name != "manager")
        assert "Physical memory check enabled: true" in logs
        assert "Resource usage of ProcessTree" in logs
        assert "beyond the 'PHYSICAL' memory limit" not in logs

    def _start(self):
        self._configure(self.folder / "conf", {})
        self._start_daemon("manager", "resourcemanager.ResourceManager", self.folder / "conf")
        for number, own in enumerate(self._nodes):
            home = self.folder / f"node{number}"
            places = {f"yarn.nodemanager.{name}": home / name for name in ("local-dirs", "log-dirs")}
            ports = {f"yarn.nodemanager.{name}.address": "127.0.0.1:0" for name in ("localizer", "webapp")}
            self._configure(home / "conf", places | ports | own)
            self._start_daemon(home.name, "nodemanager.NodeManager", home / "conf")

        def dead():
            return [name for name, daemon in self._daemons.items() if daemon.poll() is not None]

        wait_until(lambda: dead() or self.log().count("Added node") >= len(self._nodes), "YARN's nodes")
        assert not dead(), self.log(dead()[0])

    def _configure(self, conf, node):
        conf.mkdir(parents=True)
        site = {
            **{f"yarn.resourcemanager.{name}address": f"127.0.0.1:{port}" for name, port in self._ports.items()},
            "yarn.resourcemanager.admin.address": "127.0.0.1:0",
            "yarn.resourcemanager.webapp.address": "127.0.0.1:0",
            "yarn.resourcemanager.connect.retry-interval.ms": 500,
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 250,
            "yarn.node-labels.fs-store.root-dir": (self.folder / "labels").as_uri(),
            "yarn.scheduler.minimum-allocation-mb": 32,
            "yarn.nodemanager.hostname": "127.0.0.1",
            "yarn.nodemanager.user-home-dir": self.client,
            "yarn.nodemanager.env-whitelist": ",".join(self._node_env),
            "yarn.nodemanager.pmem-check-enabled": "true",
            "yarn.nodemanager.vmem-check-enabled": "false",
            "yarn.nodemanager.disk-health-checker.enable": "false",
        }
        _write_xml(conf / "core-site.xml", {"fs.defaultFS": "file:///", "hadoop.tmp.dir": self.folder / "tmp"})
        _write_xml(conf / "capacity-scheduler.xml", _QUEUES | self._files.get("capacity-scheduler", {}))
        _write_xml(conf / "yarn-site.xml", site | self._files.get("yarn-site", {}) | node)
        (self.folder / "daemons.properties").write_text(_LOG4J)
        spark = {
            "spark.yarn.stagingDir": (self.folder / "staging").as_uri(),
            "spark.yarn.jars": f"local:{self._spark_home}/jars/*",
            "spark.ui.enabled": "false",
            **{f"spark.{part}.extraJavaOptions": LIGHT_JVM for part in ("driver", "executor", "yarn.am")},
        } | self._files.get("spark-defaults", {})
        (conf / "spark-defaults.conf").write_text("".join(f"{name} {value}\n" for name, value in spark.items()))
        exports = self._files.get("spark-env", {})
        (conf / "spark-env.sh").write_text("".join(f"export {name}={value}\n" for name, value in exports.items()))

    def _start_daemon(self, name, kind, conf):
        java = [
            *(f"{self.env['JAVA_HOME']}/bin/java", "-Xmx512m", *LIGHT_JVM.split(), "-Djava.net.preferIPv4Stack=true"),
            *("--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", f"{conf}:{ROOT}/.tools/yarn/*"),
            f"-Dlog4j.configuration={(self.folder / 'daemons.properties').as_uri()}",
            f"org.apache.hadoop.yarn.server.{kind}",
        ]
        apart = ["unshare", "--mount", "sh", "-c", f'{_AS_ANOTHER_MACHINE} && shift && exec "$@"', "sh", self.client]
        with (self.folder / f"{name}.log").open("wb") as log:
            self._daemons[name] = subprocess.Popen(
                [*apart, *java], env=self._node_env, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )


def _write_xml(path, properties):
    root = ElementTree.Element("configuration")
    for pair in properties.items():
        entry = ElementTree.SubElement(root, "property")
        for tag, text in zip(("name", "value"), pair, strict=True):
            ElementTree.SubElement(entry, tag).text = str(text)
    ElementTree.ElementTree(root).write(path)


def _environment(pid):
    try:
        return b"\0" + Path(f"/proc/{pid}/environ").read_bytes()
    except OSError:  # it has ended meanwhile
        return b""
