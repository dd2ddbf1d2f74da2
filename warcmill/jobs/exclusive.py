"""For the stages of which a crawl has only one at a time."""

import time
from contextlib import AbstractContextManager

from warcmill.errors import StorageError, WarcmillError
from warcmill.jobs.driver import Driver
from warcmill.storage.lease import Lease, acquire

MOST_WAIT = 1800
_TTL = 60


def only_job(driver: Driver, stage: str, most_wait: float = MOST_WAIT) -> AbstractContextManager[Lease]:
    """Waits for the lease that is named after the stage."""
    deadline = time.monotonic() + most_wait

    def has_waited_enough() -> bool:
        driver.watcher.stage(f"waiting for another {stage} job")
        return driver.watcher.stop.is_set() or time.monotonic() > deadline

    lease = acquire(driver.crawl.store, stage, _TTL, give_up=has_waited_enough)
    if lease is None:
        raise WarcmillError(f"Another {stage} job is at work on this crawl. Run `warcmill {stage}` when it has ended.")
    return lease.kept()


def check_held(lease: Lease) -> None:
    """Call it before the job publishes anything, since another may have taken over."""
    if not lease.held():
        raise StorageError(
            f"This job was out of touch with the storage for too long. Run `warcmill {lease.name}` again."
        )
