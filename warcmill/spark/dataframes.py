"""A crawl's table as a DataFrame of the caller's Spark session."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial, reduce
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq

from warcmill.config.settings import SparkSettings
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import conform, read_batches
from warcmill.errors import UsageError
from warcmill.spark.home import release_line
from warcmill.spark.spark_engine import SparkEngine
from warcmill.spark.spark_sql import columns_in_sql, type_in_sql
from warcmill.storage import Store
from warcmill.storage.concurrent import concurrently
from warcmill.storage.damage import reading

_SEGMENT = "segment"
_BATCH_ROWS = 5000


def load_table(spark: Any, crawl: Crawl, schema: pa.Schema, files: Mapping[str, str | None]) -> Any:
    """Loads files as a DataFrame. `files` gives each key's segment, if the file does not name that itself.

    Spark reads the files itself where it can. The others go through Python tasks, which is several times slower.
    """
    if not hasattr(spark, "createDataFrame"):
        raise UsageError(f"spark is a {type(spark).__name__}. Give a SparkSession.")
    root = _root_for_spark(spark, crawl)
    readable = _readable_by_spark(spark.version, crawl.store, schema, list(files)) if root else set()
    parts = []
    if paths := [re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", f"{root}/{key}") for key in files if key in readable]:
        parts.append(_read_by_spark(spark, schema, paths))
    if others := [(key, segment) for key, segment in files.items() if key not in readable]:
        engine = SparkEngine(crawl.settings.model_copy(update={"spark": SparkSettings()}), spark=spark)
        rows = engine.spread("read table", partial(_rows, crawl.store, schema), others)
        parts.append(spark.createDataFrame(rows, columns_in_sql(schema), verifySchema=False))
    if not parts:
        return spark.range(0).selectExpr(*(f"CAST(NULL AS {type_in_sql(one.type)}) AS `{one.name}`" for one in schema))
    return reduce(lambda first, second: first.union(second), parts)


def _read_by_spark(spark: Any, schema: pa.Schema, paths: list[str]) -> Any:
    """The files of a compacted log name each row's segment. The others lie at segments/SEGMENT/TABLE/FILE."""
    table = spark.read.schema(columns_in_sql(schema)).parquet(*paths)
    if _SEGMENT not in schema.names:
        return table
    segment = f"coalesce({_SEGMENT}, element_at(split(_metadata.file_path, '/'), -3)) AS {_SEGMENT}"
    return table.selectExpr(*(segment if name == _SEGMENT else f"`{name}`" for name in schema.names))


def _rows(store: Store, schema: pa.Schema, files: Iterable[tuple[str, str | None]]) -> Iterator[tuple[Any, ...]]:
    for key, segment in files:
        for batch in read_batches(store, key, _BATCH_ROWS):
            table = pa.table(batch.append_column(_SEGMENT, pa.repeat(segment, len(batch))) if segment else batch)
            yield from zip(*conform(table, schema).to_pydict().values(), strict=True)


def _root_for_spark(spark: Any, crawl: Crawl) -> str | None:
    """The crawl's location as Hadoop takes it. None if the session has no connector that leads to its S3 server."""
    if folder := crawl.store.local_path(""):
        return f"file://{folder}"
    from py4j.protocol import Py4JJavaError

    # Private names: PySpark has no public way to read the Hadoop configuration or to look for a connector.
    if getattr(spark, "_jsc", None) is None:  # Spark Connect, whose server cannot be asked
        return crawl.store.location
    hadoop = spark._jsparkSession.sessionState().newHadoopConf()
    ours = crawl.settings.s3.endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if _server(ours) != _server(hadoop.get("fs.s3a.endpoint")):
        return None
    for scheme in "s3", "s3a":
        try:
            getattr(spark._jvm, "org.apache.hadoop.fs.FileSystem").getFileSystemClass(scheme, hadoop)
        except Py4JJavaError:
            continue
        return f"{scheme}://{crawl.store.location.partition('://')[2]}"
    return None


def _server(endpoint: str | None) -> str:
    """Empty for AWS, which has many names."""
    server = urlsplit(f"//{(endpoint or '').rpartition('://')[2]}").netloc
    return "" if server.endswith(".amazonaws.com") else server


def _readable_by_spark(version: str, store: Store, schema: pa.Schema, keys: list[str]) -> set[str]:
    """warcmill used to write one encoding that Spark cannot decode, and one that Spark 3 decodes wrongly."""
    unreadable = {"BYTE_STREAM_SPLIT"} | ({"DELTA_LENGTH_BYTE_ARRAY"} if release_line(version) < (4,) else set())

    def is_readable(key: str) -> bool:
        with reading(store, key, "Parquet"), store.open(key) as stream:
            footer = pq.read_metadata(stream)
        columns = map(footer.row_group(0).column, range(footer.num_columns)) if footer.num_row_groups else ()
        return all(unreadable.isdisjoint(column.encodings) for column in columns)

    if not {"rank", "topic", "digest"} & set(schema.names):  # only these tables had either
        return set(keys)
    return {key for key, readable in zip(keys, concurrently(store, is_readable, keys), strict=True) if readable}
