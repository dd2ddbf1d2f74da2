"""From a resolved URL to its CrawlDB key. Only spellings that a server must treat alike are merged."""

import re
import string
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from warcmill.urls.hosts import enclosing_names
from warcmill.urls.regexes import Rewrite
from warcmill.urls.resolving import host_of, origin_of, resolve

# Stored with the CrawlDB. Raise it with any change that gives some URL another key.
NORMALISER_VERSION = 1

# Only names that mean one thing everywhere. `sid`, `session_id`, `ref` and `source` select content on some sites.
DEFAULT_DROP_PARAMETERS = (
    *("utm_*", "mtm_*", "pk_campaign", "pk_kwd", "_ga", "_gl", "_hsenc", "_hsmi", "mc_cid", "mc_eid", "mkt_tok"),
    *("gclid", "gclsrc", "gad_source", "dclid", "gbraid", "wbraid", "srsltid"),
    *("fbclid", "igshid", "msclkid", "ttclid", "twclid", "yclid"),
    *("jsessionid", "phpsessid", "aspsessionid*", "cfid", "cftoken", "oscsid", "zenid"),
)

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
# An escape just after a stray percent sign stays: undoing the one in `%4%31` would make a new escape, `%41`.
_ESCAPE = re.compile(r"%(?<!%%)(?<!%[0-9A-Fa-f]%)[0-9A-Fa-f]{2}")
_CANONICAL_ESCAPES = {
    f"%{high}{low}": letter if (letter := chr(int(high + low, 16))) in _UNRESERVED else f"%{high}{low}".upper()
    for high in string.hexdigits
    for low in string.hexdigits
}
_may_need_respelling = re.compile(r"%(?:[a-f].|.[a-f]|2[DE]|3[0-9]|[4-7])").search
_MAX_PASSES = 8


class KeyRules(NamedTuple):
    """What a crawl's settings add to normalising. Each of the `sites` has further rules, for its subdomains too."""

    drop_parameters: Sequence[str] = DEFAULT_DROP_PARAMETERS
    rewrites: Sequence[tuple[str, str]] = ()
    sites: Mapping[str, "KeyRules"] = {}


class Normaliser:
    """Turns URLs into CrawlDB keys. `drop_parameters` are names in any case, with `*` for any characters."""

    def __init__(
        self,
        drop_parameters: Sequence[str] = DEFAULT_DROP_PARAMETERS,
        rewrites: Sequence[tuple[str, str]] = (),
        sites: Mapping[str, KeyRules] | None = None,
    ) -> None:
        self._rewrites = [Rewrite(*pair) for pair in rewrites]
        self._sites = {name: Normaliser(*rules) for name, rules in (sites or {}).items()}
        globs = (re.escape(name).replace(r"\*", "[^=&;/]*") for name in drop_parameters if name)
        names = "|".join(globs) or "(?!)"
        self._dropped_in_query = re.compile(rf"&(?:{names})(?:=[^&]*)?(?![^&])", re.IGNORECASE | re.ASCII)
        # Taking the parameter from `/..;name=1` would leave a dot segment, which names another path.
        self._dropped_in_path = re.compile(rf";(?<!/\.;)(?<!/\.\.;)(?:{names})=[^;/]*", re.IGNORECASE | re.ASCII)

    def normalise(self, resolved_url: str) -> str:
        """The key of a URL that `resolve` returned. The key of a key is itself."""
        key = url = self._respelled(resolved_url)
        if not (self._rewrites or self._sites):
            return key
        for _ in range(_MAX_PASSES):
            before, url = url, self._rewritten(url)
            if site := next(filter(None, map(self._sites.get, enclosing_names(host_of(url)))), None):
                url = site._rewritten(url)
            if url == before:
                return url
        return key  # Rules that never come to rest would give a URL a new key each time that it is met.

    def _rewritten(self, url: str) -> str:
        for rewrite in self._rewrites:
            if (new := rewrite(url)) != url:
                url = resolve(new) or url
        return self._respelled(url)

    def _respelled(self, resolved_url: str) -> str:
        url = normalise_escapes(resolved_url) if "%" in resolved_url else resolved_url
        if ";" in url:
            url = self._without_path_parameters(url)
        return self._without_query_parameters(url) if "?" in url else url

    def _without_path_parameters(self, url: str) -> str:
        origin = origin_of(url)
        path, mark, query = url[len(origin) :].partition("?")
        return origin + self._dropped_in_path.sub("", path) + mark + query

    def _without_query_parameters(self, url: str) -> str:
        front, _, query = url.partition("?")
        kept, dropped = self._dropped_in_query.subn("", f"&{query}")
        if not dropped:
            return url
        return f"{front}?{kept[1:]}" if kept.strip("&") else front


def normalise_escapes(text: str) -> str:
    """Undoes the escapes of unreserved characters and puts the others in upper case (RFC 3986, 6.2.2)."""
    if not _may_need_respelling(text):
        return text
    return _ESCAPE.sub(lambda escape: _CANONICAL_ESCAPES[escape[0]], text)
