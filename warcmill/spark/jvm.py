"""The driver's JVM, when it is ours to start. It ends when its input closes, so it never outlives us."""

import hashlib
import os
import struct
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from warcmill.errors import WarcmillError
from warcmill.spark.home import SparkHome, default_properties, release_line
from warcmill.spark.java import NEWEST_FOR_HADOOP, OLDEST, OLDEST_FOR_SPARK_3, Java, cache_folder, find_java, java_home
from warcmill.spark.scratch import Scratch, property_text

_OPENED = "lang lang.invoke lang.reflect io net nio util util.concurrent util.concurrent.atomic"
# What Spark's launcher gives every JVM, less what only dates and Kerberos need.
_SPARK_OPTIONS = [
    *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in _OPENED.split()),
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("jdk.internal.ref", "sun.nio.ch", "sun.nio.cs")),
    "-Dio.netty.tryReflectionSetAccessible=true",
    "-Dio.netty.allocator.type=pooled",
]
# Most runs only pass bytes through this JVM, so its start-up is nearly all of its cost.
_QUICK_OPTIONS = [
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:TieredStopAtLevel=1",
    "-XX:ReservedCodeCacheSize=256m",  # The line above lowers it, to less than Spark SQL's generated code takes.
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Xms128m",
    "-Xmn64m",
    "-XX:MetaspaceSize=128m",
]
_MAX_START = 300
_MAX_STOP = 15


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Jvm:
    """The process of the driver's JVM, run from the jars of `home`."""

    def __init__(self, home: SparkHome, scratch: Scratch) -> None:
        self.home = home
        self._scratch = scratch
        self._address_file = scratch.folder / "gateway"
        self._process: subprocess.Popen[bytes] | None = None
        self._archive: ClassArchive | None = None
        self._start_limit: float = _MAX_START
        self._is_stopped = False

    def start_bare(self) -> None:
        """Starts a local run's JVM without spark-submit, which takes 9 s of CPU to its first result instead of 20."""
        java, home = find_java(), self.home.folder
        jars = sorted((home / "jars").glob("*.jar"), key=lambda jar: (not jar.name.startswith("slf4j-api"), jar))
        options = [*_QUICK_OPTIONS, f"-Xmx{max(2, cores() // 2)}g", "-cp", os.pathsep.join(map(str, jars))]
        self._archive = self._archive or ClassArchive(java, jars, options, self._scratch.folder)
        folder, log4j = self._scratch.folder, self._scratch.log4j.as_uri()
        files = [f"-Djava.io.tmpdir={folder}", f"-XX:ErrorFile={folder}/crash", f"-Dlog4j2.configurationFile={log4j}"]
        command = [str(java.program), *options, *_SPARK_OPTIONS, *files, self._archive.option()]
        # With a user's name given, Spark does not ask Hadoop for it, which is slow and fails on new Javas.
        environment = {"SPARK_HOME": str(home), "SPARK_USER": "warcmill", "SPARK_LOCAL_IP": "127.0.0.1"}
        self._start([*command, "org.apache.spark.api.python.PythonGatewayServer"], environment)

    def start_through_submit(self, properties: Mapping[str, str]) -> None:
        """The properties go in a file, as anyone on the machine can read a command line."""
        home, file = self.home.folder, self._scratch.folder / "spark.properties"
        lines = [f"{property_text(name)}={property_text(value)}" for name, value in properties.items()]
        # Spark 3.5 reads either this file or its defaults, so the file starts with those. The later line wins.
        file.write_text("\n".join([default_properties(home), *lines, ""]), encoding="utf-8")
        java = find_java(NEWEST_FOR_HADOOP, OLDEST_FOR_SPARK_3 if release_line(self.home.version) < (4,) else OLDEST)
        environment = {"SPARK_HOME": str(home), "JAVA_HOME": str(java_home(java, self._scratch.folder))}
        if "spark.jars.packages" in properties:
            self._start_limit = 6 * _MAX_START  # they may have to be downloaded
        submit = [str(home / "bin/spark-submit"), "--properties-file", str(file), "--deploy-mode", "client"]
        self._start([*submit, "pyspark-shell"], environment)

    def gateway_address(self) -> tuple[int, str]:
        """Waits for the port and the secret that Py4J connects with."""
        assert self._process
        deadline = time.monotonic() + self._start_limit
        while not self._address_file.exists():
            has_ended = self._process.poll() is not None
            if has_ended and not self._is_stopped and self._archive and self._archive.is_used:
                self._archive.distrust()
                self.start_bare()
            elif has_ended or time.monotonic() > deadline:
                raise WarcmillError(
                    f"Spark's JVM did not start: {self._scratch.failure_reason()}\n{self._scratch.note('')}"
                )
            time.sleep(0.01)
        content = self._address_file.read_bytes()
        return struct.unpack_from("!i", content)[0], content[8:].decode()

    @property
    def is_bare(self) -> bool:
        return self._archive is not None

    def stop(self, *, has_worked: bool) -> None:
        """A bare JVM has nothing to put away, as all of its files are in the scratch folder."""
        if self._process is None:
            return
        self._is_stopped = True
        with suppress(subprocess.TimeoutExpired):
            if not self.is_bare:
                self._process.communicate(timeout=_MAX_STOP if self._address_file.exists() else 0)
        self._process.kill()
        self._process.communicate()
        if self._archive and has_worked:
            self._archive.make_in_background()

    def _start(self, command: list[str], environment: dict[str, str]) -> None:
        # The private variable by which PySpark's own launcher learns the gateway's port. There is no other way.
        environment |= {"_PYSPARK_DRIVER_CONN_INFO_PATH": str(self._address_file), "SPARK_CONNECT_MODE": "0"}
        with self._scratch.log.open("ab") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | environment,
                start_new_session=True,  # out of Ctrl-C's reach, so that the tasks can finish
            )


