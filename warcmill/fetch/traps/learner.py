"""Takes evidence from each result, and marks the links that lead into a host's traps."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from operator import not_

import mmh3

from warcmill.crawldb.sharing import is_shared
from warcmill.crawldb.states import Outcome
from warcmill.fetch.host import Host
from warcmill.fetch.parsing.found_links import FoundLinks
from warcmill.fetch.parsing.page_parser import ParseResult
from warcmill.fetch.results import PageResult
from warcmill.fetch.traps.memory import Content, RecentPages, SeenSet, StoredPages
from warcmill.fetch.traps.parts import PARAMETER, SEGMENT, TWIN, Part, looks_random, parts_between, parts_of, without
from warcmill.records import LinkKind
from warcmill.storage import Store
from warcmill.urls import host_of, origin_of, target_of, www_twin
from warcmill.urls.patterns import parameter_count, pattern_of

# New text of up to so many bytes, or this share of the page, is a date, an advert or the name of a sort order.
_NOISE = 40, 0.03
# The same, for a page that the site itself marks as not worth indexing, or as a copy of another.
_NOISE_IF_MARKED = 200, 0.2
# Distances between contents.
_NEAR, _FAR = 8, 16
# Without these, a line is the same in a page, in its source and in a diff.
_LAYOUT = b" \t+-"
_GAIN_OF_A_FILE = 0.3
_LINKS_FOR_FULL_GAIN = 5
_MAX_LINKS_WEIGHED = 50
_FOLLOWED_IN_A_TRAP = (LinkKind.REDIRECT, LinkKind.REFRESH, LinkKind.NOFOLLOW, LinkKind.REQUISITE, LinkKind.SITEMAP)


@dataclass(slots=True)
class _Page:
    """A page, and what it has that its host's earlier pages had not."""

    url: str
    content: Content
    size: int
    new_bytes: int
    has_new_title: bool
    canonical: str | None
    is_marked: bool
    new_links: list[str]  # those that lead on, and not to another view of the page

    def is_quiet(self, noise: tuple[int, float]) -> bool:
        return self.new_bytes <= max(noise[0], noise[1] * self.size)


