"""Spark as the engine: it schedules and retries the tasks, and shuffles their Arrow batches."""

import logging
import operator
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self

from warcmill.config.settings import Settings
from warcmill.errors import WarcmillError
from warcmill.spark.engine import (
    TASK_TRIES,
    Combine,
    Engine,
    InlineEngine,
    Item,
    Piece,
    Result,
    Split,
    combine_by_key,
    without_spark,
)
from warcmill.spark.executors import Executors, named_jobs
from warcmill.spark.failures import cause_in, reported_in, reporting, text_of
from warcmill.spark.properties import is_local
from warcmill.spark.session import CallersSession, OwnSession, is_in_application_master
from warcmill.spark.spark_sql import Query, SparkSql, obstacle
from warcmill.spark.task_logging import logged, task_level
from warcmill.storage import Store

log = logging.getLogger(__name__)


_Task = Callable[[Iterable[Any]], Iterable[Any]]


class SparkEngine:
    """Runs the jobs' tasks on Spark. It starts with the first task, so a stage that has nothing to do costs no JVM."""

    def __init__(
        self,
        settings: Settings,
        store: Store | None = None,
        warn: Callable[[str], None] = warnings.warn,
        spark: Any = None,
    ) -> None:
        """With a `store`, a cluster whose executors cannot see it is refused. `spark` is the caller's own session."""
        self._session = OwnSession(settings) if spark is None else CallersSession(spark, settings)
        self._settings = settings
        self._store = store
        self._warn = warn

    def __enter__(self) -> Self:
        if is_in_application_master():  # YARN waits only 100 s for it, which reading seeds may take
            self.warm_up()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._session.stop(failed=error_type is not None)

    def warm_up(self) -> None:
        self._session.start_in_background()

    @property
    def slots(self) -> int:
        with self._explaining("counting its slots"):
            return self._executors.slots()

    def beside_fetch(self) -> Engine:
        """On one machine, the driver's own process needs no slot."""
        with self._explaining("starting"):
            return InlineEngine(tries=TASK_TRIES) if is_local(self._session.context().master) else self

    def for_small_job(self) -> AbstractContextManager[Engine]:
        """Spark is still used if it is running, or if the user has said how to run it."""
        is_asked_for = self._settings.spark.master or self._settings.spark.conf or self._session.has_jvm
        return nullcontext(self) if is_asked_for else without_spark(self._settings.spark.task_memory)

    def map(self, name: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if not items:
            return []
        with self._explaining(name):
            return self._collect(name, self.spread(name, partial(reporting, partial(map, work)), items))

    def shuffle(
        self, name: str, items: Sequence[Item], split: Split[Item, Piece], combine: Combine[Piece, Result], tasks: int
    ) -> dict[int, Result]:
        if not items:
            return {}
        # Splitting keeps little in memory, so one task takes several items and a small round starts few tasks.
        splitters = min(len(items), max(self.slots, tasks))
        with self._explaining(name):
            split_all = partial(reporting, lambda some: chain.from_iterable(map(split, some)))
            grouped = self.spread(f"{name} (map)", split_all, items, splitters).partitionBy(tasks, operator.index)
            combine_all = partial(reporting, partial(combine_by_key, combine))
            return dict(self._collect(name, self._mapped(f"{name} (reduce)", combine_all, grouped)))

    @cached_property
    def has_sql(self) -> bool:
        """Whether `query` works."""
        with self._explaining("preparing its executors"):
            context = self._executors.context
            if unfit := obstacle(context):
                self._warn(
                    f"Spark {context.version} cannot run our SQL on {unfit}, so each join runs in a single task. "
                    "To spread the joins, use Java 17, and Python 3.11 if this is Spark 3.5."
                )
        return not unfit

    def query(self, name: str, query: Query, work: Callable[[Iterator[Any]], Iterable[Result]]) -> list[Result]:
        """Runs a query on DataFrames, and returns all that `work` yields for the tables of each partition."""
        slots = self.slots
        with self._explaining(name), self._running(name):
            return self._sql.run(name, query, work, slots)

    def spread(self, name: str, work: _Task, items: Sequence[Any], tasks: int | None = None) -> Any:
        """An RDD of what `work` yields for each task's items. The tasks can import warcmill and reach the store."""
        with self._explaining("preparing its executors"):
            return self._mapped(name, work, self._executors.context.parallelize(items, tasks or len(items)))

    def _mapped(self, name: str, work: _Task, rdd: Any) -> Any:
        level = task_level(is_local=is_local(rdd.context.master))
        return rdd.mapPartitionsWithIndex(partial(logged, name, level, work))

    @cached_property
    def _executors(self) -> Executors:
        executors = Executors(self._session.context(), self._session.note_in_log, self._warn)
        executors.prepare(self._settings, self._store)
        return executors

    @cached_property
    def _sql(self) -> SparkSql:
        return SparkSql(self._executors.context)

    def _collect(self, name: str, rdd: Any) -> list[Any]:
        with self._running(name):
            return rdd.collect()

    @contextmanager
    def _running(self, name: str) -> Iterator[None]:
        log.debug("Spark job started: %s", name)
        with named_jobs(self._executors.context, name):
            yield
        log.debug("Spark job finished: %s", name)
        self._session.has_worked = True

    @contextmanager
    def _explaining(self, name: str) -> Iterator[None]:
        self._session.context()
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException  # what a SparkSession turns some of those into

        try:
            yield
        except (Py4JError, PySparkException, OSError, EOFError) as error:
            text = text_of(error)
            known = reported_in(text) or self._session.known_failure(text)
            raise known or WarcmillError(
                f"Spark could not finish {name}: {cause_in(text)}\n"
                f"What was committed is safe, and the same command resumes. {self._session.note_in_log(text)}"
            ) from None
