"""URL patterns such as shop.example/product/*, in which only * is special.

They say which pages an extraction rule is for. What a crawl fetches is for urls.regexes, with regular expressions.
"""

import fnmatch
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from warcmill.urls import parse_host

_PARTS = re.compile(r"(?:[a-z*]+://)?(?:www\.)?([^/?#]*?)(?::(\d+))?([/?][^#]*)?(?:#.*)?", re.IGNORECASE | re.DOTALL)

_Test = Callable[[str], object]


class Parts(NamedTuple):
    """The parts of a URL or pattern that are compared."""

    host: str
    port: str
    target: str  # the path with the query

    @property
    def site(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host


def fits(pattern: str, url: str) -> bool:
    """Whether a URL fits a pattern. Scheme and www. never count; port and query only if the pattern has them."""
    is_host, wanted_port, is_target = _compiled(pattern)
    host, port, target = _url_parts(url)
    if not is_host(host) or (wanted_port and wanted_port != port):
        return False
    return bool(is_target(target) or is_target(target.partition("?")[0]))


def fault_in(pattern: str) -> str | None:
    """What is wrong with a pattern, or None."""
    host, _, target = split(pattern)
    if re.search(r"^\^|\\|\$$|\[\^|\]\+", pattern) or re.search(r"/\.[*+]", target):
        return "looks like a regular expression, but only * is special here"
    if not pattern.strip() or (host and "*" not in host and parse_host(host) is None):
        return "does not start with a host"
    return None


def split(text: str) -> Parts:
    """Splits a pattern or a URL into its parts."""
    parts = _PARTS.fullmatch(text.strip())
    assert parts
    return Parts(parts[1].lower(), parts[2] or "", unquote(parts[3] or ""))


@lru_cache(maxsize=1)  # Every rule asks about the same URL.
def _url_parts(url: str) -> tuple[str, str, str]:
    host, port, target = split(url)
    return host, port, target or "/"


@lru_cache(maxsize=10_000)
def _compiled(pattern: str) -> tuple[_Test, str, _Test]:
    host, port, target = split(pattern)
    host = host if "*" in host else parse_host(host) or "*"
    is_below, is_itself = _glob(host), _glob(host.removeprefix("*."))
    return lambda name: is_below(name) or is_itself(name), port, _glob(target or "*")


def _glob(pattern: str) -> _Test:
    return re.compile(fnmatch.translate(re.sub(r"[?[]", r"[\g<0>]", pattern))).match
