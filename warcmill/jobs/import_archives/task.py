"""The tasks of an import. One stands in for a fetch task: it commits and publishes the same parts, with no request."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.archive.foreign import ForeignDamage, read_archives
from warcmill.config.settings import Settings
from warcmill.config.url_policy import normaliser
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import conform
from warcmill.crawldb.schemas import IMPORTS, SCOPE, SIGHTINGS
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
from warcmill.jobs.import_archives.captures import Capture, Originals, captures_in
from warcmill.jobs.input_files import Source, open_file
from warcmill.parse import is_html
from warcmill.parse.blocks import block_of
from warcmill.records import Exchange, LinkKind, UrlKind
from warcmill.storage.lease import acquire
from warcmill.urls import host_key, host_of, origin_of, target_of
from warcmill.urls.rules import OPTED_OUT

# Not depth 0, which would make a seed of every URL and so let any redirect widen the scope.
_POSITION: dict[str, Any] = {"depth": 1, "chain": 0, "score": 1.0, "tunnel": 0}
_REQUISITES = ("image/", "font/", "audio/", "video/", "text/css", "text/javascript", "application/javascript")
CAPTURES_READ = "captures_read"


@dataclass
class Archive:
    """One WARC or ARC file, which may lie in a WACZ file."""

    known: int = 0  # how many of its first captures the crawl has already
    captures: int = 0
    size: int = 0  # of the payloads after the known ones
    fingerprint: bytes = b""


@dataclass
class Survey:
    """What a first reading of a file has found."""

    source: Source
    archives: list[Archive] = field(default_factory=list)
    has_revisits: bool = False
    damage: str | None = None

    @property
    def new(self) -> int:
        return sum(archive.captures - archive.known for archive in self.archives)


def survey(settings: Settings, known: frozenset[bytes], source: Source) -> Survey:
    """Counts a file's captures up to any damage, and finds how many have been imported before."""
    found = Survey(source)
    try:
        with open_file(settings, source.location) as stream:
            for records in read_archives(stream, source.name):
                found.archives.append(archive := Archive())
                for archive.captures, capture in enumerate(captures_in(records), 1):
                    found.has_revisits |= capture.is_revisit
                    archive.fingerprint = capture.fingerprint
                    archive.size += len(capture.answer.payload)
                    if capture.fingerprint in known:
                        archive.known, archive.size = archive.captures, 0
    except ForeignDamage as error:
        found.damage = str(error)
    return found


def import_list(
    crawl: Crawl, segment: Segment, listed: FetchList, files: Sequence[Survey], *, widen_scope: bool
) -> Receipt:
    """Archives the files' new captures, going on from its last checkpoint. With no files, it only publishes."""
    store = crawl.store
    lease = acquire(store, listed.lease, crawl.settings.fetch.lease, give_up=lambda: False)
    assert lease
    with lease.kept():
        if finished := load_receipt(store, segment.name, "fetch", listed.partition):
            return finished
        checkpoints = Checkpoints(store, segment.name, listed.partition)
        if not (last := checkpoints.fence(parses=False)).last:
            recorder = _Recorder(crawl, segment, listed, last, widen_scope)
            new = (one for file in files for one in _new_captures(crawl.settings, file))
            for progress, capture in islice(new, last.counters.get(CAPTURES_READ, 0), None):
                recorder.record(progress, capture)
                if recorder.buffer.is_full:
                    checkpoints.commit(recorder.cut(last=False))
            checkpoints.commit(recorder.cut(last=True))
        check_lease(lease)
        receipt = publish(crawl, segment, listed.partition, checkpoints)
        checkpoints.clear()
    return receipt


_Progress = tuple[tuple[str, int], dict[str, Any]]  # an archive, and its row of `imports`


def _new_captures(settings: Settings, file: Survey) -> Iterator[tuple[_Progress, Capture | None]]:
    """As many as the survey has counted, though the file may have grown since."""
    revisits = (capture for _, _, capture in _captures(settings, file) if capture.is_revisit)
    with closing(Originals(revisits if file.has_revisits else ())) as originals:
        for number, count, capture in _captures(settings, file):
            whole = originals.resolved(capture)
            if count > file.archives[number].known:
                row = {"file": file.source.name, "captures": count, "fingerprint": capture.fingerprint}
                yield ((file.source.name, number), row), whole


def _captures(settings: Settings, file: Survey) -> Iterator[tuple[int, int, Capture]]:
    with open_file(settings, file.source.location) as stream, suppress(ForeignDamage):  # The survey has told of it.
        for number, (archive, records) in enumerate(zip(file.archives, read_archives(stream, ""), strict=False)):
            for count, capture in enumerate(islice(captures_in(records), archive.captures), 1):
                yield number, count, capture


class _Recorder:
    """Turns captures into archive records and table rows. The parse stage reads them later."""

    def __init__(self, crawl: Crawl, segment: Segment, listed: FetchList, last: Checkpoint, widen_scope: bool) -> None:
        self.buffer = PartBuffer(crawl.settings, segment, listed.partition, last)
        self._settings, self._widens_scope = crawl.settings, widen_scope
        self._normalise, self._rules = normaliser(crawl.settings).normalise, crawl.url_rules()
        self._hosts_out = optouts.hosts(crawl.store)
        self._progress: dict[tuple[str, int], dict[str, Any]] = {}
        self._sightings: list[dict[str, Any]] = []
        self._origins: set[str] = set()
        self._time = 0

    def record(self, progress: _Progress, capture: Capture | None) -> None:
        self._progress.update([progress])
        counters, exchange = self.buffer.counters, capture.exchange() if capture else None
        counters[CAPTURES_READ] += 1
        if capture is None or exchange is None:
            counters["left_out:unreadable" if capture else "left_out:revisit"] += 1
        elif optouts.covering(self._hosts_out, host_of(exchange.url)) or self._is_opted_out(exchange.url):
            counters["left_out:opted_out"] += 1
        else:
            counters.update(imported=1, bytes=len(exchange.body))
            self._archive(capture, exchange)

    def cut(self, *, last: bool) -> Part:
        sightings = with_host_columns(pa.Table.from_pylist(self._sightings, SIGHTINGS.schema))
        scope = scope_of_origins(self._origins)
        tables = {
            IMPORTS.name: pa.Table.from_pylist(list(self._progress.values()), IMPORTS.schema),
            SIGHTINGS.name: conform(sightings, SIGHTINGS.schema),
            SCOPE.name: scope.filter(~pc.field("kind").isin([SEED, HTTP_SEED])),  # Those would get our credentials.
        }
        self._progress, self._sightings, self._origins = {}, [], set()
        return self.buffer.cut(tables, last=last)

    def _is_opted_out(self, url: str) -> bool:
        return self._rules.check(self._normalise(url)) == OPTED_OUT

    def _archive(self, capture: Capture, exchange: Exchange) -> None:
        host, mime, is_robots = host_of(exchange.url), mime_of(exchange), target_of(exchange.url) == "/robots.txt"
        if not is_robots and (exchange.status != 200 or self._settings.site(host).detect_blocks):
            exchange.block = block_of(exchange)
        # Most dates are whole seconds, and the order within one decides which capture is the newest.
        time = int(exchange.started * 1000)
        self._time = time = min(self._time + 1, time + 999) if time == self._time // 1000 * 1000 else time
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
