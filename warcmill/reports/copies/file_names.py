"""A file name for each URL of a mirror, which is safe and distinct on Linux, macOS and Windows."""

import hashlib
import mimetypes
import re
import unicodedata
from collections.abc import Mapping
from urllib.parse import unquote

from warcmill.parse import is_html
from warcmill.urls import authority_of, target_of

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*%#]|^[. ]|[. ]$|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))')
_MAX_NAME_BYTES, _MAX_FOLDERS = 80, 10
# With no server to say so, a browser knows a file's type by its ending. These would run a file's scripts.
_ACTIVE = (".html", ".htm", ".xhtml", ".xht", ".shtml", ".mht", ".mhtml", ".svg", ".svgz", ".xml", ".xsl")
_TYPES = mimetypes.MimeTypes()  # Python's own table, whatever this machine's says
_ENDINGS = {"image/webp": ".webp", "font/woff": ".woff", "font/woff2": ".woff2", "font/ttf": ".ttf"}


def file_names(types: Mapping[str, str]) -> dict[str, str]:
    """The path of each URL, given its media type. Of those that would clash, the later ones get a hash."""
    wished = {url: _wished(url, mime) for url, mime in types.items()}
    taken = {"/".join(parts[:depth]).casefold() for parts in wished.values() for depth in range(1, len(parts))}
    names = {}
    for url in sorted(wished, key=lambda url: (not url.startswith("https:"), len(url), url)):
        name = "/".join(wished[url])
        if name.casefold() in taken:
            name = "/".join([*wished[url][:-1], f"{_hash(url)}-{wished[url][-1]}"])
        taken.add(name.casefold())
        names[url] = name
    return names


def _wished(url: str, mime: str) -> list[str]:
    path, _, query = target_of(url).partition("?")
    *folders, last = path.split("/")[1:]
    name = _safe((last or "index") + (f"@{query}" if query else ""))
    folders = [*folders[:_MAX_FOLDERS], _hash(path)] if folders[_MAX_FOLDERS:] else folders
    return [*map(_safe, [authority_of(url), *folders]), name + _missing_ending(name, mime)]


def _missing_ending(name: str, mime: str) -> str:
    if is_html(mime):
        return "" if name.lower().endswith((".html", ".htm")) else ".html"
    if _TYPES.guess_type(name)[0] == mime or name.endswith(_ENDINGS.get(mime, "/")):
        return ""
    is_vague = mime in ("application/octet-stream", "application/zip", "text/plain")  # Its own ending says more.
    if is_vague and "." in name and not name.lower().endswith(_ACTIVE):
        return ""
    return _ENDINGS.get(mime) or _TYPES.guess_extension(mime) or ".bin" * name.lower().endswith(_ACTIVE)


def _safe(part: str) -> str:
    name = _UNSAFE.sub("_", unicodedata.normalize("NFC", unquote(part, errors="replace"))) or "_"
    data = name.encode()
    return (
        name if len(data) <= _MAX_NAME_BYTES else f"{data[: _MAX_NAME_BYTES - 9].decode(errors='ignore')}-{_hash(part)}"
    )


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
