"""The distinct links of one page, sitemap, feed or robots.txt."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from warcmill.records import LinkKind

_NOFOLLOW = LinkKind.NOFOLLOW.value


class Hint(NamedTuple):
    """What a sitemap or feed says of a URL."""

    modified: float | None
    interval: int | None
    priority: float | None


@dataclass(slots=True)
class FoundLinks:
    """The distinct targets of one document's links, with their anchor texts and kinds."""

    anchors: dict[str, str] = field(default_factory=dict)  # by target, in the order found
    kinds: dict[str, str] = field(default_factory=dict)  # of those that are not plain links
    hints: dict[str, Hint] = field(default_factory=dict)
    link_scores: dict[str, float] = field(default_factory=dict)  # in a focused crawl
    next_page: str | None = None
    traps: dict[str, str] = field(default_factory=dict)  # of those that lead into a learnt trap

    def add_anchors(self, keys: Iterable[str], links: Iterable[tuple[str, str, bool]]) -> None:
        """Adds <a> links. The first anchor text counts, and one link without nofollow outweighs the rest."""
        anchors, kinds = self.anchors, self.kinds
        for url, (_, anchor, nofollow) in zip(keys, links, strict=True):
            if url not in anchors:
                anchors[url] = anchor
                if nofollow:
                    kinds[url] = _NOFOLLOW
                continue
            if not anchors[url]:
                anchors[url] = anchor
            if kinds and not nofollow:
                kinds.pop(url, None)

    def add(self, keys: Iterable[str], kind: LinkKind) -> None:
        for url in keys:
            self.anchors.setdefault(url, "")
            self.kinds[url] = kind.value

    def add_next_page(self, url: str | None) -> None:
        """Marks the next page, unless that link is a calendar step or nofollow."""
        if url and url not in self.kinds:
            self.add([url], LinkKind.NEXT)
            self.next_page = url

    def add_substitute(self, url: str, substitute: str) -> None:
        """Adds a URL that is to be fetched in place of a link's target. A feed or an entry stays one."""
        self.anchors[substitute] = self.anchors[url]
        self.kinds[substitute] = self.kinds.get(url, LinkKind.SUBSTITUTE.value)
        if self.link_scores:
            self.link_scores[substitute] = self.link_scores[url]
        if url == self.next_page:
            self.next_page = substitute

    def drop(self, *urls: str) -> None:
        for url in urls:
            self.anchors.pop(url, None)

    @classmethod
    def of(cls, keys: Iterable[str], kind: LinkKind) -> "FoundLinks":
        found = cls()
        found.add(filter(None, keys), kind)
        return found
