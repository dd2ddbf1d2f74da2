"""A URL rule and a parser of your own. From this folder:

warcmill crawl https://example.com/ --dir my-crawl --config plugins.toml
"""

import re
from urllib.parse import parse_qs, urlsplit

from warcmill import ParsedPage

_HEADING = re.compile(r"^# +(.+)", re.MULTILINE)
_LINK = re.compile(r"\[([^\[\]\n]*)\]\(([^()\s]+)\)")


def no_print_views(url: str) -> str | None:
    """Returns the reason that keeps a URL out, which `warcmill explain` shows, or None to let it in."""
    parts = urlsplit(url)
    if parts.path.endswith("/print") or parse_qs(parts.query).get("view") == ["print"]:
        return "a print view"
    return None


def parse_markdown(body: bytes, content_type: str | None) -> ParsedPage:
    """Links are given as they are written. The crawl resolves them, and its scope and rules apply."""
    source = body.decode("utf-8-sig", errors="replace")
    heading = _HEADING.search(source)
    return ParsedPage(
        title=heading[1].strip() if heading else "",
        text=_LINK.sub(r"\1", source),
        links=[(href, anchor, False) for anchor, href in _LINK.findall(source)],
    )
