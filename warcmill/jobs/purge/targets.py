"""What a purge removes: hosts with all below them, and single URLs."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.url_policy import normaliser
from warcmill.crawldb.compaction import REQUESTED_HOST
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.optouts import covering
from warcmill.errors import UsageError
from warcmill.urls import parse_host, resolve

_REQUESTED_HOST = re.compile(REQUESTED_HOST)


def spellings(word: str) -> list[str]:
    """A typed URL under both schemes, which nearly always serve one page. None if it is no URL."""
    rest = re.sub(r"(?i)^https?://", "", word.strip())
    return [url for scheme in ("http", "https") if "://" not in rest[:12] and (url := resolve(f"{scheme}://{rest}"))]


@dataclass(frozen=True)
class Targets:
    """Hosts, each with its subdomains, and normalised URLs."""

    hosts: frozenset[str]
    urls: frozenset[str]

    @classmethod
    def named(cls, crawl: Crawl, words: Iterable[str]) -> "Targets":
        """A word with a slash is a URL."""
        hosts, urls, normalise = set[str](), set[str](), normaliser(crawl.settings).normalise
        for word in words:
            if "/" in word and (found := spellings(word)):
                urls.update(map(normalise, found))
            elif "/" not in word and (host := parse_host(word.strip().removeprefix("*").removeprefix("."))):
                hosts.add(host)
            else:
                raise UsageError(f"{word!r} is no host or URL. Write example.com, or https://example.com/page.")
        return cls(frozenset(hosts), frozenset(urls))

    def test(self, crawl: Crawl) -> Callable[[str], bool]:
        """Whether a URL, as it was requested or as a key, is to go."""
        normalise = normaliser(crawl.settings).normalise
        keys = set(map(normalise, self.urls))

        def covers(url: str) -> bool:
            host = found["host"] if (found := _REQUESTED_HOST.match(url)) else ""
            return bool(covering(self.hosts, host) or (keys and url.startswith("http") and normalise(url) in keys))

        return covers


def covered(urls: pa.ChunkedArray, covers: Callable[[str], bool]) -> pa.ChunkedArray:
    """`covers` for a column, which may have nulls."""
    found = [url for url in urls.unique().drop_null().to_pylist() if covers(url)]
    return pc.is_in(urls, pa.array(found, pa.string()))
