"""Spark SQL in a heap of a fixed size."""

import pyarrow as pa
import pytest

from tests.support.datasets import dataset
from warcmill.config import sources
from warcmill.errors import WarcmillError
from warcmill.memory import MIB
from warcmill.spark.spark_engine import SparkEngine
from warcmill.spark.spark_sql import Query

pytestmark = pytest.mark.slow
NUMBERS = pa.schema({"n": pa.int64()})


def engine_with(heap):
    return SparkEngine(sources.build({"spark.master": "local[1]", "spark.conf": {"spark.driver.memory": heap}}))


def numbers(engine, text, count):
    query = Query(text, {"given": dataset(pa.table({"count": [count]}))}, (), NUMBERS, 64 * MIB)
    return engine.query("numbers", query, lambda tables: [n for table in tables for n in table["n"].to_pylist()])


def spilled_bytes(engine):
    context = engine._session.context()
    context._jsc.sc().listenerBus().waitUntilEmpty()
    store, tracker = context._jsc.sc().statusStore(), context.statusTracker()
    stages = [stage for job in range(store.jobsList(None).size()) for stage in tracker.getJobInfo(job).stageIds]
    return sum(store.lastStageAttempt(stage).diskBytesSpilled() for stage in stages)


def test_a_sort_of_one_large_key_spills_before_its_pointers_need_a_huge_array():
    last_place = """
        SELECT max(place) AS n FROM (
            SELECT CAST(row_number() OVER (PARTITION BY count ORDER BY high, low) AS BIGINT) AS place FROM given
            LATERAL VIEW explode(sequence(1, count)) AS high LATERAL VIEW explode(sequence(1, 1000)) AS low
        )
    """
    with engine_with("4g") as engine:  # which would hold it all
        assert numbers(engine, last_place, 5000) == [5_000_000]
        assert spilled_bytes(engine)


def test_a_full_heap_is_named_with_its_mend():
    with pytest.raises(WarcmillError, match=r"ran out of memory.*spark\.driver\.memory"), engine_with("500m") as engine:
        numbers(engine, "SELECT explode(sequence(1, count)) AS n FROM given", 200_000_000)
