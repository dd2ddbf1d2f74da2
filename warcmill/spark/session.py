"""The SparkContext that runs our jobs: in a JVM of our own, in the one that spark-submit made, or the caller's."""

import logging
import math
import os
import sys
import threading
import warnings
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cached_property
from typing import Any

from warcmill.config.settings import Settings
from warcmill.errors import UsageError, WarcmillError
from warcmill.spark import properties as spark_properties
from warcmill.spark.containers import Container, has_containers
from warcmill.spark.daemon import prefer_installed_pyspark
from warcmill.spark.executors import check_master
from warcmill.spark.failures import cause_in, full_heap_in, text_of, version_clash_in
from warcmill.spark.home import check_versions, find_spark
from warcmill.spark.jvm import Jvm
from warcmill.spark.properties import is_local
from warcmill.spark.scratch import Scratch

_JAVA_IMPORTS = ("SparkConf", "api.java.*", "api.python.*", "resource.*")
_NO_EXECUTORS = {
    "spark.dynamicAllocation.enabled": "false",
    "spark.executor.instances": "1",  # the least that Spark takes
    "spark.scheduler.minRegisteredResourcesRatio": "0",
}
_has_made_context = threading.Event()


def _is_submitted() -> bool:
    """Whether spark-submit started this process, and so has a JVM waiting for it."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def is_in_application_master() -> bool:
    """Whether this is a driver in YARN's cluster deploy mode."""
    return _is_submitted() and "SPARK_YARN_STAGING_DIR" in os.environ


def register_with_yarn() -> None:
    """Makes a SparkContext if a cluster-mode driver has made none, or YARN fails it with 13. Call it last."""
    if is_in_application_master() and not _has_made_context.is_set():
        from pyspark import SparkConf, SparkContext

        with suppress(Exception):  # it may fail as the stage's own did, which has been reported
            SparkContext(conf=SparkConf().setAll(list(_NO_EXECUTORS.items()))).stop()


class CallersSession:
    """A SparkSession or SparkContext that the caller has made. It is used as it is, and left running."""

    has_jvm = True

    def __init__(self, spark: Any, settings: Settings) -> None:
        self.has_worked = False
        if type(spark).__module__.startswith("pyspark.sql.connect"):
            raise UsageError("A Spark Connect session cannot run warcmill's tasks. Give a classic SparkSession.")
        self._context = getattr(spark, "sparkContext", spark)
        if not hasattr(self._context, "parallelize"):
            raise UsageError(f"spark is a {type(spark).__name__}. Give a SparkSession or a SparkContext.")
        # PySpark has no public way to ask whether a context has been stopped.
        if self._context._jsc is None or self._context._jsc.sc().isStopped():
            raise UsageError("The Spark session has been stopped. Give one that is running.")
        if settings.spark.master or settings.spark.conf:
            raise UsageError("spark.master and spark.conf cannot change a running session. Set them when you make it.")
        check_versions(self._context.version, sys.modules["pyspark"].__version__)

    def start_in_background(self) -> None:
        pass

    def context(self) -> Any:
        return self._context

    def note_in_log(self, text: str) -> str:
        return "The details are in Spark's log."

    def known_failure(self, text: str) -> UsageError | None:
        return version_clash_in(text, self._context.version)

    def stop(self, *, failed: bool) -> None:
        pass


