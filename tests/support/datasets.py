"""Datasets and queries that need no store."""

import pyarrow as pa

from warcmill.spark.datasets import Dataset, in_memory
from warcmill.spark.sql import Sql


def in_one_task(task_rows=500_000):
    return Sql(None, "", task_rows, None)


def dataset(*tables):
    return Dataset(tables[0].schema, list(map(in_memory, tables)))


def rows_of(found):
    return pa.concat_tables([found.schema.empty_table(), *found.tables()]).to_pylist()
