"""Links as written, turned into CrawlDB keys."""

from collections.abc import Iterable

from warcmill.urls import KeyRules, Normaliser, origin_of, resolve

MAX_LINK_LENGTH = 8192
# A long <base> multiplies into every link, so their number alone would not bound a page's cost.
MAX_LINK_CHARACTERS = 8 << 20
_MAX_CACHED = 100_000


class LinkKeys:
    """Resolves and normalises links, with a cache, since a site repeats its links on every page."""

    def __init__(self, rules: KeyRules) -> None:
        self._normalise = Normaliser(*rules).normalise
        self._keys: dict[str, dict[str, str]] = {}  # by what a link is relative to, then by the link as written
        self._cached = 0

    def one(self, href: str, base: str, codec: str = "utf-8") -> str:
        """The CrawlDB key of a link, or "" if it leads nowhere."""
        url = resolve(href, base, codec)
        return self._normalise(url) if url and len(url) <= MAX_LINK_LENGTH else ""

    def all(self, hrefs: Iterable[str], base: str, codec: str = "utf-8") -> list[str]:
        if self._cached > _MAX_CACHED:
            self._keys.clear()
            self._cached = 0
        of_origin = self._keys.setdefault(origin_of(base), {})
        of_folder = self._keys.setdefault(base.partition("?")[0].rpartition("/")[0] + "/", {})
        self._cached += 1
        own_key = self.one(base, base, codec)
        keys = []
        characters = 0
        for href in hrefs:
            if "#" in href and " " not in href:
                href = href.partition("#")[0]
            key = (of_origin.get(href) or of_folder.get(href)) if href else own_key
            if key is None:
                key = self.one(href, base, codec) if characters < MAX_LINK_CHARACTERS else ""
                characters += len(key) or len(base)
                # Others may depend on the page's charset, name or query.
                if key and href.isascii() and (href[0] == "/" or (href[0].isalnum() and ":" not in href)):
                    (of_origin if href[0] == "/" else of_folder)[href] = key
                    self._cached += 1
            keys.append(key)
        return keys
