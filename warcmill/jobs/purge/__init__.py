"""purge: removes hosts or URLs from all that a crawl has stored, for good.

It writes down what it is about to do before it changes anything, and the next purge finishes one that was killed.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from warcmill.archive.layout import COLLECTIONS
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import read_json, write_json
from warcmill.crawldb.history import collect_garbage
from warcmill.crawldb.logs import COMPACTED
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import iso_time
from warcmill.crawldb.pins import LOOP_LEASE, pinned
from warcmill.crawldb.segments import SEGMENTS, load_receipts
from warcmill.errors import WarcmillError
from warcmill.items.state import FOLDER as ITEMS
from warcmill.jobs.crawl import only_loop
from warcmill.jobs.driver import Driver, Report, refuse_while_jobs_run
from warcmill.jobs.extract import extract
from warcmill.jobs.index import index
from warcmill.jobs.parse import parse
from warcmill.jobs.purge.targets import Targets
from warcmill.jobs.purge.tasks import Found, find, purge_bucket, purge_list
from warcmill.jobs.repair.derived import drop_index
from warcmill.jobs.repair.findings import DAMAGED
from warcmill.jobs.updatedb import updatedb
from warcmill.storage import Store

PURGES = "purges"
_HOSTS_SHOWN, _EXAMPLES = 10, 5


def purge(driver: Driver, words: Sequence[str], note: str, confirm: Callable[[Report], bool]) -> Report:
    """Tells `confirm` what would go, and removes it if that agrees. The report's `finished` is None if it does not."""
    crawl, store = driver.crawl, driver.crawl.store
    unfinished = {key: record for key, record in _records(store).items() if not record["finished"]}
    named = Targets.named(crawl, words)
    targets = Targets(
        named.hosts.union(*(record["hosts"] for record in unfinished.values())),
        named.urls.union(*(record["urls"] for record in unfinished.values())),
    )
    driver.start("purge")
    record: Report = _plan(store, targets, _find(driver, targets)) | {"note": note, "finished": None}
    record["versions"] |= bool(unfinished)
    if not confirm(record):
        return record
    for host in named.hosts - optouts.hosts(store):
        optouts.add(store, host, note or "purged")
    optouts.add_urls(store, named.urls, note or "purged")
    with only_loop(driver):
        refuse_while_jobs_run(store, "purge", but=LOOP_LEASE)
        _apply_pending(driver)
        found = _find(driver, targets)
        record |= _plan(store, targets, found) | {"started": iso_time(time.time())}
        record["indexes"] = sorted(
            {*record["indexes"], *(name for one in unfinished.values() for name in one["indexes"])}
        )
        record["items"] |= any(one["items"] for one in unfinished.values())
        key = f"{PURGES}/{int(time.time() * 1000)}.json"
        write_json(store, key, record | {"examples": []})
        if found or unfinished:  # A mistyped name must not cost the earlier versions.
            _remove(driver, targets, found, record)
        record["finished"] = iso_time(time.time())
        for name, one in (unfinished | {key: record}).items():
            write_json(store, name, one | {"finished": record["finished"], "examples": []})
    return record | {"record": store.url(key)}


def _records(store: Store) -> dict[str, Report]:
    return {entry.key: read_json(store, entry.key) for entry in store.list(PURGES) if entry.key.endswith(".json")}


def _find(driver: Driver, targets: Targets) -> list[Found]:
    store, lists = driver.crawl.store, defaultdict(list)
    for receipt in load_receipts(store, *store.folders(SEGMENTS)):
        lists[receipt.segment, receipt.partition].append(receipt)
    return list(
        filter(None, driver.engine.map("purge: find", partial(find, driver.crawl, targets), list(lists.values())))
    )


def _plan(store: Store, targets: Targets, found: list[Found]) -> Report:
    captures, files = sum((one.captures for one in found), Counter[str]()), [key for one in found for key in one.files]
    return {
        "hosts": sorted(targets.hosts),
        "urls": sorted(targets.urls),
        "captures": captures.total(),
        "captures_by_host": dict(captures.most_common(_HOSTS_SHOWN)),
        "examples": sorted({url for one in found for url in one.examples})[:_EXAMPLES],
        "redirects": sorted({url for one in found for url in one.redirects}),
        "files": len(files),
        "versions": bool(found),
        "indexes": sorted({key.split("/")[1] for key in files}.intersection(store.folders(COLLECTIONS))),
        "items": bool(found and store.list(ITEMS)),
        "damaged_files": len(store.list(DAMAGED)) if found else 0,
    }


def _apply_pending(driver: Driver) -> None:
    """A segment that is not applied would bring the targets back, and its checkpoints cannot be rewritten."""
    if driver.db.head().pending:
        parse(driver, every=True)
        updatedb(driver, every=True)
    if pending := driver.db.head().pending:
        raise WarcmillError(
            f"The opt-out is in place, but nothing is removed yet: segment {pending[0]} is half fetched. Run "
            f"`warcmill fetch --all`, or give it up with `warcmill db repair --abandon {pending[0]}`. Then purge again."
        )


def _remove(driver: Driver, targets: Targets, found: list[Found], record: Report) -> None:
    """Copies go first, so that none is left to show what the archive has lost."""
    crawl, store = driver.crawl, driver.crawl.store
    for collection in record["indexes"]:
        drop_index(store, collection)
    store.delete(
        entry.key for folder in (DAMAGED, *([ITEMS] if record["items"] else [])) for entry in store.list(folder)
    )
    with pinned(store) as pin:

        def without_targets(head: Manifest) -> Manifest:
            tasks = [(name, bucket) for name, buckets in head.tables.items() for bucket in buckets]
            new = iter(
                driver.engine.map("purge: CrawlDB", partial(purge_bucket, crawl, targets, head.version + 1), tasks)
            )
            tables = {name: [next(new) for _ in buckets] for name, buckets in head.tables.items()}
            return head.successor("purge", {}, tables=tables, compacted=[], uncompacted=[])

        driver.commit(pin, without_targets)
    store.delete(entry.key for entry in store.list(COMPACTED))
    driver.engine.map("purge: archive", partial(purge_list, crawl, targets), found)
    collected = collect_garbage(store, keep_versions=1)
    if not collected or collected.oldest_kept < driver.db.head().version:
        raise WarcmillError("Another job started during the purge, and holds an earlier version. Run the purge again.")
    store.sweep(0)
    if record["indexes"]:
        index(driver)
    if record["items"]:
        extract(driver)
