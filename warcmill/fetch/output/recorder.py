"""Turns visits into archive records and table rows, and cuts them into parts.

A visit is recorded in one step with no switch of greenlets, so a part holds all of it or none of it.
"""

from collections import Counter
from hashlib import sha1
from typing import Any

import pyarrow as pa

from warcmill import clock
from warcmill.archive import ArchiveInfo, ArchiveWriter, Written, file_name
from warcmill.config.settings import Settings
from warcmill.crawldb.schemas import HOSTS
from warcmill.crawldb.segments import FetchList, Segment
from warcmill.crawldb.states import Outcome
from warcmill.fetch.host import Host, milliseconds, trouble_of
from warcmill.fetch.output.checkpoints import Checkpoint, Part
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.output.rows import Rows, parse_counters
from warcmill.fetch.parsing.found_links import FoundLinks
from warcmill.fetch.parsing.page_parser import ParseResult
from warcmill.fetch.results import FetchItem, Visit, location_of
from warcmill.net.politeness.backoff import success_rate_after
from warcmill.records import NOT_THE_HOSTS_FAULT, Exchange, LinkKind
from warcmill.urls import registered_domain

_PART_BYTES = 24 << 20
_ROW_BYTES = 1000
_MAX_VALIDATOR = 256


def archive_info(settings: Settings, segment: Segment) -> ArchiveInfo:
    return ArchiveInfo(segment.collection, settings.agent, settings.contact, segment.created)


