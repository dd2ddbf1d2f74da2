"""One pass over XML that may be broken, for the few tags that matter.

An XML parser stops at the first fault, and sitemaps are full of them. This builds no tree and never reads a DTD,
so no entity can be expanded or fetched. Every pattern takes linear time.
"""

import re
import zlib
from collections.abc import Collection, Iterator
from html.entities import html5
from itertools import islice
from typing import NamedTuple

import webencodings

from warcmill.parse.charset import without_wide_encoding

_GZIP_MAGIC = b"\x1f\x8b"
_MAX_LAYERS = 2  # Some servers compress a .gz file again and do not say so.
_MAX_MEMBERS = 1000
_STEP = 1 << 12  # Damage costs the output of the step that it is in.
_find_declared_encoding = re.compile(rb"""<\?xml[^<>]{1,80}?encoding\s*=\s*["']([\w.:-]+)""").search


def unpack(body: bytes, limit: int) -> tuple[bytes, bool]:
    """Up to `limit` bytes of a file, with gzip, UTF-16 and UTF-32 undone, and whether it was cut short."""
    cut = False
    for _ in range(_MAX_LAYERS):
        if body.startswith(_GZIP_MAGIC):
            body, ends_early = _inflate(body, limit + 1)
            cut |= ends_early
    data = without_wide_encoding(body[:limit]) if b"\0" in body[:16] else body[:limit]
    return data, cut or len(body) > limit


def declared_encoding(data: bytes) -> str:
    """The Python codec that the XML declaration names, if it can be right for markup in ASCII."""
    declared = _find_declared_encoding(data, 0, 1024)
    known = declared and webencodings.lookup(declared[1].decode())
    if not known or known.name.startswith(("utf", "replacement", "x-user")):
        return "utf-8"
    return known.codec_info.name


def decode(data: bytes, encoding: str = "utf-8") -> str:
    """Decodes a field. Valid UTF-8 is taken as such whatever was declared, as it is seldom valid by chance."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252" if encoding == "utf-8" else encoding, "replace")


def _inflate(body: bytes, room: int) -> tuple[bytes, bool]:
    parts: list[bytes] = []
    position = 0
    for _ in range(_MAX_MEMBERS):
        member = zlib.decompressobj(31)
        while not member.eof:
            step = body[position : position + _STEP]
            if not step or room <= 0:
                return b"".join(parts), True
            try:
                parts.append(member.decompress(step, room))
            except zlib.error:
                return b"".join(parts), True
            position += len(step)
            room -= len(parts[-1])
        position -= len(member.unused_data)
        if not body.startswith(_GZIP_MAGIC, position):
            return b"".join(parts), False
    return b"".join(parts), True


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
    """A start or end tag, and where it ends in the data."""

    name: bytes  # in lower case; empty for a comment or CDATA
    prefix: bytes
    closes: bool
    attributes: bytes
    end: int

    @property
    def is_empty(self) -> bool:
        return self.attributes.endswith(b"/")


def tag_pattern(containers: Collection[bytes], fields: Collection[bytes] = ()) -> re.Pattern[bytes]:
    """A pattern for these tags. It skips fields' end tags and image and video tags, which are most of a file."""
    closer = rb"/(?=(?:[\w.-]{1,32}+:)?+(?:%b)[\s>])" % b"|".join(containers)
    names = b"|".join([*containers, *fields])
    tag = rb"<(?=[\w/])(?!/?(?:image|video):)(%b)?+(?:([\w.-]{1,32}+):)?+(%b)(?=[\s/>])([^<>]*+)>" % (closer, names)
    return re.compile(b"|".join([_COMMENT, _CDATA, tag]), re.S | re.I)


def find_tags(pattern: re.Pattern[bytes], data: bytes, start: int = 0) -> Iterator[Tag]:
    """The tags that a `tag_pattern` finds."""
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
    """A tag's attributes, by lower-case name."""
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
