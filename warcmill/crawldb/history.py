"""Going back to an earlier version, and dropping the files that no kept version needs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from warcmill.crawldb.logs import COMPACTED, load_compacted, log_of_file
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.pins import JOB_LEASE, running_jobs
from warcmill.crawldb.schemas import CRAWLDB_TABLES, HOSTS
from warcmill.crawldb.segments import SEGMENTS, WORK, segment_of_list
from warcmill.errors import StorageError, UsageError, WarcmillError
from warcmill.storage import Entry, Store
from warcmill.storage.concurrent import concurrently
from warcmill.storage.damage import DamagedFile
from warcmill.storage.lease import Lease, acquire, inspect_lease
from warcmill.storage.local import DiskFull

_ABANDONED_WRITE_AGE = 86_400
_MAINTENANCE, _TTL = "maintenance", 60


@dataclass(frozen=True)
class Collected:
    """What a garbage collection deleted, and the oldest version that it kept."""

    files: int
    bytes: int
    oldest_kept: int


def versions(store: Store) -> Iterator[Manifest]:
    """The versions whose manifests are whole, the newest first."""
    db = CrawlDb(store)
    return db.readable(range(db.head().version, 0, -1))


def stored_files(store: Store) -> list[Entry]:
    """The files of all CrawlDB tables, of any version."""
    listings = concurrently(store, store.list, (f"crawldb/{table}" for table in CRAWLDB_TABLES))
    return [entry for entries in listings for entry in entries]


def rollback(store: Store, version: int) -> Manifest:
    """A new version with the URLs and scope of an old one.

    The hosts table stays as it is: what servers have asked of us, and when we last called, cannot be taken back.
    """
    db = CrawlDb(store)
    old = db.version(version)

    def back(head: Manifest) -> Manifest:
        tables = old.tables | {HOSTS.name: head.tables[HOSTS.name]}
        undone = sorted({*old.rolled_back, *first_applied_after(db, old, head)})
        summary = {"to": version, "segments": undone}
        new = head.successor("rollback", summary, tables=tables, rolled_back=undone, **old.rules())
        if not new.files() <= {entry.key for entry in stored_files(store)}:
            raise UsageError(
                f"The files of version {version} have been collected. `warcmill db history` shows which versions are "
                "kept, and crawldb.keep_versions sets how many."
            )
        compacted = old.compacted if _are_whole(store, old.compacted) else []
        new = replace(new, compacted=compacted, uncompacted=sorted({*old.uncompacted, *undone}) if compacted else [])
        if not (lease and lease.held()):
            raise StorageError("The rollback was out of touch with the storage for too long. Run it again.")
        return new

    with _maintenance(store, wait=True) as lease:
        committed = db.commit(back)
    assert committed
    return committed


def _are_whole(store: Store, compacted: list[str]) -> bool:
    """Whether gc and repair have left these compacted logs alone."""
    stored = {entry.key for entry in store.list(COMPACTED)}
    with suppress(DamagedFile):
        keys = [file.key for log in load_compacted(store, compacted) for file in log.files]
        return all(key in stored for key in keys if key.startswith(COMPACTED))
    return False


def first_applied_after(db: CrawlDb, old: Manifest, head: Manifest) -> set[str]:
    """The segments that were first applied after `old`. One that a rollback undid may have been applied again."""
    later = [old, *db.readable(range(old.version + 1, head.version + 1))]
    # Each shows up twice, as pending and as applied, so one lost manifest hides none.
    pending = {name for manifest in later for name in manifest.pending}
    applied = {s for before, after in pairwise(later) for s in after.applied if s not in before.rolled_back}
    return (pending | applied) - set(head.pending)


def collect_garbage(store: Store, keep_versions: int, *, dry_run: bool = False, wait: bool = True) -> Collected | None:
    """Deletes what no kept version and no running job needs. None if it would have had to wait for its lease."""
    if dry_run:
        return _summed(*_garbage(store, keep_versions))
    deleted: list[Entry] = []
    with ExitStack() as stack:
        try:
            lease = stack.enter_context(_maintenance(store, wait=wait))
        except DiskFull:
            deleted, lease = _make_room(store, keep_versions, stack)
        if lease is None:
            return None
        garbage, oldest_kept = _garbage(store, keep_versions)
        if lease.held():
            store.delete(entry.key for entry in garbage)
            store.sweep(_ABANDONED_WRITE_AGE)
        return _summed(deleted + garbage, oldest_kept)


def _summed(garbage: list[Entry], oldest_kept: int) -> Collected:
    return Collected(len(garbage), sum(entry.size for entry in garbage), oldest_kept)


def _make_room(store: Store, keep_versions: int, stack: ExitStack) -> tuple[list[Entry], Lease | None]:
    """Deletes garbage until the lease can be written. While it cannot, no rollback can begin either."""
    state = inspect_lease(store, _MAINTENANCE)
    deleted = []
    if not (state and state.alive):
        store.sweep(_ABANDONED_WRITE_AGE)
        for entry in _garbage(store, keep_versions)[0]:
            store.delete([entry.key])
            deleted.append(entry)
            with suppress(DiskFull):
                return deleted, stack.enter_context(_maintenance(store, wait=True))
    try:
        return deleted, stack.enter_context(_maintenance(store, wait=True))
    except DiskFull:
        raise DiskFull(
            f"The disk of {store.location} is still full, with nothing left to collect. "
            "`warcmill db gc --keep 1` drops all earlier versions. Otherwise free some space."
        ) from None


def _garbage(store: Store, keep_versions: int) -> tuple[list[Entry], int]:
    """What may be deleted, in a safe order, and the oldest version that is kept."""
    # The order matters. A listed file's job had its pin before the listing, so either the pin is seen next, or
    # the job has ended and the versions read after that hold all that it committed.
    tables = stored_files(store)
    logs, scratch, leases = concurrently(store, store.list, [COMPACTED, WORK, "leases"])
    db = CrawlDb(store)
    newest_before = db.head().version
    jobs = running_jobs(store)
    oldest_read = min([newest_before, *jobs.values()])
    kept = _kept_versions(db, keep_versions, oldest_read)
    needed = {file for manifest in kept for file in (*manifest.files(), *manifest.compacted)}
    needed.update([entry.key for entry in logs if log_of_file(entry.key) in needed])
    being_written_from = min(jobs.values(), default=float("inf"))
    # A job may still read the fetch lists of a segment that has been applied since it began.
    pending = {name for manifest in kept if manifest.version >= oldest_read for name in manifest.pending}
    in_use = {*jobs, *(name.partition(".")[0] for name in pending)}
    left_over = [entry for entry in scratch if entry.key.split("/")[1] not in in_use]
    committed = {name for manifest in kept for name in (*manifest.pending, *manifest.applied)}
    garbage = [
        *(e for e in tables + logs if e.key not in needed and meant_for_version(e.key) <= being_written_from),
        # Before the scratch files, which are the only clue to them.
        *_plans_never_committed(store, {name for e in left_over if (name := segment_of_list(e.key))} - committed),
        *left_over,
        *(e for e in leases if (job := _job_of_lease(e.key)) and job not in in_use),
    ]
    return garbage, kept[-1].version if kept else 0


def _kept_versions(db: CrawlDb, updates: int, oldest_in_use: int) -> list[Manifest]:
    kept = []
    for manifest in db.readable(range(db.head().version, 0, -1)):
        if updates <= 0 and manifest.version < oldest_in_use:
            break
        kept.append(manifest)
        updates -= manifest.operation != "generate"
    return kept


def meant_for_version(key: str) -> float:
    """The version that a bucket or a compacted log was written for, by its name."""
    number = key.rpartition("/")[2].partition("-")[0]
    return int(number) if number.isdigit() else float("inf")


def _job_of_lease(key: str) -> str | None:
    """The job that a lease belongs to. The few with fixed names are never deleted."""
    kind, dash, rest = key.split("/")[1].partition("-")
    return rest.partition(".")[0] if kind + dash in (JOB_LEASE, "list-", "segment-") else None


def _plans_never_committed(store: Store, names: set[str]) -> list[Entry]:
    """The plans of those of the segments that have nothing else."""
    listings = concurrently(store, store.list, (f"{SEGMENTS}/{name}" for name in sorted(names)))
    return [entries[0] for entries in listings if len(entries) == 1]


@contextmanager
def _maintenance(store: Store, *, wait: bool) -> Iterator[Lease | None]:
    """A rollback revives files that a collection may just have decided to delete, so the two take turns."""
    tries = iter(range(2 * _TTL if wait else 0))
    lease = acquire(store, _MAINTENANCE, _TTL, give_up=lambda: next(tries, None) is None)
    if lease is None:
        if wait:
            raise WarcmillError("Another `db gc` or `db rollback` is at work on this crawl. Try again when it ends.")
        yield None
        return
    with lease.kept():
        yield lease
