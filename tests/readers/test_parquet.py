"""pandas and DuckDB read every kind of Parquet file that warcmill writes, and get the values that pyarrow does."""

import re

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.crawling import open_driver, run_crawl
from tests.support.readers import TOOLS, output_of
from tests.support.shops import Shop
from warcmill.cli.demo import LoopbackWeb, html, links, static_site
from warcmill.jobs.export import export
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.extract import extract
from warcmill.jobs.generate import generate
from warcmill.jobs.inject import inject
from warcmill.jobs.output import Output
from warcmill.jobs.rank import rank
from warcmill.jobs.run import Input, run_job
from warcmill.jobs.run.user_code import JobFile
from warcmill.reports.items.export import export_items, items_file
from warcmill.reports.items.selection import ItemFilter
from warcmill.storage import open_store

KINDS = [
    *(f"crawldb/{table}/" for table in ("urls", "hosts", "scope", "domains", "verdicts")),
    *(f"segments/.*/{table}/" for table in ("requests", "outcomes", "pages", "links", "sightings", "hosts")),
    *(f"items/{table}/" for table in ("items", "visits", "groups")),
    *(
        "page/vertices/",
        "page/edges/",
        "host-scores",
        "domain-scores",
        "/ranks-",
        r"lists/.*\.urls",
        r"lists/.*\.hosts",
    ),
    *("cc-index/table/", "corpus/data/", "results/data/", "results/counts/", "exported-items"),
]
JOB = """
def process(record):
    yield {"url": record.url, "time": record.time, "sizes": [len(record.body)], "nothing": None}
    yield record.mime
"""
# pandas is in a Python of its own, and hands back what it has read as an Arrow file.
READ_WITH_PANDAS = """
import sys, pandas, pyarrow, pyarrow.feather
for file in sys.argv[1:]:
    frame = pandas.read_parquet(file, dtype_backend="pyarrow", partitioning=None)
    assert pandas.read_parquet(file, partitioning=None).shape == frame.shape
    pyarrow.feather.write_feather(pyarrow.Table.from_pandas(frame), file + ".pandas")
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    pages = {f"/{number}": html(f"<p>Kettle {number} " + f"boils in {number} minutes. " * 9) for number in range(25)}
    site = static_site(pages | {"/": links(*pages)})
    sites = {"a.test": Shop(), "b.test": Shop("microdata"), "c.test": site, "mirror.test": site, "late.test": site}
    choices = {"auto.dedup": True, "auto.index": True, "focus.keywords": ["kettle"]}
    with LoopbackWeb(sites) as web:
        run_crawl(folder / "crawl", web, choices, web.seeds[:-1])
        driver = open_driver(folder / "crawl", web, choices)
        extract(driver)
        rank(driver)
        inject(driver, web.seeds[-1:])
        generate(driver)
    corpus, results = (Output(open_store(str(folder / name)), "parquet") for name in ("corpus", "results"))
    export(driver, corpus, Selection())
    run_job(driver.engine, driver.crawl.settings, JobFile("job.py", JOB), Input(driver.crawl.store), results)
    export_items(
        driver.crawl, ItemFilter(), items_file(f"{folder}/exported-items.parquet", None, None, overwrite=False)
    )
    return sorted(map(str, folder.rglob("*.parquet")))


def values(file):
    return pq.ParquetFile(file).read().to_pylist()


def test_the_crawl_has_rows_of_every_kind(files):
    filled = [file for file in files if values(file)]
    assert [kind for kind in KINDS if not any(re.search(kind, file) for file in filled)] == []
    for column in "rank", "topic":
        assert any(row[column] for file in files if "crawldb/urls/" in file for row in values(file))


def test_duckdb_reads_every_file(files):
    for file in files:
        table = duckdb.read_parquet(file, hive_partitioning=False).to_arrow_table()
        assert table.to_pylist() == values(file), file


def test_pandas_reads_every_file(files):
    output_of(TOOLS / "others/bin/python", "-c", READ_WITH_PANDAS, *files)
    for file in files:
        assert pa.ipc.open_file(f"{file}.pandas").read_all().to_pylist() == values(file), file
