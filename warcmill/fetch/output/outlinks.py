"""The links of one fetched URL, and the place in the crawl that each offers its target."""

from dataclasses import dataclass
from typing import NamedTuple

from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.parsing.found_links import FoundLinks
from warcmill.records import ON_TOPIC, LinkKind, UrlKind
from warcmill.urls import host_of, registered_domain

_KIND_OF_TARGET = {
    LinkKind.SITEMAP: UrlKind.SITEMAP,
    LinkKind.FEED: UrlKind.FEED,
    LinkKind.REQUISITE: UrlKind.REQUISITE,
}
_PLAIN = LinkKind.LINK.value
# Of its page's score. Less than all, so that endless pagination falls behind the rest of its site in the end.
NEXT_PAGE_SHARE = 0.85


class Place(NamedTuple):
    """Where a link puts its target in the crawl."""

    depth: int
    chain: int  # redirects or calendar steps in a row
    tunnel: int  # off-topic pages in a row
    target_kind: str | None
    owner: str | None
    guessed_scheme: bool = False


@dataclass(slots=True)
class Outlinks:
    """The links found at one URL, with what is needed to score them."""

    source: FetchItem
    time: int  # milliseconds
    found: FoundLinks
    topic: float | None = None
    seen_before: bool = False  # the source has been captured before
    is_guess: bool = False  # the next thing to try for a seed that is a bare name

    def adds_up(self, kind: str) -> bool:
        """Whether the link's score is added to its target's. Otherwise it is only a lower bound for it.

        A page gives its score away once, and not in a focused crawl or to its next page.
        """
        return not (self.seen_before or self.found.link_scores or kind == LinkKind.NEXT)

    def kinds(self) -> list[str]:
        kinds = self.found.kinds
        return [kinds.get(url, _PLAIN) for url in self.found.anchors] if kinds else [_PLAIN] * len(self.found.anchors)

    def score(self, url: str) -> float:
        """A link's score: an even share of its page's (OPIC), which a sitemap's priority may halve or raise by half."""
        if url == self.found.next_page:
            inherited = self.source.score if self.topic is None else self.topic
            return max(NEXT_PAGE_SHARE * inherited, self.found.link_scores.get(url, 0))
        if self.found.link_scores:
            return self.found.link_scores[url]
        hint = self.found.hints.get(url)
        weight = 1 if hint is None or hint.priority is None else 0.5 + hint.priority
        return weight * self.source.score / len(self.found.anchors)

    def scores(self) -> list[float]:
        found = self.found
        if found.link_scores or found.hints:
            return list(map(self.score, found.anchors))
        scores = [self.source.score / len(found.anchors)] * len(found.anchors)
        if found.next_page:
            scores[list(found.anchors).index(found.next_page)] = self.score(found.next_page)
        return scores

    def place(self, kind: str) -> Place:
        source = self.source
        if kind in (LinkKind.REDIRECT, LinkKind.REFRESH):
            owner = source.owner or (None if source.depth else source.url)
            return Place(source.depth, source.chain + 1, source.tunnel, source.kind, owner, self.is_guess)
        chain = source.chain + 1 if kind == LinkKind.CALENDAR else 0
        tunnel = source.tunnel if self.topic is None else 0 if self.topic >= ON_TOPIC else source.tunnel + 1
        owner = (
            ((source.depth and source.owner) or registered_domain(host_of(source.url)))
            if kind == LinkKind.SITEMAP
            else None
        )
        return Place(source.depth + 1, chain, tunnel, _KIND_OF_TARGET.get(LinkKind(kind)), owner)

    def item(self, url: str) -> tuple[str, FetchItem]:
        """The kind of one link, and the fetch item for its target."""
        kind = self.found.kinds.get(url, _PLAIN)
        return kind, followed_item(url, kind, self.score(url), self.place(kind))


def followed_item(url: str, kind: str, score: float, place: Place) -> FetchItem:
    """The fetch item for a link that the task follows itself."""
    item = FetchItem(url, place.depth, place.chain, score, place.tunnel, place.target_kind, place.owner, followed=True)
    item.guessed_scheme, item.is_redirect_target = place.guessed_scheme, kind in (LinkKind.REDIRECT, LinkKind.REFRESH)
    return item
