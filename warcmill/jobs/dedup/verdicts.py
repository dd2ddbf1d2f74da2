"""Judges the hosts and URL patterns that yield nothing but duplicates and errors."""

from collections.abc import Iterator

import pyarrow as pa

from warcmill.crawldb.query import query
from warcmill.spark.datasets import Dataset, whole_groups
from warcmill.spark.sql import Sql
from warcmill.urls import registered_domain

_MIN_FOR_MIRROR, _MIRRORED_SHARE = 3, 0.8
_MIN_FOR_PATTERN = 10
# One page always survives, and a large pattern may have a stray good one.
_USEFUL_SHARE = 0.01
_VALUES = {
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
        FROM rows WHERE live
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

_WASTEFUL = f"""
    WITH by_twin AS (
        SELECT host, host_key, part, twin, sum(pages) AS pages, sum(wasted) AS wasted, sum(near) AS near,
            sum(errors) AS errors, sum(plain_copies) AS plain_copies,
            min(first_survivor) AS first_survivor, max(last_survivor) AS last_survivor
        FROM tallies GROUP BY host, host_key, part, twin
    ), totals AS (
        SELECT host, host_key, part,
            CAST(sum(pages) AS BIGINT) AS pages, CAST(sum(wasted) AS BIGINT) AS wasted,
            CAST(sum(near) AS BIGINT) AS near,
            -- Many paths that all give one page are the site's response to a path that it does not know.
            CAST(sum(errors) + if(min(first_survivor) = max(last_survivor), sum(plain_copies), 0) AS BIGINT) AS errors,
            max_by(twin, pages) FILTER (WHERE twin IS NOT NULL) AS twin,
            CAST(coalesce(max(pages) FILTER (WHERE twin IS NOT NULL), 0) AS BIGINT) AS mirrored
        FROM by_twin GROUP BY host, host_key, part
    )
    SELECT * FROM (
        SELECT *, mirrored >= greatest({_MIN_FOR_MIRROR}, {_MIRRORED_SHARE} * pages) AS is_mirror FROM totals
    )
    WHERE is_mirror OR (wasted >= {_MIN_FOR_PATTERN} AND pages - wasted <= greatest(1, {_USEFUL_SHARE} * pages))
"""

_JUDGE = r"""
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


def judge(sql: Sql, marked: Dataset) -> Dataset:
    """The rows of the verdicts table, from the URLs with their marks."""
    return sql.select("dedup: verdicts", _WASTEFUL, by=["host_key"], then=_verdicts, tallies=marked.map_sql(_TALLY))


def _verdicts(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """A mirror within the same registered domain is an alias."""
    for found in whole_groups("host_key", tables):
        verdicts = query(_JUDGE, _VALUES, found=found)
        rows = zip(*(verdicts[name].to_pylist() for name in ("verdict", "host", "twin")), strict=True)
        names = [
            "alias" if verdict == "mirror" and registered_domain(host) == registered_domain(twin) else verdict
            for verdict, host, twin in rows
        ]
        yield verdicts.drop_columns(["verdict", "twin"]).append_column("verdict", pa.array(names, pa.string()))
