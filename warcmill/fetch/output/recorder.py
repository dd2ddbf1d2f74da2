"""Turns fetch results into archive records and table rows."""

from dataclasses import replace
from hashlib import sha1
from typing import Any

import pyarrow as pa

from warcmill import clock
from warcmill.archive import Written
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.schemas import HOSTS
from warcmill.crawldb.segments import FetchList, Segment
from warcmill.crawldb.states import Outcome
from warcmill.fetch.host import Host, failure_name, is_error, milliseconds
from warcmill.fetch.output.checkpoints import Checkpoint, Part
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.output.parts import PartBuffer, answer_columns, capture_columns, validator_columns
from warcmill.fetch.output.rows import parse_counters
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
)
from warcmill.fetch.traps.learner import TrapLearner
from warcmill.records import LinkKind


class Recorder:
    """Records one task's results.

    A result is recorded with no switch of greenlets, so a part holds all of it or none of it.
    """

    def __init__(self, crawl: Crawl, segment: Segment, listed: FetchList, last: Checkpoint) -> None:
        self._buffer = PartBuffer(crawl.settings, segment, listed.partition, last)
        self.counters = self._buffer.counters
        self._learner = TrapLearner(crawl.store) if crawl.settings.traps.learn else None
        self.segment = segment
        self.parses = last.parsed
        self._changed_hosts: dict[str, Host] = {}

    @property
    def is_empty(self) -> bool:
        return not (self._changed_hosts or self._buffer.rows.outcomes)

    @property
    def is_full(self) -> bool:
        return self._buffer.is_full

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
            self._buffer.rows.add_links(result.requisites)
        if self._learner and isinstance(result, PageResult) and (self.parses or result.redirect_to):
            self._learner.observe(result, parsed)
        if links and self._learner:
            self._learner.mark(result.host, links.found)
        if links:
            self._buffer.rows.add_links(links)
        return links

    def cut(self, *, last: bool = False) -> Part:
        """Takes all that was recorded since the last cut."""
        now = clock.now()
        hosts, self._changed_hosts = [host.row(now) for host in self._changed_hosts.values()], {}
        return self._buffer.cut({HOSTS.name: pa.Table.from_pylist(hosts, HOSTS.schema)} if hosts else {}, last=last)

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
        self._buffer.rows.requests.append(row)
        self._count(result, is_error(exchange, item))
        if exchange.failure:
            return None
        is_revisit = isinstance(result, PageResult) and result.outcome is Outcome.NOT_MODIFIED
        written = self._buffer.writer.add(
            exchange,
            mime=result.mime,
            derived=parsed.derived if parsed else None,
            is_robots=purpose == "robots",
            earlier=item.earlier if item and is_revisit else None,
            derive_files=self.parses,
            rendered=result.html if isinstance(result, RenderResult) else None,
            is_no_page=purpose not in ("page", "robots") or bool(exchange.block),
        )
        row |= capture_columns(exchange, "warc/revisit" if is_revisit else result.mime, written)
        row |= answer_columns(exchange)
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
        self._buffer.rows.outcomes.append(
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
            self._buffer.rows.add_page(item.url, host.key, when, parsed)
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
    columns = capture_columns(exchange, result.mime, written) | {
        "block": exchange.block,
        **result.site_signals._asdict(),
    }
    # An unchanged shell says nothing of the data in it, so a rendered page is never requested on condition.
    if not isinstance(result, RenderResult):
        columns |= validator_columns(exchange)
    elif result.html:
        columns["digest"] = sha1(result.html).digest()  # All pages of an application have the same shell.
    return columns
