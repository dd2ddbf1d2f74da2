"""The data of a comparison: each URL's history, its page then and now, and the changes and warnings that result."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Literal

from warcmill.items.page import Page
from warcmill.items.tables import Result

Kind = Literal["added", "removed", "changed"]


@dataclass
class Change:
    """One item or page that was added, removed or changed."""

    change: Kind
    type: str  # the item's, or "page"
    name: str | None
    url: str
    time: datetime  # of the fetch that saw it
    field: str | None = None
    old: Any = None
    new: Any = None
    currency: str | None = None
    pages: int = 1  # that show it


@dataclass(frozen=True)
class Caveat:
    """A warning that some or all of a site's changes cannot be determined."""

    warning: Literal["unreadable", "redesigned", "unfinished"]
    reason: str
    url: str  # one of its pages
    time: datetime
    pages: int


_MAX_HOPS = 5
_MAX_REFERRERS = 1000
_ROUNDING = timedelta(seconds=1)  # The CrawlDB's times are whole seconds.
_NEARLY_ALL = 0.9
_MIN_GONE = 3


@dataclass(frozen=True)
class History:
    """One URL's fetches, reduced to its state at the start of the period and now."""

    url: str
    is_page: bool
    referrer: str | None
    first_seen: datetime | None
    first_visit: datetime
    first_revisit: datetime | None
    last_visit: datetime
    was: str | None  # the result that held at the start
    now: str | None
    seen: datetime | None  # the last fetch that did not fail
    failure: str | None  # why the last one did, or why its capture is of no use
    redirect_to: str | None
    before: Page | None  # the last capture up to the start, or else the first after it
    before_time: datetime | None
    after: Page | None
    after_time: datetime | None


@dataclass(frozen=True, eq=False)
class Pair:
    """A page's old and new version. None means that it did not exist."""

    url: str
    time: datetime
    old: Page | None
    new: Page | None
    is_checked: bool  # a fetch in the period says how the page is now
    failure: str | None = None

    def failed(self, reason: str) -> "Pair":
        return replace(self, new=self.old, is_checked=False, failure=reason)


def pairs_of(histories: Mapping[str, History], since: datetime) -> list[Pair]:
    """Pairs each page's old and new version, following redirects. A page whose fetch failed counts as unchanged."""
    pairs = {url: _pair(one, histories, since) for url, one in histories.items() if one.is_page}
    _follow_redirects(pairs, histories, since)
    checked = [pair for pair in pairs.values() if pair.is_checked and pair.old]
    if reason := _outage(checked, sum(bool(pair.old) for pair in pairs.values())):
        return [pair.failed(reason) if pair.is_checked else pair for pair in pairs.values()]
    return list(pairs.values())


def _pair(one: History, histories: Mapping[str, History], since: datetime) -> Pair:
    is_added = one.was in (Result.GONE, Result.MOVED) or (one.was is None and _is_new(one, histories, since))
    old = None if is_added else one.before
    new = None if one.now in (Result.GONE, Result.MOVED) else one.after
    start = since if is_added else max(since, one.before_time or since)
    is_checked = bool(one.seen and one.seen > start and one.now != Result.UNUSABLE)
    time = one.after_time if new and one.after_time else one.last_visit
    return Pair(one.url, time, old, new, is_checked or new is not old, one.failure)


def _is_new(one: History, histories: Mapping[str, History], since: datetime) -> bool:
    """New on the site, and not just to a crawl that had not got so far: a page that was read before now leads to it."""
    if one.first_visit <= since:
        return False
    for _ in range(_MAX_REFERRERS):
        referrer = histories.get(one.referrer or "")
        if referrer is None or one.first_seen is None:
            return False
        revisit = referrer.first_revisit
        if revisit and revisit < min(one.first_seen + _ROUNDING, one.first_visit):
            return True
        one = referrer
    return False


def _follow_redirects(pairs: dict[str, Pair], histories: Mapping[str, History], since: datetime) -> None:
    """A page that has moved is compared with its new URL. One that leads to an old page is removed."""
    moved = {
        url: final_url(url, histories) for url, pair in pairs.items() if pair.old and histories[url].now == Result.MOVED
    }
    sources = Counter(moved.values())
    held = sum(bool(pair.old and pair.is_checked) for pair in pairs.values())
    for url, new_url in moved.items():
        source, target = pairs[url], pairs.get(new_url)
        is_fresh = target and histories[new_url].first_visit > max(since, histories[url].before_time or since)
        if target and target.new and is_fresh and sources[new_url] == 1:
            pairs[new_url] = replace(target, old=source.old, is_checked=True)
            del pairs[url]
        elif target and histories[new_url].now == Result.GONE:
            continue
        elif not (target and target.new) or (is_fresh and sources[new_url] >= _NEARLY_ALL * held):
            pairs[url] = source.failed(f"it redirects to {new_url}")
            if target and target.new:
                pairs[new_url] = replace(target, old=target.new, is_checked=False)


def final_url(url: str, histories: Mapping[str, History]) -> str:
    """Where its redirects now end."""
    for _ in range(_MAX_HOPS):
        if (one := histories.get(url)) and one.now == Result.MOVED and one.redirect_to:
            url = one.redirect_to
    return url


def _outage(checked: list[Pair], held: int) -> str | None:
    """A server that is out of order need not say so in its status."""
    if checked and not any(pair.new for pair in checked):
        has_front_page = any(pair.url.count("/") == 3 and pair.url.endswith("/") for pair in checked)
        is_all = len(checked) >= max(_MIN_GONE, _NEARLY_ALL * held)
        return "every page is gone" if has_front_page or is_all else None
    texts = Counter(pair.new.lines for pair in checked if pair.new and pair.old and pair.new.lines != pair.old.lines)
    if texts and texts.most_common(1)[0][1] >= max(2, _NEARLY_ALL * len(checked)):
        olds = {pair.old.lines for pair in checked if pair.old}
        return "every page shows the same text" if len(olds) > 1 else None
    return None
