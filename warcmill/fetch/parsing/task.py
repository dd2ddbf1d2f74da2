"""The parse stage's task: the WAT, WET, pages and links of one list that was fetched without parsing."""

from collections import Counter
from contextlib import ExitStack
from functools import partial
from itertools import chain, pairwise
from typing import Any, BinaryIO

import pyarrow.compute as pc

from warcmill.archive import DerivedWriter, StoredRecord, file_key
from warcmill.archive.layout import split_key
from warcmill.archive.stored import stored_records
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import read_table, to_rows
from warcmill.crawldb.segments import Receipt, Segment, load_receipt
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.output.parts import archive_info
from warcmill.fetch.output.publish import TablePublisher
from warcmill.fetch.output.rows import Rows, parse_counters
from warcmill.fetch.parsing.page_parser import ParseResult, Response, SiteSignals
from warcmill.fetch.parsing.parser_process import ParserProcess
from warcmill.fetch.task_group import TaskGroup

_MAX_BACKLOG = 64
_MAX_ROWS_BYTES = 96 << 20
_WRITE_BYTES = 8 << 20
_ITEM = ["url", "depth", "chain", "score", "tunnel", "kind", "owner"]
_PLACE = [*_ITEM, "host_key", "time", "seen_before", *SiteSignals._fields, "capture_file", "capture_offset"]


def parse_list(crawl: Crawl, segment: Segment, fetched: Receipt) -> Receipt:
    """Parses a fetched list. It needs no lease or checkpoint, since every attempt writes the same files."""
    if done := load_receipt(crawl.store, segment.name, "parse", fetched.partition):
        return done
    with TaskGroup() as tasks:
        job = _ListParse(crawl, segment, fetched, tasks)
        for key in fetched.archives:
            if split_key(key)[0] == "warc":
                job.parse_file(key)
        return job.finish()


class _ListParse:
    def __init__(self, crawl: Crawl, segment: Segment, fetched: Receipt, tasks: TaskGroup) -> None:
        self._store = crawl.store
        self._segment = segment
        self._fetched = fetched
        self._tasks = tasks
        self._parser = tasks.closing(ParserProcess(crawl, tasks))
        self._info = archive_info(crawl.settings, segment)
        self._tables = TablePublisher(crawl, segment.name, "parse", fetched.partition)
        self._rows = Rows()
        self._archives: list[str] = []
        self._counters: Counter[str] = Counter()

    def parse_file(self, key: str) -> None:
        name = split_key(key)[1]
        places = self._places(key)
        writer = DerivedWriter(self._info, name)
        with ExitStack() as stack:
            sinks: dict[str, BinaryIO] = {}

            def write_out() -> None:
                for subset, data in writer.take().items():
                    if subset not in sinks:
                        self._archives.append(file_key(self._segment.collection, self._segment.name, subset, name))
                        sinks[subset] = stack.enter_context(self._store.writer(self._archives[-1]))
                    sinks[subset].write(data)

            for record, following in pairwise(chain(stored_records(self._store, key), [None])):
                assert record
                place = places.get(record.offset)
                self._parser.submit(
                    _response(record, following, place) if place else None, partial(self._take, writer, record, place)
                )
                if self._parser.backlog > _MAX_BACKLOG:
                    self._tasks.wait_until(lambda: self._parser.backlog < _MAX_BACKLOG // 2)
                if writer.buffered > _WRITE_BYTES:
                    write_out()
            self._tasks.wait_until(lambda: not self._parser.backlog)
            write_out()

    def finish(self) -> Receipt:
        self._publish_rows()
        counters = dict(+self._counters)
        receipt = Receipt(
            self._segment.name, self._fetched.partition, "parse", True, counters, self._tables.finish(), self._archives
        )
        receipt.save(self._store)
        return receipt

    def _places(self, key: str) -> dict[int, dict[str, Any]]:
        """The CrawlDB's view of each response in a file, by offset."""
        tables = (read_table(self._store, file.key, _PLACE) for file in self._fetched.files("outcomes"))
        rows = (row for table in tables for row in to_rows(table.filter(pc.field("capture_file") == key)))
        return {row["capture_offset"]: row for row in rows}

    def _take(
        self, writer: DerivedWriter, record: StoredRecord, place: dict[str, Any] | None, parsed: ParseResult | None
    ) -> None:
        writer.add(record, parsed.derived if parsed else None)
        if place and parsed:
            source = FetchItem(*(place[name] for name in _ITEM))
            self._rows.add_page(source.url, place["host_key"], place["time"], parsed)
            self._rows.add_links(Outlinks(source, place["time"], parsed.links, parsed.topic, place["seen_before"]))
            self._counters.update(parse_counters(parsed), parsed=1)
            if self._rows.size > _MAX_ROWS_BYTES:
                self._publish_rows()
        self._tasks.notify()

    def _publish_rows(self) -> None:
        for name, table in self._rows.tables().items():
            self._tables.add(name, table)
        self._rows = Rows()


def _response(record: StoredRecord, following: StoredRecord | None, place: dict[str, Any]) -> Response:
    exchange = record.as_exchange()
    body = following.block if record.is_rendered and following else exchange.body
    signals = SiteSignals(*map(place.get, SiteSignals._fields))
    return Response(record.url, place["url"], record.mime, exchange.headers, body, signals, place["owner"])
