"""The engine that the setting `spark.master` asks for: Spark, or with "none", the driver's own process."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from warcmill.config.settings import Settings
from warcmill.spark.engine import Engine, without_spark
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
        with without_spark(settings.spark.task_memory) as inline:
            yield inline
        return
    from warcmill.spark.spark_engine import SparkEngine

    with SparkEngine(settings, store, warn, spark) as engine:
        if warm_up:
            engine.warm_up()
        yield engine
