"""Queries on Spark's DataFrames. Rows enter and leave the JVM as Arrow batches, in tasks that use our own storage.

This drives the JVM's classes, and not PySpark's wrappers of them. Those demand pandas for `mapInArrow`, though they do
not use it, and would make our session the process's default and take the tasks' Python and environment from that.
"""

import math
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from warcmill.spark.datasets import Dataset, Part
from warcmill.spark.failures import reporting
from warcmill.spark.home import release_line
from warcmill.spark.java import NEWEST_FOR_HADOOP
from warcmill.spark.properties import is_local
from warcmill.spark.task_logging import logged, task_level

_Batches = Iterator[pa.RecordBatch]

# These take the place of whatever the caller's session or the cluster has.
_PROPERTIES = {
    # Spark takes a table that Python reads to be as small as its list of files, and would broadcast it.
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.broadcastTimeout": "86400",
    "spark.sql.adaptive.enabled": "true",
    "spark.sql.adaptive.autoBroadcastJoinThreshold": "10m",
    "spark.sql.adaptive.skewJoin.enabled": "true",
    "spark.sql.adaptive.forceOptimizeSkewedJoin": "true",
    # Spark 4 would start the tasks' Python in a folder of the session's, away from the code that we have sent.
    "spark.sql.artifact.isolation.enabled": "false",
    # This is part of a worker's environment, and would give the queries a second pool of workers, with its memory.
    "spark.sql.execution.pyspark.udf.simplifiedTraceback.enabled": "false",
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    "spark.sql.ansi.enforceReservedKeywords": "false",
}
# Spark spills, so a larger input needs no more tasks. That bounds the blocks of a shuffle.
_MAX_TASKS_PER_SLOT = 16
_BATCH_ROWS, _BATCH_ROWS_WITH_LISTS, _BATCH_BYTES = 10_000, 256, 4 << 20
_QUERIES_PER_CLEANUP = 20
_RESULTS = pa.schema({"pickled": pa.binary()})
_SQL_TYPES = {
    pa.string(): "STRING",
    pa.binary(): "BINARY",
    pa.bool_(): "BOOLEAN",
    pa.int8(): "TINYINT",
    pa.int16(): "SMALLINT",
    pa.int32(): "INT",
    pa.int64(): "BIGINT",
    pa.float32(): "FLOAT",
    pa.float64(): "DOUBLE",
    pa.timestamp("ms"): "TIMESTAMP_NTZ",
}


@dataclass(frozen=True)
class Query:
    """A query with its tables. `Sql.run` explains `by`."""

    text: str
    inputs: Mapping[str, Dataset]
    by: Sequence[str]
    schema: pa.Schema  # of its result
    part_bytes: int


