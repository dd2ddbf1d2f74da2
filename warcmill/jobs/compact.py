"""Compacts the logs of applied segments, so that a reader opens few files however many rounds there have been."""

import uuid
from collections import Counter
from dataclasses import replace
from functools import partial

from warcmill.crawldb.compaction import TableCompaction
from warcmill.crawldb.logs import (
    COMPACTED,
    LOG_TABLES,
    CompactedLog,
    Logs,
    SortedFile,
    archive_folders,
    archive_totals,
    load_compacted,
    segment_of_file,
    uncompacted_segments,
)
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.schemas import LINKS
from warcmill.crawldb.segments import Receipt, TableFile, batched, load_receipts
from warcmill.jobs.driver import Driver
from warcmill.spark.engine import Engine, InlineEngine
from warcmill.storage.damage import DamagedFile

# A crawl's first compaction waits for so many tasks' logs. After that each updatedb compacts its own.
MIN_RECEIPTS = 6
# A new log takes in the one before it unless that is this many times as large. So a row is copied only a few times,
# and the number of logs grows with the logarithm of the rows.
_GROWTH = 4
# Below the first size, a copy costs less than another log does. The second bounds one shuffle.
SMALL_LOG_ROWS, _LARGE_LOG_ROWS = 20_000, 1_000_000_000
MIN_FILE_ROWS = 1000
_FILES_IN_A_BUCKET = 5
_FEW_FILES = 200


class Compactor:
    """Compacts logs in a commit that may be retried. A retry reuses the work, unless a rival has changed the logs."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._store = driver.crawl.store
        self._file_rows = max(MIN_FILE_ROWS, driver.crawl.settings.crawldb.bucket_rows // _FILES_IN_A_BUCKET)
        self._done: dict[tuple[str, ...], list[str]] = {}

    def __call__(self, new: Manifest) -> Manifest:
        """The version that updatedb is about to commit, with its applied segments compacted if that is due."""
        names = sorted({*uncompacted_segments(self._store, new), *new.applied})
        # A compacted log holds only what is part of its version.
        undone = [name for name in names if name in new.rolled_back]
        try:
            receipts = load_receipts(self._store, *(name for name in names if name not in undone))
            if len(receipts) >= (1 if new.compacted else MIN_RECEIPTS):
                inputs = (*new.compacted, *(receipt.key for receipt in receipts))
                if inputs not in self._done:
                    self._done[inputs] = self._compact(new, receipts)
                return replace(new, compacted=self._done[inputs], uncompacted=undone)
        except DamagedFile as error:  # The crawl can go on without an old log.
            self._driver.watcher.warning(f"The logs were not compacted: {error}")
        return replace(new, uncompacted=names) if new.compacted else new

    def _compact(self, new: Manifest, receipts: list[Receipt]) -> list[str]:
        kept, logs = load_compacted(self._store, new.compacted), Logs([], receipts)
        rows = sum(file.rows for table in LOG_TABLES for file in logs.files(table))
        while kept and kept[-1].rows <= min(max(SMALL_LOG_ROWS, _GROWTH * rows), _LARGE_LOG_ROWS - rows):
            rows += kept[-1].rows
            logs.compacted.insert(0, kept.pop())
        # Starting Spark's tasks would cost more than this little work.
        is_little = rows <= self._file_rows and len(receipts) * len(LOG_TABLES) <= _FEW_FILES
        engine = InlineEngine() if is_little else self._driver.engine
        key = f"{COMPACTED}/{new.version:08d}-{uuid.uuid4().hex[:16]}.json"
        files = [file for table in LOG_TABLES for file in self._compact_table(engine, key, table, logs.files(table))]
        totals = engine.map("measure the archive", partial(archive_totals, self._store), archive_folders(receipts))
        archive = sum([*totals, *(Counter(log.archive) for log in logs.compacted)], Counter[str]())
        names = {receipt.segment for receipt in receipts}.union(*(log.segments for log in logs.compacted))
        CompactedLog(key, sorted(names), dict(logs.counters()), dict(archive), files).save(self._store)
        return [*(log.key for log in kept), key]

    def _compact_table(self, engine: Engine, log: str, table: str, files: list[TableFile]) -> list[SortedFile]:
        def stays(file: TableFile) -> bool:
            """Links are not found by host, so a task's large file of them would gain nothing."""
            return table == LINKS.name and file.rows >= self._file_rows and bool(segment_of_file(file.key))

        compaction = TableCompaction(self._store, table, log, self._file_rows)
        batches = list(batched((file for file in files if not stays(file)), self._file_rows * _FILES_IN_A_BUCKET))
        is_large = sum(file.rows for batch in batches for file in batch) > self._file_rows
        samples = engine.map(f"sample {table}", compaction.sample, batches) if is_large else []
        firsts = compaction.plan([key for keys in samples for key in keys])
        split = partial(compaction.split, firsts)
        written = engine.shuffle(f"compact {table}", batches, split, compaction.write, len(firsts))
        large = [SortedFile(table, file.key, file.rows) for file in files if stays(file)]
        return [*(written[number] for number in sorted(written)), *large]