class OwnSession:
    """A SparkContext that we start when it is first needed, and stop. Spark logs to a file unless told otherwise."""

    def __init__(self, settings: Settings) -> None:
        self.has_worked = False
        self._settings = settings
        self._started: Future[Any] | None = None
        self._jvm: Jvm | None = None
        self._context: Any = None
        self._gateway_before: Any = None
        self._logs_to_file = True

    @property
    def has_jvm(self) -> bool:
        """Whether we or spark-submit have started one."""
        return self._started is not None or _is_submitted()

    def start_in_background(self) -> None:
        """In a thread also because Spark, started from the main one, would take Ctrl-C for itself."""
        if self._started is None:
            # The public `getOrCreate` would start a context where there is none.
            if "pyspark" in sys.modules and getattr(_spark_context(), "_active_spark_context", None):
                raise UsageError("This process has a Spark session already, and can have only one. Pass it as spark=.")
            if not _is_submitted():
                self._launch()
            self._started = Future()
            threading.Thread(target=self._start_into, args=(self._started, self._scratch), daemon=True).start()

    def context(self) -> Any:
        self.start_in_background()
        assert self._started
        return self._started.result()

    def note_in_log(self, text: str) -> str:
        """Returns a sentence that says where the details are."""
        if self._logs_to_file:
            return self._scratch.note(text)
        # This machine may end with the job, and its temporary folder too.
        print(text, file=sys.__stderr__)
        return "The details are in the driver's log."

    def known_failure(self, text: str) -> WarcmillError | None:
        """The error to raise if mixed versions or a full heap lie behind a failure. Often only the log shows them."""
        log = self._scratch.log_text()
        return version_clash_in(text + log, getattr(sys.modules.get("pyspark"), "__version__", "")) or full_heap_in(log)

    def stop(self, *, failed: bool) -> None:
        if self._started and is_in_application_master():
            wait([self._started])
        if self._context and not (self._jvm and self._jvm.is_bare):
            _stop(self._context)
        if self._jvm:
            self._jvm.stop(has_worked=self.has_worked)
        if self._context:
            _stop(self._context)
        if self._gateway_before is not None:
            _use_gateway(*self._gateway_before)
        if "_scratch" in vars(self):
            self._scratch.remove(failed=failed)

    @cached_property
    def _scratch(self) -> Scratch:
        try:
            return Scratch()
        except OSError as error:
            raise WarcmillError(f"Spark needs a temporary folder ({error}). Point TMPDIR at one with room.") from None

    def _launch(self) -> None:
        master = self._settings.spark.master or "local[*]"
        check_master(master)
        is_bare = is_local(master) and not self._settings.spark.conf
        self._jvm = Jvm(find_spark(bare=is_bare), self._scratch)
        self._jvm.home.provide_pyspark()
        try:
            if is_bare:
                self._jvm.start_bare()
            else:
                properties = spark_properties.with_s3a(self._settings, self._jvm.home.folder)
                self._jvm.start_through_submit({"spark.app.name": "warcmill"} | properties | {"spark.master": master})
        except OSError as error:
            raise WarcmillError(f"Spark's JVM did not start: {error}. Check JAVA_HOME and SPARK_HOME.") from None

    def _start_into(self, started: Future[Any], scratch: Scratch) -> None:
        try:
            started.set_result(self._start(scratch))
        except WarcmillError as error:
            started.set_exception(error)
        except Exception as error:
            text = text_of(error)
            started.set_exception(
                self.known_failure(text)
                or WarcmillError(f"Spark did not start: {cause_in(text)}\n{self.note_in_log(text)}")
            )

    def _start(self, scratch: Scratch) -> Any:
        prefer_installed_pyspark()
        logging.getLogger().addHandler(logging.NullHandler())  # or Py4J prints a traceback when the JVM dies
        from pyspark import SparkConf, SparkContext, __version__

        gateway = _connect(*self._gateway_address())
        check_versions(getattr(gateway.jvm, "org.apache.spark.package").SPARK_VERSION(), __version__)
        if not self._jvm:
            _ignore_ctrl_c(gateway.jvm)
        self._gateway_before = _use_gateway(gateway, gateway.jvm)
        if self._jvm or not (is_in_application_master() or _has_own_logging(gateway.jvm)):
            _log_to_file(gateway.jvm, scratch)
        else:
            self._logs_to_file = False
        conf = SparkConf()
        master = self._settings.spark.master or conf.get("spark.master") or "local[*]"
        if not self._jvm:
            check_master(master)
        for name, value in spark_properties.defaults(master, scratch.folder).items():
            conf.setIfMissing(name, value)
        conf.setAll(list((self._settings.spark.conf | spark_properties.REQUIRED).items()))
        if has_containers(master):
            # Unlike the driver's, the executors' size is not read before the context is made, in either deploy mode.
            largest = _largest_container(gateway.jvm) if master == "yarn" else math.inf
            conf.setAll(list(Container.of(conf.get).sized(self._settings.spark.task_memory, largest).items()))
        self._context = SparkContext(spark_properties.with_retries(master), conf=conf)
        _has_made_context.set()
        # Without this private hook, PySpark prints a traceback whenever the JVM ends first.
        self._context._accumulatorServer.handle_error = lambda *_: None
        return self._context

    def _gateway_address(self) -> tuple[int, str]:
        if self._jvm:
            return self._jvm.gateway_address()
        return int(os.environ["PYSPARK_GATEWAY_PORT"]), os.environ["PYSPARK_GATEWAY_SECRET"]


def _spark_context() -> Any:
    return getattr(sys.modules["pyspark"], "SparkContext", None)  # None while another thread imports it


def _use_gateway(gateway: Any, jvm: Any) -> tuple[Any, Any]:
    """Swaps the JVM that PySpark keeps for good in private names, as ours ends sooner. Returns the previous one."""
    kind = _spark_context()
    before = kind._gateway, kind._jvm
    kind._gateway, kind._jvm = gateway, jvm
    return before


def _largest_container(jvm: Any) -> int:
    conf = getattr(jvm, "org.apache.hadoop.yarn.conf.YarnConfiguration")()
    return conf.getInt("yarn.scheduler.maximum-allocation-mb", 8192)


def _connect(port: int, secret: str) -> Any:
    from py4j.clientserver import ClientServer, JavaParameters, PythonParameters
    from py4j.java_gateway import java_import

    gateway = ClientServer(
        JavaParameters(port=port, auth_token=secret, auto_convert=True), PythonParameters(port=0, eager_load=False)
    )
    for name in _JAVA_IMPORTS:
        java_import(gateway.jvm, f"org.apache.spark.{name}")
    java_import(gateway.jvm, "scala.Tuple2")
    return gateway


def _ignore_ctrl_c(jvm: Any) -> None:
    """It reaches spark-submit's JVM too, which would cancel the job that we are ending in good order."""
    signal, handler = (getattr(jvm, f"sun.misc.{name}") for name in ("Signal", "SignalHandler"))
    with suppress(Exception):  # a JVM with -Xrs handles no signals
        signal.handle(signal("INT"), handler.SIG_IGN)


def _has_own_logging(jvm: Any) -> bool:
    named = any(jvm.System.getProperty(f"{prefix}.configurationFile") for prefix in ("log4j", "log4j2"))
    return named or jvm.ClassLoader.getSystemResource("log4j2.properties") is not None


def _log_to_file(jvm: Any, scratch: Scratch) -> None:
    if not _has_own_logging(jvm):
        # Spark puts its defaults in place when it first logs. Have it do so now, and silently.
        jvm.SparkConf(False).initializeLogIfNecessary(False, True)
        configurator = getattr(jvm, "org.apache.logging.log4j.core.config.Configurator")
        configurator.reconfigure(getattr(jvm, "java.net.URI")(scratch.log4j.as_uri()))


def _stop(context: Any) -> None:
    """Stops a context whose JVM may be gone, so that this process can start another."""
    for _ in range(2):  # a first call that cannot reach the JVM drops it, and leaves Python's side to the second
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            context.stop()
