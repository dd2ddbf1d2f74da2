"""The tables that can be browsed and downloaded. What a user types is only ever a bound value."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError
from warcmill.languages import language_code
from warcmill.reports.tables import connect, plain, reporting_damage
from warcmill.urls import parse_host

_BATCH_ROWS = 5000


def _language(text: str) -> str:
    with suppress(UsageError):
        return language_code(text)
    return text.lower()


_AS_STORED: dict[str, Callable[[str], str]] = {"language": _language, "host": lambda text: parse_host(text) or text}


@dataclass(frozen=True)
class Listing:
    """A query that is shown as a table with filters."""

    name: str
    tables: tuple[str, ...]
    columns: tuple[str, ...]
    filters: Mapping[str, str]  # a condition for each parameter, which it names as $parameter
    sql: str  # with {where} and {window}

    def rows(
        self, crawl: Crawl, given: Mapping[str, str], limit: int | None = None, offset: int = 0
    ) -> Iterator[dict[str, Any]]:
        typed = {name: value for name in self.filters if (value := given.get(name, "").strip())}
        values = {name: _AS_STORED.get(name, str)(value) for name, value in typed.items()}
        where = " AND ".join(f"({self.filters[name]})" for name in values) or "true"
        sql = self.sql.format(where=where, window=f"LIMIT {limit:d} OFFSET {offset:d}" if limit else "")
        with reporting_damage(), connect(crawl, self.tables) as connection:
            for batch in connection.sql(sql, params=values).to_arrow_reader(_BATCH_ROWS):
                yield from plain(batch.select(self.columns).to_pylist())


# A page that was parsed again may have dropped a link.
_CURRENT_LINKS = "(source, segment) IN (SELECT (source, max(segment)) FROM links GROUP BY source)"

# The Overview counts requests. One for robots.txt, or a look-up, fails for all of its host's URLs.
_FAILED = "FROM requests WHERE coalesce(failure, 'blocked_' || block, 'http_' || status) = $error"
_HAD_THE_ERROR = f"""
    (reason = $error OR url IN (SELECT url {_FAILED})) AND (kind IS NULL OR $error NOT LIKE 'http_4%' OR status = 429)
    OR host IN (SELECT host {_FAILED} AND purpose <> 'page' AND coalesce(status, 500) NOT BETWEEN 400 AND 428)
"""

URLS = Listing(
    "urls",
    ("urls", "pages", "requests"),
    (
        "url",
        "title",
        "state",
        "status",
        "mime",
        "language",
        "depth",
        "last_fetch",
        "duplicate_of",
        "excluded_by",
        "kind",
    ),
    {
        "q": "contains(lower(url), lower($q))",
        "host": "host = $host",
        "state": "state = $state",
        "status": "status::TEXT = $status",
        "language": "language = $language",
        "mime": "contains(mime, lower($mime))",
        "error": _HAD_THE_ERROR,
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
    {"q": "contains(host, regexp_extract(lower($q), '^(?:https?://)?(.*?)(?::[0-9]+)?(?:/.*)?$', 1))"},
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

# The links that the crawl does not follow, because they are marked nofollow, lead out of scope or break a rule.
UNTRIED = Listing(
    "untried-links",
    ("urls", "links"),
    ("target", "source", "anchor", "kind"),
    BROKEN.filters,
    f"""
    SELECT target, source, max(anchor) AS anchor, min(kind) AS kind FROM links
    ANTI JOIN (SELECT url AS target FROM urls WHERE state <> 'unfetched' OR retries > 0) USING (target)
    WHERE kind IN ('link', 'nofollow', 'redirect', 'refresh') AND {_CURRENT_LINKS} AND {{where}}
    GROUP BY ALL ORDER BY target, source {{window}}
    """,
)

LINKS = Listing(
    "links",
    ("links",),
    ("source", "target", "anchor", "kind"),
    {"source": "source = $source", "target": "target = $target", **BROKEN.filters},
    """
    WITH chosen AS MATERIALIZED (FROM links WHERE {where}),
    newest AS (SELECT source, max(segment) AS segment FROM links SEMI JOIN chosen USING (source) GROUP BY source)
    SELECT source, target, max(anchor) AS anchor, min(kind) AS kind FROM chosen JOIN newest USING (source, segment)
    GROUP BY ALL ORDER BY source, target {window}
    """,
)
