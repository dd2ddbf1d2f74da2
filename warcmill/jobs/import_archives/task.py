"""The tasks of an import. One stands in for a fetch task: it commits and publishes the same parts, with no request."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.archive.bulk_reader import LOCATION_COLUMNS
from warcmill.archive.foreign import ForeignDamage
from warcmill.archive.reader import read_capture, read_rendering
from warcmill.config.url_policy import normaliser
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import conform
from warcmill.crawldb.schemas import SCOPE, SIGHTINGS
from warcmill.crawldb.scope import HTTP_SEED, SEED, scope_of_origins
from warcmill.crawldb.segments import FetchList, Receipt, Segment, load_receipt
from warcmill.crawldb.states import IMPORTED_REQUEST, Outcome, outcome_of_status
from warcmill.crawldb.update.sightings import with_host_columns
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.heartbeat import check_lease
from warcmill.fetch.output.checkpoints import Checkpoint, Checkpoints, Part
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.output.parts import PartBuffer, answer_columns, capture_columns, validator_columns
from warcmill.fetch.output.publish import publish
from warcmill.fetch.parsing.found_links import FoundLinks
from warcmill.fetch.results import location_of, mime_of
from warcmill.jobs.import_archives.captures import Capture, captures_of_file
from warcmill.jobs.input_files import Source
from warcmill.jobs.output import Row
from warcmill.parse import is_html
from warcmill.parse.blocks import block_of
from warcmill.records import CaptureLocation, Exchange, LinkKind, UrlKind
from warcmill.spark import datasets
from warcmill.storage import Store
from warcmill.storage.lease import acquire
from warcmill.urls import host_key, host_of, origin_of, target_of

# Not depth 0, which would make a seed of every URL and so let any redirect widen the scope.
_POSITION: dict[str, Any] = {"depth": 1, "chain": 0, "score": 1.0, "tunnel": 0}
_REQUISITES = ("image/", "font/", "audio/", "video/", "text/css", "text/javascript", "application/javascript")

File = tuple[Source, list[datasets.Part]]  # with the captures that are to be taken from it


def import_list(
    crawl: Crawl, segment: Segment, listed: FetchList, files: Sequence[File], *, widen_scope: bool
) -> Receipt:
    """Archives the files' captures, going on from its last checkpoint. With no files, it only publishes."""
    store = crawl.store
    lease = acquire(store, listed.lease, crawl.settings.fetch.lease, give_up=lambda: False)
    assert lease
    with lease.kept():
        if finished := load_receipt(store, segment.name, "fetch", listed.partition):
            return finished
        checkpoints = Checkpoints(store, segment.name, listed.partition)
        if not (last := checkpoints.fence(parses=False)).last:
            recorder = _Recorder(crawl, segment, listed, last, widen_scope)
            chosen = (one for file in files for one in _chosen(crawl, *file))
            for row, capture, exchange in islice(chosen, last.counters.get("imported", 0), None):
                if capture.is_revisit:
                    original, rendered = _stored(store, CaptureLocation(*itemgetter(*LOCATION_COLUMNS)(row)))
                    # All pages of an application have the same shell.
                    capture.rendered = rendered if original.url == exchange.url else None
                    exchange = capture.with_original(exchange, original)
                recorder.record(capture, exchange, row["time"])
                if recorder.buffer.is_full:
                    checkpoints.commit(recorder.cut(last=False))
            checkpoints.commit(recorder.cut(last=True))
        check_lease(lease)
        receipt = publish(crawl, segment, listed.partition, checkpoints)
        checkpoints.clear()
    return receipt