_KEPT = 3
_RETRY_AFTER = 3600
# The archive gets its name only when it is whole.
_MAKE = 'archive=$1; shift; nice "$@" && mv -f "$archive.part" "$archive"'


class ClassArchive:
    """Java's class data sharing: Spark's classes, parsed once and kept in the cache folder, shorten start-up.

    A run that finds no archive lists the classes that it loads, and leaves a process behind that makes the archive.
    """

    def __init__(self, java: Java, jars: list[Path], options: list[str], scratch: Path) -> None:
        self._command = [str(java.program), *options]
        self._loaded = scratch / "loaded-classes"
        # An upgrade of Java or Spark in place changes a file's time, and so the name.
        stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in (java.program, *jars)]
        self._path = cache_folder() / f"classes-{hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]}.jsa"
        self.is_used = os.access(self._path, os.R_OK)
        self._is_distrusted = False

    def option(self) -> str:
        return f"-XX:SharedArchiveFile={self._path}" if self.is_used else f"-XX:DumpLoadedClassList={self._loaded}"

    def distrust(self) -> None:
        """For a JVM that did not start with the archive. If it works without, the archive is made again."""
        self.is_used, self._is_distrusted = False, True

    def make_in_background(self) -> None:
        """Call it once the JVM has ended. Without a cache folder that can be written, nothing happens."""
        with suppress(OSError):
            if self._is_distrusted:
                _remove(self._path)
            if not self.is_used:
                self._start_making(self._claim())

    def _claim(self) -> Path:
        """The list is created only if absent, so that of several runs one makes the archive."""
        listed = self._path.with_suffix(".list")
        listed.parent.mkdir(parents=True, exist_ok=True)
        newest = sorted(listed.parent.glob("classes-*.list"), key=os.path.getmtime, reverse=True)
        for old in newest:
            if old in newest[_KEPT:] or (old == listed and time.time() - old.stat().st_mtime > _RETRY_AFTER):
                _remove(old)
        whole_lines = self._loaded.read_bytes().rpartition(b"\n")[0] + b"\n"
        with listed.open("xb") as file:
            file.write(whole_lines)
        return listed

    def _start_making(self, listed: Path) -> None:
        unfinished = f"{self._path}.part"
        dump = ["-Xshare:dump", f"-XX:SharedClassListFile={listed}", f"-XX:SharedArchiveFile={unfinished}"]
        subprocess.Popen(
            ["/bin/sh", "-c", _MAKE, "warcmill", self._path, *self._command, *dump],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=listed.parent,
            start_new_session=True,
        )


def _remove(one_file: Path) -> None:
    for file in one_file.parent.glob(f"{one_file.stem}.*"):
        file.unlink()
