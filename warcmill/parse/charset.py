"""A page's encoding by the HTML Standard's rules: byte-order mark, header, <meta>; then UTF-8; then a guess.

Unlike a browser, we pass over a label that the bytes plainly contradict, since no reader is there to notice.
"""

import codecs
import re
from functools import cache
from itertools import islice
from typing import NamedTuple

import webencodings

from warcmill.parse.html.tags import ATTRIBUTE

# Browsers prescan 1,024 bytes but start again when the parser meets a later declaration.
_PRESCAN_BYTES, _LATE_BYTES = 1024, 1 << 16
_GUESS_STRETCHES = 100
_MIN_GUESS_CHARACTERS = 4
_DEFAULT = "windows-1252"
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}
_ANY_MARK = tuple(_MARKS)
# A declaration that could be read as ASCII is not in UTF-16.
_IN_MARKUP = {"utf-16le": "utf-8", "utf-16be": "utf-8", "x-user-defined": _DEFAULT}
# The standard's decoders accept more than Python's of the same name.
_WIDER_CODECS = {"gbk": "gb18030", "euc-jp": "euc_jis_2004", "iso-2022-jp": "iso2022_jp_ext"}
_UTF8_QUERIES = {"utf-16le", "utf-16be", "replacement", "x-user-defined"}
_MIXED_CASE_NAMES = {"big5": "Big5", "shift_jis": "Shift_JIS"}

_CHARSET = re.compile(r"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))?""", re.ASCII | re.IGNORECASE)
_HEADER_CHARSET = re.compile(r"""[;,\s]charset\s*=[\s"']*([^\s;,"']+)""", re.ASCII | re.IGNORECASE)
_NAME_AND_VALUE = re.compile(r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)))?""", re.ASCII)
_NEXT_META = re.compile(
    rb"""(?: [^<]++ | <!(?=--).*?(?:-->|\Z) | <(?!meta[\s/])/?[a-z][^\s>]*+(?:%b)*+ | <[!/?][^>]*+ | <(?![a-z]) )*+
        <meta((?:%b)*+)[\s/]*+>"""
    % (ATTRIBUTE, ATTRIBUTE),
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([^"'>]*)""")
_NON_ASCII_RUN = re.compile(rb"[\xa1-\xff]{4,}")
_NON_ASCII_TEXT = re.compile(rb"[\x80-\xff][^<]{0,1000}")


class Decoded(NamedTuple):
    """A body as text, and the charset that it came in."""

    text: str
    charset: str
    codec: str  # for the queries of links


def decode(body: bytes, content_type: str | None, *, is_markup: bool = True) -> Decoded:
    """Decodes a body from its declared or detected charset."""
    # A <meta> in plain text is only quoted there, but a byte-order mark counts.
    encoding = declared_encoding(body if is_markup else body[:3], content_type)
    if body.startswith(_ANY_MARK):
        body = body[3 if encoding == "utf-8" else 2 :]
    elif encoding is None:
        encoding = _undeclared_encoding(body)
    elif encoding == "utf-8" and "\ufffd" not in (text := _decode_as(encoding, body)):
        return Decoded(text, *_names(encoding))  # as for most pages, which are thus decoded only once
    elif _is_contradicted(encoding, body, is_markup):
        own = declared_encoding(body, None) if is_markup else None
        encoding = own if own and not _is_contradicted(own, body, False) else _undeclared_encoding(body)
    assert encoding
    return Decoded(_decode_as(encoding, body), *_names(encoding))


def declared_encoding(body: bytes, content_type: str | None) -> str | None:
    """The lower-case WHATWG name of the encoding that the page or its header declares."""
    if body.startswith(_ANY_MARK):
        return _MARKS.get(body[:2], "utf-8")
    in_header = _HEADER_CHARSET.search(content_type or "")
    if in_header and (encoding := _encoding_named(in_header[1])):
        return encoding
    encoding = _prescan(body[:_PRESCAN_BYTES])
    if not encoding and b"charset" in (start := body[:_LATE_BYTES].lower()):
        encoding = _prescan(start)
    if not encoding and (declaration := _XML_DECLARATION.match(body, 0, 1024)):
        encoding = _encoding_named(declaration[1].decode("latin-1"))
    return _IN_MARKUP.get(encoding, encoding) if encoding else None


def without_wide_encoding(body: bytes) -> bytes:
    """A robots.txt or sitemap with UTF-16 or UTF-32 turned into UTF-8. A stray NUL does not make it either."""
    if body.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return body.decode("utf-32", "replace").encode()
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return body.decode("utf-16", "replace").encode()
    # In UTF-16 every other byte of ASCII is zero, and URLs and markup are largely ASCII.
    sample = body[:4096]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) * 8 > len(sample) > 1 and min(even, odd) * 8 < max(even, odd):
        return body.decode("utf-16-be" if even > odd else "utf-16-le", "replace").encode()
    return body


