"""One task's part of compacting a table of the logs: many files become a few, each with one range of hosts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.buckets import Key, joined_keys, range_numbers, slices_by
from warcmill.crawldb.logs import LOG_TABLES, SortedFile, file_key, segment_of_file
from warcmill.crawldb.parquet import concat, map_distinct, pack, read_table, unpack, write_table
from warcmill.crawldb.schemas import LINKS, REQUESTS, TEXT
from warcmill.crawldb.segments import TableFile
from warcmill.storage import Store
from warcmill.storage.concurrent import concurrently
from warcmill.urls import host_key

# Finds the host in a `url` of the table `requests`.
REQUESTED_HOST = r"^(?:dns:|https?://)(?P<host>\[.*?\]|[^/:]*)"

_SAMPLES_PER_FILE = 50


@dataclass(frozen=True)
class TableCompaction:
    """The steps that compact one table: sample, plan, split and write."""

    store: Store
    table: str
    log: str  # the key of the new compacted log
    file_rows: int

    def sample(self, files: Sequence[TableFile]) -> list[str]:
        columns = ["source"] if self.table == LINKS.name else ["host_key", "url"]
        step = self.file_rows // _SAMPLES_PER_FILE
        return self._sort_keys(self._read(files, columns))[step // 2 :: step].to_pylist()

    def plan(self, samples: list[str]) -> list[Key]:
        """Where each new file begins."""
        return [(), *((key,) for key in sorted(set(sorted(samples)[_SAMPLES_PER_FILE::_SAMPLES_PER_FILE])))]

    def split(self, firsts: Sequence[Key], files: Sequence[TableFile]) -> Iterator[tuple[int, bytes]]:
        rows = self._read(files, [*LOG_TABLES[self.table].schema.names, "segment"])
        for number, own in slices_by(rows, range_numbers(self._sort_keys(rows), firsts)):
            yield number, pack(own)

    def write(self, number: int, pieces: list[bytes]) -> SortedFile:
        rows = pa.concat_tables(map(unpack, pieces))
        rows = rows.take(pc.sort_indices(self._sort_keys(rows)))
        key = file_key(self.log, self.table, number)
        write_table(self.store, key, rows)
        if self.table == LINKS.name:
            return SortedFile(self.table, key, len(rows))
        return SortedFile(self.table, key, len(rows), *pc.min_max(self._host_keys(rows)).as_py().values())

    def _read(self, files: Sequence[TableFile], columns: list[str]) -> pa.Table:
        def read(file: TableFile) -> pa.Table:
            rows, segment = read_table(self.store, file.key, columns), segment_of_file(file.key)
            return rows.append_column("segment", pa.repeat(segment, len(rows))) if segment else rows

        schema = LOG_TABLES[self.table].schema.append(pa.field("segment", TEXT))
        return concat(concurrently(self.store, read, files), pa.schema(map(schema.field, columns)))

    def _sort_keys(self, rows: pa.Table) -> pa.ChunkedArray:
        if self.table == LINKS.name:
            return rows["source"]
        return joined_keys(pa.table({"host_key": self._host_keys(rows), "url": rows["url"]}), ["host_key", "url"])

    def _host_keys(self, rows: pa.Table) -> pa.ChunkedArray:
        """A request goes by the host that got it, which after a redirect of robots.txt is not its `host`."""
        if self.table != REQUESTS.name:
            return rows["host_key"]
        hosts = pc.struct_field(pc.extract_regex(rows["url"], REQUESTED_HOST), "host").fill_null("")
        return map_distinct(host_key, hosts)
