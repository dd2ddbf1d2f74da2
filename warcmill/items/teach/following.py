"""Turns example links into a pattern for rules.exclude. A wide one costs fetches, so it is tighter than rule_urls'."""

import re
from collections.abc import Iterable, Sequence

from warcmill.items.teach.rule_urls import ROUTE
from warcmill.items.teach.spots import literal
from warcmill.urls import origin_of, target_of

# Sitemaps, feeds, and what pages need in order to be shown.
_ALWAYS = r"(?![^?]*(?:sitemap|\.(?:xml|gz|rss|css|m?js|json|png|jpe?g|gif|svg|webp|avif|ico|woff2?)(?:\?|$)))"
_ENDING = re.compile(r"\.[a-z]{2,5}$")


def with_links(exclude: Sequence[str], page: str, links: Iterable[str], ways_in: Iterable[str]) -> list[str]:
    """`exclude`, changed so that of the host of `page` only `ways_in` and URLs like taught links stay in."""
    known = shapes_in(exclude, page)
    own = (target_of(url) for url in (page, *ways_in) if _start(url) == _start(page))
    shapes = dict.fromkeys([*known, *map(shape_of, links)])
    shapes |= dict.fromkeys(literal(path) for path in own if not any(re.fullmatch(shape, path) for shape in shapes))
    return [*without_links(exclude, page), f"{_start(page)}{'|'.join(shapes)})$)"]


def without_links(exclude: Sequence[str], page: str) -> list[str]:
    """`exclude` without the pattern that was taught for the host of `page`."""
    return [pattern for pattern in exclude if not pattern.startswith(_start(page))]


def shapes_in(exclude: Sequence[str], page: str) -> list[str]:
    """The regular expressions for the links that were taught for the host of `page`."""
    start = _start(page)
    taught = (pattern.removeprefix(start).removesuffix(")$)") for pattern in exclude if pattern.startswith(start))
    return [shape for pattern in taught for shape in re.split(r"(?<!\\)\|", pattern)]


def shape_of(url: str) -> str:
    """A regular expression for the paths and queries of URLs like this one."""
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


def _start(page: str) -> str:
    return f"^https?://{literal(origin_of(page).partition('://')[2])}(?=/){_ALWAYS}(?!(?:"