class Recorder:
    def __init__(self, settings: Settings, segment: Segment, listed: FetchList, last: Checkpoint) -> None:
        self.counters = Counter(last.counters)
        self._settings = settings
        self._segment = segment
        self._partition = listed.partition
        self._parses = last.parsed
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

    def record(self, visit: Visit, reading: ParseResult | None) -> Outlinks | None:
        """Returns the links that the visit found and that may be followed."""
        written = self._record_exchange(visit, visit.exchange, reading) if visit.exchange else None
        when = milliseconds(visit.exchange.started if visit.exchange else clock.now())
        if visit.target and visit.outcome:
            self._record_outcome(visit, visit.target, when, written)
            if reading:
                self._record_reading(visit.host, visit.target, when, reading)
        if visit.needs:
            self._rows.add_links(visit.needs)
        if links := _links_of(visit, when, reading):
            self._rows.add_links(links)
        return links

    def cut(self, *, last: bool = False) -> Part:
        tables = self._rows.tables()
        if self._changed_hosts:
            now = clock.now()
            tables[HOSTS.name] = pa.Table.from_pylist([h.row(now) for h in self._changed_hosts.values()], HOSTS.schema)
        self._rows, self._changed_hosts = Rows(), {}
        offsets = self._writer.offsets
        checkpoint = Checkpoint(self._parses, self._number, self._name, offsets, dict(+self.counters), last)
        part = Part(checkpoint, self._writer.take(), tables)
        if max(offsets.values(), default=0) + 2 * self._part_bytes > self._settings.fetch.file_size:
            self._open_files(self._number + 1, "", {})
        return part

    def _open_files(self, number: int, name: str, offsets: dict[str, int]) -> None:
        segment, now = self._segment, clock.now()
        serial = self._partition + number * segment.partitions
        self._number = number
        self._name = name or file_name(segment.name, now, now + self._settings.round_seconds, serial)
        self._writer = ArchiveWriter(archive_info(self._settings, segment), segment.name, self._name, offsets)

    def _record_exchange(self, visit: Visit, exchange: Exchange, reading: ParseResult | None) -> Written | None:
        host, target = visit.host, visit.target
        row: dict[str, Any] = {
            "url": exchange.url,
            "host": host.name,
            "host_key": host.key,
            "purpose": "render" if visit.is_aside else "page" if target else "robots",
            "address": exchange.address or None,
            "started": milliseconds(exchange.started),
            "ended": milliseconds(exchange.ended),
            "failure": exchange.failure,
            "detail": exchange.detail or None,
        }
        self._rows.requests.append(row)
        self._count(visit, exchange)
        if exchange.failure:
            return None
        is_revisit = visit.outcome is Outcome.NOT_MODIFIED
        written = self._writer.add(
            exchange,
            mime=visit.mime,
            derived=reading.derived if reading else None,
            is_robots=target is None,
            earlier=target.earlier if target and is_revisit else None,
            derive_files=self._parses,
            rendered=visit.rendered,
            is_aside=visit.is_aside,
        )
        row |= {"status": exchange.status, "bytes": len(exchange.body), "truncated": exchange.truncated}
        row |= _capture_columns(written)
        row["declared_mime"] = (exchange.header("content-type") or "").partition(";")[0].strip()[:100] or None
        row |= {"mime": visit.mime, "digest": written.payload_sha1, "redirect_to": location_of(exchange)}
        if is_revisit:
            row["mime"] = "warc/revisit"
        return written

    def _count(self, visit: Visit, exchange: Exchange) -> None:
        host, counters = visit.host, self.counters
        self.touch(host)
        host.requests += 1
        counters["requests"] += 1
        counters["bytes"] += len(exchange.body)
        is_page = visit.target is not None and visit.target.kind is None
        # A robots.txt or sitemap that is missing is no error.
        bad_status = exchange.status >= (400 if is_page else 500) or exchange.status == 429
        if bad_status or (exchange.failure and exchange.failure not in NOT_THE_HOSTS_FAULT):
            host.errors += 1
            host.last_failure = trouble_of(exchange)
            host.success_rate = success_rate_after(host.success_rate, False)
            counters["errors"] += 1
            counters[f"error:{host.last_failure}"] += 1
        elif visit.target and visit.outcome in (Outcome.SUCCESS, Outcome.NOT_MODIFIED):
            host.pages += is_page
            host.success_rate = success_rate_after(host.success_rate, True)
            counters[f"{visit.target.kind or 'page'}s"] += 1
            if visit.is_for_browser:
                counters["rendered" if visit.rendered else "render_errors"] += 1

    def _record_reading(self, host: Host, target: FetchItem, when: int, reading: ParseResult) -> None:
        self._rows.add_page(target.url, host.key, when, reading)
        self.counters.update(parse_counters(reading))
        if reading.kind and target.earlier is None:
            host.sitemap_urls += len(reading.links.anchors)

    def _record_outcome(self, visit: Visit, target: FetchItem, when: int, written: Written | None) -> None:
        row: dict[str, Any] = {
            "url": target.url,
            "host_key": visit.host.key,
            "outcome": visit.outcome,
            "reason": visit.reason,
            "time": when,
            "followed": target.followed,
            "kind": target.kind,
            "seen_before": target.earlier is not None,
            "tunnel": target.tunnel,
            "owner": target.owner,
            "depth": target.depth,
            "chain": target.chain,
            "score": target.score,
            "redirect_to": visit.redirect_to,
            "request_url": target.request_url,
        }
        self._rows.outcomes.append(row)
        self.counters[f"outcome:{visit.outcome}"] += 1
        self.counters["followed"] += target.followed
        if written and (exchange := visit.exchange):
            row |= _capture_columns(written)
            row |= {
                "status": exchange.status,
                "mime": visit.mime,
                # All pages of an application have one shell, and are no duplicates for that.
                "digest": sha1(visit.rendered).digest() if visit.rendered else written.payload_sha1,
                "site_signal": visit.site_signal,
            }
            # A shell that is unchanged says nothing of the data in it, so it is never asked for on condition.
            if not visit.is_for_browser:
                row |= {"etag": _validator(exchange, "etag"), "last_modified": _validator(exchange, "last-modified")}


def _links_of(visit: Visit, when: int, reading: ParseResult | None) -> Outlinks | None:
    target = visit.target
    if visit.exchange and visit.wanted_by and visit.sitemaps:
        source = FetchItem(visit.exchange.url, visit.wanted_by.depth, 0, visit.wanted_by.score)
        source.owner = registered_domain(visit.host.name)
        return Outlinks(source, when, visit.sitemaps, seen_before=True)
    if target and reading:
        return Outlinks(target, when, reading.links, reading.topic, seen_before=target.earlier is not None)
    if target and visit.redirect_to and visit.redirect_to != target.url:
        return Outlinks(
            target, when, FoundLinks.of([visit.redirect_to], LinkKind.REDIRECT), seen_before=not target.is_new
        )
    return None


def _capture_columns(written: Written) -> dict[str, Any]:
    file, offset, length = written.location
    return {"capture_file": file, "capture_offset": offset, "capture_length": length}


def _validator(exchange: Exchange, name: str) -> str | None:
    """It goes back out in a header, and a 304 must never vouch for a body that broke off."""
    value = exchange.header(name)
    whole = exchange.truncated in (None, "length")
    return (
        value if value and whole and len(value) <= _MAX_VALIDATOR and value.isascii() and value.isprintable() else None
    )
