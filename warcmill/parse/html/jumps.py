"""Where a page that has next to no text sends the browser by a script."""

import re
from itertools import islice

MAX_TEXT = 500
_MAX_MARKUP = 100_000
_MAX_JUMPS = 10
# A string that is added to is no URL by itself.
_JUMP = re.compile(
    rb"""(?<![\w$-])(?<!var\s)(?<!let\s)(?<!const\s)location(?:(?:\.href)?\s*+=|\.(?:assign|replace)\s*+\()
        \s*+(\\?["'`]|&quot;|&\#0?39;)([^"'`<>\s]{1,2000}?)\1(?!\s*+\+)""",
    re.VERBOSE,
)
_CODE = re.compile(rb"""<script\b[^<>]*+>(.*?)(?:</script|\Z)|\sonload\s*=\s*("[^"]*+"|'[^']*+')""", re.I | re.DOTALL)
_COMMENT = re.compile(rb"^\s*//.*", re.MULTILINE)


def script_jumps(markup: bytes) -> list[str]:
    """The literal URLs that inline scripts and onload attributes assign to `location`."""
    if b"location" not in markup or len(markup) > _MAX_MARKUP:
        return []
    code = _COMMENT.sub(b"", b"\n".join(script or onload for script, onload in _CODE.findall(markup)))
    urls = (jump[2].decode(errors="replace").replace("\\/", "/") for jump in islice(_JUMP.finditer(code), _MAX_JUMPS))
    return list(dict.fromkeys(url for url in urls if "${" not in url and not url.startswith("#")))
