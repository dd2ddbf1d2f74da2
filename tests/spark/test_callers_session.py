"""A stock Spark session of the user's own: it reads all that we write, and runs a crawl.

`make test-cluster` runs this on Spark 4.1, and `make test-yarn` again on 3.5.
"""

import json
import re
import shutil
import tempfile
from collections import defaultdict
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest
from pyspark.sql import SparkSession

import warcmill
from tests.formats.stored_crawl import FOLDER, sites
from tests.support.commands import ROOT
from tests.support.crawling import loopback_choices, loopback_flags
from tests.support.inline_cli import command_line
from tests.support.moto_server import copy_on_s3
from tests.support.spark_cluster import LIGHT_JVM
from tests.support.webs import assert_whole, tree_site, tree_urls
from warcmill import memory
from warcmill.cli.demo import LoopbackWeb, html, static_site
from warcmill.config import sources
from warcmill.crawldb.crawl import Crawl as StoredCrawl
from warcmill.crawldb.parquet import write_table
from warcmill.crawldb.schemas import PAGES, URLS
from warcmill.jobs.compact import Compactor
from warcmill.jobs.driver import Driver
from warcmill.reports.tables import SCHEMAS
from warcmill.spark.engine import InlineEngine
from warcmill.spark.java import NEWEST_FOR_HADOOP, find_java, java_home
from warcmill.spark.spark_engine import SparkEngine
from warcmill.storage import open_store

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("one session"), pytest.mark.timeout(900)]

TABLES = [name for name in SCHEMAS if name != "items"]
S3A = ROOT / ".tools/s3a" if pyspark.__version__.startswith("3.5") else None
PRODUCT = {"@type": "Product", "name": "Teapot", "gtin13": "4006381333931", "offers": {"price": "12.50"}}
# The tasks see different pages, and so would give the columns different types.
JOB = """
import datetime, decimal
def process(record):
    yield record.url, 0.5 if "news" in record.url else 1
    if "news" not in record.url:
        yield {"url": record.url, "size": 1, "note": None, "never": None, "tags": [], "more": {"a": 1}}
    else:
        yield {"url": record.url, "size": 1.5, "note": "x", "tags": ["a"], "more": {"b": "c"}, "body": record.body,
               "day": datetime.date(2027, 1, 31), "time": record.time, "price": decimal.Decimal("1.25")}
"""


@pytest.fixture(scope="module")
def spark():
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as scratch:
        patch.setenv("JAVA_HOME", str(java_home(find_java(NEWEST_FOR_HADOOP), Path(scratch))))
        patch.delenv("SPARK_HOME", raising=False)
        properties = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.session.timeZone": "Asia/Tokyo",
            "spark.sql.warehouse.dir": scratch,
            "spark.default.parallelism": "50",
            "spark.driver.extraJavaOptions": LIGHT_JVM,
        } | ({"spark.driver.extraClassPath": f"{S3A}/*"} if S3A else {})
        with SparkSession.builder.master("local[2]").config(map=properties).getOrCreate() as session:
            yield session


@pytest.fixture
def old_crawl(tmp_path):
    """Its folder's name means something else to Hadoop's globs."""
    shutil.unpack_archive(FOLDER / "format-1.tar.xz", tmp_path / "a [b] {c} 100%")
    return tmp_path / "a [b] {c} 100%/crawl"


@pytest.fixture
def new_crawl(tmp_path, capsys, monkeypatch):
    """Every stage has run on it, and a segment waits for its fetch."""
    command = command_line(capsys, folder := tmp_path / "crawl")
    monkeypatch.setattr("warcmill.spark.engine.InlineEngine", partial(InlineEngine, slots=4))  # for several files
    markup = f'<script type="application/ld+json">{json.dumps(PRODUCT)}</script>'
    shops = {f"{name}-shop.test": static_site({"/": html(f"<title>{name}</title>{markup}")}) for name in ("a", "b")}
    (tmp_path / "job.py").write_text(JOB)
    with LoopbackWeb(sites("10.00") | shops) as web:
        seeds = [web.url(host) for host in ("news.test", "shop.test", *shops)]
        for words in (
            [
                "crawl",
                *seeds,
                "--delay=0",
                "--set=focus.keywords=tide",
                "--set=generate.partitions=4",
                *loopback_flags(web),
            ],
            ["rank"],
            ["extract"],
            ["export", tmp_path / "corpus"],
            ["export", "--items", tmp_path / "items.parquet"],
            ["run", tmp_path / "job.py", "--out", tmp_path / "results"],
            ["inject", web.url("late.test")],
            ["generate"],
        ):
            result = command(*words)
            assert result.status == 0, result.err
    return folder


