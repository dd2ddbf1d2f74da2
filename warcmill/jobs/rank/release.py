"""The files of one set of graphs. The text files are those of Common Crawl's web graph releases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from isal import igzip

from warcmill.crawldb.parquet import write_table
from warcmill.spark.datasets import Dataset
from warcmill.spark.sql import Sql
from warcmill.storage import Store

_ROWS_AT_ONCE = 500_000

# A file's key, its rows and, for a text file, its header.
File = tuple[str, Dataset, str]


@dataclass(frozen=True)
class Release:
    """Writes a collection's graph files. Each method that writes returns the keys that it wrote."""

    store: Store
    name: str

    @property
    def folder(self) -> str:
        return f"projects/hyperlinkgraph/{self.name}"

    def write_pages(self, sql: Sql, vertices: Dataset, edges: Dataset) -> list[str]:
        """`vertices` have their scores."""
        vertices = _columns(vertices, "id", "url", "pagerank", "hub", "authority")
        files = self._in_parts("page/vertices", "parquet", vertices) + self._in_parts("page/edges", "parquet", edges)
        return sql.map("rank: write", partial(_write, self.store), files)

    def write_level(self, sql: Sql, level: str, vertices: Dataset, edges: Dataset) -> list[str]:
        """Writes the host or domain graph. `vertices` have their scores."""
        more = ["n_hosts"] if level == "domain" else []
        names, ranks = _columns(vertices, "id", "host_rev", *more), _ranks(sql, vertices, more)
        scores = _columns(vertices, *names.schema.names, "pagerank", "hub", "authority", "harmonic")
        prefix = f"{self.folder}/{level}/{self.name}-{level}"
        files = [
            (f"{prefix}-ranks.txt.gz", ranks, "\t".join(f"#{name}" for name in ranks.schema.names) + "\n"),
            (f"{prefix}-scores.parquet", scores, ""),
        ]
        if level == "host":
            files += self._in_parts("host/vertices", "txt.gz", names) + self._in_parts("host/edges", "txt.gz", edges)
        else:
            files += [(f"{prefix}-vertices.txt.gz", names, ""), (f"{prefix}-edges.txt.gz", edges, "")]
        return sql.map("rank: write", partial(_write, self.store), files)

    def drop_all_but(self, keys: Sequence[str]) -> None:
        """An earlier run may have had more parts."""
        self.store.delete({entry.key for entry in self.store.list(self.folder)} - set(keys))

    def _in_parts(self, folder: str, ending: str, rows: Dataset) -> list[File]:
        """At least one file, so that a reader finds the columns."""
        return [
            (f"{self.folder}/{folder}/part-{n:05d}.{ending}", Dataset(rows.schema, rows.parts[n : n + 1]), "")
            for n in range(max(1, len(rows.parts)))
        ]


def _columns(rows: Dataset, *names: str) -> Dataset:
    return rows.map(lambda table: table.select(names))


def _ranks(sql: Sql, vertices: Dataset, more: list[str]) -> Dataset:
    """Positions count from 1 for the highest score, and equals go by name."""
    ranks, names = vertices, ["id", "host_rev", *more, "pagerank", "harmonic"]
    for score, position in ("pagerank", "pr_pos"), ("harmonic", "harmonicc_pos"):
        text = f"SELECT {', '.join(names)} FROM ranks ORDER BY {score} DESC, id"
        ranks = sql.select("rank: positions", text, ranks=ranks).numbered(position, 1)
        names.append(position)
    named = ["harmonicc_pos", "harmonic AS harmonicc_val", "pr_pos", "pagerank AS pr_val", "host_rev", *more]
    return ranks.map_sql(f"SELECT {', '.join(named)} FROM rows")


def _write(store: Store, file: File) -> str:
    key, rows, header = file
    if key.endswith(".txt.gz"):
        with store.writer(key) as sink:
            sink.write(igzip.compress(header.encode(), mtime=0))
            for lines in (lines for table in rows.tables() for lines in _lines(table)):
                sink.write(igzip.compress(lines, mtime=0))
    elif len(rows.parts) == 1:
        write_table(store, key, rows.parts[0].load())
    else:
        with store.writer(key) as sink, pq.ParquetWriter(sink, rows.schema, compression="zstd") as parquet:
            for table in rows.tables():
                parquet.write_table(table)
    return key


def _lines(table: pa.Table) -> Iterator[bytes]:
    for start in range(0, len(table), _ROWS_AT_ONCE):
        columns = [column.cast(pa.string()) for column in table[start : start + _ROWS_AT_ONCE].columns]
        lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*columns, "\t"), "", "\n").combine_chunks()
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer().to_pybytes()
