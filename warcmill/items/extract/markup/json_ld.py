"""JSON-LD as pages write it: with comments, stray commas, raw line breaks and HTML entities."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from warcmill.items.extract.markup.things import MAX_THINGS, Thing, local_name
from warcmill.items.extract.page.tree import MAX_TEXT, Tree

_MAX_CHARACTERS = 1_000_000  # on a page
_MAX_DEPTH = 12
_MAX_VALUES = 200  # of a property

# Strings come first, so that nothing inside one is taken for a comment. Each may run to the end, so none is rescanned.
_STRING = r'("(?:[^"\\]++|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|/\*.*?(?:\*/|\Z)|//[^\n]*+|<!--|-->|<!\[CDATA\[|\]\]>", re.DOTALL)
_STRAY_COMMA = re.compile(_STRING + r"|,(?=\s*+[,\]}])", re.DOTALL)
_BAD_ESCAPE = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_BETWEEN_VALUES = re.compile(r"[\s,;]*+")
# Numbers stay as they are written: 19.90 is a price, and 0012 may be a code.
_DECODER = json.JSONDecoder(strict=False, parse_float=str, parse_int=str, parse_constant=lambda _: None)


def read_json_ld(tree: Tree) -> list[Thing]:
    """Every object, each before those within it."""
    things: list[Thing] = []
    room = _MAX_CHARACTERS
    for script in tree.tagged("script"):
        if "ld+json" in script.get("type").lower() and len(script.source) <= room:
            room -= len(script.source)
            for value in _documents(script.source):
                _convert(value, things, 0)
    _follow_references(things)
    return things


def _documents(source: str) -> Iterator[Any]:
    for fault in _COMMENT, _STRAY_COMMA, _BAD_ESCAPE:
        source = fault.sub(r"\1", source)
    position = 0
    with suppress(ValueError, RecursionError):
        while (gap := _BETWEEN_VALUES.match(source, position)) and gap.end() < len(source):
            value, position = _DECODER.raw_decode(source, gap.end())
            yield value


def _convert(value: Any, things: list[Thing], depth: int) -> list[str | Thing]:
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which no file can hold.
        return [" ".join(html.unescape(value[:MAX_TEXT]).encode(errors="replace").decode().split())]
    if isinstance(value, bool):
        return [str(value).lower()]
    if depth > _MAX_DEPTH or len(things) >= MAX_THINGS:
        return []
    if isinstance(value, list):
        return [each for member in value[:_MAX_VALUES] for each in _convert(member, things, depth + 1)]
    if not isinstance(value, dict):
        return []
    things.append(thing := Thing("json-ld", []))
    for name, member in value.items():
        for each in _convert(member, things, depth + 1):
            if name != "@graph":
                thing.add(name.encode(errors="replace").decode(), each)
    thing.types = [local_name(kind) for kind in thing.texts("@type")]
    return [thing]


def _follow_references(things: list[Thing]) -> None:
    named = {name: thing for thing in things if thing.types for name in thing.texts("@id")}
    for thing in things:
        if list(thing.properties) == ["@id"] and (target := named.get(thing.text("@id"))):
            thing.properties = target.properties
