"""Commands run in this process, and a small web on which everything goes wrong once."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from warcmill.cli import main
from warcmill.cli.demo import html, links, redirect, static_site, text

HOSTILE_TITLE = "=cmd|'/c calc'!A1 \x1b[2J\x9b[bold]"
GERMAN = "Der Weg führt durch den Wald und über die Brücke, und am Abend sind wir wieder zu Hause angekommen."


class Result(NamedTuple):
    status: int
    out: str
    err: str


def warcmill(*words):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err, pytest.raises(SystemExit) as end:
        main(list(map(str, words)))
    return Result(end.value.code, out.getvalue(), err.getvalue())


def json_of(*words):
    result = warcmill(*words, "--json")
    assert result.status == 0, result.err
    return json.loads(result.out)


def troubled_sites():
    elsewhere = ("http://outside.test:{port}/", "http://nowhere.shop.test:{port}/")
    home = links("/1", "/old", "/lost", "/secret/a", "/cart", "/x/x/x/x/x/x", "/de", "/hostile", "/shy", *elsewhere)
    return {
        "shop.test": static_site(
            {
                "/robots.txt": text("# \x1b[31m\nUser-agent: *\nDisallow: /secret/\n"),
                "/": home,
                "/1": links("/2"),
                "/2": links("/3"),
                "/old": redirect("/1"),
                "/de": html(f"<title>Der Weg</title><p>{GERMAN}"),
                "/hostile": html(f"<title>{HOSTILE_TITLE}</title>"),
                "/shy": html('<meta name="robots" content="noindex"><a rel="nofollow" href="/unfollowed">shy</a>'),
            }
        ),
        "slow.test": static_site({"/robots.txt": text("User-agent: *\nCrawl-delay: 500\n")}),
        "broken.test": static_site({"/robots.txt": text("Down", 503)}),
        "busy.test": static_site({"/": links("/a", "/b"), "/a": text("Later", 429, [("Retry-After", "7200")])}),
        "alias.test": static_site({"/robots.txt": redirect("http://shop.test:{port}/robots.txt"), "/": links()}),
    }
