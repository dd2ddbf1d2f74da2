"""Which URLs a copy holds: those that the user's filters pass, and whatever their pages need."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import duckdb

from warcmill.reports.tables import rows


class Filters(NamedTuple):
    """Each is asked about a normalised URL."""

    is_wanted: Callable[[str], bool]
    is_withheld: Callable[[str, str | None], bool]  # at its site's wish. It is also given the page's signals.


class Choice:
    """Needs the views `urls` and `links`."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, filters: Filters) -> None:
        tried = rows(connection, "SELECT url, signals, kind FROM urls WHERE last_fetch NOT NULL")
        self._filters = filters
        self._withheld = {row["url"] for row in tried if filters.is_withheld(row["url"], row["signals"])}
        self.withheld_pages = sum(row["url"] in self._withheld for row in tried if not row["kind"])
        self._needed: set[str] = set()
        if not all(filters.is_wanted(row["url"]) for row in tried):
            needs = defaultdict(list)
            sql = "SELECT DISTINCT source, target FROM links WHERE kind IN ('requisite', 'redirect')"
            for source, target in connection.sql(sql).fetchall():
                needs[source].append(target)
            waiting = list(filter(self.has, needs))
            while waiting:
                new = set(needs.pop(waiting.pop(), ())) - self._needed
                self._needed |= new
                waiting += new

    def has(self, url: str) -> bool:
        is_withheld = url in self._withheld or self._filters.is_withheld(url, None)
        return not is_withheld and (url in self._needed or self._filters.is_wanted(url))
