"""One task of extract: its share of the fetch outcomes becomes a file each of the visits and items tables."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from decimal import Decimal
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from warcmill.archive.bulk_reader import LOCATION_COLUMNS, read_locations
from warcmill.archive.record import Record
from warcmill.crawldb.crawl import read_json, write_json
from warcmill.crawldb.parquet import read_table, to_rows
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.states import Outcome
from warcmill.errors import StorageError, WarcmillError
from warcmill.items.extract.values.prices import read_price
from warcmill.items.identity import Role, site_of
from warcmill.items.page import Page, PageReader, heading_of, unpacked
from warcmill.items.recipe import Recipe, short_hash
from warcmill.items.state import FOLDER
from warcmill.items.tables import PRICE, TABLES, Result
from warcmill.records import CaptureLocation, Truncation, UrlKind
from warcmill.storage import NotFound, Store
from warcmill.urls import host_of
from warcmill.worker import Worker

Row = dict[str, Any]

_RESULTS = {
    Outcome.SUCCESS: Result.READ,
    Outcome.NOT_MODIFIED: Result.SAME,
    Outcome.REDIRECT: Result.MOVED,
    **dict.fromkeys(
        (Outcome.GONE, Outcome.RETRY, Outcome.BLOCKED, Outcome.DENIED, Outcome.NOT_ATTEMPTED), Result.FAILED
    ),
}
# The last three are how a fetch task may end before its list does.
_OUR_OWN_CHOICES = ("opted_out", "host_full", "trap", "time_limit", "slow_tail", "stopped")
_TEXT_COLUMNS = "currency", "sku", "availability"
_GONE = (404, 410)  # Any other refusal says nothing of whether the page is still there.


def is_telling(outcome: Row) -> bool:
    """Whether a fetch's outcome says anything about its page, rather than about the crawl's own limits."""
    is_ours = outcome["kind"] == UrlKind.REQUISITE or outcome["reason"] in _OUR_OWN_CHOICES
    return outcome["outcome"] in _RESULTS and not is_ours


def flaw_of(outcome: Row, record: Record) -> str | None:
    """Why a capture is unusable, in that it would make items vanish that the page still has."""
    if record.warc_headers["WARC-Truncated"] not in (None, Truncation.LENGTH):
        return "the answer broke off"
    if (outcome["reason"] or "").startswith("not rendered"):
        return outcome["reason"]
    return None if record.body else "the answer was empty"


def _visit_row(outcome: Row, page: Page | str | None) -> Row:
    url = outcome["url"]
    row = {name: outcome[name] for name in ("url", "time", "reason", "redirect_to")}
    row |= {"host": host_of(url), "site": site_of(url), "is_page": not outcome["kind"]}
    row["result"] = Result.GONE if outcome["status"] in _GONE else _RESULTS[outcome["outcome"]]
    if isinstance(page, str):
        row |= {"result": Result.UNUSABLE, "reason": page}
    elif page:
        row |= {name: getattr(page, name) for name in ("title", "lines", "skeleton", "broken_rules", "links")}
    return row


def _item_rows(outcome: Row, page: Page) -> Iterator[Row]:
    url = outcome["url"]
    capture = {name: outcome[name] for name in ("url", "time", *LOCATION_COLUMNS)}
    capture |= {"host": host_of(url), "signals": page.signals or None}
    for position, item in enumerate(page.items):
        yield capture | {
            "position": position,
            "role": item.role,
            "item_id": short_hash(site_of(url), item.type, next(iter(item.marks.items()), (url, position))),
            "type": item.type,
            "name": item.name,
            "price": _amount_of(item.fields.get("price")),
            **{name: str(item.fields[name]) for name in _TEXT_COLUMNS if item.fields.get(name) is not None},
            "link": item.link,
            "fields": orjson.dumps(item.fields).decode(),
            "methods": orjson.dumps(item.methods).decode(),
        }


def _amount_of(value: object) -> Decimal | None:
    price = None if value is None else read_price(str(value))
    if price is None or price.amount >= 10 ** (PRICE.precision - PRICE.scale) - 1:
        return None
    return round(-price.amount if str(value).startswith("-") else price.amount, PRICE.scale)


_MAX_TEXT = 1500  # characters. A longer page is about the error.
_NOTICE = re.compile(
    r"just a moment|attention required|checking your browser|(?:please )?verify(?:ing)? (?:that )?you(?: are|'re) .*"
    r"|are you a (?:robot|human)|(?:robot|security|captcha) check|captcha|pardon our interruption|access denied"
    r"|request (?:blocked|rejected)|too many requests|(?:an? )?(?:internal )?(?:server |database |fatal )?error"
    r"(?: 5\d\d| (?:has )?occurred)?|error establishing a database connection|something went wrong|bad gateway"
    r"|(?:service|(?:web)?site) (?:is )?(?:temporarily |currently )?unavailable|.*\b(?:under|down for) maintenance"
    r"|maintenance mode|we.ll be (?:right )?back(?: soon| shortly)?|wartungs(?:arbeiten|modus)|zugriff verweigert"
    r"|site en maintenance|accès refusé|(?:sitio )?en mantenimiento|acceso denegado",
    re.IGNORECASE,
)


def notice_on(page: Page) -> str | None:
    """The title or heading of a bot check, an error or a maintenance page."""
    lengths = accumulate(len(line.text) for line in unpacked(page.lines))
    has_data = any(item.role != Role.ADVERT and item.type not in ("thing", "business") for item in page.items)
    if has_data or any(length > _MAX_TEXT for length in lengths):
        return None
    heading = heading_of(unpacked(page.lines))
    names = (name.strip(" .!?…") for name in (heading, re.split(r" [-–—|] ", page.title)[0]))
    return next((name for name in names if _NOTICE.fullmatch(re.sub(r"^[45]\d\d\W+", "", name))), None)


_MIN_ROWS, MIN_ROWS_ALONE, _MAX_ROWS = 128, 512, 16_384  # of one task
_GROUP_BYTES = 16 << 20
_ROW_BYTES = 1000
EXAMPLES = 5
_READ = ["url", "time", "kind", "outcome", "reason", "status", "redirect_to", *LOCATION_COLUMNS]


class Stretch(NamedTuple):
    """A range of rows in a file of outcomes."""

    key: str
    start: int
    rows: int


@dataclass
class Done:
    """A task's receipt, by which a restarted job skips the task."""

    tables: list[TableFile] = field(default_factory=list)
    pages: int = 0
    unusable: int = 0
    examples: list[dict[str, str]] = field(default_factory=list)  # of the unusable
    types: Counter[str] = field(default_factory=Counter)
    broken_rules: Counter[str] = field(default_factory=Counter)

    def count(self, url: str, page: Page | str | None) -> None:
        if isinstance(page, Page):
            self.pages += 1
            self.types.update(item.type for item in page.items)
            self.broken_rules.update(page.broken_rules)
        elif page:
            self.unusable += 1
            self.examples = [*self.examples, {"url": url, "reason": page}][:EXAMPLES]


