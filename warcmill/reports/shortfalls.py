"""What has stood in a crawl's way: seeds that gave no page, blocks, nofollow, and patterns that swamp a site."""

from typing import Any, NamedTuple

import duckdb

from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.logs import Logs
from warcmill.crawldb.manifest import Manifest
from warcmill.records import Block
from warcmill.reports.tables import connect, rows

Row = dict[str, Any]


class BlockWords(NamedTuple):
    """A kind of block in words, and what can be done about it."""

    what: str
    advice: str


BLOCKS: dict[str, BlockWords] = {
    Block.CHALLENGE: BlockWords(
        "a bot check", "Ask its owner to admit you. Signed requests may help: warcmill keygen."
    ),
    Block.PAYMENT: BlockWords("a demand for payment", "warcmill does not pay."),
    Block.LOGIN: BlockWords(
        "a login wall", "If you have an account, give or renew the site's login in [sites], and add --retry-failed."
    ),
    Block.SIGNATURE: BlockWords("a demand for signed requests", "See warcmill keygen."),
}
MAX_LISTED = 50
# Reading the links of a larger crawl would keep the user waiting.
_MAX_PAGES_FOR_LINKS = 100_000

_BLOCKS = f"""
    SELECT host, block, count(*) AS urls, min(url) AS example, arg_min(reason, url) AS reason
    FROM urls WHERE block IS NOT NULL AND kind IS DISTINCT FROM 'sitemap'
    GROUP BY ALL ORDER BY urls DESC, host, block LIMIT {MAX_LISTED}
"""
# A redirect keeps its depth, so all that a seed can lead to is at depth 0.
_FAILED_SEEDS = """
    WITH RECURSIVE starts AS MATERIALIZED (
        SELECT url, referrer, state, redirect_to, excluded_by, block, retries, reason, last_fetch
        FROM urls WHERE depth = 0
    ), chains AS (
        SELECT url AS seed, url, 0 AS step FROM starts WHERE referrer IS NULL
        UNION ALL
        SELECT seed, target.url, step + 1
        FROM chains JOIN starts source USING (url) JOIN starts target ON source.redirect_to = target.url
        WHERE source.state = 'redirect' AND step <= $max_redirects
    ), ends AS (
        SELECT seed, state = 'fetched' AND block IS NULL AND retries = 0 AS is_good,
            coalesce(excluded_by, 'blocked_' || block, reason, if(last_fetch IS NULL, 'not tried yet', state)) AS cause
        FROM chains JOIN starts USING (url) QUALIFY step = max(step) OVER (PARTITION BY seed)
    )
    SELECT count(*) AS seeds, count(*) FILTER (NOT is_good) AS failed,
        min(seed) FILTER (NOT is_good) AS example, arg_min(cause, seed) FILTER (NOT is_good) AS cause
    FROM ends
"""
_NOFOLLOW = f"""
    SELECT regexp_extract(source, '^[^/]*//(\\[[^/]*\\]|[^/:]*)', 1) AS host, count(DISTINCT target) AS urls
    FROM links
    WHERE kind = 'nofollow' AND split_part(source, '/', 3) = split_part(target, '/', 3)
        AND target NOT IN (SELECT url FROM urls)
    GROUP BY ALL ORDER BY urls DESC, host LIMIT {MAX_LISTED}
"""
_SWAMPED = f"""
    SELECT host, sum(requests)::BIGINT AS requests, sum(requests) FILTER (is_poor)::BIGINT AS poor_requests,
        arg_max(pattern, requests) FILTER (is_poor) AS pattern
    FROM (
        SELECT *, contains(pattern, '?') AND gain < requests / 4 AS is_poor
        FROM (SELECT host, unnest(patterns, recursive := true) FROM hosts)
    )
    GROUP BY host HAVING poor_requests >= greatest(100, sum(requests) / 3)
    ORDER BY poor_requests DESC, host LIMIT {MAX_LISTED}
"""


def nofollow_advice(host: str) -> str:
    """Say how to follow a host's nofollow links."""
    return f"if the site is yours, add --set sites.{host}.ignore_nofollow=true"


def blocks(connection: duckdb.DuckDBPyConnection) -> list[Row]:
    """List the hosts whose last answer for some URLs was a block, from the view urls."""
    return rows(connection, _BLOCKS)


def shortfalls(crawl: Crawl, head: Manifest, connection: duckdb.DuckDBPyConnection) -> Row:
    """Report all four kinds, from the views urls and hosts. `nofollow` counts the URLs that only such links lead to."""
    nofollow = []
    if head.pages <= _MAX_PAGES_FOR_LINKS and Logs.load(crawl.store, head).counters()["with_nofollow"]:
        with connect(crawl, ["links", "urls"], head) as with_links:
            nofollow = [
                one for one in rows(with_links, _NOFOLLOW) if not crawl.settings.site(one["host"]).ignore_nofollow
            ]
    return {
        "seeds": rows(connection, _FAILED_SEEDS, {"max_redirects": crawl.settings.fetch.max_redirects})[0],
        "blocks": blocks(connection),
        "nofollow": nofollow,
        "swamped": rows(connection, _SWAMPED),
    }
