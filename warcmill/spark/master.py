"""The engine that the setting `spark.master` asks for: Spark, or with "none", the driver's own process."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from warcmill import memory
from warcmill.config.settings import Settings
from warcmill.spark.engine import TASK_TRIES, Engine, InlineEngine
from warcmill.storage import Store


@contextmanager
def open_engine(
    settings: Settings,
    store: Store | None = None,
    warn: Callable[[str], None] = warnings.warn,
    *,
    spark: Any = None,
    warm_up: bool = False,
) -> Iterator[Engine]:
    """The arguments are those of `SparkEngine`. With `warm_up`, Spark starts now and not with the first task."""
    if settings.spark.is_off and spark is None:
        with _task_memory(settings.spark.task_memory or memory.local_task_memory(1)):
            try:
                yield InlineEngine(tries=TASK_TRIES)
            except RuntimeError as error:
                if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
                    raise KeyboardInterrupt from None
                raise
        return
    from warcmill.spark.spark_engine import SparkEngine

    with SparkEngine(settings, store, warn, spark) as engine:
        if warm_up:
            engine.warm_up()
        yield engine


@contextmanager
def _task_memory(budget: int) -> Iterator[None]:
    """In the environment, as on Spark, so that a task's child processes have it too."""
    before = os.environ.get(memory.VARIABLE)
    os.environ[memory.VARIABLE] = str(budget)
    try:
        yield
    finally:
        del os.environ[memory.VARIABLE]
        os.environ.update({memory.VARIABLE: before} if before else {})
