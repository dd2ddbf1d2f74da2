"""Host names: their canonical spelling, their sort key and their registered domain."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from warcmill.errors import UsageError
from warcmill.urls.resolving import host_of, resolve

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_SENSIBLE_HOST = re.compile(r"[a-z0-9_.-]+|\[.*\]")
_is_unbracketed_ipv6 = re.compile(r"[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*").fullmatch
_has_scheme = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:[/\\]").match


def is_address(host: str) -> bool:
    """Whether a canonical host is an IP address. The parser lets no name end in a number."""
    return host.startswith("[") or host.rpartition(".")[2].isdigit()


def is_sensible_host(host: str) -> bool:
    """Whether a host is free of commas, quotes and stars. Browsers accept them, but they are typing slips."""
    return _SENSIBLE_HOST.fullmatch(host) is not None


def host_key(host: str) -> str:
    """A host reversed, `www.a.test` as `test.a.www`, so that a domain's hosts sort together. IP addresses stay."""
    return host if is_address(host) else ".".join(reversed(host.split(".")))


@lru_cache(maxsize=16_384)
def registered_domain(host: str) -> str:
    """The public suffix and one more label; the host itself if it is an IP address or has no such label."""
    return host if is_address(host) else _suffix_list("xn--" in host).privatesuffix(host) or host


def enclosing_names(host: str) -> list[str]:
    """A host and the domains above it, the longest first: `a.b.test`, `b.test`, `test`."""
    labels = [host] if is_address(host) else host.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


def www_twin(host: str) -> str | None:
    """The same name with `www.` if it has none, and else without."""
    return None if is_address(host) else host[4:] if host.startswith("www.") else f"www.{host}"


def parse_host(text: str) -> str | None:
    """The canonical host for a person's spelling of a host or a URL, or None if it is neither."""
    text = text.strip()
    if _is_unbracketed_ipv6(text):
        text = f"[{text}]"
    url = resolve(text if _has_scheme(text) else f"http://{text}")
    if url is None:
        return None
    host = host_of(url)
    return host if is_sensible_host(host) else None


def named_hosts(words: Iterable[str] | None) -> list[str]:
    """The hosts that a domain option names. Each of its values may list several, between commas."""
    names = (name.strip() for word in words or () for name in word.lower().split(","))
    found = {name: parse_host(name.removeprefix("*").removeprefix(".")) for name in names}
    for name, host in found.items():
        if host is None:
            raise UsageError(f"{name!r} is not a host. Write one such as example.org.")
    return list(filter(None, found.values()))


@cache
def _suffix_list(with_punycode: bool) -> "PublicSuffixList":
    # Loading takes 50 ms, which most commands need not pay, and Punycode is most of that.
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_encoded_idn=with_punycode)
