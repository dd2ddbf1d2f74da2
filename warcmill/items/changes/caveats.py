"""A site that could not be read, and one whose pages no longer look as they did."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from warcmill.items.changes.findings import Caveat
from warcmill.items.changes.history import History, Pair
from warcmill.items.changes.unpriced import has_sold_out
from warcmill.items.extract.page.skeleton import is_redesign, skeleton_likeness
from warcmill.items.page import Page
from warcmill.items.tables import Role

_SAME_TEMPLATE = 0.8
_MAX_TEMPLATES = 100
_MIN_LISTED = 3  # A shorter list may well run empty.
_WORDS = {
    "dns_no_such_host": "its name is not in DNS",
    "dns_failed": "its DNS does not answer",
    "private_address": "its address is not public",
    "refused": "the connection was refused",
    "timeout": "it did not answer in time",
    "tls": "its TLS handshake or certificate failed",
    "host_paused": "it is paused after errors",
    "set_aside": "its Crawl-delay is over fetch.max_crawl_delay",
}


class Redesign(NamedTuple):
    caveat: Caveat | None
    pairs: set[Pair]


def unreadable(pairs: list[Pair], histories: Mapping[str, History], since: datetime) -> Caveat | None:
    """A link that never worked is no news, unless it is the seed of a site that has given nothing."""
    newest = max((one for one in histories.values() if one.is_page), key=lambda one: one.last_visit, default=None)
    is_still_down = newest and newest.failure and newest.last_visit <= since
    failing = [pair for pair in pairs if pair.failure and (is_still_down or histories[pair.url].last_visit > since)]
    if any(one.after for one in histories.values()):
        failing = [pair for pair in failing if histories[pair.url].after]
    elif all(one.referrer for one in histories.values()):
        return None
    if not failing:
        return None
    # A pause is only the consequence of what the first requests met.
    reasons = Counter(pair.failure for pair in failing if pair.failure != "host_paused")
    reason = reasons.most_common(1)[0][0] if reasons else "host_paused"
    url = min(pair.url for pair in failing if pair.failure == reason)
    return Caveat("unreadable", in_words(str(reason)), url, histories[url].last_visit, len(failing))


def in_words(reason: str) -> str:
    if reason.startswith("robots.txt:"):
        return f"forbidden by {reason}"
    if reason.startswith("robots_"):
        return f"robots.txt: {in_words(reason.removeprefix('robots_'))}"
    return f"HTTP {reason[5:]}" if reason.startswith("http_") else _WORDS.get(reason, reason)


def redesign(pairs: list[Pair]) -> Redesign:
    """It takes more than half of a template's or a rule's pages. One page that breaks alone has only changed."""
    pages = {pair: (pair.old, pair.new) for pair in pairs if pair.is_checked and pair.old and pair.new}
    broken: set[Pair] = set()
    rules = []
    for rule in sorted({rule for _, new in pages.values() for rule in new.broken_rules}):
        worked = [pair for pair, (old, _) in pages.items() if rule not in old.broken_rules and _is_by_rule(old)]
        stopped = [pair for pair in worked if rule in pages[pair][1].broken_rules]
        if any(2 * len(set(own).intersection(stopped)) > len(own) for own in _by_template(worked)):
            broken.update(stopped)
            rules.append(rule)
    for own in _by_template(list(pages)):
        stopped = [pair for pair in own if _looks_different(*pages[pair])]
        if 2 * len(stopped) > len(own):
            broken.update(stopped)
    if not broken:
        return Redesign(None, broken)
    example = min(broken, key=lambda pair: pair.url)
    reason = f"rules no longer match: {', '.join(rules)}" if rules else "the pages have a new template"
    caveat = Caveat("redesigned", reason, example.url, example.time, len(broken))
    # What comes and goes on a site that is mostly new is part of the redesign.
    return Redesign(caveat, set(pairs) if 2 * len(broken) > len(pages) else broken)


def _is_by_rule(page: Page) -> bool:
    return any("rule" in item.methods.values() for item in page.items)


def _looks_different(old: Page, new: Page) -> bool:
    if has_sold_out(old, new) or has_sold_out(new, old):
        return False
    if is_redesign(old.skeleton, new.skeleton):
        return True
    roles = Counter(item.role for item in old.items if item.type == "product")
    has_none = not any(item.type == "product" for item in new.items)
    return has_none and (roles[Role.OWN] > 0 or roles[Role.LISTED] >= _MIN_LISTED)


def _by_template(pairs: list[Pair]) -> Iterator[list[Pair]]:
    templates: list[tuple[tuple[str, str] | None, bytes, list[Pair]]] = []
    for pair in pairs:
        assert pair.old
        kind, skeleton = next(((item.type, item.role) for item in pair.old.items), None), pair.old.skeleton
        alike = (own for k, s, own in templates if k == kind and skeleton_likeness(s, skeleton) >= _SAME_TEMPLATE)
        if own := next(alike, None) or (templates[-1][2] if len(templates) == _MAX_TEMPLATES else None):
            own.append(pair)
        else:
            templates.append((kind, skeleton, [pair]))
    return (own for _, _, own in templates)
