"""Detects a body's type, whatever its label says, mostly by the WHATWG MIME Sniffing Standard."""

import re

_SNIFFED_BYTES = 1445
_UNKNOWN = "application/octet-stream"
_SAYS_NOTHING = {"", _UNKNOWN, "unknown/unknown", "application/unknown", "binary/octet-stream"}
_ESSENCE = re.compile(r"""[\s"']*([a-z0-9][\w!#$&^.+-]{0,126}/[a-z0-9][\w!#$&^.+-]{0,126})""", re.ASCII)

# Formats that others are built on: a label such as .docx's is more exact than the signature.
_CONTAINERS = {
    "application/zip": rb"PK\x03\x04",
    "application/gzip": rb"\x1f\x8b\x08",
    "application/x-ole-storage": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "application/ogg": rb"OggS\0",
    "video/mp4": rb"\0\0..ftyp",
    "video/webm": rb"\x1a\x45\xdf\xa3",
}
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBPVP",
    "image/avif": rb"\0\0..ftypavi[fs]",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/vnd.microsoft.icon": rb"\0\0[\x01\x02]\0[^\0]\0",
    "application/pdf": rb"\s*%PDF-",
    "application/postscript": rb"%!PS-Adobe-",
    "application/rtf": rb"\{\\rtf1",
    "audio/mpeg": rb"ID3[\x02-\x04]\0",
    "audio/flac": rb"fLaC[\0\x80]",
    "audio/wav": rb"RIFF....WAVE",
    "video/x-msvideo": rb"RIFF....AVI ",
    "font/woff": rb"wOFF(?:\0\x01|OTTO)",
    "font/woff2": rb"wOF2(?:\0\x01|OTTO)",
    "application/wasm": rb"\0asm",
    "application/x-executable": rb"\x7fELF",
    "application/x-7z-compressed": rb"7z\xbc\xaf\x27\x1c",
    "application/x-rar-compressed": rb"Rar!\x1a\x07",
    "application/x-bzip2": rb"BZh[1-9]1AY&SY",
    "application/x-xz": rb"\xfd7zXZ\0",
    "application/zstd": rb"\x28\xb5\x2f\xfd",
    **_CONTAINERS,
}
_SIGNATURE = re.compile(b"|".join(b"(%b)" % pattern for pattern in _SIGNATURES.values()), re.DOTALL)
_SIGNED_TYPES = list(_SIGNATURES)

_OOXML = "application/vnd.openxmlformats-officedocument."
_OOXML_TYPES = {
    b"word": f"{_OOXML}wordprocessingml.document",
    b"xl": f"{_OOXML}spreadsheetml.sheet",
    b"ppt": f"{_OOXML}presentationml.presentation",
}
# A ZIP file's first name starts at byte 30.
_FIRST_NAME = 30
_OOXML_START = re.compile(rb"\[Content_Types\]\.xml|_rels/|docProps/|customXml/|word/|xl/|ppt/")
_OOXML_MAIN = re.compile(rb"(word)/document\d?\.xml|(xl)/workbook\.xml|(ppt)/presentation\.xml")
_OPEN_DOCUMENT = re.compile(rb"mimetype(application/vnd\.oasis\.opendocument\.[a-z-]{1,40})")
_DIRECTORY_BYTES = 1 << 17

_FIRST_TAG = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|<\?[^>]*>|<!--.*?-->)*+<(?:!doctype\s+)?([a-z][\w:-]*)", re.DOTALL | re.IGNORECASE
)
_HTML_STARTS = frozenset(b"html head body title meta link script style iframe h1 div font table a b br p".split())
_XML_ROOTS = {
    b"rss": "application/rss+xml",
    b"feed": "application/atom+xml",
    b"rdf:rdf": "application/rdf+xml",
    b"urlset": "application/xml",
    b"sitemapindex": "application/xml",
}
_BINARY_BYTES = bytes([*range(0x09), 0x0B, *range(0x0E, 0x1B), *range(0x1C, 0x20)])
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def is_html(mime: str) -> bool:
    """Whether a MIME type is HTML or XHTML."""
    return mime in ("text/html", "application/xhtml+xml")


def sniff_type(content_type: str | None, body: bytes) -> str:
    """A body's real MIME type, in lower case and without parameters."""
    essence = _ESSENCE.match((content_type or "").lower())
    declared = essence[1] if essence and essence[1] not in _SAYS_NOTHING else ""
    start = body[:_SNIFFED_BYTES]
    if signature := _SIGNATURE.match(start):
        signed = _SIGNED_TYPES[(signature.lastindex or 1) - 1]
        if signed == "application/zip" and (office_type := _office_type(body)):
            return office_type
        is_labelled_text = not declared or declared.startswith("text/") or declared.endswith(("/xml", "+xml"))
        return signed if is_labelled_text or signed not in _CONTAINERS else declared
    if start.startswith(_UTF16_MARKS):
        start = start.decode("utf-16", "ignore").encode()
    tag = _FIRST_TAG.match(start)
    first_tag = tag[1].lower() if tag else b""
    if first_tag in _XML_ROOTS and (not declared or declared.startswith("text/")):
        return _XML_ROOTS[first_tag]
    if is_html(declared) and not first_tag and is_binary(start) and "utf-16" not in str(content_type).lower():
        return _UNKNOWN
    return declared or _unlabelled_type(start, first_tag)


def _office_type(body: bytes) -> str | None:
    """Servers often call these files ZIP, binary, or the older format of the same program."""
    if open_document := _OPEN_DOCUMENT.match(body, _FIRST_NAME):
        return open_document[1].decode()
    main = _OOXML_START.match(body, _FIRST_NAME) and _OOXML_MAIN.search(body, max(0, len(body) - _DIRECTORY_BYTES))
    return _OOXML_TYPES[main[main.lastindex or 1]] if main else None


def _unlabelled_type(start: bytes, first_tag: bytes) -> str:
    if first_tag in _HTML_STARTS or start.lstrip().startswith(b"<!--"):
        return "text/html"
    if first_tag == b"svg":
        return "image/svg+xml"
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<?xml"):
        return "application/xml"
    return _UNKNOWN if not start or is_binary(start) else "text/plain"


def is_binary(start: bytes) -> bool:
    """Whether bytes are binary. Random ones are one tenth control characters; a text may have a stray few."""
    controls = len(start) - len(start.translate(None, _BINARY_BYTES))
    return controls > 2 + len(start) // 25
