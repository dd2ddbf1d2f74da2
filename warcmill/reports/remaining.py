"""What a run leaves behind, cheaply enough to close every run."""

from typing import Any

from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb
from warcmill.reports import standing
from warcmill.reports.tables import connect, explaining_damage, rows

# Reading more would keep the user waiting for what `stats` can tell.
MAX_URLS_READ = 1_000_000


@explaining_damage()
def outlook(crawl: Crawl) -> dict[str, Any]:
    """`standings` is None for a CrawlDB that is too large to read now. `causes` has an example for each."""
    head = CrawlDb(crawl.store).head()
    report = {"urls": head.rows("urls"), "pages": head.pages, "pending_segments": len(head.pending)}
    if report["urls"] > MAX_URLS_READ:
        return report | {"standings": None, "causes": {}, "example": None}
    with connect(crawl, ["urls", "hosts", "scope"], head) as connection:
        standing.judge(connection, crawl)
        # That of the host which `count_standings` gives as the example.
        causes = """
            SELECT standing, arg_max_null(coalesce(excluded_by, cause), (urls, host)) FROM standings
            WHERE standing = 'excluded' OR list_contains($holds, standing) GROUP BY ALL
        """
        example = rows(connection, "SELECT arg_min(url, depth) AS url FROM urls WHERE kind IS NULL")
        return report | {
            "standings": standing.count_standings(connection),
            "causes": dict(connection.execute(causes, {"holds": list(standing.HOLDS)}).fetchall()),
            "example": example[0]["url"],
        }
