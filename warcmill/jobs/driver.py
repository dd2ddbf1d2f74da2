"""What every stage works with."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.pins import Pin
from warcmill.crawldb.stage_reports import save_report
from warcmill.jobs.watcher import Watcher
from warcmill.spark.engine import Engine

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
        save_report(self.crawl.store, stage, report, self.db.head().version)
        self.watcher.stage_done(stage, report)
        return report