def _chosen(crawl: Crawl, source: Source, wanted: list[datasets.Part]) -> Iterator[tuple[Row, Capture, Exchange]]:
    """It ends early if the file has changed since the survey, but for growing."""
    captures = enumerate(capture for _, capture in captures_of_file(crawl.settings, source))
    with suppress(ForeignDamage):
        for row in (row for part in wanted for row in part.load().to_pylist()):
            capture = next((capture for number, capture in captures if number == row["number"]), None)
            if not (capture and (exchange := capture.exchange()) and int(exchange.started) == row["time"] // 1000):
                return
            yield row, capture, exchange


def _stored(store: Store, place: CaptureLocation) -> tuple[Exchange, bytes | None]:
    """One of the crawl's own responses, and the page that a browser made of it."""
    record = read_capture(store.read(*place))
    if not record.is_rendered:
        return record.as_exchange(), None
    with store.open(place.file) as stream:
        return record.as_exchange(), read_rendering(stream, place)


class _Recorder:
    """Turns captures into archive records and table rows. The parse stage reads them later."""

    def __init__(self, crawl: Crawl, segment: Segment, listed: FetchList, last: Checkpoint, widen_scope: bool) -> None:
        self.buffer = PartBuffer(crawl.settings, segment, listed.partition, last)
        self._settings, self._widens_scope = crawl.settings, widen_scope
        self._normalise, self._rules = normaliser(crawl.settings).normalise, crawl.url_rules()
        self._sightings: list[dict[str, Any]] = []
        self._origins: set[str] = set()

    def cut(self, *, last: bool) -> Part:
        sightings = with_host_columns(pa.Table.from_pylist(self._sightings, SIGHTINGS.schema))
        scope = scope_of_origins(self._origins)
        tables = {
            SIGHTINGS.name: conform(sightings, SIGHTINGS.schema),
            SCOPE.name: scope.filter(~pc.field("kind").isin([SEED, HTTP_SEED])),  # Those would get our credentials.
        }
        self._sightings, self._origins = [], set()
        return self.buffer.cut(tables, last=last)

    def record(self, capture: Capture, exchange: Exchange, time: int) -> None:
        self.buffer.counters.update(imported=1, bytes=len(exchange.body))
        host, mime, is_robots = host_of(exchange.url), mime_of(exchange), target_of(exchange.url) == "/robots.txt"
        if not is_robots and (exchange.status != 200 or self._settings.site(host).detect_blocks):
            exchange.block = block_of(exchange)
        is_no_page = bool(exchange.block) or not capture.is_of_a_page
        written = self.buffer.writer.add(
            exchange,
            mime=mime,
            derived=None,
            is_robots=is_robots,
            derive_files=False,
            rendered=capture.rendered,
            is_no_page=is_no_page,
        )
        columns = capture_columns(exchange, mime, written) | {"host_key": host_key(host), "block": exchange.block}
        request = {
            "url": exchange.url,
            "host": host,
            "address": exchange.address or None,
            "started": time,
            "ended": time,
        }
        purpose = "robots" if is_robots else "page" if capture.is_of_a_page else "render"
        self.buffer.rows.requests.append(
            request | columns | answer_columns(exchange) | {"purpose": purpose, "detail": IMPORTED_REQUEST}
        )
        if not (is_robots or is_no_page):
            self._add_outcome(capture, exchange, columns | validator_columns(exchange) | {"time": time})

    def _add_outcome(self, capture: Capture, exchange: Exchange, columns: dict[str, Any]) -> None:
        url, location, mime = self._normalise(exchange.url), location_of(exchange), columns["mime"]
        target, outcome = location and self._normalise(location), outcome_of_status(exchange.status)
        kind = UrlKind.REQUISITE.value if mime.startswith(_REQUISITES) else None
        excluded_by = self._rules.check(url, kind, _POSITION["depth"])
        place = {"url": url, "kind": kind, "time": columns["time"], **_POSITION}
        self._sightings.append(place | {"score": None, "least_score": _POSITION["score"], "excluded_by": excluded_by})
        has_moved = target not in (None, url)
        # An old error, a 304 or a part says nothing of the page, and must not displace a good capture.
        if not (exchange.status == 200 or outcome is Outcome.GONE or (outcome is Outcome.REDIRECT and has_moved)):
            return
        reason = f"http_{exchange.status}" if outcome is Outcome.GONE else None
        told = {"outcome": outcome, "reason": reason, "redirect_to": target, "followed": False, "seen_before": False}
        self.buffer.rows.outcomes.append(columns | place | told)
        self.buffer.counters[f"outcome:{outcome}"] += 1
        if target:
            source = FetchItem(url, kind=kind, **_POSITION)
            self.buffer.rows.add_links(Outlinks(source, columns["time"], FoundLinks.of([target], LinkKind.REDIRECT)))
        elif outcome is Outcome.SUCCESS:
            self.buffer.counters[f"{kind or 'page'}s"] += 1
            if self._widens_scope and is_html(mime) and not (excluded_by or capture.is_embedded):
                self._origins.add(origin_of(url))
