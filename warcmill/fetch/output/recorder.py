"""Turns fetch results into archive records and table rows."""

from collections import Counter
from dataclasses import replace
from hashlib import sha1
from typing import Any

import pyarrow as pa

from warcmill import clock
from warcmill.archive import ArchiveInfo, ArchiveWriter, Written, file_name
from warcmill.config.settings import Settings
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.schemas import HOSTS
from warcmill.crawldb.segments import FetchList, Segment
from warcmill.crawldb.states import Outcome
from warcmill.fetch.host import Host, failure_name, is_error, milliseconds
from warcmill.fetch.output.checkpoints import Checkpoint, Part
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.output.rows import Rows, parse_counters
from warcmill.fetch.parsing.found_links import FoundLinks
from warcmill.fetch.parsing.page_parser import ParseResult
from warcmill.fetch.results import (
    Attempt,
    FetchResult,
    PageResult,
    RenderResult,
    RobotsResult,
    ScriptResult,
    Skipped,
    location_of,
)
from warcmill.fetch.traps.learner import TrapLearner
from warcmill.records import Exchange, LinkKind

_PART_BYTES = 24 << 20
_ROW_BYTES = 1000
_MAX_VALIDATOR = 256


def archive_info(settings: Settings, segment: Segment) -> ArchiveInfo:
    """What the warcinfo records of a segment say."""
    lifted = map(settings.hosts_with, ("ignore_robots", "ignore_nofollow"))
    return ArchiveInfo(segment.collection, settings.agent, settings.contact, segment.created, *lifted)


