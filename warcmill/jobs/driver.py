"""What every stage works with."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from warcmill.crawldb.crawl import Crawl, write_json
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.pins import Pin
from warcmill.jobs.engine import Engine
from warcmill.jobs.watcher import Watcher

Report = dict[str, Any]


@dataclass
class Driver:
    crawl: Crawl
    engine: Engine
    watcher: Watcher = field(default_factory=Watcher)

    @cached_property
    def db(self) -> CrawlDb:
        return CrawlDb(self.crawl.store)

    def read(self, pin: Pin) -> Manifest:
        """The newest version, whose files stay for as long as the pin does."""
        head = self.db.head()
        pin.protect(head.version)
        return head

    def commit(self, pin: Pin, change: Callable[[Manifest], Manifest | None]) -> Manifest | None:
        """As `CrawlDb.commit`, but only if the pin has kept what `change` read and wrote from being collected."""

        def pinned_change(head: Manifest) -> Manifest | None:
            pin.protect(head.version)
            successor = change(head)
            pin.check()
            return successor

        return self.db.commit(pinned_change)

    def finish(self, stage: str, report: Report) -> Report:
        """Leaves a stage's report in the crawl, where `warcmill status` and so the shell loop read it."""
        stored = report | {"ended": time.time(), "version": self.db.head().version}
        write_json(self.crawl.store, f"reports/{stage}.json", stored)
        self.watcher.stage_done(stage, report)
        return report
