"""Spark SQL gives what DuckDB gives, for every query of the jobs.

`make test-cluster` runs this on Spark 4.1, and `make test-yarn` again on 3.5.
"""

import gzip
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks import scaling
from tests.jobs.test_dedup import PLAIN, sites
from tests.support.crawling import InlineEngine, Stored, run_crawl
from tests.support.datasets import dataset, rows_of
from tests.support.made_up_items import groups_in, products, with_items
from warcmill.cli.demo import LoopbackWeb
from warcmill.config import sources
from warcmill.crawldb.crawl import Crawl
from warcmill.items.state import Extracted
from warcmill.jobs.dedup import dedup
from warcmill.jobs.driver import Driver
from warcmill.jobs.export import export
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.grouping import regrouped
from warcmill.jobs.output import Output
from warcmill.jobs.rank import rank
from warcmill.jobs.rank.graph import Graph
from warcmill.spark.spark_engine import SparkEngine
from warcmill.spark.sql import Sql
from warcmill.storage import open_store

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("spark sql"), pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def engines():
    with pytest.MonkeyPatch.context() as patch, SparkEngine(sources.build({"spark.master": "local[1]"})) as engine:
        patch.setattr(Sql, "_fits_one_task", lambda *_: False)
        assert engine.has_sql
        yield InlineEngine(), engine


def drivers(engines, folder, bucket_rows):
    """Each on a copy of the crawl. The first does the whole job in one task."""
    for name, engine, rows in zip(("duckdb", "spark"), engines, (500_000, bucket_rows), strict=True):
        yield Driver(
            Crawl.open(str(shutil.copytree(folder, folder.with_name(name))), {"crawldb.bucket_rows": rows}), engine
        )


def test_dedup(engines, tmp_path):
    with LoopbackWeb(sites()) as web:
        run_crawl(tmp_path / "crawl", web, PLAIN)
    ours, sparks = (Stored(driver.crawl.store, dedup(driver)) for driver in drivers(engines, tmp_path / "crawl", 100))
    assert all(ours.report["kinds"].values())
    assert sparks.report == ours.report
    assert sparks.rows("urls") == ours.rows("urls")
    assert sparks.rows("verdicts") == ours.rows("verdicts")


def test_export(engines, tmp_path):
    def exported(driver):
        output = Output(open_store(f"{driver.crawl.store.location}-corpus"), "parquet")
        card = export(driver, output, Selection(duplicates=False))
        return card["dropped"], card["domains"], pq.read_table(output.store.local_path("data")).sort_by("url")

    scaling.build_for_export(120, tmp_path / "crawl")
    ours, sparks = map(exported, drivers(engines, tmp_path / "crawl", 100))
    assert ours[0] == {"duplicate_text": 71}
    assert sparks == ours


def test_rank(engines, tmp_path):
    """The graphs are built on Spark, but are small enough to be scored in one task."""

    def ranked(driver):
        report = rank(driver)
        folder = driver.crawl.store.local_path("projects/hyperlinkgraph/main")
        texts = {file.name: gzip.decompress(file.read_bytes()) for file in folder.glob("domain/*s.txt.gz")}
        ranks = {url: row["rank"] for url, row in Stored(driver.crawl.store).urls().items()}
        return report | {"output": None}, texts, pq.read_table(folder / "page/edges").to_pylist(), ranks

    scaling.build_for_rank(200, tmp_path / "crawl")
    ours, sparks = map(ranked, drivers(engines, tmp_path / "crawl", 400))
    assert sparks[:3] == ours[:3]
    assert sparks[3] == pytest.approx(ours[3])


def test_passes_over_a_graph_of_several_slices(engines, tmp_path):
    def passes(graph):
        (ids, rows), _ = graph.each(lambda ids: ([ids * 1.0, np.column_stack([ids, -ids]).astype(np.uint8)], 0))
        [largest], _ = graph.each(
            lambda _, rows: ([rows.sum(axis=1, dtype=float)], 0), graph.over_outlinks(rows, np.maximum)
        )
        return {"sums": graph.over_inlinks(ids, np.add), "largest": largest}

    pairs = np.random.default_rng(1).integers(0, 250, (2, 2000))
    pairs[1, ::2] = 7
    edges = dataset(pa.table(list(pairs), ["source", "target"]))
    ours, sparks = (
        rows_of(Graph.build(Sql(open_store(str(tmp_path)), "work", 100, engine), 250, edges).compute("passes", passes))
        for engine in engines
    )
    assert ours[7]["sums"] == sum(set(pairs[0, pairs[1] == 7]) - {7})
    assert sparks == ours


def test_grouping(engines, tmp_path):
    def grouped(driver):
        store = driver.crawl.store
        first = regrouped(replace(driver, engine=engines[0]), with_items(store, Extracted(), products(range(9), "ab")))
        return groups_in(store, regrouped(driver, with_items(store, first, products([1, 10], "cd"))))

    Crawl.open(str(tmp_path / "crawl"), create=True).save_settings()
    ours, sparks = map(grouped, drivers(engines, tmp_path / "crawl", 100))
    assert {("d/1", "a/1"), ("d/10", "c/10"), ("b/5", "a/5")} <= set(ours)
    assert sparks == ours


def test_a_spark_that_cannot_exchange_batches_runs_each_query_in_one_task(engines, tmp_path, monkeypatch):
    monkeypatch.setattr("warcmill.spark.spark_engine.obstacle", lambda _: "Java 25")
    context, warnings = engines[1].spread("context", iter, [0]).context, []
    with SparkEngine(sources.build({}), warn=warnings.append, spark=context) as engine:
        sql, numbers = Sql(open_store(str(tmp_path)), "work", 10, engine), dataset(pa.table({"n": [1, 2]}))
        found = sql.select("only DuckDB knows this", "SELECT list_sum(list(n))::INT AS n FROM numbers", numbers=numbers)
    assert rows_of(found) == [{"n": 3}]
    assert ["on Java 25, so each join runs in a single task" in warning for warning in warnings] == [True]
