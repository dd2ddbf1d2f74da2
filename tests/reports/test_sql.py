import csv
import glob
import io
import re
from pathlib import Path

import duckdb
import pytest

from tests.support.moto_server import copy_on_s3
from tests.support.reporting import json_of, warcmill
from warcmill import Crawl
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.schemas import CRAWLDB_TABLES, SEGMENT_TABLES
from warcmill.crawldb.segments import SEGMENTS, load_receipts
from warcmill.reports.tables import SCHEMAS, plain
from warcmill.storage import open_store

CONTRACT = Path(__file__).parents[2] / "crawldb"
HOSTILE = "SELECT title, -1 AS number FROM pages WHERE url LIKE '%/hostile'"


def test_logs_carry_their_segment(crawled):
    rows = json_of("sql", "SELECT DISTINCT segment FROM requests ORDER BY 1", "--dir", crawled.folder)
    assert [row["segment"] for row in rows] == sorted(path.name for path in (crawled.folder / "segments").iterdir())


def test_every_value_is_valid_json(crawled):
    query = "SELECT 'nan'::DOUBLE AS a, 'A'::BLOB AS a, 1.5 AS c, TIMESTAMP '2027-01-02 03:04:05' AS d, sum(1) AS e"
    expected = {"a": None, "a_2": "41", "c": 1.5, "d": "2027-01-02T03:04:05.000Z", "e": 1}
    assert json_of("sql", query, "--dir", crawled.folder) == [expected]
    assert json_of("sql", "FROM urls WHERE false", "--dir", crawled.folder) == []


@pytest.mark.parametrize(
    "query",
    [
        "SELECT epoch_ms(next_fetch), epoch_us(first_seen), epoch_ns(last_fetch) FROM urls",
        "SELECT epoch_ms(file.fetched) FROM (SELECT unnest(robots) AS file FROM hosts)",
        "SELECT epoch_ms(started) FROM requests WHERE started > now() - INTERVAL 1 DAY",
        "SELECT column_name, column_type FROM (DESCRIBE urls)",
        "SELECT column_name, column_type FROM (DESCRIBE hosts)",
        "SELECT sum(simhash), sum(depth) FROM urls",
        "PIVOT urls ON state USING count(*) GROUP BY host",
    ],
)
def test_the_answer_is_what_duckdb_gives_from_the_files(crawled, query):
    store = open_store(str(crawled.folder))
    keys = {name: [bucket.file for bucket in CrawlDb(store).head().tables[name]] for name in ("urls", "hosts")}
    keys["requests"] = [
        file.key for receipt in load_receipts(store, *store.folders(SEGMENTS)) for file in receipt.files("requests")
    ]
    with duckdb.connect() as connection:
        for name, own in keys.items():
            connection.read_parquet([glob.escape(store.url(key)) for key in own]).create_view(name)
        expected = sorted(map(repr, connection.sql(query).fetchall()))
    assert expected
    assert sorted(repr(tuple(row.values())) for row in json_of("sql", query, "--dir", crawled.folder)) == expected
    assert sorted(str(plain(list(row.values()))) for row in Crawl(crawled.folder).sql(query).to_pylist()) == sorted(
        str(list(row.values())) for row in json_of("sql", query, "--dir", crawled.folder)
    )


def test_values_that_python_or_json_lack_are_printed_as_duckdb_writes_them(crawled):
    values = {
        "'infinity'::TIMESTAMP": "infinity",
        "'-infinity'::DATE": "-infinity",
        "TIMESTAMPTZ '2027-01-02 03:04:05+01'": "2027-01-02T02:04:05.000Z",
        "TIMESTAMP_NS '2027-01-02 03:04:05.123456789'": "2027-01-02T03:04:05.123Z",
        "INTERVAL 90 MINUTE": "01:30:00",
        "'101'::BIT": "101",
        "2::BIGNUM": "2",
    }
    (row,) = json_of("sql", f"SELECT {', '.join(f'{value} AS a' for value in values)}", "--dir", crawled.folder)
    assert list(row.values()) == list(values.values())


