"""The tree that a browser would build from a page."""

import re
from collections import Counter
from functools import cache
from typing import cast

import turbohtml
from turbohtml import Document, Element

from warcmill.parse.charset import decode
from warcmill.parse.html import tags

# As in Chromium, elements nest no deeper, which bounds the builder's time. Those at this depth are left empty.
_TOO_DEEP = turbohtml.XPath("/*" * 512)
_MAX_REPAIRS = 2
_HEAP_KEPT_BYTES = 16 << 20


def parse_tree(markup: str) -> Document:
    """Parses any text."""
    _keep_heap()
    for _ in range(1 + _MAX_REPAIRS):
        document = turbohtml.parse(markup, positions=False, allow_declarative_shadow_roots=False)
        if not (deepest := cast(list[Element], _TOO_DEEP(document))):
            break
        markup = _without_piled_up_tags(markup, deepest[0])
    # turbohtml searches inside templates, whose content is no part of the page.
    for template in document.select("template"):
        template.clear()
    return document


def _without_piled_up_tags(markup: str, deepest: Element) -> str:
    """A tag that each row opens and none closes would leave later links without text, and turn scripts into text."""
    counts = Counter(ancestor.tag for ancestor in deepest.ancestors if isinstance(ancestor, Element))
    for tag, count in counts.most_common(4):
        # Links pile up only inside other elements that do.
        if count > counts.total() // 8 and tag != "a":
            spacing = "<br>" if tag in tags.BLOCKS | tags.PREFORMATTED | {"tr", "td", "th"} else ""
            markup = re.sub(
                rf"(?i)</?{re.escape(tag)}(?=[\s/>])(?:{tags.ATTRIBUTE.decode()})*+[\s/]*+>?", spacing, markup
            )
    return markup


def markup_of(html: bytes | str, content_type: str | None = None) -> str:
    """A page as text, whether or not it is already."""
    return html if isinstance(html, str) else decode(html, content_type).text


def root_of(document: Document) -> Element:
    """The <html> element, which the builder makes up where there is none."""
    root = document.root
    assert root is not None
    return root


@cache
def _keep_heap() -> None:
    """Stop glibc from handing each tree's memory back to the kernel, which adds half to the time of building the next.

    It keeps twice the largest block that was ever freed (mallopt(3), M_MMAP_THRESHOLD). This block is never touched.
    """
    bytes(_HEAP_KEPT_BYTES)
