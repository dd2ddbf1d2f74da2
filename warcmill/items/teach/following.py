"""From a few links that are to be followed to one pattern of rules.exclude, which keeps out their host's others.

That is a URL rule, not an extraction rule. A pattern that is too wide costs fetches, so it is tighter than rule_urls'.
"""

import re
from collections.abc import Iterable, Sequence

from warcmill.items.teach.cuts import literal
from warcmill.items.teach.rule_urls import ROUTE
from warcmill.urls import origin_of, target_of

# Sitemaps, feeds, and what pages need in order to be shown.
_ALWAYS = r"(?![^?]*(?:sitemap|\.(?:xml|gz|rss|css|m?js|json|png|jpe?g|gif|svg|webp|avif|ico|woff2?)(?:\?|$)))"
_ENDING = re.compile(r"\.[a-z]{2,5}$")


def with_links(exclude: Sequence[str], page: str, links: Iterable[str], ways_in: Iterable[str]) -> list[str]:
    """Of the host of `page`, only URLs like `links` and those in `ways_in` stay in, beside those taught before."""
    known = shapes_in(exclude, page)
    own = (url for url in (page, *ways_in) if _start(url) == _start(page))
    shapes = dict.fromkeys([*known, *map(shape_of, links)])
    shapes |= dict.fromkeys(literal(target_of(url)) for url in own if not _has_shape(url, shapes))
    return [*without_links(exclude, page), f"{_start(page)}{'|'.join(shapes)})$)"]


def without_links(exclude: Sequence[str], page: str) -> list[str]:
    return [pattern for pattern in exclude if not pattern.startswith(_start(page))]


def shapes_in(exclude: Sequence[str], page: str) -> list[str]:
    start = _start(page)
    taught = (pattern.removeprefix(start).removesuffix(")$)") for pattern in exclude if pattern.startswith(start))
    return [shape for pattern in taught for shape in re.split(r"(?<!\\)\|", pattern)]


def shape_of(url: str) -> str:
    """A regular expression for the paths and queries of its like."""
    path, _, query = target_of(url).partition("?")
    *folders, last = path.removesuffix("/").split("/")
    steps = [literal(step) if not step or _names_a_kind(step) else _any_like(step) for step in folders]
    is_fixed = not last or (query and (_names_a_kind(last) or _ENDING.search(last)))
    # With no folder to go by, only its number tells /kettle-1002 from /about.
    is_numbered = re.search(r"\d{3}", last) and not any(map(_names_a_kind, folders))
    steps.append(literal(last) if is_fixed else r"(?=[^/?]*\d)" * bool(is_numbered) + _any_like(last))
    keys = "&".join(f"{literal(pair.partition('=')[0])}[^&]*" for pair in query.split("&"))
    return "/".join(steps) + "/?" + (rf"(?:\?{keys})?" if query else "")


def _names_a_kind(step: str) -> bool:
    return bool(ROUTE.fullmatch(step)) or step in ("page", "seite", "shop", "catalog", "catalogue")


def _any_like(step: str) -> str:
    ending = _ENDING.search(step)
    stem = step[: ending.start()] if ending else step
    return (r"\d+" if stem.isdigit() else "[^/?]+") + (literal(ending[0]) if ending else "")


def _has_shape(url: str, shapes: Iterable[str]) -> bool:
    return any(re.fullmatch(shape, target_of(url)) for shape in shapes)


def _start(page: str) -> str:
    return f"^https?://{literal(origin_of(page).partition('://')[2])}(?=/){_ALWAYS}(?!(?:"
