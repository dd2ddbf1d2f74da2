"""A running job's claim on what it reads and writes, which garbage collection respects."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from warcmill.crawldb.segments import work_folder
from warcmill.errors import StorageError
from warcmill.storage import Store
from warcmill.storage.concurrent import concurrently
from warcmill.storage.lease import Lease, inspect_lease, try_acquire

LOOP_LEASE = "crawl"
JOB_LEASE = "job-"
# Long, since its only cost is that a dead driver's files are collected later.
_TTL = 600


@dataclass
class Pin:
    """A job's lease. While it lasts, gc keeps the versions that the job has read and the files that it has written."""

    name: str  # the time in milliseconds, and unique in the crawl
    lease: Lease
    version: int | None = None

    @property
    def folder(self) -> str:
        return work_folder(self.name)

    def protect(self, version: int) -> None:
        """Narrow the claim from all versions to this one and the later ones.

        Only the first call counts. The job's new files are named for the version after the one that it read, and a
        commit that is tried again may still use them.
        """
        if self.version is None:
            self.version = version
            self.lease.renew({"version": version})

    def check(self) -> None:
        if not self.lease.held():
            raise StorageError(
                "This job was out of touch with the storage for so long that its files may have been collected. "
                "Nothing was committed: run the command again."
            )


@contextmanager
def pinned(store: Store) -> Iterator[Pin]:
    """Gives the block a new pin, and releases it afterwards."""
    number = int(time.time() * 1000)
    while (lease := try_acquire(store, f"{JOB_LEASE}{number}", _TTL)) is None or lease.epoch > 1:
        # A driver whose clock runs ahead has had this name, and its segments may still need the folder.
        if lease:
            lease.release()
        number += 1
    with lease.kept():
        yield Pin(str(number), lease)


def running_jobs(store: Store) -> dict[str, int]:
    """The oldest version that each needs, by the job's name."""
    names = [name for name in store.folders("leases") if name.startswith(JOB_LEASE)]
    return {
        name.removeprefix(JOB_LEASE): (state.note or {}).get("version", 0)
        for name, state in zip(names, concurrently(store, partial(inspect_lease, store), names), strict=True)
        if state and state.alive
    }