class TrapLearner:
    """Learns the traps of one task's hosts."""

    def __init__(self, store: Store) -> None:
        self._seen = SeenSet()
        self._hosts: set[str] = set()  # whose lines of earlier rounds it has been told
        # By URL, and by (part's name, URL without the part).
        self._recent = RecentPages()
        self._stored = StoredPages(store)
        self._substitutes: dict[str, list[Part]] = {}

    def observe(self, result: PageResult, parsed: ParseResult | None) -> None:
        host, item = result.host, result.item
        if not is_shared(item.kind) or result.outcome in (Outcome.RETRY, Outcome.DEFERRED):
            return
        gain, is_idle = 0.0, True
        if parsed and parsed.kind:
            new_links = sum(self._new(host, parsed.links.anchors))
            gain, is_idle = new_links / max(1, len(parsed.links.anchors)), not new_links
        elif parsed and parsed.derived and parsed.fingerprint is not None:
            page = self._read(host, item.url, parsed)
            gain, is_idle = self._gain(host, page), self._is_idle(page)
            self._compare(host, page, parsed.links.next_page)
        elif result.redirect_to:
            self._learn_from_redirect(host, item.url, result.redirect_to)
            is_idle = not any(self._new(host, [result.redirect_to]))
            gain = 0 if is_idle else host.traps.mean_gain(pattern_of(result.redirect_to))
        elif result.outcome is Outcome.SUCCESS:
            is_idle = not any(self._new(host, [result.exchange.body]))
            gain = 0 if is_idle else _GAIN_OF_A_FILE
        elif result.outcome is not Outcome.NOT_MODIFIED:
            for part in self._substitutes.pop(item.url, ()):
                host.traps.note_substitute(part, has_worked=False)
        if item.is_new:
            host.traps.note_gain(pattern_of(item.url), gain, is_idle=is_idle)

    def mark(self, host: Host, links: FoundLinks) -> None:
        """Notes which links are held back, and adds their substitutes."""
        if not host.traps.has_traps:
            return
        own = (url for url in list(links.anchors) if host_of(url) == host.name)
        for url in own:
            if links.kinds.get(url) not in _FOLLOWED_IN_A_TRAP and (held := host.traps.held(url)):
                links.traps[url] = held.trap
                if held.substitute and held.substitute not in links.anchors:
                    links.add_substitute(url, held.substitute)
                    self.expect(url, held.substitute)

    def expect(self, url: str, substitute: str) -> None:
        """If the substitute then fails, the parts that it lacks were needed."""
        if len(self._substitutes) > 10_000:
            self._substitutes.clear()
        if substitute not in self._substitutes:
            kept = parts_of(substitute)
            self._substitutes[substitute] = parts_between(url, substitute) or [
                one for one in parts_of(url) if one not in kept
            ]

    def _new(self, host: Host, values: Iterable[str | bytes], *, keep_repeats: bool = False) -> list[bool]:
        """For each value, whether the host's pages have not had it before."""
        if host.name not in self._hosts:
            self._hosts.add(host.name)
            self._seen.add(host.name, host.traps.repeated)
        hashes = list(map(mmh3.hash, values))
        is_new = self._seen.add(host.name, hashes)
        if keep_repeats:
            host.traps.note_repeated(list(compress(hashes, map(not_, is_new))))
        return is_new

    def _read(self, host: Host, url: str, parsed: ParseResult) -> _Page:
        assert parsed.derived and parsed.fingerprint is not None
        text, links = parsed.derived.text, parsed.links
        lines, targets = list(dict.fromkeys(text.translate(None, _LAYOUT).split(b"\n"))), list(links.anchors)
        is_new = self._new(host, [b"%d" % parsed.fingerprint, *lines, *targets], keep_repeats="?" in url)
        new_lines = list(compress(lines, is_new[1:])) if is_new[0] else []
        new_links = list(compress(targets, is_new[1 + len(lines) :]))
        canonical = parsed.canonical if parsed.canonical != url else None
        return _Page(
            url,
            Content(parsed.fingerprint, parsed.signature.simhash if parsed.signature else None),
            sum(map(len, lines)),
            sum(map(len, new_lines)),
            bool(parsed.title) and lines[0] in new_lines[:1],
            canonical,
            bool(canonical) or "noindex" in (parsed.signals or ""),
            _leading_on(url, new_links[:_MAX_LINKS_WEIGHED] if "?" in url else [], links),
        )

    def _gain(self, host: Host, page: _Page) -> float:
        of_text = page.new_bytes / (page.new_bytes + 0.1 * page.size + 10) / (1 + page.is_marked)
        of_links = sum(host.traps.mean_gain(pattern_of(url)) for url in page.new_links) / _LINKS_FOR_FULL_GAIN
        return max(of_text, min(1, of_links))

    def _is_idle(self, page: _Page) -> bool:
        """A few new bytes may be all that a product's page has, so only the site's own word makes them noise."""
        return not page.new_links and (not page.new_bytes or (page.is_marked and page.is_quiet(_NOISE_IF_MARKED)))

    def _compare(self, host: Host, page: _Page, next_page: str | None) -> None:
        """Sets a page against those whose URLs differ from its own by a part."""
        url, traps = page.url, host.traps
        is_quiet = not page.new_links and not page.has_new_title and page.is_quiet(_NOISE)
        parts = [
            part
            for part in (parts_of(url) if is_quiet or traps.has_traps or "?" in url or looks_random(url) else ())
            if part.kind == PARAMETER or is_quiet or traps.is_on_trial(part) or looks_random(part.value)
        ]
        bases = {part: without(url, [part]) for part in parts}
        # Lines and links seem new if they were last seen in an earlier round. In this one, new links are really new.
        leads_on = any(link != next_page for link in page.new_links)
        others = (base for base in bases.values() if not (leads_on and base in self._recent))
        if not is_quiet and page.content in [self._content(host, base) for base in others]:
            is_quiet, page.new_bytes = True, 0
        declared = parts_between(url, page.canonical) if page.canonical else []
        if next_page and "?" in next_page:
            # A listing's later pages may be the only way to its items, however little the first have shown.
            paging = [one for one in parts_of(next_page) if one.kind == PARAMETER and one.is_number]
            for part in (one for one in paging if one not in parts):
                traps.note_different(part)
                if next_page in page.new_links:
                    bases = {one: base for one, base in bases.items() if one.name != part.name}
        if any(part.kind != TWIN for part in declared) and not page.new_links and page.is_quiet(_NOISE_IF_MARKED):
            for part in (one for one in declared if one.kind != TWIN):
                traps.note_same(part, url, page.canonical or "", strength=1, strength_if_again=1)
        elif is_quiet:
            self._note_same(host, page, bases)
        elif page.has_new_title or page.new_links or not page.is_quiet(_NOISE_IF_MARKED):
            self._note_different(host, page, bases)
        self._compare_with_twins(host, page)
        for part in self._substitutes.pop(url, ()):
            earlier = self._recent.get((part.name, url))
            is_other = earlier and earlier.distance(page.content) > _FAR and page.has_new_title
            traps.note_substitute(part, has_worked=not is_other)
        self._recent.keep([url, *((part.name, base) for part, base in bases.items())], page.content)

    def _note_same(self, host: Host, page: _Page, bases: dict[Part, str]) -> None:
        """Credits the part without which the page is most like another."""
        parameters = [part for part in bases if part.kind == PARAMETER]
        found = [
            (other.distance(page.content), [part], base)
            for part, base in bases.items()
            for other in (self._content(host, base), self._recent.get((part.name, base)))
            if other
        ]
        found = [one for one in found if one[0] <= _NEAR]
        # The same lines in another order, or some of them, are a sort order or a filter of the page without it.
        choices = [] if found else [*([part] for part in parameters), parameters]
        found += [
            (0, parts, base) for parts in choices if parts and self._content(host, base := without(page.url, parts))
        ]
        _, parts, base = min(found, key=lambda one: one[0], default=(0, [], ""))
        for part in parts:
            # Ids that all give one page may only be the first few that are not in use.
            again = 0 if page.new_bytes else 1 / 3 if part.is_number else 1
            host.traps.note_same(part, page.url, base, strength=1, strength_if_again=again)
            if base in self._recent:
                host.traps.note_substitute(part, has_worked=True)

    def _note_different(self, host: Host, page: _Page, bases: dict[Part, str]) -> None:
        for part, base in bases.items():
            other = self._recent.get(base) or self._recent.get((part.name, base))
            # The lines of an earlier round's page are forgotten, so only a far distance tells a difference.
            other, least = (other, 0) if other else (self._content(host, base), _FAR)
            if (
                other
                and other.distance(page.content) > least
                and (part.kind == PARAMETER or host.traps.is_on_trial(part))
            ):
                host.traps.note_different(part)
        # A sample of several traps at once must be able to speak against them.
        trapped = [part for part in bases if host.traps.is_trap(part)]
        if len(trapped) > 1 and self._content(host, without(page.url, trapped)):
            for part in trapped:
                host.traps.note_different(part)

    def _content(self, host: Host, url: str) -> Content | None:
        """The content of one of the host's pages, from this round or an earlier one."""
        return self._recent.get(url) or (self._stored.get(url) if host.has_earlier_pages else None)

    def _compare_with_twins(self, host: Host, page: _Page) -> None:
        origin, target = origin_of(page.url), target_of(page.url)
        others = [other for other in host.robots if other != origin]
        if host.has_twin:
            others += [other.replace(host.name, www_twin(host.name) or "", 1) for other in host.robots]
        if page.canonical and target_of(page.canonical) == target:
            others.append(origin_of(page.canonical))
        for other in dict.fromkeys(others):
            part, url = Part(TWIN, origin, other), other + target
            if host_of(url) == host.name:
                content = self._content(host, url)
            else:
                # The larger of two twins is kept, or each might be held back in favour of the other.
                content = self._stored.get(url) if len(self._stored.of_host(host_of(url))) > host.pages else None
            if content and (content.distance(page.content) == 0 or page.canonical == url):
                host.traps.note_same(part, page.url, url, strength=1, strength_if_again=0)
            elif content and content.distance(page.content) > _FAR:
                host.traps.note_different(part)

    def _learn_from_redirect(self, host: Host, url: str, target: str) -> None:
        for part in parts_between(url, target):
            # Many a gone page redirects to its folder or to the home page, which says nothing of the others.
            if part.kind == TWIN or (target_of(target) != "/" and not part.is_number):
                host.traps.note_same(part, url, target, strength=1, strength_if_again=0)
        if host_of(target) == host.name:
            for part in parts_between(target, url):
                if part.kind in (PARAMETER, SEGMENT) and looks_random(part.value):
                    host.traps.note_same(part, target, url, strength=1, strength_if_again=0)


def _leading_on(url: str, new_links: list[str], links: FoundLinks) -> list[str]:
    """The new links that are simpler than the page's own URL, and its next page."""
    host, own = host_of(url), parameter_count(pattern_of(url))
    # A session id makes every link new.
    sessions = [f"{part.key}=" for part in parts_of(url) if looks_random(part.value)] if new_links else []
    new_links = [link for link in new_links if not any(name in link for name in sessions)]
    return [
        link
        for link in new_links
        if link == links.next_page
        or (
            link not in links.kinds
            and host_of(link) == host
            and parameter_count(pattern_of(link)) < own
            and link.partition("?")[0] != url.partition("?")[0]
        )
    ]
