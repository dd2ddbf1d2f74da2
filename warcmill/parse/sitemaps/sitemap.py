"""What a sitemap or feed lists, and the limits of the sitemap protocol."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

MAX_ENTRIES = 50_000
MAX_BYTES = 50 << 20  # once inflated
MAX_URL_LENGTH = 2048


class Entry(NamedTuple):
    url: str  # absolute, but not normalised
    is_sitemap: bool = False  # an entry of a sitemap index
    title: str = ""
    modified: float | None = None  # seconds since 1970, never in the future
    interval: int | None = None  # changefreq, in seconds
    priority: float | None = None  # 0 to 1


@dataclass(frozen=True, slots=True)
class Sitemap:
    """To the sitemap protocol, a feed is one more form of sitemap."""

    kind: Literal["sitemap", "feed"]
    entries: list[Entry]
    cut: bool = False  # A limit was reached or the file ends early, so entries may be missing.
