"""The tables that can be browsed and downloaded. What a visitor types is only ever a bound value."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from warcmill.crawldb.crawl import Crawl
from warcmill.reports.tables import connect, plain, reporting_damage

_BATCH_ROWS = 5000


@dataclass(frozen=True)
class Listing:
    """A query that the dashboard shows as a table with filters."""

    name: str
    tables: tuple[str, ...]
    columns: tuple[str, ...]
    filters: Mapping[str, str]  # a condition for each parameter, which it names as $parameter
    sql: str  # with {where} and {window}

    def rows(
        self, crawl: Crawl, given: Mapping[str, str], limit: int | None = None, offset: int = 0
    ) -> Iterator[dict[str, Any]]:
        values = {name: value for name in self.filters if (value := given.get(name, "").strip())}
        where = " AND ".join(f"({self.filters[name]})" for name in values) or "true"
        sql = self.sql.format(where=where, window=f"LIMIT {limit:d} OFFSET {offset:d}" if limit else "")
        with reporting_damage(), connect(crawl, self.tables) as connection:
            for batch in connection.sql(sql, params=values).to_arrow_reader(_BATCH_ROWS):
                yield from plain(batch.select(self.columns).to_pylist())


# A page that was parsed again may have dropped a link.
_CURRENT_LINKS = "(source, segment) IN (SELECT (source, max(segment)) FROM links GROUP BY source)"

URLS = Listing(
    "urls",
    ("urls", "pages"),
    ("url", "title", "state", "status", "mime", "language", "depth", "last_fetch", "duplicate_of", "excluded_by"),
    {
        "q": "contains(lower(url), lower($q))",
        "host": "host = lower($host)",
        "state": "state = $state",
        "status": "status::TEXT = $status",
        "language": "language = lower($language)",
        "mime": "starts_with(mime, lower($mime))",
        "duplicate_kind": "duplicate_kind = $duplicate_kind",
    },
    """
    WITH chosen AS MATERIALIZED (FROM urls WHERE {where} ORDER BY host_key, url {window}),
    titles AS (SELECT url, arg_max(title, time) AS title FROM pages SEMI JOIN chosen USING (url) GROUP BY url)
    FROM chosen LEFT JOIN titles USING (url) ORDER BY host_key, url
    """,
)

HOSTS = Listing(
    "hosts",
    ("urls", "hosts"),
    ("host", "urls", "fetched", "unfetched", "requests", "errors", "language", "address", "last_failure"),
    {"q": "contains(host, lower($q))"},
    """
    FROM (
        SELECT host, count(*) AS urls, count(*) FILTER (state = 'fetched') AS fetched,
            count(*) FILTER (state = 'unfetched') AS unfetched, mode(language) AS language
        FROM urls WHERE {where} GROUP BY host
    ) LEFT JOIN hosts USING (host) ORDER BY fetched DESC, urls DESC, host {window}
    """,
)

BROKEN = Listing(
    "broken-links",
    ("urls", "hosts", "links"),
    ("target", "problem", "source", "anchor", "kind"),
    {"q": "contains(lower(target), lower($q))", "source_q": "contains(lower(source), lower($source_q))"},
    f"""
    WITH broken AS (
        SELECT url AS target,
            CASE WHEN status >= 400 THEN 'HTTP ' || status ELSE coalesce(reason, last_failure, outcome) END AS problem
        FROM urls LEFT JOIN (SELECT host, last_failure, len(addresses) = 0 AS is_unknown FROM hosts) USING (host)
        WHERE (state = 'gone' OR retries > 0 OR (state = 'unfetched' AND is_unknown))
            AND kind IS DISTINCT FROM 'sitemap' -- most are guesses, which no page holds
    )
    SELECT target, problem, source, max(anchor) AS anchor, min(kind) AS kind FROM links JOIN broken USING (target)
    WHERE {_CURRENT_LINKS} AND {{where}} GROUP BY ALL ORDER BY target, source {{window}}
    """,
)

LINKS = Listing(
    "links",
    ("links",),
    ("source", "target", "anchor", "kind"),
    {"source": "source = $source", "target": "target = $target"},
    """
    WITH chosen AS MATERIALIZED (FROM links WHERE {where}),
    newest AS (SELECT source, max(segment) AS segment FROM links SEMI JOIN chosen USING (source) GROUP BY source)
    SELECT source, target, max(anchor) AS anchor, min(kind) AS kind FROM chosen JOIN newest USING (source, segment)
    GROUP BY ALL ORDER BY source, target {window}
    """,
)
