"""The files of one set of graphs. The text files are those of Common Crawl's web graph releases."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

from warcmill.crawldb.parquet import write_table
from warcmill.jobs.rank.graph import edges_of, split_ends
from warcmill.jobs.rank.scores import Scores
from warcmill.spark.dataflow import Part
from warcmill.storage import Store

_ROWS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Release:
    """Writes a collection's graph files. Each method that writes returns the keys that it wrote."""

    store: Store
    name: str

    @property
    def folder(self) -> str:
        return f"projects/hyperlinkgraph/{self.name}"

    def write_page_vertices(self, number: int, first: int, urls: pa.ChunkedArray, scores: Scores) -> str:
        key = f"{self.folder}/page/vertices/part-{number:05d}.parquet"
        write_table(self.store, key, pa.table({"id": first + np.arange(len(urls)), "url": urls, **scores._asdict()}))
        return key

    def write_page_edges(self, part: Part) -> str:
        key = f"{self.folder}/page/edges/part-{part.partition:05d}.parquet"
        write_table(self.store, key, _edge_table(part))
        return key

    def write_host_edges(self, part: Part) -> str:
        return self._write_text(f"{self.folder}/host/edges/part-{part.partition:05d}.txt.gz", [_edge_table(part)])

    def write_domain_edges(self, parts: Iterable[Part]) -> str:
        return self._write_text(self._key("domain", "edges.txt.gz"), map(_edge_table, parts))

    def drop_all_but(self, keys: Sequence[str]) -> None:
        """An earlier run may have had more parts."""
        self.store.delete({entry.key for entry in self.store.list(self.folder)} - set(keys))

    def write_level(
        self, level: str, names: pa.Array, scores: Scores, harmonic: np.ndarray, **more: np.ndarray
    ) -> list[str]:
        """Writes the vertices, ranks and scores of the host or domain graph."""
        host_vertices = f"{self.folder}/host/vertices/part-00000.txt.gz"
        key = host_vertices if level == "host" else self._key(level, "vertices.txt.gz")
        vertices = {"id": np.arange(len(names)), "host_rev": names, **more}
        ranks = pa.table(
            {
                "harmonicc_pos": _positions(harmonic),
                "harmonicc_val": harmonic,
                "pr_pos": _positions(scores.pagerank),
                "pr_val": scores.pagerank,
                "host_rev": names,
                **more,
            }
        ).sort_by("harmonicc_pos")
        header = "\t".join(f"#{name}" for name in ranks.column_names) + "\n"
        scores_key = self._key(level, "scores.parquet")
        write_table(self.store, scores_key, pa.table({**vertices, **scores._asdict(), "harmonic": harmonic}))
        ranks_key = self._write_text(self._key(level, "ranks.txt.gz"), [ranks], header)
        return [self._write_text(key, [pa.table(vertices)]), ranks_key, scores_key]

    def _key(self, level: str, ending: str) -> str:
        return f"{self.folder}/{level}/{self.name}-{level}-{ending}"

    def _write_text(self, key: str, tables: Iterable[pa.Table], header: str = "") -> str:
        with self.store.writer(key) as sink:
            sink.write(igzip.compress(header.encode(), mtime=0))
            for table in tables:
                for lines in _lines(table):
                    sink.write(igzip.compress(lines, mtime=0))
        return key


def _lines(table: pa.Table) -> Iterator[bytes]:
    for start in range(0, len(table), _ROWS_AT_ONCE):
        columns = [column.cast(pa.string()) for column in table[start : start + _ROWS_AT_ONCE].columns]
        lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*columns, "\t"), "", "\n").combine_chunks()
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer().to_pybytes()


def _edge_table(part: Part) -> pa.Table:
    return pa.table(list(split_ends(edges_of(part))), ["source", "target"])


def _positions(values: np.ndarray) -> np.ndarray:
    """From 1 for the highest; equals go by name."""
    return (-values).argsort(kind="stable").argsort() + 1
