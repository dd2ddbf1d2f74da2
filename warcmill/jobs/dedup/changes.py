"""What dedup changes in the CrawlDB: the URLs' marks, and the verdicts on hosts and URL patterns."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from warcmill.config.settings import Settings
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import URLS, VERDICTS, TableSpec
from warcmill.crawldb.update.intervals import interval_values
from warcmill.crawldb.update.merges import MergeRule
from warcmill.urls import registered_domain

MARKS = TableSpec(
    "marks",
    URLS.key,
    pa.schema(map(URLS.schema.field, (*URLS.key, "state", "digest", "duplicate_of", "duplicate_kind"))),
)
# The old verdicts go in as changes too, so that a range in which none is left is still rewritten.
OLD_VERDICTS = replace(VERDICTS, name="old_verdicts")


def compare(_: int, urls: pa.Table, marks: pa.Table) -> dict[str, pa.Table]:
    """Finds the marks that differ from the stored ones, and counts for the verdicts. Partitioned by URL."""
    marked = query("FROM urls LEFT JOIN marks USING (url)", urls=urls, marks=marks)
    changes = """
        SELECT host_key, url, state, digest, survivor AS duplicate_of, kind AS duplicate_kind FROM marked m
        WHERE survivor IS DISTINCT FROM m.duplicate_of OR kind IS DISTINCT FROM m.duplicate_kind
    """
    counts = """
        SELECT kind, count(*) FILTER (live) AS urls, count(duplicate_kind) AS marked_before
        FROM marked GROUP BY kind
    """
    return {
        "changes": query(changes, marked=marked),
        "counts": query(counts, marked=marked),
        "tallies": query(_TALLY, marked=marked.filter(marked["live"])),
    }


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


_THRESHOLDS = {
    "min_for_mirror": 3,
    "mirrored_share": 0.8,
    "min_for_pattern": 10,
    # One page always survives, and a large pattern may have a stray good one.
    "useful_share": 0.01,
    "max_patterns": 20,
    # Never zero: a verdict can only be taken back if some of its URLs are still fetched.
    "weight": 0.1,
    # Short pages in a large template are near-duplicates too, and their few words may be what is wanted.
    "weight_if_near": 0.5,
}

# A row for each pattern that a URL has: its host, its first folder, its first two, and each of its parameters.
# The counts add up across partitions, so that no task needs all of a host's URLs.
_TALLY = r"""
    WITH cut AS (
        SELECT
            *,
            regexp_extract(url, '^[^/]*//[^/]*(/[^/?]+/)?([^/?]+/)?[^?]*\??(.*)', ['one', 'two', 'query']) AS p,
            -- A redirect speaks for an alias only if it keeps the path, which a link shortener does not.
            CASE
                WHEN redirect_to IS NULL THEN survivor
                WHEN regexp_replace(redirect_to, '^[^/]*//[^/]*', '') = regexp_replace(url, '^[^/]*//[^/]*', '')
                    THEN redirect_to
            END AS twin
        FROM marked
    ), patterned AS (
        SELECT
            host, host_key, kind, survivor,
            nullif(regexp_extract(twin, '^[^/]*//(\[[^\]]*\]|[^/:]*)', 1), host) AS twin_host,
            p.query = '' AS is_plain,
            unnest(
                ['', nullif(p.one, ''), CASE WHEN p.one <> '' AND p.two <> '' THEN p.one || p.two END]
                || list_distinct(regexp_extract_all('&' || p.query, '&[^&=]+='))
            ) AS part
        FROM cut
    )
    SELECT
        host, host_key, part, CASE WHEN part = '' THEN twin_host END AS twin,
        count(*) AS pages,
        count(kind) AS wasted,
        count(*) FILTER (kind = 'near') AS near,
        count(*) FILTER (kind = 'soft_404') AS errors,
        count(survivor) FILTER (is_plain AND kind <> 'near') AS plain_copies,
        min(survivor) AS first_survivor,
        max(survivor) AS last_survivor
    FROM patterned WHERE part IS NOT NULL GROUP BY ALL
"""

_JUDGE = r"""
    WITH by_twin AS (
        SELECT host, host_key, part, twin, sum(pages) AS pages, sum(wasted) AS wasted, sum(near) AS near,
            sum(errors) AS errors, sum(plain_copies) AS plain_copies,
            min(first_survivor) AS first_survivor, max(last_survivor) AS last_survivor
        FROM tallies GROUP BY ALL
    ), totals AS (
        SELECT host, host_key, part, sum(pages) AS pages, sum(wasted) AS wasted, sum(near) AS near,
            -- Many paths that all give one page are the site's response to a path that it does not know.
            sum(errors) + if(min(first_survivor) = max(last_survivor), sum(plain_copies), 0) AS errors,
            arg_max(twin, pages) FILTER (twin IS NOT NULL) AS twin,
            coalesce(max(pages) FILTER (twin IS NOT NULL), 0) AS mirrored
        FROM by_twin GROUP BY ALL
    ), found AS (
        SELECT *, mirrored >= greatest($min_for_mirror, $mirrored_share * pages) AS is_mirror FROM totals
        WHERE is_mirror OR (wasted >= $min_for_pattern AND pages - wasted <= greatest(1, $useful_share * pages))
    )
    SELECT
        host, host_key,
        CASE
            WHEN part = '' THEN ''
            WHEN starts_with(part, '&') THEN '[?&]' || regexp_escape(part[2:])
            ELSE '^[^/]*//[^/]*' || regexp_escape(part)
        END AS pattern,
        CASE WHEN is_mirror THEN 'mirror' WHEN errors > wasted / 2 THEN 'soft_404' ELSE 'duplicates' END AS verdict,
        if(NOT is_mirror AND near > wasted / 2, $weight_if_near, $weight) AS weight,
        CASE
            WHEN is_mirror THEN format('{} of {} URLs give the pages of {}', mirrored, pages, twin)
            ELSE format('{} of {} URLs gave nothing new', wasted, pages)
        END AS detail,
        twin
    FROM found f
    WHERE NOT EXISTS (
        FROM found wider WHERE wider.host_key = f.host_key AND wider.part <> f.part AND starts_with(f.part, wider.part)
    )
    QUALIFY row_number() OVER (PARTITION BY host_key ORDER BY wasted DESC, part) <= $max_patterns
"""


def judge(_: int, tallies: pa.Table) -> dict[str, pa.Table]:
    """Gives the verdicts, partitioned by host. A mirror within the same registered domain is an alias."""
    verdicts = query(_JUDGE, _THRESHOLDS, tallies=tallies)
    rows = zip(*(verdicts[name].to_pylist() for name in ("verdict", "host", "twin")), strict=True)
    names = [
        "alias" if verdict == "mirror" and registered_domain(host) == registered_domain(twin) else verdict
        for verdict, host, twin in rows
    ]
    return {
        "verdicts": verdicts.drop_columns(["verdict", "twin"]).append_column("verdict", pa.array(names, pa.string()))
    }
