"""The places where a page holds a wanted value: in its text, attributes, JSON-LD, scripts and URL."""

import difflib
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from warcmill.errors import UsageError
from warcmill.items.extract.markup.things import Thing
from warcmill.items.rules.dom import Node, text_of
from warcmill.items.rules.field_types import Raw
from warcmill.items.rules.locators import Locator, part_of, raw_of
from warcmill.items.teach.cuts import cuts
from warcmill.items.teach.example_page import ExamplePage
from warcmill.items.teach.wanted import NUMERIC, Wanted

_MAX_SPOTS = 300
_MAX_SMALL = 15  # elements, in one that a value may be a part of
_MAX_SMALL_TEXT = 5_000
_MAX_NUMERIC_TEXT = 200
_NO_DATA = frozenset({"style", "width", "height", "d", "points", "viewbox", "srcset", "tabindex", "size", "maxlength"})


class Spot(NamedTuple):
    element: Node | None
    locator: Locator  # With an element, it has no path yet.
    score: float
    is_loose: bool = False  # The value is only some of what the locator gives.


def spots_of(page: ExamplePage, wanted: Wanted) -> list[Spot]:
    """The likeliest first. It is an error if there is none."""
    sources = _in_text(page, wanted), _in_attributes(page, wanted), _in_json_ld(page, wanted), _in_code(page, wanted)
    spots = [spot for source in sources for spot in islice(source, _MAX_SPOTS)]
    if (element := page.element(wanted.value.element)) is not None:
        pointed = {*element.iter(), *islice(element.iterancestors(), 2)}
        spots = [spot._replace(score=spot.score + 2 * (spot.element in pointed)) for spot in spots]
    if not (spots := [spot for spot in spots if not spot.is_loose] or spots):
        raise UsageError(f"{wanted.field}={wanted.text[:200]!r} is not on {page.dom.url}. {_nearest(page, wanted)}")
    return sorted(spots, key=lambda spot: -spot.score)


def _in_text(page: ExamplePage, wanted: Wanted) -> Iterator[Spot]:
    longest = _MAX_NUMERIC_TEXT if wanted.type in (*NUMERIC, "availability") else _MAX_SMALL_TEXT
    whole = 1_000 if wanted.type == "hours" else len(wanted.text) + 50
    for element, count, length in page.shown if wanted.type != "url" else ():
        if (count <= _MAX_SMALL and length <= longest) or length <= whole or _holds_itself(element, wanted):
            raw = raw_of(element, None, wanted.type)
            score = -min(1.5, max(0, length - len(wanted.text) - 8) / 60) - min(count, 10) / 50
            if (cut := _cut(raw, wanted)) is not None:
                score += page.prominence(element, as_text=True) - 0.5 * bool(cut)
                yield Spot(element, Locator("css", "", None, cut or None), score)
            elif wanted.is_part_of(raw.text):
                score += page.prominence(element, as_text=True)
                yield Spot(element, Locator("css", ""), score, is_loose=True)


def _holds_itself(element: Node, wanted: Wanted) -> bool:
    """Old pages keep many values in one cell, between line breaks."""
    return any(text and next(wanted.spans_in(Raw(text)), None) for text in (element.text, *(e.tail for e in element)))


def _in_attributes(page: ExamplePage, wanted: Wanted) -> Iterator[Spot]:
    for element in page.elements:
        for name, text in element.items():
            if name in _NO_DATA or not text or (name == "class" and wanted.type != "availability"):
                continue
            if wanted.type in NUMERIC and name in ("id", "href", "src"):
                continue
            if re.fullmatch(r"[\w:.-]+", name) and (cut := _cut(raw_of(element, name, "text"), wanted)) is not None:
                score = page.prominence(element, as_text=False) + (-1.5 if cut else 1)
                yield Spot(element, Locator("css", "", name, cut or None), score)


def _in_json_ld(page: ExamplePage, wanted: Wanted) -> Iterator[Spot]:
    def walk(thing: Thing, path: tuple[str, ...]) -> Iterator[Spot]:
        for name, values in thing.properties.items():
            for value in values[:5] if "." not in name else ():
                if isinstance(value, Thing):
                    yield from walk(value, (*path, name)) if len(path) < 3 else ()
                elif (cut := _cut(Raw(value, is_markup=True), wanted)) is not None:
                    yield Spot(None, Locator("json_ld", ".".join((*path, name)), None, cut or None), 0 if cut else 5)

    for thing in [each for each in page.dom.json_ld if each.types and each.is_main][:20]:
        yield from walk(thing, (thing.types[0],))


def _in_code(page: ExamplePage, wanted: Wanted) -> Iterator[Spot]:
    if wanted.type == "text" and (cut := _cut(Raw(unquote(page.dom.url), is_markup=True), wanted)):
        yield Spot(None, Locator("url", cut), 3)
    for script in page.dom.root.iter("script"):
        if "ld+json" not in script.get("type", ""):
            for cut in _cuts(Raw(script.text or "", is_markup=True), wanted):
                if re.search("[:=]", cut.partition("(")[0]):  # after a key
                    yield Spot(None, Locator("css", "script", None, cut), -0.5)


def _cut(raw: Raw, wanted: Wanted) -> str | None:
    """Empty if the whole text is the value, and None if it cannot be had from it."""
    is_code = raw.is_markup and wanted.type in NUMERIC and re.search(r"[^\W\d]{4}|[=_/{]|\d[-:]\d", raw.text)
    return "" if not is_code and wanted.is_all_of(raw) else next(_cuts(raw, wanted), None)


def _cuts(raw: Raw, wanted: Wanted) -> Iterator[str]:
    for span in islice(wanted.spans_in(raw), 5):
        for cut in cuts(raw.text, span, is_number=wanted.type in NUMERIC, is_markup=raw.is_markup):
            if wanted.is_all_of(raw._replace(text=part_of(raw.text, cut) or "")):
                yield cut
                break


def _nearest(page: ExamplePage, wanted: Wanted) -> str:
    texts = [text_of(element) for element, count, length in page.shown if count <= 4 and length <= 300]
    if wanted.type == "url":
        texts = page.dom.root.xpath("//a/@href | //img/@src")
    elif wanted.type in NUMERIC:
        texts = [text for text in texts if re.search(r"\d", text) and sum(map(str.isalpha, text)) < 10]
    by_spelling = {_spelling(text, wanted): " ".join(text.split()) for text in reversed(texts[:10_000])}
    if " " not in wanted.text and wanted.type == "text":
        by_spelling = {word: text for spelling, text in by_spelling.items() for word in spelling.split()} | by_spelling
    if near := difflib.get_close_matches(_spelling(wanted.text[:300], wanted), by_spelling, 2, 0.4):
        nearest = " or ".join(dict.fromkeys(repr(by_spelling[each]) for each in near))
        return f"The nearest text is {nearest}. Copy it from the page."
    return "Nothing there is like it. If a script writes it, teach from a crawl that renders the page."


def _spelling(text: str, wanted: Wanted) -> str:
    return re.sub(r"\D", "", text) if wanted.type in NUMERIC else text.lower()
