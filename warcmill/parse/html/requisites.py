"""What a page or a style sheet needs in order to look as it did: images, styles, scripts and fonts."""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import parse_fragment

from warcmill.parse.html.metadata import css_urls
from warcmill.parse.page import ParsedPage

_PATHS = frozenset(("IMG@/src", "INPUT@/src", "VIDEO@/poster", "STYLE/#text"))
_RELS = frozenset(("stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload", "manifest"))
# WAT has no place for these attributes, so their tags are picked from the markup. Each is parsed alone, which is safe
# whatever surrounds it.
_LAZY = r"data-(?:[\w-]{0,20}src(?:set|-\w+)?|(?:lazy-)?(?:lazy|original|echo|bg|background|poster)(?:-image)?)"
_TAG_WITH_MORE = re.compile(rb"<[a-zA-Z][^<>]{0,4096}?\s(?:srcset|style|%b)\s*+=[^<>]{0,8192}+>" % _LAZY.encode())
_names_a_file = re.compile(r"/|\.\w{3,4}(?:\?|$)").search
_MAX_TAGS = 5000
_CANDIDATE = re.compile(r"[\s,]*+(\S+?)(?:,+(?:\s|$)|\s[^,]*+|$)")


def of_page(page: ParsedPage, body: bytes) -> Iterator[str]:
    """The hrefs of a page's images, styles and scripts, as they are written."""
    head = page.html_metadata.get("Head", {})
    for link in page.html_metadata.get("Links", ()):
        if link["path"] in _PATHS or link["path"].endswith("@/background"):
            yield link.get("url") or link.get("href", "")
    yield from (link["url"] for link in head.get("Link", ()) if _RELS.intersection(link.get("rel", "").lower().split()))
    yield from (script["url"] for script in head.get("Scripts", ()))
    for tag in islice(_TAG_WITH_MORE.finditer(body), _MAX_TAGS):
        yield from _of_tag(tag[0].decode(page.codec, "replace"))


def of_style_sheet(body: bytes) -> Iterator[str]:
    """The hrefs of a style sheet's imports, images and fonts."""
    return css_urls(body.decode(errors="replace"))


def _of_tag(markup: str) -> Iterator[str]:
    if "url(" not in markup and "srcset" not in markup and "data-" not in markup:
        return
    # As a <span>, since the parser drops a table cell that stands alone.
    for element in parse_fragment(re.sub(r"^<\S+", "<span", markup)).select("span"):
        is_image = markup[1:4].lower() == "img" or markup[1:7].lower() == "source"
        for name in element.attrs:
            value = element.attr(name)
            is_lazy = value and re.fullmatch(_LAZY, name)
            if value and (name == "style" or (is_lazy and "url(" in value)):
                yield from css_urls(value)
            elif value and name.endswith("srcset"):
                yield from _CANDIDATE.findall(value)
            elif value and is_lazy and (is_image or not re.search("src|orig|lazy$", name)) and _names_a_file(value):
                yield value
