"""export: the CrawlDB's pages as a corpus of text, with a data card."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from warcmill.crawldb import optouts
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.crawl import write_json
from warcmill.crawldb.pins import pinned
from warcmill.jobs.dedup import repeated_texts
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.export.card import LISTED, as_markdown, make_card
from warcmill.jobs.export.documents import DOMAINS, SIGNATURES, Counts, Export, Written
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.output import Output
from warcmill.parse.main_text import check_thorough
from warcmill.spark.datasets import Dataset, Part, whole_groups
from warcmill.spark.engine import Engine
from warcmill.spark.sql import Keep, Sql, open_sql

log = logging.getLogger(__name__)

_PART_PAGES = 20_000


def export(driver: Driver, output: Output, selection: Selection, *, overwrite: bool = False) -> Report:
    """Writes the selected pages to `output`, and returns the data card."""
    crawl = driver.crawl
    if selection.text == "thorough":
        check_thorough()
    output.claim(overwrite=overwrite)
    driver.start("export")
    if selection.for_ai_training and not crawl.settings.reads_tdmrep:
        driver.watcher.warning("This crawl does not read tdmrep.json. To honour it, crawl with discovery.tdmrep=true.")
    with pinned(crawl.store) as pin:
        head = driver.read(pin)
        parts = max(driver.engine.slots, min(head.pages, head.rows("urls")) // _PART_PAGES)
        hosts = head.tables["hosts"] if selection.for_ai_training else []
        work = Export(crawl, selection, output, optouts.hosts(crawl.store), parts, hosts)
        with open_sql(crawl.store, pin.folder, crawl.settings.crawldb.bucket_rows, driver.engine) as sql:
            write = _write_all if selection.duplicates else _write_distinct
            counts = _total(sql, write(driver.engine, sql, work, head.tables["urls"]))
    card = make_card(work, head.version, counts)
    write_json(output.store, "card.json", card)
    output.store.write("README.md", as_markdown(card).encode())
    output.complete()
    log.info("export finished")
    return {"output": output.store.location, **card}


def _write_all(engine: Engine, sql: Sql, work: Export, buckets: Sequence[Bucket]) -> list[Written]:
    return list(engine.shuffle("export", buckets, work.choose, partial(work.write, sql.keep), work.parts).values())


def _write_distinct(engine: Engine, sql: Sql, work: Export, buckets: Sequence[Bucket]) -> list[Written]:
    """dedup compares whole pages, so it keeps an article that comes again under other menus. This compares texts."""
    staged = engine.shuffle("export", buckets, work.choose, partial(work.stage, sql.folder), work.parts).values()
    results = [Written(counts) for _, _, counts in staged]
    if (texts := Dataset(SIGNATURES, [signatures for _, signatures, _ in staged])).rows:
        repeated = sql.start("export: compare", texts.rows, partial(_repeated_by_part, texts, sql.keep))
        tasks = [(part, repeated.get(part.part)) for part, signatures, _ in staged if signatures.rows]
        results += engine.map("export: write", partial(work.publish_staged, sql.keep), tasks)
    return results


def _repeated_by_part(texts: Dataset, keep: Keep, sql: Sql) -> dict[int, Part]:
    """For each staged part, the `number`s of its documents that are to be left out."""

    def store_numbers(tables: Iterator[pa.Table]) -> Iterator[tuple[int, Part]]:
        for table in whole_groups("part", tables):
            parts, starts = np.unique(table["part"].to_numpy(), return_index=True)
            for part, numbers in zip(parts.tolist(), np.split(table["number"].to_numpy(), starts[1:]), strict=True):
                yield part, keep(pa.table({"number": numbers}))

    text, marks = "SELECT part, number FROM texts SEMI JOIN marks USING (url)", repeated_texts(sql, texts)
    return dict(sql.run("export: repeated", text, store_numbers, by=["part"], texts=texts, marks=marks))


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