def _encoding_named(label: str) -> str | None:
    return webencodings.LABELS.get(label.strip("\t\n\f\r ").lower())


def _prescan(body: bytes) -> str | None:
    position = 0
    while meta := _NEXT_META.match(body, position):
        if encoding := _meta_encoding(meta[1].decode("latin-1").lower()):
            return encoding
        position = meta.end()
    return None


def _meta_encoding(markup: str) -> str | None:
    if "charset" not in markup:
        return None
    attributes = {name: "".join(value) for name, *value in reversed(_NAME_AND_VALUE.findall(markup))}
    if "charset" in attributes:
        return _encoding_named(attributes["charset"])
    if attributes.get("http-equiv") == "content-type" and (found := _CHARSET.search(attributes.get("content", ""))):
        return _encoding_named("".join(found.groups("")))
    return None


def _is_contradicted(encoding: str, body: bytes, may_have_own_label: bool) -> bool:
    """Whether the bytes are plainly not in the declared encoding. A stray byte or a cut does not show that."""
    if encoding.startswith("utf-16"):
        return b"\0" not in body[:_PRESCAN_BYTES] and body.lstrip().startswith(b"<")
    if body.isascii() or encoding in ("replacement", "x-user-defined", "iso-2022-jp"):
        return False
    try:
        text = codecs.utf_8_decode(body, "strict", False)[0]
    except UnicodeDecodeError:
        text = None
    if encoding == "utf-8" and text is not None:
        return False
    own = declared_encoding(body, None) if may_have_own_label else None
    # Text in any other encoding is hardly ever valid UTF-8 for long.
    if text is not None and _non_ascii(text) >= (1 if own == "utf-8" else _MIN_GUESS_CHARACTERS):
        return True
    text = _decode_as(encoding, body)
    invalid, is_disputed = text.count("\ufffd"), own not in (None, encoding, "utf-8")
    if 2 * invalid > _non_ascii(text) and invalid >= (2 if is_disputed else _MIN_GUESS_CHARACTERS):
        return True
    if not is_disputed or encoding == "utf-8":
        return False
    # Windows-1252 is many servers' default, and turns other scripts into words of nothing but accented letters.
    garbled = sum(map(len, _NON_ASCII_RUN.findall(body))) if encoding == _DEFAULT else 0
    return 2 * garbled > _non_ascii(text) or (_non_ascii(text) >= _MIN_GUESS_CHARACTERS and _guess(body) == own)


def _non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


def _undeclared_encoding(body: bytes) -> str:
    if body.isascii():
        return "iso-2022-jp" if b"\x1b" in body and b"\x1b$B" in body else "utf-8"
    # A cut at the end or a stray byte does not make a UTF-8 page something else.
    text, used = codecs.utf_8_decode(body, "replace", False)
    invalid = text.count("\ufffd")
    valid = _non_ascii(text) - invalid
    if valid > 4 * invalid or (not invalid and used == len(body)):
        return "utf-8"
    return _guess(body) if valid + invalid >= _MIN_GUESS_CHARACTERS else _DEFAULT


def _guess(body: bytes) -> str:
    from resiliparse.parse.encoding import detect_encoding  # Few pages need it.

    # Only the stretches of text that are not ASCII say anything, and markup misleads.
    stretches = islice(_NON_ASCII_TEXT.finditer(body), _GUESS_STRETCHES)
    sample = b" ".join(body[max(match.start() - 8, 0) : match.end()] for match in stretches)
    guess = detect_encoding(sample, html5_compatible=False) or ""
    return _encodings_by_codec().get(guess) or _encoding_named(guess) or _DEFAULT


@cache
def _encodings_by_codec() -> dict[str, str]:
    """The detector returns Python's names."""
    encodings = sorted(set(webencodings.LABELS.values()) - _UTF8_QUERIES, reverse=True)
    return {_codec(encoding).name: encoding for encoding in encodings}


def _decode_as(encoding: str, body: bytes) -> str:
    if encoding == "replacement":
        return "\ufffd" if body else ""
    if encoding in _WIDER_CODECS:
        return body.decode(_WIDER_CODECS[encoding], "replace")
    return _codec(encoding).decode(body, "replace")[0]


def _codec(encoding: str) -> codecs.CodecInfo:
    return webencodings.lookup(encoding).codec_info


@cache
def _names(encoding: str) -> tuple[str, str]:
    """The name as the standard spells it, and the Python codec for queries."""
    is_upper = encoding.startswith(("utf", "iso", "koi", "ibm", "euc", "gbk"))
    charset = encoding.upper() if is_upper else _MIXED_CASE_NAMES.get(encoding, encoding)
    return charset, "utf-8" if encoding in _UTF8_QUERIES else _codec(encoding).name