class Recorder:
    """Buffers one task's records and rows, and cuts them into parts.

    A result is recorded with no switch of greenlets, so a part holds all of it or none of it.
    """

    def __init__(self, crawl: Crawl, segment: Segment, listed: FetchList, last: Checkpoint) -> None:
        self.counters = Counter(last.counters)
        self._settings = settings = crawl.settings
        self._learner = TrapLearner(crawl.store) if settings.traps.learn else None
        self.segment = segment
        self._partition = listed.partition
        self.parses = last.parsed
        self._part_bytes = min(_PART_BYTES, settings.fetch.file_size // 8)
        self._rows = Rows()
        self._changed_hosts: dict[str, Host] = {}
        self._open_files(last.file_number, last.file_name, last.offsets)

    @property
    def is_empty(self) -> bool:
        return not (self._changed_hosts or self._rows.outcomes)

    @property
    def is_full(self) -> bool:
        rows = self._rows
        return self._writer.buffered >= self._part_bytes or rows.size + _ROW_BYTES * len(rows.outcomes) >= _PART_BYTES

    def touch(self, host: Host) -> None:
        self._changed_hosts[host.key] = host

    def record(self, result: FetchResult, parsed: ParseResult | None) -> Outlinks | None:
        """Adds a result to the present part, and returns the links that may be followed from it."""
        if isinstance(result, Skipped):
            links = self._record_outcome(
                result, milliseconds(clock.now()), {"trap": result.held and result.held.trap}, None
            )
        else:
            written = self._record_request(result, parsed)
            links = result.sitemaps if isinstance(result, RobotsResult) else None
            if isinstance(result, PageResult):
                columns = _response_columns(result, written) if written else {}
                links = self._record_outcome(result, milliseconds(result.exchange.started), columns, parsed)
        if isinstance(result, RenderResult | ScriptResult) and result.requisites:
            self._rows.add_links(result.requisites)
        if self._learner and isinstance(result, PageResult) and (self.parses or result.redirect_to):
            self._learner.observe(result, parsed)
        if links and self._learner:
            self._learner.mark(result.host, links.found)
        if links:
            self._rows.add_links(links)
        return links

    def cut(self, *, last: bool = False) -> Part:
        """Takes all that was recorded since the last cut."""
        tables = self._rows.tables()
        if self._changed_hosts:
            now = clock.now()
            tables[HOSTS.name] = pa.Table.from_pylist([h.row(now) for h in self._changed_hosts.values()], HOSTS.schema)
        self._rows, self._changed_hosts = Rows(), {}
        offsets = self._writer.offsets
        checkpoint = Checkpoint(self.parses, self._number, self._name, offsets, dict(+self.counters), last)
        part = Part(checkpoint, self._writer.take(), tables)
        if max(offsets.values(), default=0) + 2 * self._part_bytes > self._settings.fetch.file_size:
            self._open_files(self._number + 1, "", {})
        return part

    def _open_files(self, number: int, name: str, offsets: dict[str, int]) -> None:
        segment, now = self.segment, clock.now()
        serial = self._partition + number * segment.partitions
        self._number = number
        self._name = name or file_name(segment.name, now, now + self._settings.round_seconds, serial)
        self._writer = ArchiveWriter(archive_info(self._settings, segment), segment.name, self._name, offsets)

    def _record_request(self, result: RobotsResult | Attempt, parsed: ParseResult | None) -> Written | None:
        host, exchange = result.host, result.exchange
        item, only_for_rendering = (
            (result.item, result.only_for_rendering) if isinstance(result, Attempt) else (None, False)
        )
        purpose = result.purpose if isinstance(result, RobotsResult) else "render" if only_for_rendering else "page"
        row: dict[str, Any] = {
            "url": exchange.url,
            "host": host.name,
            "host_key": host.key,
            "purpose": purpose,
            "address": exchange.address or None,
            "started": milliseconds(exchange.started),
            "ended": milliseconds(exchange.ended),
            "failure": exchange.failure,
            "detail": exchange.detail or None,
            "block": exchange.block,
        }
        self._rows.requests.append(row)
        self._count(result, is_error(exchange, item))
        if exchange.failure:
            return None
        is_revisit = isinstance(result, PageResult) and result.outcome is Outcome.NOT_MODIFIED
        written = self._writer.add(
            exchange,
            mime=result.mime,
            derived=parsed.derived if parsed else None,
            is_robots=purpose == "robots",
            earlier=item.earlier if item and is_revisit else None,
            derive_files=self.parses,
            rendered=result.html if isinstance(result, RenderResult) else None,
            is_no_page=purpose not in ("page", "robots") or bool(exchange.block),
        )
        row |= {"status": exchange.status, "bytes": len(exchange.body), "truncated": exchange.truncated}
        row |= _capture_columns(written)
        row["declared_mime"] = (exchange.header("content-type") or "").partition(";")[0].strip()[:100] or None
        row["mime"] = "warc/revisit" if is_revisit else result.mime
        row |= {"digest": written.payload_sha1, "redirect_to": location_of(exchange)}
        return written

    def _count(self, result: RobotsResult | Attempt, failed: bool) -> None:
        host, counters = result.host, self.counters
        self.touch(host)
        host.count(requests=1, errors=failed)
        counters["requests"] += 1
        counters["bytes"] += len(result.exchange.body)
        if failed:
            counters["errors"] += 1
            counters[f"error:{failure_name(result.exchange)}"] += 1
        elif isinstance(result, PageResult) and result.outcome in (Outcome.SUCCESS, Outcome.NOT_MODIFIED):
            host.count(pages=result.item.kind is None)
            counters[f"{result.item.kind or 'page'}s"] += 1
            if isinstance(result, RenderResult):
                counters["rendered" if result.html else "render_errors"] += 1

    def _record_outcome(
        self, result: Skipped | PageResult, when: int, response: dict[str, Any], parsed: ParseResult | None
    ) -> Outlinks | None:
        host, item = result.host, result.item
        self._rows.outcomes.append(
            {
                "url": item.url,
                "host_key": host.key,
                "outcome": result.outcome,
                "reason": result.reason,
                "time": when,
                "followed": item.followed,
                "kind": item.kind,
                "seen_before": item.earlier is not None,
                "tunnel": item.tunnel,
                "owner": item.owner,
                "depth": item.depth,
                "chain": item.chain,
                "score": item.score,
                "redirect_to": result.redirect_to,
                "request_url": item.request_url,
                **response,
            }
        )
        self.counters[f"outcome:{result.outcome}"] += 1
        is_held = isinstance(result, Skipped) and result.held is not None
        self.counters["followed"] += item.followed and not is_held
        self.counters["held"] += is_held
        self.counters["denied_pages"] += result.outcome is Outcome.DENIED and item.kind is None
        if parsed:
            self._rows.add_page(item.url, host.key, when, parsed)
            self.counters.update(parse_counters(parsed))
            if parsed.kind and item.earlier is None:
                host.count(sitemap_urls=len(parsed.links.anchors))
            return Outlinks(item, when, parsed.links, parsed.topic, seen_before=item.earlier is not None)
        if result.redirect_to and result.redirect_to != item.url:
            found = FoundLinks.of([result.redirect_to], LinkKind.REDIRECT)
            return Outlinks(item, when, found, None, not item.is_new, is_guess=isinstance(result, Skipped))
        if isinstance(result, Skipped) and result.held and (substitute := result.held.substitute) and self._learner:
            self._learner.expect(item.url, substitute)
            source = replace(item, depth=item.depth - 1)  # A substitute is as deep as the URL that it stands for.
            return Outlinks(source, when, FoundLinks.of([substitute], LinkKind.SUBSTITUTE), seen_before=True)
        return None


def _response_columns(result: PageResult, written: Written) -> dict[str, Any]:
    exchange = result.exchange
    columns = _capture_columns(written) | {"status": exchange.status, "mime": result.mime}
    columns |= {"digest": written.payload_sha1, "block": exchange.block, **result.site_signals._asdict()}
    # An unchanged shell says nothing of the data in it, so a rendered page is never requested on condition.
    if not isinstance(result, RenderResult):
        columns |= {"etag": _validator(exchange, "etag"), "last_modified": _validator(exchange, "last-modified")}
    elif result.html:
        columns["digest"] = sha1(result.html).digest()  # All pages of an application have the same shell.
    return columns


def _capture_columns(written: Written) -> dict[str, Any]:
    file, offset, length = written.location
    return {"capture_file": file, "capture_offset": offset, "capture_length": length}


def _validator(exchange: Exchange, name: str) -> str | None:
    """A validator that is safe to send back in a header. A 304 must never vouch for a body that broke off."""
    value = exchange.header(name)
    whole = exchange.truncated in (None, "length")
    return (
        value if value and whole and len(value) <= _MAX_VALIDATOR and value.isascii() and value.isprintable() else None
    )
