"""Finds where a page holds a wanted value (text, attributes, JSON-LD, scripts, URL), and how to cut it out."""

import difflib
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from warcmill.errors import UsageError
from warcmill.items.extract.markup import Thing
from warcmill.items.rules.dom import Node, text_of
from warcmill.items.rules.field_types import Raw
from warcmill.items.rules.model import Locator, part_of, raw_of
from warcmill.items.teach.examples import NUMERIC, ExamplePage, Wanted

_MAX_SPOTS = 300
_MAX_SMALL = 15  # elements, in one that a value may be a part of
_MAX_SMALL_TEXT = 5_000
_MAX_NUMERIC_TEXT = 200
_NO_DATA = frozenset({"style", "width", "height", "d", "points", "viewbox", "srcset", "tabindex", "size", "maxlength"})


class Spot(NamedTuple):
    """A place where a page holds a wanted value."""

    element: Node | None
    locator: Locator  # With an element, it has no path yet.
    score: float
    is_loose: bool = False  # The value is only some of what the locator gives.


def spots_of(page: ExamplePage, wanted: Wanted) -> list[Spot]:
    """The places that hold a value, the likeliest first. Raises UsageError if there is none."""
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


_CONTEXT = 40
_KEY = re.compile(r"""(?:\\?["']|\b)[A-Za-z_][\w-]*\\?["']?\s*[:=]\s*\[?\\?["']?$""")
_FOLDER = re.compile(r"(?:/[a-z_-]{1,10}/[a-z]{0,2}|[/_-][a-z]{1,3}[_-]?)$", re.IGNORECASE)
_LABEL = re.compile(r"(?:[^\W\d_]+[.'’-]{0,2} ?){1,3}[^\w\n]{0,4}\n?[^\w\n]{0,2}$")
_MARK = re.compile(r" ?[|·•(),;:/\n]| [-–—] ")
_CODES = r"\d+", r"\w+", r"[\w-]+", r"[\w./-]*\w", r"\S+"
_NUMBER = r"\d(?:[\d.,' ]*\d)?(?: ?[^\w\s(),.;|]| [A-Z]{3}\b)?"


def cuts(text: str, span: tuple[int, int], *, is_number: bool, is_markup: bool) -> Iterator[str]:
    """Regular expressions that may cut `span` out of this text and its like on other pages, the likeliest first."""
    before, value, after = text[max(0, span[0] - _CONTEXT) : span[0]], text[slice(*span)], text[span[1] :][:_CONTEXT]
    codes = [code for code in _CODES if re.fullmatch(code, value)]
    if is_markup and (key := _KEY.search(before)):
        quote = re.match(r"""\\?(["'])""", after)
        shapes = [r"[\d.]+"] if is_number else [rf"[^{quote[1]}\\]+"] if quote else _loosened(codes)
        yield from (f"{literal(key[0])}({shape})" for shape in shapes)
    elif is_markup and "/" in text and " " not in text:
        if folder := _FOLDER.search(before):
            yield from (f"{literal(folder[0])}({code})" for code in _strict(codes, value))
        if not is_number and before and re.fullmatch(r"(?:/|\.\w{2,5})?(?:[?#].*)?", after):
            ending = literal(re.split("[?#]", after)[0])
            yield from (f"{literal(before[-1])}({code}){ending}(?:[?#]|$)" for code in _strict(codes, value))
    else:
        yield from _in_prose(before, value, after, [_NUMBER] if is_number else _loosened(codes), is_number)


def by_label_alone(cut: str) -> str | None:
    """Widens a cut for a labelled code to work anywhere on a page. The code must then have a digit."""
    labelled = re.fullmatch(r"((?:[^\W\d_]+(?:\\\.)?\\s\*)*[^\W\d_]{3,})(?:\\s\*|\\\.|[:#-])+\((.*)\)", cut)
    if not labelled or labelled[2] not in _CODES:
        return None
    return rf"(?i)\b{labelled[1]}\W{{1,4}}((?=\S*\d){labelled[2]})"


def _in_prose(before: str, value: str, after: str, codes: list[str], is_number: bool) -> Iterator[str]:
    is_code = is_number or bool(re.search(r"\d", value))
    mark = _MARK.match(after)
    # Words with no mark after them are the start of something longer, and nothing says where another page's would end.
    shapes = [f"({code})" for code in codes if is_code]
    shapes += [] if is_number else ["(.+)"] if after[:1] in ("", "\n") else []
    shapes += [f"(.+?){literal(mark[0])}"] if mark and not is_number else []
    shapes += [r"(.+?)\.?$"] if after == "." else []
    if not before.strip():
        yield from (f"^{shape}" for shape in shapes)
    elif (label := _LABEL.search(before)) and (is_code or re.search(r"[:\n]|^(?:\w+ )?(?:by|von|par|por) $", label[0])):
        yield from (literal(label[0]) + shape for shape in shapes)
    elif separator := re.search(r"(?:[|·•(:/\n#] ?| [-–—] )$", before):
        yield from (literal(separator[0]) + shape for shape in shapes)
    if is_code and (unit := re.match(r" ?[^\W\d]+", after)):
        yield from (f"({code}){literal(unit[0])}" for code in codes)


def _loosened(codes: list[str]) -> list[str]:
    """After a label, another page's code may have letters and dashes where this one has none."""
    return [code for code in codes if code not in (r"\d+", r"\w+", r"[\w-]+")] + codes


def _strict(codes: list[str], value: str) -> list[str]:
    """In a URL, little but its shape tells a code from a word."""
    return [r"\d{3,}"] if value.isdigit() and len(value) > 2 else [code for code in codes if "/" not in code][:2]


def literal(text: str) -> str:
    """Escapes text for a regular expression, with any white space optional."""
    return re.sub(r"\s+", r"\\s*", re.sub(r"[\\.^$*+?{}[\]|()]", r"\\\g<0>", text))
