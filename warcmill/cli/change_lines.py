"""Changes and warnings as lines of text, for a terminal or a notification."""

from collections.abc import Iterator
from itertools import groupby
from textwrap import shorten

from warcmill.cli.options import Report
from warcmill.cli.output import counted
from warcmill.reports.items.changes import values_of

Line = tuple[str, str]  # with its style

_MAX_NAME = 200
_INDENT = " " * 11
_WARNINGS = {"unreadable": "could not be read", "redesigned": "was redesigned", "unfinished": "is not finished"}


def change_lines(changes: list[Report]) -> Iterator[Line]:
    """The changes under the names of their sites."""
    for site, own in groupby(changes, lambda change: change["site"]):
        yield from (("", ""), (site, "bold"))
        for change in own:
            yield from _lines_of(change)


def warning_lines(warnings: list[Report]) -> Iterator[Line]:
    """The sites that could not be compared, and why."""
    yield from (("", ""), ("Warnings", "bold")) if warnings else ()
    for warning in warnings:
        problem = _WARNINGS[warning["warning"]]
        yield f"  {warning['site']} {problem}: {warning['reason']} ({counted(warning['pages'], 'page')})", "yellow"
        yield _INDENT + warning["url"], "dim"


def _lines_of(change: Report) -> Iterator[Line]:
    (old, new), field, is_page = values_of(change), change["field"] or "", change["type"] == "page"
    line = f"  {change['change']:8} {change['type']} {shorten(change['name'] or '', _MAX_NAME)}".rstrip()
    if field and not is_page:
        values = f"{old or 'none'} → {new or 'none'}" if change["change"] == "changed" else old or new
        line += f": {field} {values} {change['currency'] or ''}".rstrip()
    yield f"{line}: {field}" if is_page and field.startswith("link") else line, ""
    for sign, text, colour in (("-", old, "red"), ("+", new, "green")) if is_page else ():
        if text:
            yield f"{_INDENT}{sign} {text}", colour
    yield _INDENT + change["url"] + (f" and {change['pages'] - 1:,} more" if change["pages"] > 1 else ""), "dim"
