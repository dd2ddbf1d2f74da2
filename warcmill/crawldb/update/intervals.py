"""The numbers behind a URL's interval, for the queries that set it and that read it."""

from typing import Any

from warcmill.config.settings import DAY, Settings
from warcmill.crawldb.states import LONG_WAIT_FACTOR

DUPLICATE_WAIT_FACTOR = 4
# A page falls due this far into `recrawl.max_interval`, which leaves the rest for a round to reach it.
_MAX_WAIT_SHARE = 0.9
# The news that a page has changed brings its next fetch forward to no less than its interval divided by this.
_MAX_HASTE = 30
_FEED_INTERVAL, _SITEMAP_INTERVAL = 3600, DAY


def interval_values(settings: Settings) -> dict[str, Any]:
    """The $parameters of the queries on intervals. Intervals are seconds, and waits milliseconds."""
    recrawl = settings.recrawl
    shortest = round(min(recrawl.min_interval, recrawl.interval))
    longest = round(max(recrawl.max_interval * _MAX_WAIT_SHARE, recrawl.interval))
    return {
        "adaptive": recrawl.adaptive,
        "interval": round(recrawl.interval),
        "min_interval": shortest,
        "max_interval": longest,
        "feed_interval": min(max(_FEED_INTERVAL, shortest), round(recrawl.interval)),
        "sitemap_interval": min(max(_SITEMAP_INTERVAL, shortest), round(recrawl.interval)),
        "longest_wait": longest * 1000,
        "max_haste": _MAX_HASTE,
        "blocked_wait": DAY * 1000,
        "long_wait_factor": LONG_WAIT_FACTOR,
        "duplicate_wait_factor": DUPLICATE_WAIT_FACTOR,
        "retry_waits": [float(wait) for wait in settings.fetch.retry_waits],
    }


def least_wait(settings: Settings, interval: int | None) -> int:
    """Seconds from a fetch to the next one that news of a change can bring about, as update_urls.sql sets it."""
    values = interval_values(settings)
    return max(values["min_interval"], (interval or values["interval"]) // _MAX_HASTE)