class SparkSql:
    """A SparkSession with properties and views of its own, which nobody else in the process sees."""

    def __init__(self, context: Any) -> None:
        self._context, self._jvm = context, context._jvm
        self._is_spark_3 = release_line(context.version) < (4,)
        self._queries = 0
        kind = self._class("SparkSession" if self._is_spark_3 else "classic.SparkSession")
        default = kind.getDefaultSession()
        if default.isDefined() and default.get().sparkContext().equals(context._jsc.sc()):
            self._session = default.get().newSession()
        else:
            self._session = kind(context._jsc.sc(), {"spark.sql.catalogImplementation": "in-memory"})
        for name, value in _PROPERTIES.items():
            self._session.conf().set(name, value)

    def run(
        self, name: str, query: Query, work: Callable[[Iterator[pa.Table]], Iterable[Any]], slots: int
    ) -> list[Any]:
        """All that `work` yields for each partition of the result."""
        size = sum(dataset.bytes for dataset in query.inputs.values())
        has_lists = any(map(pa.types.is_list, query.schema.types))
        conf = self._session.conf()
        conf.set("spark.sql.shuffle.partitions", str(max(slots, _tasks(size, query.part_bytes, slots))))
        conf.set(
            "spark.sql.execution.arrow.maxRecordsPerBatch", str(_BATCH_ROWS_WITH_LISTS if has_lists else _BATCH_ROWS)
        )
        for word, dataset in query.inputs.items():
            frame = self._read(f"{name} ({word})", dataset, _tasks(dataset.bytes, query.part_bytes, slots))
            if dataset.bytes < min(query.part_bytes // 4, size // 4):
                frame = frame.hint("broadcast", self._jvm.PythonUtils.toSeq([]))
            frame.createOrReplaceTempView(word)
        text = query.text
        if query.by:
            text = f"SELECT * FROM ({text}) DISTRIBUTE BY {query.by[0]} SORT BY {', '.join(query.by)}"
        done = self._map_in_arrow(name, self._session.sql(text), partial(_consume, query.schema, work), _RESULTS)
        results = [pickle.loads(data) for data in getattr(done, "as")(self._binary()).collectAsList()]
        self._queries += 1
        if self._queries % _QUERIES_PER_CLEANUP == 0:
            self._jvm.System.gc()  # Only that makes Spark delete the shuffle files of finished queries.
        return results

    def _read(self, name: str, dataset: Dataset, tasks: int) -> Any:
        from pyspark import cloudpickle

        tasks = max(1, min(tasks, len(dataset.parts)))
        shares = self._context.parallelize([cloudpickle.dumps(dataset.parts[n::tasks]) for n in range(tasks)], tasks)
        # To the JVM, each element of this RDD is a serialised list of one share.
        frame = self._session.createDataset(shares._jrdd.rdd(), self._binary())
        load = partial(_load, shares._jrdd_deserializer.serializer, dataset.schema)
        return self._map_in_arrow(name, frame, load, dataset.schema)

    def _map_in_arrow(self, name: str, frame: Any, work: Callable[[_Batches], _Batches], schema: pa.Schema) -> Any:
        from pyspark.rdd import PythonEvalType
        from pyspark.sql.types import _parse_datatype_json_string
        from pyspark.sql.udf import _wrap_function

        kind = self._class("types.StructType").fromDDL(columns_in_sql(schema))
        task = partial(_task, name, task_level(is_local=is_local(self._context.master)), work)
        function = _wrap_function(self._context, task, _parse_datatype_json_string(kind.json()))
        udf = self._class("execution.python.UserDefinedPythonFunction")(
            name, function, kind, PythonEvalType.SQL_MAP_ARROW_ITER_UDF, True
        )
        call = udf.apply(self._jvm.PythonUtils.toSeq([frame.col(column) for column in frame.columns()]))
        return frame.pythonMapInArrow(call.expr(), False) if self._is_spark_3 else frame.mapInArrow(call, False, None)

    def _binary(self) -> Any:
        return self._class("Encoders").BINARY()

    def _class(self, name: str) -> Any:
        return getattr(self._jvm, f"org.apache.spark.sql.{name}")


def obstacle(context: Any) -> str | None:
    """What keeps this Spark from exchanging Arrow batches with Python, though it runs other tasks."""
    java = int(context._jvm.System.getProperty("java.specification.version").removeprefix("1."))
    is_spark_3 = release_line(context.version) < (4,)
    if java > (17 if is_spark_3 else NEWEST_FOR_HADOOP):
        return f"Java {java}"
    return f"Python 3.{sys.version_info.minor}" if is_spark_3 and sys.version_info >= (3, 12) else None


def columns_in_sql(fields: Iterable[pa.Field]) -> str:
    """A schema as Spark SQL writes it."""
    return ", ".join(f"`{field.name}` {type_in_sql(field.type)}" for field in fields)


def type_in_sql(kind: pa.DataType) -> str:
    """A type as Spark SQL writes it."""
    if pa.types.is_list(kind):
        return f"ARRAY<{type_in_sql(kind.value_type)}>"
    return f"STRUCT<{columns_in_sql(kind)}>" if pa.types.is_struct(kind) else _SQL_TYPES[kind]


def _tasks(size: int, part_bytes: int, slots: int) -> int:
    return min(math.ceil(size / part_bytes), slots * _MAX_TASKS_PER_SLOT)


def _task(name: str, level: int, work: Callable[[Any], _Batches], batches: _Batches) -> _Batches:
    from pyspark import TaskContext

    task = TaskContext.get()
    assert task
    return logged(name, level, partial(reporting, work), task.partitionId(), batches)


def _load(serializer: Any, schema: pa.Schema, batches: _Batches) -> _Batches:
    shares = [share for batch in batches for data in batch[0].to_pylist() for share in serializer.loads(data)]
    parts: list[Part] = [part for share in shares for part in pickle.loads(share)]
    for part in parts:
        if len(table := part.load().cast(schema)):
            yield from table.to_batches(max(1, len(table) * _BATCH_BYTES // max(1, table.nbytes)))


def _consume(schema: pa.Schema, work: Callable[[Iterator[pa.Table]], Iterable[Any]], batches: _Batches) -> _Batches:
    from pyspark import cloudpickle

    for result in work(pa.table(batch).cast(schema) for batch in batches):
        yield pa.record_batch([[cloudpickle.dumps(result)]], _RESULTS)
