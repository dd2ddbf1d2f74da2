"""db import: Nutch's CrawlDb, or the output of its `readdb -dump`, into the CrawlDB."""

import time
from collections import Counter
from collections.abc import Sequence
from functools import partial

from warcmill.crawldb.inject import nutch
from warcmill.crawldb.inject.nutch import Chunk, DumpFile
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.update.merges import WHOLE_ROWS
from warcmill.errors import UsageError
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.tables import add_urls
from warcmill.parse.seeds.nutch_dump import zone_named
from warcmill.storage import files_at


def import_nutch(driver: Driver, locations: Sequence[str], timezone: str | None = None) -> Report:
    """Adds the URLs of Nutch's dumps to the CrawlDB. `timezone` is that of the dumps' times."""
    crawl, watcher = driver.crawl, driver.watcher
    driver.start("import")
    zone = zone_named(timezone) if timezone else None
    dumps = [dump for location in locations for dump in _dumps_at(location, crawl.settings.s3.endpoint)]
    with pinned(crawl.store) as pin:
        prepare = partial(nutch.prepare, crawl, zone, int(time.time() * 1000))
        results = driver.engine.map("parse the dump", prepare, _staged(driver, pin.folder, dumps))
        for result in results:
            for record in result.bad:
                watcher.bad_seed(record)
        counts = sum((result.counts for result in results), Counter())
        if unnamed := counts["bad_records"] - sum(len(result.bad) for result in results):
            watcher.warning(f"{unnamed:,} more records are bad.")
        if not counts["records"]:
            raise UsageError(
                "None of the input is a record of a CrawlDb, or of `bin/nutch readdb CRAWLDB -dump FOLDER`."
            )
        report = {name: counts[name] for name in ("records", "bad_records", "excluded", "new_urls")}
        files = [file for result in results for file in result.files]
        crawl.save_settings()
        add_urls(driver, pin, "import", report, files, WHOLE_ROWS)
    return driver.finish("import", report)


def _staged(driver: Driver, folder: str, dumps: Sequence[DumpFile]) -> list[Chunk]:
    """Tasks read the files on S3. Those on a disk may be on this machine alone."""
    stage = partial(nutch.stage, driver.crawl.store, folder)
    local = [(number, dump) for number, dump in enumerate(dumps) if dump.store.local_path(dump.key)]
    remote = [(number, dump) for number, dump in enumerate(dumps) if not dump.store.local_path(dump.key)]
    staged = [*map(stage, local), *driver.engine.map("read the dump", stage, remote)]
    return [chunk for chunks in staged for chunk in chunks]


def _dumps_at(location: str, endpoint: str | None) -> list[DumpFile]:
    store, keys = files_at(location, endpoint)
    if not keys:
        raise UsageError(
            f"There is no dump at {store.location}. Name a CrawlDb's folder, or what `readdb -dump` wrote."
        )
    # A CrawlDb also has `old`, and Nutch's folder for a crawl has segments, whose records look the same.
    current = [key for key in keys if key.startswith(("current/", "crawldb/current/"))]
    return [DumpFile(store, key) for key in current or keys]
