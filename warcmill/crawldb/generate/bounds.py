"""The crawl's bounds on depth, topic and score, for the query that keeps to them and the reports that name them."""

from typing import Any

from warcmill.config.settings import Settings
from warcmill.crawldb.query import sql_file


def with_bounds(select: str) -> str:
    """Wraps a query so that it can read `bounded`: `urls` with the columns that bounds.sql adds."""
    return f"WITH bounded AS ({sql_file('generate/bounds')}) FROM ({select})"


def bound_values(settings: Settings) -> dict[str, Any]:
    """The $parameters of bounds.sql."""
    return {
        "depth": settings.depth,
        "focused": settings.focus.is_on,
        "tunnel": settings.focus.tunnel,
        "min_score": settings.generate.min_score,
        "requisites": settings.fetches_requisites,
    }
