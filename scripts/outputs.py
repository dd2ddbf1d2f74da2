"""The names in what commands print for programs. They are in no schema, so a small crawl is run to find them."""

import csv
import io
import json
import tempfile
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from typing import Any

from tests.formats.stored_crawl import sites
from tests.support.crawling import loopback_flags
from tests.support.inline_cli import NO_SPARK
from warcmill.cli import main
from warcmill.cli.demo import LoopbackWeb

_PRODUCT = "name=Kettle", "price=10.00"


@cache
def output_names() -> dict[str, list[str]]:
    """By command line. `rows[].url` is a key of the objects in the list `rows`."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        return {command: _names(command, arguments) for command, *arguments in _session()}


def _session() -> Iterator[tuple[str, ...]]:
    """Each command, with the words that it needs besides."""
    Path("job.py").write_text("def process(record):\n    yield record.mime\n")
    with LoopbackWeb(sites("10.00")) as web:
        flags, kettle = loopback_flags(web), web.url("shop.test", "/kettle")
        yield "inject --json", *web.seeds[:2], *flags
        yield "generate --json", "--set", "fetch.parse=false"
        yield from [("status --json",), ("fetch --json",), ("parse --json",), ("updatedb --json",)]
        yield "crawl --json", "--set", "fetch.parse=true"
        yield "teach --json", kettle, *_PRODUCT
        yield "inspect --json", kettle
    with LoopbackWeb(sites("12.00"), port=web.port) as again:
        yield "crawl --json", "--recrawl", *loopback_flags(again)
    yield from ((f"{name} --json",) for name in ("dedup", "rank", "index", "extract", "stats", "validate", "changes"))
    yield from [("changes --csv",), ("stats --by domain --json",), ("stats --by pattern --json",)]
    with LoopbackWeb(sites("14.00"), port=web.port) as again:
        yield "watch --json", *loopback_flags(again)
    yield "keygen --json", "bot.test"
    yield from [("explain --json", kettle), ("get --json", kettle)]
    yield from [("audit --json", "news.test"), ("audit --csv", "news.test")]
    yield from [("export --json", "corpus"), ("export --items --json", "items.csv"), ("run --json", "job.py")]
    yield from [("optout add --json", "shy.test"), ("optout list --json",), ("optout remove --json", "shy.test")]
    yield from [("links --json",), ("links --csv",), ("links --broken --csv",), ("export --mirror --json", "mirror")]
    yield ("export crawl.wacz --json",)
    yield from [("db history --json",), ("db refilter --json",), ("db rollback --json", "2"), ("db gc --json",)]
    yield from [("import --json", "crawl.wacz"), ("purge --json", "news.test", "--yes")]


def _names(command: str, arguments: list[str]) -> list[str]:
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err, suppress(SystemExit):
        main([*command.split(), *arguments, *([] if command.startswith("keygen") else ["--dir", "crawl", NO_SPARK])])
    if not out.getvalue():
        raise RuntimeError(f"warcmill {command} printed nothing: {err.getvalue()}")
    if command.endswith("--csv"):
        return next(csv.reader(io.StringIO(out.getvalue().lstrip("\ufeff"))))
    return list(dict.fromkeys(_keys(json.loads(out.getvalue()))))


def _keys(document: Any) -> Iterator[str]:
    """Deeper objects are left out, since their keys are mostly data: hosts, languages, statuses."""
    for name, value in document.items() if isinstance(document, dict) else [("", document)]:
        rows = [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []
        yield from [f"{name}[].{key}" for row in rows for key in row] or [name]
