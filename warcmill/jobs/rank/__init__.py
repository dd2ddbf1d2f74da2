"""rank: the page, host and domain graphs, their scores, and each URL's rank."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.settings import Settings
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import LINKS, PAGES, URLS, TableSpec
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.update.merges import MergeRule
from warcmill.crawldb.update.ranges import write_changes
from warcmill.jobs.driver import Driver, Report, check_held, only_job
from warcmill.jobs.rank import numbering
from warcmill.jobs.rank.graph import Graph
from warcmill.jobs.rank.release import Release
from warcmill.jobs.rank.scores import group_scores, page_scores
from warcmill.jobs.tables import ReusableUpdate, applied_files, sources
from warcmill.spark.datasets import Dataset, Part
from warcmill.spark.sql import Sql, open_sql
from warcmill.storage import Store

LEVELS = ("page", "host", "domain")
# How many links take the memory of one row of the CrawlDB.
_LINKS_PER_ROW = 4
_RANKS = TableSpec("ranks", URLS.key, pa.schema(map(URLS.schema.field, (*URLS.key, "rank"))))


def rank(driver: Driver) -> Report:
    """Builds and scores the three graphs, writes their files, and commits each URL's rank."""
    store, settings = driver.crawl.store, driver.crawl.settings
    driver.start("rank")
    update = ReusableUpdate(driver, {URLS.name: MergeRule(_apply_ranks, (_RANKS,))})
    # Two at once would mix their graphs' files, whose ids hold for one run only.
    with only_job(driver, "rank") as lease, pinned(store) as pin:
        read = driver.read(pin)
        if not read.rows("urls"):
            return driver.finish("rank", {level: {"vertices": 0, "edges": 0} for level in LEVELS} | {"output": None})
        stored = applied_files(store, read)
        pages, links = ([file for file in stored if file.table == spec.name] for spec in (PAGES, LINKS))
        job = _Ranking(
            sources(store, URLS, read.tables["urls"], numbering.URL_COLUMNS).numbered("id"),
            sources(store, PAGES, pages, numbering.PAGE_COLUMNS),
            sources(store, LINKS, links, numbering.LINK_COLUMNS, numbering.ENDORSING_LINKS),
            Release(store, settings.collection),
            pin.folder,
        )
        rows = (job.known.rows + job.pages.rows + job.links.rows) / _LINKS_PER_ROW
        with open_sql(store, pin.folder, settings.crawldb.bucket_rows, driver.engine) as sql:
            files, report = sql.start("rank", rows, job.run)
        check_held(lease)
        driver.commit(pin, lambda head: head.successor("rank", report, tables=update(head, files)))
    return driver.finish("rank", report)


@dataclass(frozen=True)
class _Ranking:
    known: Dataset  # the CrawlDB's URLs
    pages: Dataset
    links: Dataset
    release: Release
    folder: str  # for the change files

    def run(self, sql: Sql) -> tuple[list[TableFile], Report]:
        links = numbering.outlinks(sql, self.known, self.pages, self.links)
        others, pairs = numbering.page_pairs(sql, self.known, links)
        vertices = self.known.map_sql("SELECT url, id FROM rows") + others
        pages = Graph.build(sql, vertices.rows, pairs)
        scores = pages.compute("rank: pages", page_scores)
        keys = self.release.write_pages(sql, vertices.beside(scores), pages.edges)
        files = self._write_ranks(sql, scores)

        names, pairs = numbering.host_pairs(sql, vertices, links)
        hosts = Graph.build(sql, names.rows, pairs)
        keys += self._write_level(sql, "host", names, hosts)

        names, pairs = numbering.domain_pairs(sql, names, hosts.edges)
        domains = Graph.build(sql, names.rows, pairs)
        keys += self._write_level(sql, "domain", names, domains)

        self.release.drop_all_but(keys)
        graphs = zip(LEVELS, (pages, hosts, domains), strict=True)
        sizes = {level: {"vertices": graph.vertices, "edges": graph.edges.rows} for level, graph in graphs}
        return files, {**sizes, "output": sql.store.url(self.release.folder)}

    def _write_level(self, sql: Sql, level: str, names: Dataset, graph: Graph) -> list[str]:
        scores = graph.compute(f"rank: {level}s", group_scores)
        return self.release.write_level(sql, level, names.beside(scores), graph.edges)

    def _write_ranks(self, sql: Sql, scores: Dataset) -> list[TableFile]:
        count = self.known.rows
        sums = scores.numbered("id").map_sql(f"SELECT coalesce(sum(pagerank), 0) FROM rows WHERE id < {count}")
        mean = sum(sql.map("rank: mean", lambda part: part.load()[0][0].as_py(), sums.parts)) / count
        write = partial(_write_ranks, sql.store, self.folder, mean)
        return sql.map("rank: write", write, list(enumerate(self.known.beside(scores).parts)))


def _write_ranks(store: Store, folder: str, mean: float, numbered: tuple[int, Part]) -> TableFile:
    number, part = numbered
    urls = part.load()
    ranks = urls.append_column("rank", pc.divide(urls["pagerank"], mean))
    return write_changes(store, f"{folder}/ranks-{number:05d}.parquet", _RANKS, ranks)


def _apply_ranks(_: Settings, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
    return query("SELECT old.* REPLACE (ranks.rank AS rank) FROM old LEFT JOIN ranks USING (url)", old=old, **changes)