def plain(value):
    match value:
        case pyspark.Row():
            return plain(value.asDict())
        case dict():
            return {name: plain(item) for name, item in value.items()}
        case list():
            return list(map(plain, value))
        case bytearray():
            return bytes(value)
        case Decimal():
            return value.normalize()
    return value


def assert_same(frame, tables):
    """pyspark gives a time that has a zone as this machine's local time."""
    zoned = [name for name, kind in frame.dtypes if kind == "timestamp"]
    theirs = [plain(row) | {name: row[name] and row[name].astimezone(UTC) for name in zoned} for row in frame.collect()]
    ours = [plain(row) for table in tables for row in table.to_pylist()]
    ours = [row | {name: row[name] and row[name].astimezone(UTC) for name in zoned} for row in ours]
    for their_row, our_row in zip(sorted(theirs, key=repr), sorted(ours, key=repr), strict=True):
        assert their_row == our_row


def test_stock_spark_reads_every_kind_of_file(spark, new_crawl, tmp_path):
    kinds = defaultdict(list)
    for file in tmp_path.rglob("*.parquet"):
        is_one_of_many = re.search(r"part-|fetch-|/(crawldb|items)/", str(file.relative_to(tmp_path)))
        kinds[re.sub(r"\d[\d.]*", "", str((file.parent if is_one_of_many else file).relative_to(tmp_path)))].append(
            file
        )
    filled = {kind for kind, files in kinds.items() if any(pq.read_metadata(file).num_rows for file in files)}
    expected = """crawldb/urls crawldb/hosts crawldb/scope /requests /outcomes /pages /links /sightings segments//hosts
        urls.parquet hosts.parquet items/items items/visits items/groups subset=warc subset=robotstxt page/vertices
        page/edges host-scores.parquet domain-scores.parquet corpus/data items.parquet results/data results/counts"""
    assert [end for end in expected.split() if not any(kind.endswith(end) for kind in filled)] == [], filled
    assert len(kinds["results/data"]) > 1
    for files in kinds.values():
        assert_same(spark.read.parquet(*map(str, files)), [pq.ParquetFile(file).read() for file in files])


def test_stock_spark_reads_files_of_many_batches(spark, tmp_path):
    """Spark reads 4,096 rows at a time, and a decoder may lose its place from one batch or one null to the next."""
    store, numbers = open_store(str(tmp_path)), range(5000)
    for spec in URLS, PAGES:
        columns = {}
        for field in spec.schema:
            is_text = field.type in (pa.string(), pa.binary())
            values = [None if n % 7 == 3 else f"{n:x}" * (n % 5) if is_text else n % 100 for n in numbers]
            columns[field.name] = pa.array(values).cast(field.type)
        write_table(store, f"{spec.name}.parquet", table := pa.table(columns))
        assert_same(spark.read.parquet(store.url(f"{spec.name}.parquet")), [table])


def test_a_dataframe_is_the_current_version_of_a_table(spark, new_crawl):
    crawl = warcmill.Crawl(new_crawl)
    for name in TABLES:
        assert_same(frame := crawl.dataframe(spark, name), [crawl.sql(f"FROM {name}")])
        assert frame.columns == SCHEMAS[name].names
    urls = crawl.dataframe(spark, "urls")
    assert 0 < len(urls.inputFiles()) < len(list(new_crawl.glob("crawldb/urls/*")))
    assert urls.where("rank > 0 AND topic > 0").count() > 0
    assert isinstance(urls.first().first_seen, datetime)


def test_a_dataframe_holds_the_files_of_the_last_release_beside_new_ones(spark, old_crawl):
    crawl = warcmill.Crawl(old_crawl)
    for name in TABLES:
        assert_same(crawl.dataframe(spark, name), [crawl.sql(f"FROM {name}")])
    assert crawl.dataframe(spark, "urls").where("rank > 0").count() > 0
    with LoopbackWeb({"new.test": tree_site(2)}) as web:
        warcmill.crawl(web.seeds, old_crawl, loopback_choices(web) | {"rounds": 2}, spark=spark)
    assert_same(pages := crawl.dataframe(spark, "pages"), [crawl.sql("FROM pages")])
    assert pages.inputFiles()