def shares(outcomes: Sequence[TableFile], slots: int) -> Iterator[list[Stretch]]:
    """Cuts outcomes into tasks' shares. The size is a power of two, so a restart mostly cuts the same ones."""
    even = sum(file.rows for file in outcomes) // (4 * slots)
    # Each share starts a process, which only pays where another slot would otherwise be idle.
    size = min(max(1 << even.bit_length(), _MIN_ROWS if slots > 1 else MIN_ROWS_ALONE), _MAX_ROWS)
    share, room = [], size
    for file in outcomes:
        start = 0
        while rows := min(room, file.rows - start):
            share.append(Stretch(file.key, start, rows))
            start, room = start + rows, room - rows
            if not room:
                yield share
                share, room = [], size
    if share:
        yield share


def extract_share(store: Store, recipe: Recipe, stamp: str, timeout: float, share: list[Stretch]) -> Done:
    """Extracts one share, unless it has a receipt. `stamp` is a hash of the recipe and its code."""
    name = short_hash(stamp, share)
    receipt = f"{FOLDER}/receipts/{name}.json"
    if stored := read_json(store, receipt):
        return Done(**stored | {"tables": [TableFile(**file) for file in stored["tables"]]})
    done = Done()
    with (
        _writing(store, "visits", name) as visits,
        _writing(store, "items", name) as items,
        Worker(partial(PageReader, recipe), timeout) as worker,
    ):
        for outcome, page in _pages(store, share, worker):
            visit = _visit_row(outcome, page)
            visits.add(visit, len(visit.get("lines", "")) + len(visit.get("links", "")))
            for row in _item_rows(outcome, page) if isinstance(page, Page) else ():
                items.add(row, len(row["fields"]))
            done.count(outcome["url"], page)
    done.tables = [visits.file(), items.file()]
    write_json(store, receipt, vars(done) | {"tables": list(map(asdict, done.tables))})
    return done


def _pages(store: Store, share: list[Stretch], worker: Worker[Page]) -> Iterator[tuple[Row, Page | str | None]]:
    """Each outcome with its page, or with why its capture is of no use, or with None if it has no page to read."""
    captured = {}
    for key, start, rows in share:
        for outcome in filter(is_telling, to_rows(read_table(store, key, _READ).slice(start, rows))):
            if outcome["outcome"] == Outcome.SUCCESS and not outcome["kind"]:
                captured[CaptureLocation(*(outcome[name] for name in LOCATION_COLUMNS))] = outcome
            else:
                yield outcome, None
    for place, record in _records(store, sorted(captured)):
        outcome = captured[place]
        page = record if isinstance(record, str) else flaw_of(outcome, record) or worker.call(outcome["url"], record)
        notice = isinstance(page, Page) and notice_on(page)
        yield outcome, f'it only says "{notice}"' if notice else page


def _records(store: Store, places: list[CaptureLocation]) -> Iterator[tuple[CaptureLocation, Record | str]]:
    """A damaged or deleted record costs its page. A storage that fails may recover, so it fails the task."""
    waiting = deque(places)
    while waiting:
        try:
            for place, record in read_locations(store.open, tuple(waiting)):
                while waiting and waiting[0] <= place:
                    waiting.popleft()
                yield place, record
            return
        except WarcmillError as error:
            if isinstance(error, StorageError) and not isinstance(error, NotFound):
                raise
            yield waiting.popleft(), "its record in the archive is missing or damaged"


class _Table:
    """Rows leave memory a row group at a time."""

    def __init__(self, name: str, key: str, writer: pq.ParquetWriter) -> None:
        self._name, self._key, self._writer = name, key, writer
        self._rows: list[Row] = []
        self._bytes = self._count = 0

    def add(self, row: Row, size: int) -> None:
        self._rows.append(row)
        self._bytes += _ROW_BYTES + size
        self._count += 1
        if self._bytes > _GROUP_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._rows:
            self._writer.write_table(pa.Table.from_pylist(self._rows, self._writer.schema))
        self._rows, self._bytes = [], 0

    def file(self) -> TableFile:
        return TableFile(self._name, self._key, self._count)


@contextmanager
def _writing(store: Store, table: str, name: str) -> Iterator[_Table]:
    key = f"{FOLDER}/{table}/{name}.parquet"
    with store.writer(key) as sink, pq.ParquetWriter(sink, TABLES[table], compression="zstd") as writer:
        yield (rows := _Table(table, key, writer))
        rows.flush()
