"""Starts and stops Spark: in a JVM of our own, or in the one that spark-submit made. Either way it logs to a file."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from typing import Any

from warcmill.config.settings import Settings
from warcmill.errors import WarcmillError
from warcmill.jobs import spark_properties
from warcmill.jobs.executors import check_master, prepare_executors
from warcmill.jobs.spark_daemon import prefer_installed_pyspark
from warcmill.jobs.spark_failures import cause_in, text_of
from warcmill.jobs.spark_jvm import Jvm, spark_home
from warcmill.jobs.spark_properties import is_local
from warcmill.jobs.spark_scratch import Scratch
from warcmill.storage import Store

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_JAVA_IMPORTS = ("SparkConf", "api.java.*", "api.python.*", "resource.*")


def is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


class SparkSession:
    def __init__(self, settings: Settings, store: Store | None, warn: Callable[[str], None] | None) -> None:
        self.has_worked = False
        self._settings = settings
        self._store = store
        self._warn = warn
        self._started: Future[Any] | None = None
        self._jvm: Jvm | None = None
        self._context: Any = None

    def start_in_background(self) -> None:
        """In a thread also because Spark, started from the main one, would take Ctrl-C for itself."""
        if self._started is None:
            if not is_submitted():
                self._launch()
            self._started = Future()
            threading.Thread(target=self._start_into, args=(self._started, self._scratch), daemon=True).start()

    def context(self) -> Any:
        self.start_in_background()
        assert self._started
        return self._started.result()

    def note_in_log(self, text: str) -> str:
        """Returns a sentence that says where the details are."""
        return self._scratch.note(text)

    def stop(self, *, failed: bool) -> None:
        if self._context and not (self._jvm and self._jvm.is_bare):
            with suppress(Exception):  # the JVM may be gone
                self._context._jsc.stop()
        if self._jvm:
            self._jvm.stop(has_worked=self.has_worked)
        if self._context:
            _forget(self._context)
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
        self._jvm = Jvm(self._scratch)
        try:
            if is_local(master) and not self._settings.spark.conf:
                self._jvm.start_bare()
            else:
                properties = spark_properties.with_s3a(self._settings, spark_home())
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
            started.set_exception(WarcmillError(f"Spark did not start: {cause_in(text)}\n{scratch.note(text)}"))

    def _start(self, scratch: Scratch) -> Any:
        prefer_installed_pyspark()
        logging.getLogger().addHandler(logging.NullHandler())  # or Py4J prints a traceback when the JVM dies
        from pyspark import SparkConf, SparkContext

        gateway = _connect(*self._gateway_address())
        if not self._jvm:
            _ignore_ctrl_c(gateway.jvm)
        SparkContext._ensure_initialized(gateway=gateway)
        _log_to_file(gateway.jvm, scratch)
        conf = SparkConf()
        master = self._settings.spark.master or conf.get("spark.master") or "local[*]"
        if not self._jvm:
            check_master(master)
        for name, value in spark_properties.defaults(master, scratch.folder).items():
            conf.setIfMissing(name, value)
        conf.setAll(list((self._settings.spark.conf | spark_properties.REQUIRED).items()))
        context: Any = SparkContext(spark_properties.with_retries(master), conf=conf)
        self._context = context
        context._accumulatorServer.handle_error = lambda *_: None  # it would print the JVM's end as a traceback
        context.environment |= _ONE_THREAD
        chosen_python = conf.get("spark.pyspark.python") or os.environ.get("PYSPARK_PYTHON")
        # Local tasks run on our own Python, whatever a shell has set for other Spark jobs.
        context.pythonExec = sys.executable
        if not is_local(master):
            prepare_executors(context, self._settings, self._store, chosen_python, scratch, self._warn)
        return context

    def _gateway_address(self) -> tuple[int, str]:
        if self._jvm:
            return self._jvm.gateway_address()
        return int(os.environ["PYSPARK_GATEWAY_PORT"]), os.environ["PYSPARK_GATEWAY_SECRET"]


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


def _log_to_file(jvm: Any, scratch: Scratch) -> None:
    """Unless somebody has configured Spark's logging."""
    named = any(jvm.System.getProperty(f"{prefix}.configurationFile") for prefix in ("log4j", "log4j2"))
    if not named and jvm.ClassLoader.getSystemResource("log4j2.properties") is None:
        # Spark puts its defaults in place when it first logs. Have it do so now, and silently.
        jvm.SparkConf(False).initializeLogIfNecessary(False, True)
        configurator = getattr(jvm, "org.apache.logging.log4j.core.config.Configurator")
        configurator.reconfigure(getattr(jvm, "java.net.URI")(scratch.log4j.as_uri()))


def _forget(context: Any) -> None:
    """So that this process can start another session. `context.stop()` would wait a second for a polling thread."""
    kind = type(context)
    kind._active_spark_context = kind._gateway = kind._jvm = None
    threading.Thread(target=context._accumulatorServer.shutdown, daemon=True).start()
