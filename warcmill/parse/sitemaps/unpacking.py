"""From a body as served to bytes in which markup is ASCII. Names and types lie, so only the bytes are asked."""

import re
import zlib
from typing import NamedTuple

import webencodings

from warcmill.parse.charset import without_wide_encoding

_GZIP_MAGIC = b"\x1f\x8b"
_MAX_LAYERS = 2  # Some servers compress a .gz file again and do not say so.
_MAX_MEMBERS = 1000
_STEP = 1 << 12  # Damage costs the output of the step that it is in.
_find_declared_encoding = re.compile(rb"""<\?xml[^<>]{1,80}?encoding\s*=\s*["']([\w.:-]+)""").search


class Unpacked(NamedTuple):
    data: bytes
    cut: bool


def unpack(body: bytes, limit: int) -> Unpacked:
    """At most the first `limit` bytes of the file, with gzip undone and UTF-16 or UTF-32 turned into UTF-8."""
    cut = False
    for _ in range(_MAX_LAYERS):
        if body.startswith(_GZIP_MAGIC):
            body, ends_early = _inflate(body, limit + 1)
            cut |= ends_early
    data = without_wide_encoding(body[:limit]) if b"\0" in body[:16] else body[:limit]
    return Unpacked(data, cut or len(body) > limit)


def declared_encoding(data: bytes) -> str:
    """The Python codec that the XML declaration names, if it can be right for markup in ASCII."""
    declared = _find_declared_encoding(data, 0, 1024)
    known = declared and webencodings.lookup(declared[1].decode())
    if not known or known.name.startswith(("utf", "replacement", "x-user")):
        return "utf-8"
    return known.codec_info.name


def decode(data: bytes, encoding: str = "utf-8") -> str:
    """Valid UTF-8 is taken as such whatever was declared, since other text is hardly ever valid by chance."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252" if encoding == "utf-8" else encoding, "replace")


def _inflate(body: bytes, room: int) -> Unpacked:
    parts: list[bytes] = []
    position = 0
    for _ in range(_MAX_MEMBERS):
        member = zlib.decompressobj(31)
        while not member.eof:
            step = body[position : position + _STEP]
            if not step or room <= 0:
                return Unpacked(b"".join(parts), True)
            try:
                parts.append(member.decompress(step, room))
            except zlib.error:
                return Unpacked(b"".join(parts), True)
            position += len(step)
            room -= len(parts[-1])
        position -= len(member.unused_data)
        if not body.startswith(_GZIP_MAGIC, position):
            return Unpacked(b"".join(parts), False)
    return Unpacked(b"".join(parts), True)
