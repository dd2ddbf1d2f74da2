"""From a task's parts to its files in the archive and beside the segment. Doing it twice gives the same files."""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from warcmill.archive import file_key
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import conform
from warcmill.crawldb.schemas import (
    DOMAINS,
    HOSTS,
    LINKS,
    OUTCOMES,
    PAGES,
    REQUESTS,
    SCOPE,
    SEGMENT_TABLES,
    SIGHTINGS,
)
from warcmill.crawldb.scope import scope_of
from warcmill.crawldb.segments import Receipt, Segment, Stage, TableFile, table_key
from warcmill.crawldb.update import domains, sightings
from warcmill.crawldb.update.merges import keep_newest_host_row
from warcmill.crawldb.update.ranges import write_changes
from warcmill.fetch.output.checkpoints import Checkpoints, Piece

# Rows in one file, which is as many as are in memory at once.
FILE_ROWS = {
    REQUESTS.name: 250_000,
    OUTCOMES.name: 250_000,
    PAGES.name: 250_000,
    LINKS.name: 500_000,
    HOSTS.name: 50_000,
    **dict.fromkeys((SIGHTINGS.name, SCOPE.name), 250_000),  # Only an import stages these.
}


class TablePublisher:
    """Writes one task's rows as Parquet files beside its segment."""

    def __init__(self, crawl: Crawl, segment: str, stage: Stage, partition: int) -> None:
        self.files: list[TableFile] = []
        self._domains: list[pa.Table] = []
        self._crawl = crawl
        self._rules = crawl.url_rules()
        self._place = segment, stage, partition

    def add(self, name: str, table: pa.Table) -> None:
        if name == HOSTS.name:
            table = keep_newest_host_row(
                self._crawl.settings, HOSTS.schema.empty_table(), {name: conform(table, HOSTS.schema)}
            )
        self._write(name, table)
        self.count_for_domains(name, table)
        if name == LINKS.name:
            merged = sightings.from_links(table, self._crawl.settings, self._rules)
            self._write(SIGHTINGS.name, merged)
            self._write(SCOPE.name, scope_of(merged))

    def count_for_domains(self, name: str, table: pa.Table) -> None:
        self._domains.append(domains.changes_from(name, table))

    def finish(self) -> list[TableFile]:
        """Writes what all the rows say of their domains, and returns the task's files."""
        self._write(DOMAINS.name, domains.merged(self._domains))
        return self.files

    def _write(self, name: str, table: pa.Table) -> None:
        if len(table):
            spec, (segment, stage, partition) = SEGMENT_TABLES[name], self._place
            key = table_key(segment, name, stage, partition, sum(file.table == name for file in self.files))
            self.files.append(write_changes(self._crawl.store, key, spec, table))


def publish(crawl: Crawl, segment: Segment, partition: int, checkpoints: Checkpoints) -> Receipt:
    """Joins a finished list's parts into archive files and tables, and writes its receipt."""
    parts = defaultdict(list)
    for checkpoint in checkpoints.verified(checkpoints.committed):
        for subset, piece in checkpoint.archives.items():
            parts[file_key(segment.collection, segment.name, subset, checkpoint.file_name)].append(piece)
    for key, pieces in parts.items():
        with crawl.store.writer(key, large=True) as sink:
            for piece in pieces:
                sink.write(checkpoints.read_bytes(piece))
    tables = TablePublisher(crawl, segment.name, "fetch", partition)
    for name, most_rows in FILE_ROWS.items():
        for group in _groups(checkpoints.files(name), most_rows):
            tables.add(name, pa.concat_tables(map(checkpoints.read, group), promote_options="default"))
    last = checkpoints.committed[-1]
    receipt = Receipt(segment.name, partition, "fetch", last.parsed, last.counters, tables.finish(), sorted(parts))
    receipt.save(crawl.store)
    return receipt


def _groups(files: list[Piece], most_rows: int) -> Iterator[list[Piece]]:
    group: list[Piece] = []
    for file in files:
        if group and sum(member.rows for member in group) + file.rows > most_rows:
            yield group
            group = []
        group.append(file)
    if group:
        yield group
