"""dedup: marks duplicates, and judges the hosts and URL patterns that yield nothing else."""

from collections import Counter
from functools import partial

from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.schemas import PAGES, URLS, VERDICTS
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.update.ranges import write_changes
from warcmill.jobs.dedup import changes, matching
from warcmill.jobs.dedup.near import near_marks
from warcmill.jobs.dedup.verdicts import judge
from warcmill.jobs.driver import Driver, Report, check_held, only_job
from warcmill.jobs.tables import ReusableUpdate, applied_files, sources
from warcmill.spark.datasets import Dataset, Part
from warcmill.spark.sql import Sql, open_sql
from warcmill.storage import Store

KINDS = ("exact", "canonical", "near", "redirect", "soft_404")


def dedup(driver: Driver) -> Report:
    """Marks the CrawlDB's duplicates, and commits the marks with the verdicts that follow from them."""
    store, bucket_rows = driver.crawl.store, driver.crawl.settings.crawldb.bucket_rows
    driver.start("dedup")
    update = ReusableUpdate(driver, changes.RULES)
    # Each job commits only its differences, so two at once could mark two pages as each other's duplicate.
    with only_job(driver, "dedup") as lease, pinned(store) as pin:
        read = driver.read(pin)
        page_files = [file for file in applied_files(store, read) if file.table == PAGES.name]
        urls = sources(store, URLS, read.tables["urls"], matching.URL_COLUMNS, matching.HELD_URLS)
        pages = sources(store, PAGES, page_files, matching.PAGE_COLUMNS)
        # Of a URL's row only a few columns are read, and most URLs have not been fetched.
        rows = urls.rows / 4 + pages.rows
        with open_sql(store, pin.folder, bucket_rows, driver.engine) as sql:
            files, report = sql.start("dedup", rows, partial(_find_changes, urls, pages, pin.folder))

        def apply(head: Manifest) -> Manifest | None:
            old = [TableFile(changes.OLD_VERDICTS.name, b.file, b.rows) for b in head.tables[VERDICTS.name]]
            tables = update(head, [*files, *old])
            return None if tables == head.tables else head.successor("dedup", report, tables=tables)

        check_held(lease)
        driver.commit(pin, apply)
    return driver.finish("dedup", report)


def repeated_texts(sql: Sql, texts: Dataset) -> Dataset:
    """Marks an export's texts that repeat a surviving one, or nearly. Each is a `url`, `content` and `minhash`."""
    documents = texts.map_sql(f"SELECT *, {matching.URL_MERIT} AS merit, false AS redirects FROM rows")
    marks = matching.exact_marks(sql, documents)
    return marks + near_marks(sql, documents, marks)


def _find_changes(urls: Dataset, pages: Dataset, folder: str, sql: Sql) -> tuple[list[TableFile], Report]:
    documents, errors = matching.gather(sql, urls, pages)
    marks = matching.exact_marks(sql, documents)
    marks += matching.canonical_marks(sql, documents, marks)
    marks += near_marks(sql, documents, marks)
    marked = changes.with_marks(sql, urls, matching.without_chains(sql, marks) + errors)
    verdicts = judge(sql, marked)
    written = sql.map("dedup: write", partial(_write_marks, sql.store, folder), list(enumerate(marked.parts)))
    files = [file for own, _ in written for file in own]
    files += sql.map("dedup: write", partial(_write_verdicts, sql.store, folder), list(enumerate(verdicts.parts)))
    total: Counter[str] = Counter()
    for _, counts in written:
        total.update(counts)
    return files, {
        "urls": total["urls"],
        "duplicates": sum(total[kind] for kind in KINDS),
        "kinds": {kind: total[kind] for kind in KINDS},
        "newly_marked": total["newly_marked"],
        "cleared": total["cleared"],
        "verdicts": verdicts.rows,
    }


def _write_marks(store: Store, folder: str, numbered: tuple[int, Part]) -> tuple[list[TableFile], Counter[str]]:
    number, part = numbered
    marked = part.load()
    key, changed = f"{folder}/marks-{number:05d}.parquet", changes.differences(marked)
    return [write_changes(store, key, changes.MARKS, changed)] if len(changed) else [], changes.count(marked)


def _write_verdicts(store: Store, folder: str, numbered: tuple[int, Part]) -> TableFile:
    number, part = numbered
    return write_changes(store, f"{folder}/verdicts-{number:05d}.parquet", VERDICTS, part.load())
