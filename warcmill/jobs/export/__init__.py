"""export: the CrawlDB's pages as a corpus of text, with a data card."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial

import pyarrow as pa

from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import write_json
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import read_table
from warcmill.crawldb.pins import pinned
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.export.card import LISTED, as_markdown, make_card
from warcmill.jobs.export.columns import columns_of
from warcmill.jobs.export.comparison import hashes_at, write_compared
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.export.since import baseline
from warcmill.jobs.export.tasks import DOMAINS, URL_COLUMNS, Counts, Export, Written
from warcmill.jobs.export.tokens import TokenCounter
from warcmill.jobs.output import Output
from warcmill.parse.main_text import check_thorough
from warcmill.spark.datasets import ROW_BYTES, Dataset, Part
from warcmill.spark.engine import Engine
from warcmill.spark.sql import Sql, open_sql

log = logging.getLogger(__name__)

_PART_PAGES = 20_000


def export(driver: Driver, output: Output, selection: Selection, *, overwrite: bool = False) -> Report:
    """Writes the selected pages to `output`, and returns the data card."""
    count_tokens = check_extras(selection)
    earlier = baseline(selection, output, driver.crawl.settings.s3.endpoint)
    output.claim(overwrite=overwrite)
    with exporting(driver) as (sql, head):
        card = write_corpus(driver, sql, head, selection, output, count_tokens, earlier)
    write_json(output.store, "card.json", card)
    output.store.write("README.md", as_markdown(card, columns_of(selection)).encode())
    output.complete()
    return {"output": output.store.location, **card}


def check_extras(selection: Selection) -> TokenCounter | None:
    """Refuses a selection whose libraries are missing, and loads its tokenizer."""
    if selection.text == "thorough":
        check_thorough()
    return TokenCounter.load(selection.tokenizer) if selection.tokenizer else None


@contextmanager
def exporting(driver: Driver) -> Iterator[tuple[Sql, Manifest]]:
    """The version to export, and a place for queries and scratch files."""
    crawl = driver.crawl
    driver.start("export")
    with (
        pinned(crawl.store) as pin,
        open_sql(crawl.store, pin.folder, crawl.settings.crawldb.bucket_rows, driver.engine) as sql,
    ):
        yield sql, driver.read(pin)
    log.info("export finished")


def write_corpus(
    driver: Driver,
    sql: Sql,
    head: Manifest,
    selection: Selection,
    output: Output,
    count_tokens: TokenCounter | None,
    earlier: Dataset | datetime | None,
    hashed_too: Sequence[str] = (),
) -> Report:
    """Writes the documents, or those that differ from `earlier`, and returns their data card."""
    crawl = driver.crawl
    if selection.for_ai_training and not crawl.settings.reads_tdmrep:
        driver.watcher.warning("This crawl does not read tdmrep.json. To honour it, crawl with discovery.tdmrep=true.")
    parts = max(driver.engine.slots, min(head.pages, head.rows("urls")) // _PART_PAGES)
    hosts = head.tables["hosts"] if selection.for_ai_training else []
    work = Export(crawl, selection, output, optouts.hosts(crawl.store), parts, hosts, count_tokens, hashed_too)
    return make_card(work, head.version, _total(sql, _write(driver.engine, sql, work, head, earlier)))


def _write(engine: Engine, sql: Sql, work: Export, head: Manifest, earlier: Dataset | datetime | None) -> list[Written]:
    urls = [
        Part(partial(read_table, sql.store, bucket.file, URL_COLUMNS), bucket.rows, bucket.rows * ROW_BYTES)
        for bucket in head.tables["urls"]
    ]
    if isinstance(earlier, datetime):
        earlier = hashes_at(engine, sql, work, head, earlier)
    if earlier or not work.selection.duplicates:
        return write_compared(engine, sql, work, urls, earlier)
    return list(engine.shuffle("export", urls, work.choose, partial(work.write, sql.keep), work.parts).values())


def _total(sql: Sql, results: Sequence[Written]) -> Counts:
    """The tasks' counts, with only the commonest of the domains, which are too many for the driver."""
    counts: Counts = Counter()
    for result in results:
        counts.update(result.counts)
    domains = Dataset(DOMAINS, [result.domains for result in results if result.domains])
    text = f"""
        SELECT domain, CAST(sum(documents) AS BIGINT) AS total FROM domains
        GROUP BY domain ORDER BY total DESC, domain LIMIT {LISTED}
    """
    for rows in sql.run("export: domains", text, partial(map, pa.Table.to_pylist), domains=domains):
        counts.update({("domain", row["domain"]): row["total"] for row in rows})
    return counts
