"""Compares one site at two moments: its changes, and warnings that it was unreadable or redesigned."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from warcmill.items.changes.history import Caveat, Change, History, Pair, pairs_of
from warcmill.items.changes.of_items import ItemChanges, has_sold_out
from warcmill.items.changes.of_links import link_changes
from warcmill.items.changes.of_text import text_changes
from warcmill.items.extract.page.skeleton import is_redesign, skeleton_likeness
from warcmill.items.identity import Role
from warcmill.items.page import Page

__all__ = ["Caveat", "Change", "Comparison", "History", "compare_site"]


class Comparison(NamedTuple):
    """What changed on one site, and the warnings about what could not be compared."""

    changes: list[Change]
    caveats: list[Caveat]
    pages: int  # that could be compared


def compare_site(histories: Iterable[History], since: datetime) -> Comparison:
    """Compares a site's pages as they were at `since` with their newest captures."""
    by_url = {history.url: history for history in histories}
    pairs = pairs_of(by_url, since)
    warning, redesigned = redesign(pairs)
    items = ItemChanges(pairs, redesigned)
    comparable = [pair for pair in pairs if pair not in redesigned]
    pages = text_changes(comparable, items) + link_changes(comparable, by_url)
    changes = sorted(items.changes, key=lambda change: (change.type, change.name or "", change.url))
    caveats = [caveat for caveat in (unreadable(pairs, by_url, since), warning) if caveat]
    compared = sum(bool(pair.is_checked and pair.old and pair.new) for pair in pairs)
    return Comparison(changes + sorted(pages, key=lambda change: change.url), caveats, compared)


_SAME_TEMPLATE = 0.8
_MAX_TEMPLATES = 100
_MIN_LISTED = 3  # A shorter list may well run empty.
_WORDS = {
    "dns_no_such_host": "its name is not in DNS",
    "dns_failed": "its DNS does not respond",
    "private_address": "its IP address is not public",
    "refused": "the connection was refused",
    "timeout": "it did not respond in time",
    "tls": "its TLS handshake or certificate failed",
    "host_paused": "it is paused after errors",
    "set_aside": "its Crawl-delay is over fetch.max_crawl_delay",
}


def unreadable(pairs: list[Pair], histories: Mapping[str, History], since: datetime) -> Caveat | None:
    """A warning if pages failed to fetch. URLs that never worked count only on a site that has given nothing."""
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
    return Caveat("unreadable", _in_words(str(reason)), url, histories[url].last_visit, len(failing))


def _in_words(reason: str) -> str:
    if reason.startswith("robots.txt:"):
        return f"forbidden by {reason}"
    if reason.startswith("robots_"):
        return f"robots.txt: {_in_words(reason.removeprefix('robots_'))}"
    return f"HTTP {reason[5:]}" if reason.startswith("http_") else _WORDS.get(reason, reason)


def redesign(pairs: list[Pair]) -> tuple[Caveat | None, set[Pair]]:
    """Detects a redesign: a warning, and the pages to skip. Over half of a template's or rule's pages must break."""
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
        return None, broken
    example = min(broken, key=lambda pair: pair.url)
    reason = f"rules no longer match: {', '.join(rules)}" if rules else "the pages have a new template"
    caveat = Caveat("redesigned", reason, example.url, example.time, len(broken))
    # What comes and goes on a site that is mostly new is part of the redesign.
    return caveat, set(pairs) if 2 * len(broken) > len(pages) else broken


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
