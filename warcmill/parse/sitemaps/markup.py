"""One pass over XML that may be broken, for the few tags that matter.

An XML parser stops at the first fault, and sitemaps are full of them. This builds no tree and never reads a DTD,
so no entity can be expanded or fetched. Every pattern takes linear time.
"""

import re
from collections.abc import Collection, Iterator
from html.entities import html5
from itertools import islice
from typing import NamedTuple

from warcmill.parse.sitemaps.unpacking import decode

_MAX_FIELD_BYTES = 1 << 14
_MAX_ATTRIBUTES = 32
_COMMENT = rb"<!--.*?(?:-->|\Z)"
_CDATA = rb"<!\[CDATA\[.*?(?:\]\]>|\Z)"
_match_content = re.compile(rb"(?:[^<]++|%b|%b)*+(?=<[^!])" % (_CDATA, _COMMENT), re.S).match
_match_plain_content = re.compile(rb"[^<&]*+(?=<[^!])").match
_PIECES = re.compile(r"<!\[CDATA\[(.*?)\]\]>|<!--.*?-->|&(#?[\w.-]{1,32});", re.S)
_ATTRIBUTES = re.compile(rb"""(?<![\w:-])([\w:-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
UNKNOWN = "\ufffd"  # stands for an entity that only a DTD could define


class Tag(NamedTuple):
    name: bytes  # in lower case; empty for a comment or CDATA
    prefix: bytes
    closes: bool
    attributes: bytes
    end: int

    @property
    def is_empty(self) -> bool:
        return self.attributes.endswith(b"/")


def tag_pattern(containers: Collection[bytes], fields: Collection[bytes] = ()) -> re.Pattern[bytes]:
    """Passes over the end tags of fields and the image and video extensions, which are most of a sitemap's tags."""
    closer = rb"/(?=(?:[\w.-]{1,32}+:)?+(?:%b)[\s>])" % b"|".join(containers)
    names = b"|".join([*containers, *fields])
    tag = rb"<(?=[\w/])(?!/?(?:image|video):)(%b)?+(?:([\w.-]{1,32}+):)?+(%b)(?=[\s/>])([^<>]*+)>" % (closer, names)
    return re.compile(b"|".join([_COMMENT, _CDATA, tag]), re.S | re.I)


def find_tags(pattern: re.Pattern[bytes], data: bytes, start: int = 0) -> Iterator[Tag]:
    for found in pattern.finditer(data, start):
        slash, prefix, name, attributes = found.groups(b"")
        yield Tag(name.lower(), prefix, bool(slash), attributes, found.end())


def content_of(tag: Tag, data: bytes, encoding: str) -> str:
    """The text up to the next tag. Empty if the file ends first, because half a URL is a wrong one."""
    if tag.is_empty:
        return ""
    if plain := _match_plain_content(data, tag.end, tag.end + _MAX_FIELD_BYTES):
        return decode(plain[0], encoding).strip()
    content = _match_content(data, tag.end, tag.end + _MAX_FIELD_BYTES)
    return _unescape(decode(content[0], encoding)) if content else ""


def attributes_of(tag: Tag, encoding: str) -> dict[bytes, str]:
    if len(tag.attributes) > _MAX_FIELD_BYTES:
        return {}
    pairs = (found.groups(b"") for found in islice(_ATTRIBUTES.finditer(tag.attributes), _MAX_ATTRIBUTES))
    return {name.lower(): _unescape(decode(b"".join(value), encoding)) for name, *value in pairs}


def _unescape(text: str) -> str:
    return _PIECES.sub(_replace, text).strip()


def _replace(piece: re.Match[str]) -> str:
    literal, reference = piece.groups()
    if reference is None:
        return literal or ""
    if not reference.startswith("#"):
        return html5.get(f"{reference};", UNKNOWN)
    try:
        number = int(reference[2:], 16) if reference[1:2] in ("x", "X") else int(reference[1:])
        return UNKNOWN if number == 0 or 0xD800 <= number < 0xE000 else chr(number)
    except (ValueError, OverflowError):
        return UNKNOWN
