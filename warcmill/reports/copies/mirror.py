"""The newest capture of each URL as a folder of files that a browser opens with no server."""

import html
import json
import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from warcmill.archive.bulk_reader import LOCATION_COLUMNS, read_locations
from warcmill.archive.record import Record
from warcmill.config.url_policy import normaliser
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import StorageError, UsageError
from warcmill.parse import is_html
from warcmill.parse.charset import decode
from warcmill.parse.html.rewriting import Locate, Rewriter
from warcmill.records import CaptureLocation
from warcmill.reports.copies.choice import Choice, Filters
from warcmill.reports.copies.file_names import file_names
from warcmill.reports.tables import connect, reporting_damage, rows
from warcmill.urls import authority_of

Row = dict[str, Any]

_FILES = "_WARCMILL.json"  # what an export has written, so that the next deletes nothing else
_START = "index.html"
_BYTE_ORDER_MARK = "\ufeff"  # It overrides any charset that a file declares.
_MAX_HOPS = 10
_FETCHED = f"""
    SELECT url, kind, coalesce(mime, '') AS mime, {", ".join(LOCATION_COLUMNS)} FROM urls
    WHERE state = 'fetched' AND status IN (200, 304) IS NOT FALSE AND capture_file NOT NULL
        AND coalesce(kind, 'requisite') = 'requisite'
    ORDER BY depth, length(url), url
"""


def write_mirror(crawl: Crawl, filters: Filters, target: str, *, overwrite: bool) -> Row:
    """Links to what the mirror holds become relative. Other links lead to the live web, and nothing loads from it."""
    if "://" in target:
        raise UsageError("A mirror is a folder on this machine. Name one, and copy it elsewhere afterwards.")
    folder = Path(target).expanduser().absolute()
    with reporting_damage(), connect(crawl, ["urls", "links"]) as connection:
        choice = Choice(connection, filters)
        fetched = [row for row in rows(connection, _FETCHED) if choice.has(row["url"])]
        moved = dict(connection.sql("SELECT url, redirect_to FROM urls WHERE state = 'redirect'").fetchall())
    if not fetched:
        raise UsageError("No page is left to export. `warcmill stats` shows what was crawled.")
    names, normalise = file_names({row["url"]: row["mime"] for row in fetched}), normaliser(crawl.settings).normalise
    missing = set()

    def locate(source: str, url: str, is_loaded: bool) -> str | None:
        key = normalise(url)
        for _ in range(_MAX_HOPS):
            key = moved.get(key) or key
        if key in names:
            return quote(posixpath.relpath(f"/{names[key]}", posixpath.dirname(f"/{source}")))
        missing.update([key] * is_loaded)
        return None if is_loaded else url

    places = {CaptureLocation(*(row[name] for name in LOCATION_COLUMNS)): row for row in fetched}
    pages = [row["url"] for row in fetched if is_html(row["mime"]) and not row["kind"]]
    with _explaining(folder):
        _claim(folder, [_START, *names.values()], overwrite)
        for place, record in read_locations(crawl.store.open, sorted(places)):
            path = folder / (name := names[places[place]["url"]])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_converted(record, places[place]["mime"], partial(locate, name)))
        (folder / _START).write_text(_start_page(pages, names), encoding="utf-8")
        (folder / "_SUCCESS").touch()
    report = {"output": str(folder), "files": len(names), "pages": len(pages), "missing": len(missing)}
    return report | {"withheld": choice.withheld_pages}


@contextmanager
def _explaining(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"Cannot write {error.filename or folder}: {error.strerror}. Name another folder.") from None


def _claim(folder: Path, names: list[str], overwrite: bool) -> None:
    listing = folder / _FILES
    if not listing.exists() and folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise UsageError(f"{folder} holds other files. Name a new or empty folder for the mirror.")
    if (folder / "_SUCCESS").exists() and not overwrite:
        raise UsageError(f"{folder} holds a finished mirror. Name another folder, or add --overwrite.")
    for name in ["_SUCCESS", *json.loads(listing.read_bytes())] if listing.exists() else ():
        if (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
            path.unlink(missing_ok=True)
            with suppress(OSError):
                os.removedirs(path.parent)  # It stops at the first that is not empty, as the mirror's own is not.
    folder.mkdir(parents=True, exist_ok=True)
    (draft := folder / f".{_FILES}").write_text(json.dumps(names))
    draft.replace(listing)


def _converted(record: Record, mime: str, locate: Locate) -> bytes:
    if not (is_html(mime) or mime == "text/css"):
        return record.body
    source, _, codec = decode(record.body, record.content_type)
    rewriter = Rewriter(record.url, locate, codec)
    text = rewriter.page(source) if is_html(mime) else rewriter.style_sheet(source)
    return (_BYTE_ORDER_MARK + text).encode(errors="replace")


def _start_page(pages: list[str], names: dict[str, str]) -> str:
    """A link to the page of each site that is nearest to a seed."""
    firsts = sorted({authority_of(url): url for url in reversed(pages)}.values())
    items = "".join(f'<li><a href="{quote(names[url])}">{html.escape(url)}</a>\n' for url in firsts)
    return (
        f'<!doctype html>\n<meta charset="utf-8">\n<title>Mirror</title>\n<h1>Mirrored sites</h1>\n<ul>\n{items}</ul>\n'
    )
