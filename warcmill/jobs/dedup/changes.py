"""What dedup changes in the CrawlDB: the URLs' marks, and the verdicts on hosts and URL patterns."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from warcmill.config.settings import Settings
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import URLS, VERDICTS, TableSpec
from warcmill.crawldb.update.intervals import interval_values
from warcmill.crawldb.update.merges import MergeRule
from warcmill.spark.datasets import Dataset
from warcmill.spark.sql import Sql

MARKS = TableSpec(
    "marks",
    URLS.key,
    pa.schema(map(URLS.schema.field, (*URLS.key, "state", "digest", "duplicate_of", "duplicate_kind"))),
)
# The old verdicts go in as changes too, so that a range in which none is left is still rewritten.
OLD_VERDICTS = replace(VERDICTS, name="old_verdicts")


def with_marks(sql: Sql, urls: Dataset, marks: Dataset) -> Dataset:
    """The URLs with their stored marks and their new ones."""
    text = f"SELECT {', '.join(urls.schema.names)}, survivor, kind FROM urls LEFT JOIN marks USING (url)"
    return sql.select("dedup: compare", text, urls=urls, marks=marks)


def differences(marked: pa.Table) -> pa.Table:
    """The marks that differ from the stored ones."""
    text = """
        SELECT host_key, url, state, digest, survivor AS duplicate_of, kind AS duplicate_kind FROM marked m
        WHERE survivor IS DISTINCT FROM m.duplicate_of OR kind IS DISTINCT FROM m.duplicate_kind
    """
    return query(text, marked=marked)


def count(marked: pa.Table) -> Counter[str]:
    """The live `urls`, those of each kind of mark, and those that are `newly_marked` or `cleared`."""
    text = "SELECT kind, count(*) FILTER (live) AS urls, count(duplicate_kind) AS before FROM marked GROUP BY kind"
    total: Counter[str] = Counter()
    for row in query(text, marked=marked).to_pylist():
        total["urls"] += row["urls"]
        if row["kind"]:
            total.update({row["kind"]: row["urls"], "newly_marked": row["urls"] - row["before"]})
        else:
            total["cleared"] += row["before"]
    return total


def _apply_marks(settings: Settings, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
    """A URL that has changed since dedup read it stays as it is. So does the time of a retry."""
    sql = """
        WITH joined AS (
            SELECT old.*, m.url IS NOT NULL AS changed, m.duplicate_of AS survivor, m.duplicate_kind AS new_kind,
                1000::BIGINT * coalesce(old."interval", $interval) AS wait,
                least($duplicate_wait_factor * wait, greatest(wait, $longest_wait)) AS long_wait,
                changed AND old.state IN ('fetched', 'redirect') AND retries = 0 AS movable
            FROM old LEFT JOIN marks m
                ON old.url = m.url AND old.state = m.state AND old.digest IS NOT DISTINCT FROM m.digest
        )
        SELECT * REPLACE (
            if(changed, survivor, duplicate_of) AS duplicate_of,
            if(changed, new_kind, duplicate_kind) AS duplicate_kind,
            CASE
                WHEN movable AND new_kind IS NULL THEN least(next_fetch, last_fetch + wait)
                WHEN movable AND duplicate_kind IS NULL THEN greatest(next_fetch, last_fetch + long_wait)
                ELSE next_fetch
            END AS next_fetch
        ) FROM joined
    """
    return query(sql, interval_values(settings), old=old, **changes)


RULES = {
    URLS.name: MergeRule(_apply_marks, (MARKS,)),
    VERDICTS.name: MergeRule(lambda _, _old, changes: changes[VERDICTS.name], (VERDICTS, OLD_VERDICTS)),
}
