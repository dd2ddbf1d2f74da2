"""How a host's requests are shared among its URL patterns. Generate and the fetch task both go by these numbers.

Each pattern gets requests in proportion to its weight. They are dealt out in levels, each twice as large as the last,
and within a level URLs keep their usual order. So a small site is crawled as if there were no patterns.
"""

import math

from warcmill.records import UrlKind

FREE_REQUESTS = 64  # the first level, for a pattern of weight 1
FIRST_YIELD = 0.7  # what is expected of a pattern that is like no other
# Each parameter multiplies the URLs that a page can have, and seldom the things that it says.
PARAMETER_FACTOR = 0.25
_LEAST_YIELD = 0.05


def is_shared(kind: str | None) -> bool:
    """Whether URLs of a kind count towards their patterns. Sitemaps and requisites never wait for pages."""
    return kind is None or kind == UrlKind.FEED


def weight_of(mean_gain: float, parameters: int) -> float:
    """A pattern's weight. `mean_gain` is how much its pages have brought that was new, from 0 to 1."""
    return max(mean_gain, _LEAST_YIELD) ** 3 * PARAMETER_FACTOR**parameters


def level(number: int, weight: float) -> int:
    """The level of a pattern's request of that number, counted from 1."""
    return math.floor(math.log2(max(1, number / weight / FREE_REQUESTS * 2 - 1e-9)))
