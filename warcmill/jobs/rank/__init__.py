"""rank: the page, host and domain graphs, their scores, and each URL's rank."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from warcmill.config.settings import Settings
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import LINKS, PAGES, URLS, TableSpec
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.update.merges import MergeRule
from warcmill.crawldb.update.ranges import write_changes
from warcmill.jobs.driver import Driver, Report, check_held, only_job
from warcmill.jobs.rank import numbering
from warcmill.jobs.rank.graph import StoredGraph, shared
from warcmill.jobs.rank.release import Release
from warcmill.jobs.rank.scores import Scores, all_scores, harmonic_centrality
from warcmill.jobs.tables import ReusableUpdate, applied_files, sources
from warcmill.spark.dataflow import By, Dataflow, Part, Source, rows_in

LEVELS = ("page", "host", "domain")
# How many links and numbered edges take the memory of one row of the CrawlDB.
_LINKS_PER_ROW = 4
_EDGES_PER_ROW = 10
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
            sources(store, URLS, (bucket.file for bucket in read.tables["urls"]), numbering.URL_COLUMNS, "FROM rows"),
            sources(store, PAGES, (file.key for file in pages), numbering.PAGE_COLUMNS, numbering.CAPTURES),
            sources(store, LINKS, (file.key for file in links), numbering.LINK_COLUMNS, numbering.ENDORSING_LINKS),
            Release(store, settings.collection),
            settings.crawldb.bucket_rows * _EDGES_PER_ROW,
        )
        rows = read.rows("urls") + sum(file.rows for file in pages + links)
        partitions = math.ceil(rows / _LINKS_PER_ROW / settings.crawldb.bucket_rows)
        files, report = Dataflow(store, pin.folder, partitions, driver.engine).start("rank", job.run)
        check_held(lease)
        driver.commit(pin, lambda head: head.successor("rank", report, tables=update(head, files)))
    return driver.finish("rank", report)


@dataclass(frozen=True)
class _Ranking:
    urls: Sequence[Source]
    pages: Sequence[Source]
    links: Sequence[Source]
    release: Release
    task_edges: int

    def run(self, flow: Dataflow) -> tuple[list[TableFile], Report]:
        known, vertices, pages = self._page_graph(flow)
        files, keys = self._score_pages(flow, known, vertices, pages)

        by_host = numbering.by_host(flow.map("rank: hosts", lambda part: numbering.hosts_of(part()), vertices))
        hosts = self._merged(flow, pages, by_host)
        keys += flow.map("rank: write", self.release.write_host_edges, hosts.by_source)
        keys += self.release.write_level("host", by_host.names, *_group_scores(hosts))

        by_domain = numbering.by_domain(by_host.names)
        domains = self._merged(flow, hosts, by_domain)
        keys += flow.map("rank: write", self.release.write_domain_edges, [domains.by_source])
        n_hosts = np.bincount(by_domain.of_member)
        keys += self.release.write_level("domain", by_domain.names, *_group_scores(domains), n_hosts=n_hosts)

        self.release.drop_all_but(keys)
        graphs = zip(LEVELS, (pages, hosts, domains), strict=True)
        sizes = {level: {"vertices": graph.vertices, "edges": graph.edges} for level, graph in graphs}
        return files, {**sizes, "output": flow.store.url(self.release.folder)}

    def _page_graph(self, flow: Dataflow) -> tuple[list[Part], list[Part], StoredGraph]:
        """The CrawlDB's URLs, all vertices, and the graph."""
        inputs = {"urls": By("url", self.urls), "pages": By("url", self.pages), "links": By("source", self.links)}
        half = flow.step("rank: sources", numbering.number_sources, **inputs)
        whole = flow.step(
            "rank: targets", numbering.number_targets, known=By("url", half["known"]), edges=By("target", half["edges"])
        )
        vertices, edges = whole["vertices"], whole["edges"]
        edge_sources = [partial(numbering.page_edges, _first_ids(vertices), part) for part in edges]
        graph = StoredGraph.build(flow, rows_in(vertices), edge_sources, rows_in(edges), self.task_edges)
        return half["known"], vertices, graph

    def _score_pages(
        self, flow: Dataflow, known: list[Part], vertices: list[Part], graph: StoredGraph
    ) -> tuple[list[TableFile], list[str]]:
        scores = graph.compute("rank: pages", all_scores)
        firsts = _first_ids(vertices)
        shares = [Scores(*(values[first:end] for values in scores)) for first, end in pairwise(firsts)]
        mean = sum(own.pagerank[: part.rows].sum() for own, part in zip(shares, known, strict=True)) / rows_in(known)
        write = partial(_write_pages, self.release, flow.folder, mean)
        written = flow.map("rank: write", write, list(zip(vertices, firsts, shares, strict=False)))
        keys = flow.map("rank: write", self.release.write_page_edges, graph.by_source)
        return [file for file, _ in written], keys + [key for _, key in written]

    def _merged(self, flow: Dataflow, graph: StoredGraph, groups: numbering.Groups) -> StoredGraph:
        with shared(flow, groups.of_member) as load:
            edges = [partial(numbering.between_groups, load, part) for part in graph.by_source]
            return StoredGraph.build(flow, len(groups.names), edges, graph.edges, self.task_edges)


def _group_scores(graph: StoredGraph) -> tuple[Scores, np.ndarray]:
    return graph.compute("rank: scores", all_scores), graph.compute("rank: centrality", harmonic_centrality)


def _first_ids(vertices: list[Part]) -> np.ndarray:
    return np.cumsum([0, *(part.rows for part in vertices)])


def _write_pages(release: Release, folder: str, mean: float, item: tuple[Part, int, Scores]) -> tuple[TableFile, str]:
    part, first, scores = item
    vertices = part()
    ranks = vertices.append_column("rank", pa.array(scores.pagerank / mean)).drop_null()
    file = write_changes(release.store, f"{folder}/ranks-{part.partition:05d}.parquet", _RANKS, ranks)
    return file, release.write_page_vertices(part.partition, first, vertices["url"], scores)


def _apply_ranks(_: Settings, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
    return query("SELECT old.* REPLACE (ranks.rank AS rank) FROM old LEFT JOIN ranks USING (url)", old=old, **changes)