def test_spark_compacts_the_logs_of_the_last_release_and_reads_them(spark, old_crawl, monkeypatch):
    crawl = warcmill.Crawl(old_crawl)
    before = {name: crawl.sql(f"FROM {name}") for name in ("pages", "links")}
    monkeypatch.setattr("warcmill.jobs.compact._FEW_FILES", 0)
    monkeypatch.setattr("warcmill.jobs.compact.MIN_RECEIPTS", 1)
    stored = StoredCrawl.open(str(old_crawl))
    with SparkEngine(stored.settings, stored.store, spark=spark) as engine:
        driver = Driver(stored, engine)
        driver.db.commit(lambda head: Compactor(driver)(head.successor("updatedb", {})))
    for name, rows in before.items():
        assert_same(frame := crawl.dataframe(spark, name), [rows])
        assert any("/crawldb/logs/" in file for file in frame.inputFiles())


def test_a_dataframe_of_a_crawl_on_s3_needs_no_connector(spark, old_crawl, monkeypatch):
    with copy_on_s3(old_crawl, "tables", monkeypatch):
        crawl = warcmill.Crawl("s3://tables/c")
        for name in "urls", "hosts", "links":
            assert_same(crawl.dataframe(spark, name), [crawl.sql(f"FROM {name}")])


@pytest.mark.skipif(S3A is None, reason="`make test-yarn` runs it, with the small S3A of Spark 3.5")
def test_a_dataframe_uses_the_sessions_connector_where_it_leads_to_the_crawl(spark, old_crawl, monkeypatch):
    with copy_on_s3(old_crawl, "direct", monkeypatch) as s3:
        session, crawl = spark.newSession(), warcmill.Crawl("s3://direct/c")
        session.conf.set("fs.s3a.endpoint", s3.meta.endpoint_url)
        session.conf.set("fs.s3a.path.style.access", "true")
        assert_same(links := crawl.dataframe(session, "links"), [crawl.sql("FROM links")])
        assert {file.partition("/c/")[0] for file in links.inputFiles()} == {"s3a://direct"}


def test_what_is_no_table_or_no_session_is_refused(spark, old_crawl):
    crawl = warcmill.Crawl(old_crawl)
    for arguments, words in ((spark, "url"), "The tables are urls"), ((spark, "items"), "export"), ((1, "urls"), "int"):
        with pytest.raises(warcmill.UsageError, match=words):
            crawl.dataframe(*arguments)


def test_a_crawl_leaves_the_session_as_it_was(spark, tmp_path):
    context = spark.sparkContext
    context.setJobDescription("mine")
    before = dict(context.environment), context.pythonExec, context.getConf().getAll()
    with LoopbackWeb({"a.test": tree_site(5), "b.test": tree_site(5)}) as web:
        crawl = warcmill.crawl(web.seeds, tmp_path / "crawl", loopback_choices(web), spark=spark)
        for given, words in (None, "Pass it as spark="), ("local", "Give a SparkSession"):
            with pytest.raises(warcmill.UsageError, match=words):
                warcmill.crawl(web.seeds, tmp_path / "other", loopback_choices(web), spark=given)
        with pytest.raises(warcmill.UsageError, match="cannot change a running session"):
            warcmill.crawl(web.seeds, tmp_path / "other", {"spark.master": "yarn"}, spark=spark)
        (tmp_path / "blocked").mkdir()
        (tmp_path / "blocked/crawl-data").write_text("a file where the fetch task needs a folder")
        with pytest.raises(warcmill.WarcmillError, match="crawl-data"):
            warcmill.crawl(web.seeds, tmp_path / "blocked", loopback_choices(web), spark=spark)
    assert_whole(open_store(str(tmp_path / "crawl")), tree_urls(web, 5))
    assert (context.environment, context.pythonExec, context.getConf().getAll()) == before
    assert (context.getLocalProperty("spark.job.description"), list(context.getJobTags())) == ("mine", [])
    assert crawl.dataframe(spark, "urls").where("state = 'fetched'").count() == 10


@pytest.mark.parametrize(("chosen", "budget"), [(None, memory.local_task_memory(2)), ("600MiB", 600 * memory.MIB)])
def test_tasks_get_their_budget_and_as_many_slots_as_there_are(spark, chosen, budget):
    with SparkEngine(sources.build({"spark.task_memory": chosen}), spark=spark.sparkContext) as engine:
        assert engine.map("ask", lambda _: memory.task_memory(), [0]) == [budget]
        assert engine.slots == 2
