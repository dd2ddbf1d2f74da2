"""A URL on its way through a fetch task."""

from dataclasses import dataclass
from typing import Any, Self

from warcmill.archive import EarlierCapture
from warcmill.records import CaptureLocation


@dataclass(slots=True)
class FetchItem:
    """A URL to fetch, with its place in the crawl and what the CrawlDB knows of it."""

    url: str  # the CrawlDB's key
    depth: int
    chain: int  # redirects or calendar steps in a row
    score: float
    tunnel: int = 0  # off-topic pages in a row
    kind: str | None = None  # a UrlKind, or None for a page
    owner: str | None = None  # for a sitemap: the domain whose robots.txt led to it; at depth 0, the seed that did
    request_url: str | None = None  # where a redirect has insisted on another spelling
    guessed_scheme: bool = False
    is_redirect_target: bool = False
    is_new: bool = True  # never requested before
    followed: bool = False  # found by this task, not listed
    etag: str | None = None
    last_modified: str | None = None
    earlier: EarlierCapture | None = None
    repeats: int = 0  # requests made for it in this task that gave no outcome
    cookie_version: int = 0  # of its host's cookies, when it was last requested
    retries: int = 0  # failures in a row before this round
    reason: str | None = None  # of its last outcome
    headers: tuple[tuple[str, str], ...] = ()  # for a subresource: those of the script that wants it

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        """The item for a row of a fetch list."""
        earlier = None
        if row["capture_file"]:
            location = CaptureLocation(row["capture_file"], row["capture_offset"], row["capture_length"])
            url = row["request_url"] or row["url"]
            earlier = EarlierCapture(url, row["capture_time"] / 1000, location, row["digest"])
        return cls(
            row["url"],
            row["depth"],
            row["chain"],
            row["score"],
            row["tunnel"] or 0,
            row["kind"],
            row["owner"],
            row["request_url"],
            guessed_scheme=bool(row["guessed_scheme"]),
            is_redirect_target=bool(row.get("redirect_target")),
            is_new=row["last_fetch"] is None,
            etag=row["etag"],
            last_modified=row["last_modified"],
            earlier=earlier,
            retries=row["retries"] or 0,
            reason=row["reason"],
        )

    def conditions(self) -> list[tuple[str, str]]:
        """The headers that make its request conditional, if there is an earlier capture."""
        validators = ("If-None-Match", self.etag), ("If-Modified-Since", self.last_modified)
        return [(name, value) for name, value in validators if value] if self.earlier else []
