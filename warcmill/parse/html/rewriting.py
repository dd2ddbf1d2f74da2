"""Points every reference in a page or style sheet at its stored copy, for replay and for a mirror.

A content policy stops what a page loads. It stops neither a click nor a preconnect, so those are stopped here.
"""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

import tinycss2
from tinycss2.serializer import serialize_string_value
from turbohtml import Document, Element, Text

from warcmill.parse.html.tree import parse_tree
from warcmill.urls import resolve

# Gives the reference that stands for a resolved URL, or None to drop it. Its second argument is whether the page loads
# it, as it does an image, and does not just link to it.
Locate = Callable[[str, bool], str | None]

_LINKS = ("href", "xlink:href")
_SOURCES = ("src", "poster", "background")
_DROPPED_ATTRIBUTES = ("srcdoc", "ping", "target", "action", "formaction", "integrity", "crossorigin", "download")
# A template may become a shadow tree, and an SVG animation may set a link. In a <select>, older parsers take for
# markup what newer ones take for text.
_DROPPED = (
    'script, base, template, object, embed, set, animate, meta[http-equiv], link:not([rel~="stylesheet" i]), '
    "select :is(iframe, noembed, noframes, plaintext, style, xmp)"
)
_CANDIDATE = re.compile(r"[\s,]*+(\S+?)(?:,+(?:\s|$)|(\s[^,]*+)|$)")
_NOWHERE = "data:,"


@dataclass(frozen=True)
class Rewriter:
    """Rewrites the HTML or CSS that was captured at `base`."""

    base: str
    locate: Locate
    codec: str
    _written: set[str] = field(default_factory=set)

    def page(self, source: str) -> str:
        tree = parse_tree(source)
        base = tree.select_one("base[href]")
        named = base and resolve(base.attr("href") or "", self.base, self.codec)
        rewriter = replace(self, base=named or self.base)
        for element in tree.remove(_DROPPED).select("*"):
            rewriter._element(element)
        markup = tree.html
        # Misnested markup can parse differently the second time, and the browser's is the second.
        if _is_sealed(parse_tree(markup), self._written):
            return markup
        return (
            f"<!doctype html><p>This page cannot be shown safely. Here is its source.<pre>{html.escape(source)}</pre>"
        )

    def style_sheet(self, css: str) -> str:
        try:
            tokens = tinycss2.parse_component_value_list(css, skip_comments=True)
            self._tokens(tokens, strings_are_urls=False)
            return tinycss2.serialize(tokens)
        except (RecursionError, ValueError):  # absurd nesting, or an absurd number
            return ""

    def _element(self, element: Element) -> None:
        attributes = _attributes(element)
        if element.tag == "img" and attributes.get("data-src"):  # a script would have put it in place
            attributes["src"] = attributes["data-src"]
        for name, value in attributes.items():
            rewritten = self._attribute(element.tag, name, value)
            if rewritten is None:
                del element.attrs[name]
            elif rewritten != value or name == "src":
                element.attrs[name] = rewritten
        if element.tag == "style" and isinstance(sheet := next(iter(element), None), Text):
            sheet.data = self.style_sheet(sheet.data).replace("</", "<\\/")

    def _attribute(self, tag: str, name: str, value: str) -> str | None:
        if _is_dropped(name):
            return None
        if (name in _LINKS and tag not in ("image", "link")) or (name == "src" and tag in ("iframe", "frame")):
            return self._reference(value, is_loaded=name == "src")
        if name in _LINKS or name in _SOURCES:
            return self._source(value)
        if name == "srcset":
            return ", ".join(self._source(url) + size for url, size in _CANDIDATE.findall(value))
        return self.style_sheet(value) if name == "style" and "(" in value else value

    def _source(self, href: str) -> str:
        if href.lstrip()[:5].lower() == "data:":
            return href
        return (href and self._reference(href, is_loaded=True)) or _NOWHERE

    def _reference(self, href: str, *, is_loaded: bool) -> str | None:
        if href.strip().startswith("#"):
            return href.strip()
        url, fragment = resolve(href, self.base, self.codec), href.partition("#")[2].strip()
        if place := url and self.locate(url, is_loaded):
            self._written.add(place := place + (f"#{quote(fragment, safe='%/=&:!')}" if fragment else ""))
        return place

    def _tokens(self, tokens: list[Any], *, strings_are_urls: bool) -> None:
        follows_import = False
        for token in tokens:
            if token.type == "url" or (token.type == "string" and (strings_are_urls or follows_import)):
                quoted = f'"{serialize_string_value(self._source(token.value))}"'
                token.representation = f"url({quoted})" if token.type == "url" else quoted
            elif token.type == "function":
                self._tokens(token.arguments, strings_are_urls=token.lower_name.endswith(("url", "image-set")))
            elif token.type.endswith("block"):
                self._tokens(token.content, strings_are_urls=False)
            if token.type != "whitespace":
                follows_import = token.type == "at-keyword" and token.lower_value == "import"


def _is_dropped(attribute: str) -> bool:
    return attribute in _DROPPED_ATTRIBUTES or attribute.startswith("on")  # An event handler is a script.


def _attributes(element: Element) -> dict[str, str]:
    return {name: element.attr(name) or "" for name in element.attrs}


def _is_sealed(tree: Document, written: set[str]) -> bool:
    return not tree.select_one(_DROPPED) and not any(
        _is_dropped(name) or (name in (*_LINKS, "src") and not (value in written or _stays_here(element.tag, value)))
        for element in tree.select("*")
        for name, value in _attributes(element).items()
    )


def _stays_here(tag: str, href: str) -> bool:
    is_data = href.lstrip()[:5].lower() == "data:"
    return href.startswith("#") or (is_data and tag not in ("a", "area", "iframe", "frame"))
