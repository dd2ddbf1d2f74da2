"""Where a crawl stands, from its manifests, receipts and leases. No table is read."""

import math
import time
from typing import Any

from warcmill.archive.index.state import unindexed
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.generate.candidates import HORIZON, next_due_of
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.parquet import iso_time
from warcmill.crawldb.pausing import is_paused
from warcmill.crawldb.pins import LOOP_LEASE
from warcmill.crawldb.segments import Segment, load_receipts, next_stage, stage_after, unfetched_lists
from warcmill.crawldb.stage_reports import dedup_is_due, last_report, last_reports
from warcmill.fetch.lease_note import TaskProgress
from warcmill.storage import Store
from warcmill.storage.concurrent import concurrently
from warcmill.storage.lease import inspect_lease

# For how long "nothing is due" is believed. Without a limit, next month's run of a script would do nothing.
_FRESH = 3600
_PAUSE_WAIT = 10


def status(crawl: Crawl) -> dict[str, Any]:
    """Report the crawl's totals, its unfinished segments with their tasks, and each stage's last result."""
    store = crawl.store
    head = CrawlDb(store).head()
    loop = inspect_lease(store, LOOP_LEASE)
    return {
        "location": store.location,
        "version": head.version,
        "rounds": head.rounds,
        "pages": head.pages,
        "urls": head.rows("urls"),
        "next": next_step(crawl),
        "at_end": stages_at_end(crawl),
        "loop": loop.holder if loop and loop.alive else None,
        "paused": is_paused(store),
        "pending": [_pending(store, name) for name in head.pending],
        "reports": {stage: last | {"ended": iso_time(last["ended"])} for stage, last in last_reports(store).items()},
    }


def next_step(crawl: Crawl) -> str:
    """Return what the crawl loop does next: a stage's name, `wait SECONDS` or `done`."""
    store = crawl.store
    head = CrawlDb(store).head()
    if is_paused(store):
        return f"wait {_PAUSE_WAIT}"
    if head.pending:
        return next_stage(store, head.pending[0])
    if dedup_is_due(crawl, at_end=False):
        return "dedup"
    last = last_report(store, "generate")
    if not last or last["version"] != head.version or last["segments"] or last["pending_segments"]:
        return "generate"
    seconds = next_due_of(last) - time.time()
    if seconds > HORIZON:
        return "done" if time.time() - last["ended"] <= _FRESH else "generate"
    return f"wait {math.ceil(seconds)}" if seconds > 0 else "generate"


def may_generate_ahead(crawl: Crawl) -> bool:
    """Whether the last generate left due URLs, so that the next need not wait for its segments."""
    last = last_report(crawl.store, "generate") or {}
    is_wanted = crawl.settings.generate.overlap and bool(last.get("more_due"))
    return is_wanted and not is_paused(crawl.store) and not dedup_is_due(crawl, at_end=False)


def stages_at_end(crawl: Crawl) -> list[str]:
    """List the stages that have work if a run ends now."""
    has_work = {
        "dedup": dedup_is_due(crawl, at_end=True),
        "index": crawl.settings.auto.index and unindexed(crawl.store)[0],
    }
    return [stage for stage, work in has_work.items() if work]


def _pending(store: Store, name: str) -> dict[str, Any]:
    segment, receipts = Segment.load(store, name), load_receipts(store, name)
    unfetched = unfetched_lists(segment, receipts)
    leases = concurrently(store, lambda listed: (listed.partition, inspect_lease(store, listed.lease)), unfetched)
    return {
        "segment": name,
        "collection": segment.collection,
        "waits_for": stage_after(segment, receipts),
        "urls": sum(listed.urls for listed in segment.lists),
        "lists": len(segment.lists),
        "lists_fetched": len(segment.lists) - len(unfetched),
        "tasks": [
            {"partition": partition, "holder": lease.holder, "hosts": task.hosts, "queued": task.waiting}
            | {counter: task.counters.get(counter, 0) for counter in ("pages", "errors", "bytes")}
            for partition, lease in leases
            if lease and lease.alive and lease.note and (task := TaskProgress.of(lease.note)).segment == name
        ],
    }
