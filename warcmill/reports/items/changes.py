"""What has changed on each site, from the visits and items that extract has stored."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby, takewhile
from typing import Any

import duckdb
import orjson

from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.history import versions
from warcmill.items.changes import Caveat, History, compare_site
from warcmill.items.changes.quotes import in_context
from warcmill.items.identity import Shown
from warcmill.items.page import Page
from warcmill.items.state import Extracted
from warcmill.reports.items.sheets import readable
from warcmill.reports.items.view import dataset, on_hosts
from warcmill.reports.standing import create_wanted
from warcmill.reports.tables import connect, plain, reporting_damage

Row = dict[str, Any]

COLUMNS = ("site", "change", "type", "name", "field", "old", "new", "currency", "url", "time", "pages")
_BATCH_ROWS = 500
_EVER = datetime(1970, 1, 1)

_SUPERSEDED = """
    SELECT max(time) FILTER (time < newest AND result != 'failed'), max(time)
    FROM (SELECT time, result, max(time) OVER (PARTITION BY url) AS newest FROM visits WHERE is_page)
"""
_CHOSEN = f"""
    SELECT url, site, time, is_page, result, reason, redirect_to FROM visits
    WHERE (len($domains) = 0 OR {on_hosts("$domains")}) AND NOT {on_hosts("$opted_out")}
"""
_UNVISITED = f"""
    WITH waiting AS (
        SELECT site, url, max(time) AS time FROM ({_CHOSEN})
        GROUP BY ALL HAVING bool_or(result = 'read') AND max(time) <= $since
    )
    SELECT site, min(url), max(time), count(*) FROM waiting JOIN wanted USING (url)
    WHERE next_fetch <= $since AND $since < (SELECT max(time) FROM visits)
    GROUP BY site ORDER BY site
"""
_HISTORIES = f"""
    WITH chosen AS ({_CHOSEN}),
    active AS (SELECT site FROM chosen GROUP BY site HAVING max(time) > $since OR arg_max(result, time) = 'failed'),
    histories AS (
        SELECT site, url, bool_and(is_page) AS is_page, min(time) AS first_visit, max(time) AS last_visit,
            (min(time, 2) FILTER (result IN ('read', 'same')))[2] AS first_revisit,
            arg_max(result, time) FILTER (result NOT IN ('same', 'failed') AND time <= $since) AS was,
            arg_max(result, time) FILTER (result NOT IN ('same', 'failed')) AS now,
            max(time) FILTER (result != 'failed') AS seen,
            CASE
                WHEN arg_max(result, time) = 'failed' THEN coalesce(arg_max_null(reason, time), 'no answer')
                WHEN now = 'unusable' THEN arg_max(reason, time) FILTER (result = 'unusable')
            END AS failure,
            arg_max(redirect_to, time) AS redirect_to,
            coalesce(max(time) FILTER (result = 'read' AND time <= $since), min(time) FILTER (result = 'read'))
                AS before_time,
            max(time) FILTER (result = 'read') AS after_time
        FROM chosen SEMI JOIN active USING (site) GROUP BY site, url
    ),
    compared AS (SELECT DISTINCT url, unnest([before_time, after_time]) AS time FROM histories WHERE is_page),
    shown AS (
        SELECT url, time, list([type, role, link, fields, methods] ORDER BY position) AS items
        FROM item_rows SEMI JOIN compared USING (url, time) GROUP BY ALL
    ),
    readings AS (
        SELECT url, time,
            {{title: title, lines: lines, skeleton: skeleton, broken: broken_rules, items: items, links: links}} AS page
        FROM visits SEMI JOIN compared USING (url, time) LEFT JOIN shown USING (url, time) WHERE result = 'read'
    )
    SELECT h.*, urls.referrer, urls.first_seen, b.page AS before, a.page AS after
    FROM histories h LEFT JOIN urls USING (url)
    LEFT JOIN readings b ON b.url = h.url AND b.time = before_time
    LEFT JOIN readings a ON a.url = h.url AND a.time = nullif(after_time, before_time)
    ORDER BY site, h.url
"""


@reporting_damage()
def changes(crawl: Crawl, since: datetime | None = None, domains: Sequence[str] = ()) -> Row:
    """Report what changed since a time, or since the previous crawl. `until` is the last visit that it knows of."""
    state = Extracted.newest(crawl.store)
    report: Row = {"sites": 0, "pages": 0, "changes": [], "warnings": []}
    with connect(crawl, ["urls", "scope"]) as connection:
        connection.register("visits", dataset(crawl.store, state, "visits"))
        connection.register("item_rows", dataset(crawl.store, state, "items"))
        since = since or _end_of_previous_crawl(crawl, connection)
        [(report["until"],)] = connection.sql("SELECT max(time) FROM visits").fetchall()
        values = {"since": since or _EVER, "domains": list(domains), "opted_out": list(optouts.hosts(crawl.store))}
        batches = connection.sql(_HISTORIES, params=values).to_arrow_reader(_BATCH_ROWS)
        for site, rows in groupby((row for batch in batches for row in batch.to_pylist()), lambda row: row["site"]):
            compared = compare_site(map(_history, rows), since or _EVER)
            report["changes"] += ({"site": site, **vars(change)} for change in compared.changes)
            report["warnings"] += ({"site": site, **vars(caveat)} for caveat in compared.caveats)
            report["sites"] += bool(compared.pages)
            report["pages"] += compared.pages
        create_wanted(connection, crawl.settings)
        down = {warning["site"] for warning in report["warnings"] if warning["warning"] == "unreadable"}
        report["warnings"] += (
            {"site": site, **vars(Caveat("unfinished", "the crawl has not visited every page again", *about))}
            for site, *about in connection.sql(_UNVISITED, params=values).fetchall()
            if site not in down
        )
    return plain({"since": since, **report})


def values_of(change: Row) -> tuple[str, str]:
    """A change's old and new value as text for a person, in which the difference can be seen."""
    old, new = readable(change["old"]), readable(change["new"])
    return (old, new) if change["type"] == "page" else in_context(old, new)


def as_rows(report: Row) -> Iterator[Row]:
    """Yield the warnings and then the changes as rows of one table, so that no warning is missed."""
    for warning in report["warnings"]:
        row = warning | {"change": warning["warning"], "type": "site", "name": warning["reason"]}
        yield {column: row.get(column) for column in COLUMNS}
    yield from ({column: change[column] for column in COLUMNS} for change in report["changes"])


def _end_of_previous_crawl(crawl: Crawl, connection: duckdb.DuckDBPyConnection) -> datetime | None:
    """The newest visit that has been repeated since, or the start of a `--recrawl` that came after it."""
    [(superseded, newest)] = connection.sql(_SUPERSEDED).fetchall()
    if superseded is None:
        return None
    made = ((datetime.fromtimestamp(v.created, UTC).replace(tzinfo=None), v.operation) for v in versions(crawl.store))
    later = takewhile(lambda version: version[0] > superseded, made)
    return next((time for time, operation in later if operation == "recrawl" and time < newest), superseded)


def _history(row: Row) -> History:
    url = row["url"]
    before = _page(url, row["before"])
    pages: Row = {"before": before, "after": _page(url, row["after"]) or before}
    return History(**{name: value for name, value in row.items() if name != "site"} | pages)


def _page(url: str, stored: Row | None) -> Page | None:
    if stored is None:
        return None
    items = [
        Shown(url, kind, role, link, orjson.loads(fields), orjson.loads(methods))
        for kind, role, link, fields, methods in stored["items"] or ()
    ]
    return Page(stored["title"], stored["lines"], stored["skeleton"], stored["broken"], items, links=stored["links"])
