"""db refilter: today's normaliser and rules over every stored URL."""

from collections import Counter
from dataclasses import replace
from functools import partial

from warcmill.config.url_policy import key_rules
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.update.merges import WHOLE_ROWS
from warcmill.crawldb.update.refilter import refilter_bucket
from warcmill.errors import UsageError
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.table_updates import update_tables


def refilter(driver: Driver) -> Report:
    crawl = driver.crawl
    driver.start("refilter")
    with pinned(crawl.store) as pin:

        def apply(head: Manifest) -> Manifest:
            rules = key_rules(crawl.settings)
            if head.pending and rules != head.key_rules:
                raise UsageError(
                    f"The new rules change the URLs' keys, and segment {head.pending[0]} still uses the old ones. "
                    "Finish it first with `warcmill fetch --all`, `parse --all` and `updatedb --all`."
                )
            results = driver.engine.map("refilter", partial(refilter_bucket, crawl, pin.folder), head.tables["urls"])
            emptied = replace(head, tables=head.tables | {"urls": []})
            tables = update_tables(driver, emptied, [file for files, _ in results for file in files], WHOLE_ROWS)
            counts = sum((counts for _, counts in results), Counter())
            urls = sum(bucket.rows for bucket in tables["urls"])
            report = {name: counts[name] for name in ("excluded", "readmitted", "renamed")}
            report |= {"merged": head.rows("urls") - urls, "urls": urls}
            return head.successor("refilter", report, tables=tables, key_rules=rules)

        committed = driver.commit(pin, apply)
    assert committed
    return driver.finish("refilter", committed.summary)
