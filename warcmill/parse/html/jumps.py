"""Where a page that has next to no text sends the browser by a script."""

import re
from itertools import islice

MAX_TEXT = 500
_MAX_MARKUP = 100_000
_MAX_JUMPS = 10
# A string that is added to is no URL by itself.
_JUMP = re.compile(
    r"""(?<![\w$-])(?<!var\s)(?<!let\s)(?<!const\s)location(?:(?:\.href)?\s*+=|\.(?:assign|replace)\s*+\()
        \s*+(\\?["'`]|&quot;|&\#0?39;)([^"'`<>\s]{1,2000}?)\1(?!\s*+\+)""",
    re.VERBOSE | re.ASCII,
)
_CODE = re.compile(r"""(?ais)<script\b[^<>]*+>(.*?)(?:</script|\Z)|\sonload\s*=\s*("[^"]*+"|'[^']*+')""")
_COMMENT = re.compile(r"^\s*//.*", re.MULTILINE | re.ASCII)


def script_jumps(markup: str) -> list[str]:
    """The literal URLs that inline scripts and onload attributes assign to `location`."""
    if "location" not in markup or len(markup) > _MAX_MARKUP:
        return []
    code = _COMMENT.sub("", "\n".join(script or onload for script, onload in _CODE.findall(markup)))
    urls = (jump[2].replace("\\/", "/") for jump in islice(_JUMP.finditer(code), _MAX_JUMPS))
    return list(dict.fromkeys(url for url in urls if "${" not in url and not url.startswith("#")))
