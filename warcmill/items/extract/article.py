"""Extracts an article's headline, author and dates. `parse.content` finds its text."""

import re

from warcmill.items.extract.item import Found, Item, make_item
from warcmill.items.extract.markup import Thing, first_found
from warcmill.items.extract.page.layout import Layout

ARTICLE = re.compile(r"\w*Article|(Live)?BlogPosting|SocialMediaPosting|Report")


def articles(things: list[Thing], open_graph: Thing, layout: Layout) -> list[Item]:
    """The page's own article, if it is one. Teasers for others are left out."""
    marked = [thing for thing in things if thing.is_a(ARTICLE) and thing.is_main and not layout.is_aside(thing.element)]
    if not marked and open_graph.types[:1] != ["article"]:
        return []
    methods = [thing.method for thing in marked]
    sources = [*(marked[methods.index(method)] for method in dict.fromkeys(methods)), open_graph]
    return [
        make_item(
            "article",
            headline=first_found(sources, "headline", "name", "title") or layout.name,
            author=_authors(sources) or _meta(layout, "author"),
            published=first_found(sources, "datepublished", "article published_time") or _first_time(layout),
            modified=first_found(sources, "datemodified", "article modified_time"),
            publisher=first_found(sources, "publisher", "site_name"),
            description=first_found(sources, "description", "summary") or _meta(layout, "description"),
        )
    ]


def _authors(sources: list[Thing]) -> Found | None:
    for thing in sources:
        if names := [name for name in thing.texts("author", "article author") if "://" not in name]:
            return Found(", ".join(dict.fromkeys(names)), thing.method)
    return None


def _meta(layout: Layout, name: str) -> Found | None:
    contents = (meta.get("content").strip() for meta in layout.tree.tagged("meta") if meta.get("name").lower() == name)
    return next((Found(content, "heuristic") for content in contents if content), None)


def _first_time(layout: Layout) -> Found | None:
    times = [time for time in layout.tree.tagged("time") if time.get("datetime") and not layout.is_aside(time)]
    return Found(min(times, key=layout.distance).get("datetime"), "heuristic") if times else None
