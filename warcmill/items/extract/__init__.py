"""Automatic extraction: finds a page's products, articles, businesses and other items with no extraction rule."""

import re
from collections.abc import Iterator
from itertools import islice

from warcmill.items.extract.article import ARTICLE, articles
from warcmill.items.extract.business import businesses, is_business
from warcmill.items.extract.item import Found, Item, make_item
from warcmill.items.extract.markup import Thing, read_attributes, read_json_ld, read_open_graph
from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.page.tree import parse
from warcmill.items.extract.products.product import PRODUCT, products

_MAX_OTHERS = 100
_MAX_VALUES = 200  # of one of them
_MAX_PATH = 3
_PAGE_PARTS = re.compile(r"Breadcrumb\w*|ListItem|SiteNavigationElement|WP\w+|WebSite|WebPage|ImageObject|Offer|Card")


def items_of(html: str, url: str) -> list[Item]:
    """A page's products, articles, businesses and other items, in that order. See docs/guides/items.md."""
    return items_in(Layout(parse(html)), url)


def items_in(layout: Layout, url: str) -> list[Item]:
    """The automatic items of a page that is already parsed."""
    tree = layout.tree
    things, open_graph = read_json_ld(tree) + read_attributes(tree), read_open_graph(tree)
    layout = layout.titled(open_graph.text("title"))
    written = articles(things, open_graph, layout)
    return [
        *products(things, open_graph, layout, url, is_article=bool(written)),
        *written,
        *businesses(things, open_graph, layout),
        *map(_other, islice(filter(_is_other, things), _MAX_OTHERS)),
    ]


def _is_other(thing: Thing) -> bool:
    is_typed = thing.is_a(PRODUCT) or thing.is_a(ARTICLE) or is_business(thing)
    is_whole = thing.is_main and bool(thing.types and thing.properties)
    return is_whole and not is_typed and not thing.is_a(_PAGE_PARTS)


def _other(thing: Thing) -> Item:
    """A recipe, an event, a job: its properties as they are written."""
    properties: dict[str, list[str]] = {}
    for path, value in islice(_flattened(thing, ()), _MAX_VALUES):
        if value:
            properties.setdefault(path, []).append(value)
    schema, name = Found(thing.types[0], thing.method), thing.found("name", "title")
    return make_item("thing", schema=schema, name=name, properties=Found(properties, thing.method))


def _flattened(thing: Thing, path: tuple[str, ...]) -> Iterator[tuple[str, str | None]]:
    """What is skipped is yielded as None, so that it counts towards the limit: things may refer to each other."""
    for name, values in thing.properties.items():
        for value in values:
            yield ".".join((*path, name)), value if isinstance(value, str) and not name.startswith("@") else None
            if isinstance(value, Thing) and len(path) + 1 < _MAX_PATH:
                yield from _flattened(value, (*path, name))