def test_rows_with_times_keep_their_order(crawled):
    query = "SELECT to_timestamp(hash(n) % 1000000000) AS time FROM range(30000) t(n) ORDER BY time DESC;"
    times = [row["time"] for row in json_of("sql", query, "--dir", crawled.folder)]
    assert times == sorted(times, reverse=True) and len(times) == 30000
    query = "PIVOT urls ON state USING max(last_fetch) GROUP BY host ORDER BY host;"
    hosts = [row["host"] for row in json_of("sql", query, "--dir", crawled.folder)]
    assert hosts == sorted(hosts) != []


@pytest.mark.parametrize("query", ["SHOW TABLES", "FROM information_schema.tables WHERE table_name <> 'urls'"])
def test_the_catalogue_has_every_table(crawled, query):
    count = len(SCHEMAS) - ("urls" in query)
    assert len(json_of("sql", query, "--dir", crawled.folder)) == len(Crawl(crawled.folder).sql(query)) == count


def test_crawled_text_stays_text(crawled):
    table = warcmill("sql", HOSTILE, "--dir", crawled.folder).out
    assert "[bold]" in table
    assert table.replace("\n", "").isprintable()
    _, (title, number) = csv.reader(warcmill("sql", HOSTILE, "--csv", "--dir", crawled.folder).out.splitlines())
    assert title.startswith("'=cmd")
    assert title.isprintable()
    assert number == "-1"


@pytest.mark.parametrize(
    "query",
    [
        "SELEC 1",
        "",
        "FROM nothing",
        "SELECT url::INT FROM urls",
        "SELECT 'Parquet'::INT",
        "DROP VIEW urls",
        "CREATE TABLE wide AS PIVOT urls ON state",
        "COPY (PIVOT urls ON state) TO '{}/out.csv'",
        "COPY urls TO '{}/out.csv'",
        "EXPLAIN ANALYZE COPY urls TO '{}/out.csv'",
        "SELECT 1; SELECT 2",
        "FROM read_text('{}/*')",
    ],
)
def test_a_bad_or_writing_query_is_refused_with_the_tables_names(crawled, tmp_path, query):
    result = warcmill("sql", query.format(tmp_path), "--dir", crawled.folder)
    assert result.status == 2
    assert "urls, hosts" in result.err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("command", [["sql", "FROM urls"], ["stats"], ["explain", "shop.test"], ["audit", "shop.test"]])
def test_a_damaged_table_is_a_failure_in_words(copy, command):
    for file in (copy / "crawldb").rglob("*.parquet"):
        file.write_bytes(b"damaged")
    result = warcmill(*command, "--dir", copy)
    assert result.status == 1
    assert "warcmill db repair" in result.err and ".parquet" in result.err


@pytest.mark.parametrize("file", sorted(CONTRACT.glob("*.sql")), ids=lambda file: file.name)
def test_the_published_queries_run(crawled, file, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(file.read_bytes())))
    assert json_of("sql", "-", "--dir", crawled.folder)


def test_the_contract_describes_every_column(crawled):
    sections = dict(re.findall(r"^### (\w+)\n(.*?)(?=^#|\Z)", (CONTRACT / "README.md").read_text(), re.M | re.S))
    described = {
        name: {column for cell in re.findall(r"^\| (`.*?) \|", text, re.M) for column in re.findall(r"`(\w+)`", cell)}
        for name, text in sections.items()
    }
    tables = json_of("sql", "--tables", "--dir", crawled.folder)
    assert list(tables) == list(SCHEMAS)
    for name, spec in (SEGMENT_TABLES | CRAWLDB_TABLES).items():
        assert described[name] == set(spec.schema.names), f"crawldb/README.md, under {name}"


def test_s3_gives_the_same_answers(crawled, monkeypatch):
    with copy_on_s3(crawled.folder, "reports", monkeypatch):
        for command in ["stats"], ["validate"], ["audit", "shop.test"], ["explain", crawled.web.url("shop.test", "/2")]:
            on_s3, in_folder = (json_of(*command, "--dir", place) for place in ("s3://reports/c", crawled.folder))
            assert on_s3.pop("priority", 0) == pytest.approx(in_folder.pop("priority", 0), rel=0.01)  # it ages
            assert on_s3 == in_folder
