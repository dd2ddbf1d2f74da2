"""From the URLs of a few examples to the patterns that say which pages their rule is for."""

import re
from collections.abc import Iterable
from itertools import takewhile

from warcmill.items.rules.url_patterns import split

# Folders that name a kind of page. Any other may be one category among many.
ROUTE = re.compile(
    r"(?:produ[ck]t[aeiosy]?[sn]?|produits?|produtos?|prodott[oi]|items?|goods|details?|[pc]|dp|ip|pd|itm|artikel|articles?"
    r"|categor(?:y|ies|ie|ia)|kategorie|collections?|search|tags?|listings?|posts?|blog|news|jobs?|events?|recipes?"
    r"|books?|stores?|locations?)",
    re.IGNORECASE,
)
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|cfm|do)$")


def patterns_for(urls: Iterable[str]) -> tuple[str, ...]:
    """A URL pattern for each site. It errs on the wide side, since a page without the fields gives no item."""
    targets: dict[str, list[str]] = {}
    for parts in map(split, urls):
        targets.setdefault(parts.site, []).append(parts.target or "/")
    return tuple(site + _common(own) for site, own in targets.items())


def _common(targets: list[str]) -> str:
    paths = sorted({target.partition("?")[0] for target in targets})
    if len(paths) == 1 and (_SCRIPT.search(paths[0]) or ROUTE.fullmatch(paths[0].strip("/"))) and "?" in targets[0]:
        return paths[0]
    levels = zip(*(path.rstrip("/").split("/")[1:-1] for path in paths), strict=False)
    folders = [level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)]
    route = next((number for number, folder in enumerate(folders, 1) if ROUTE.fullmatch(folder)), 0)
    # Before the route, /en/ is kept and /blue-kettle-1-7-l/ is not.
    kept = [
        folder if re.fullmatch(r"[a-z]{1,12}(?:[_-][a-z]{2})?", folder, re.I) else "*" for folder in folders[:route]
    ]
    return re.sub(r"(?:/\*)+", "/*", "/".join(["", *kept, "*"]))
