"""Printing. Results go to standard output, and the rest to standard error. Crawled text is escaped on its way."""

import json
import shlex
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from warcmill.reports.spreadsheet import csv_lines
from warcmill.textfiles import printable

# Crawled text passes through these, so nothing in it may count as markup.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def show_json(document: Any) -> None:
    """Print a result as JSON."""
    print(json.dumps(document, indent=1, default=str))


def show_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows as CSV that is safe in a spreadsheet."""
    sys.stdout.writelines(csv_lines(header, rows))


def show_error(message: str) -> None:
    """Print an error, which may have several lines, to standard error."""
    err.print(Text.assemble(("Error: ", "bold red"), "\n".join(map(printable, message.splitlines()))))


def show_warning(message: str) -> None:
    """Print a warning to standard error."""
    err.print(Text.assemble(("Warning: ", "yellow"), printable(message)))


def counted(number: int, noun: str) -> str:
    """Format a count with its noun: "1 page", "1,200 pages"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """Format seconds in the unit that suits them: "45 s", "12 min"."""
    if seconds < 10:
        return f"{seconds:.1f} s"
    for limit, size, unit in (120, 1, "s"), (7200, 60, "min"), (2 * 86_400, 3600, "h"):
        if seconds < limit:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds / 86_400:.0f} days"


def size(count: float) -> str:
    """Format a number of bytes: "1.5 MB"."""
    for unit in "B", "kB", "MB", "GB":
        if count < 1000:
            return f"{count:.{1 if count < 10 and unit != 'B' else 0}f} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


# One long URL must not push a whole column off the screen.
_MAX_COLUMN_WIDTH = 72


def say(line: str = "", style: str = "") -> None:
    """Print one line, with its control characters escaped."""
    out.print(Text(printable(line), style))


def heading(title: str) -> None:
    """Print a blank line and a title."""
    say()
    say(title, "bold")


def show_facts(facts: Mapping[str, object], indent: int = 2) -> None:
    """Print labels beside their values, leaving out empty ones. A list takes a line for each item."""
    known = {label: value for label, value in facts.items() if value not in (None, "", [])}
    width = max(map(len, known), default=0)
    for label, value in known.items():
        for number, item in enumerate(value if isinstance(value, list) else [value]):
            margin = " " * indent + ("" if number else label).ljust(width + 2)
            out.print(Text.assemble((printable(margin), "cyan"), _cell(item)))


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], indent: int = 2, *, exact: bool = False
) -> None:
    """Print a table, unwrapped so that URLs can be copied. With `exact`, numbers are not rounded or grouped."""
    values = [*([header] if header else []), *rows]
    lines = [[str(value) if exact and type(value) in (int, float) else _cell(value) for value in row] for row in values]
    numeric = [any(type(value) in (int, float) for value in column) for column in zip(*values, strict=True)]
    widths = [min(max(map(cell_len, column)), _MAX_COLUMN_WIDTH) for column in zip(*lines, strict=True)]
    padded = [" " * indent + "  ".join(map(_padded, line, widths, numeric)).rstrip() for line in lines]
    if header:
        say(padded.pop(0), "cyan")
    out.file.writelines(f"{line}\n" for line in padded)  # rich would take a millisecond over each


def when(moment: str | float | None) -> str | None:
    """Format an ISO time, or seconds since 1970, with its distance from now."""
    if moment is None:
        return None
    seconds = datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment
    ahead = seconds - time.time()
    distance = f"in {duration(ahead)}" if ahead > 0 else f"{duration(-ahead)} ago"
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC ({distance})"


def tally(counts: Mapping[str, int], limit: int = 8) -> str:
    """Format the first few of some sorted counts: "en (90), de (7) and 3 more"."""
    shown = [f"{name} ({count:,})" for name, count in list(counts.items())[:limit]]
    return ", ".join(shown) + (f" and {len(counts) - limit:,} more" if len(counts) > limit else "")


def command_line(*words: str) -> str:
    """Return a warcmill command that can be pasted into a shell."""
    return shlex.join(["warcmill", *words])


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.4g}"
    return "" if value is None else printable(str(value))


def _padded(cell: str, width: int, to_the_right: bool) -> str:
    gap = " " * (width - cell_len(cell))
    return gap + cell if to_the_right else cell + gap


def fetched(counters: dict[str, int]) -> str:
    """Summarise a fetch's counters: "12 pages (80 kB), 1 error"."""
    counters = counters | {"requeued": counters.get("outcome:not_attempted", 0) - counters.get("held", 0)}
    parts = [f"{counted(counters.get('pages', 0), 'page')} ({size(counters.get('bytes', 0))})"]
    for name, noun in ("outcome:redirect", "redirect"), ("errors", "error"):
        parts += [counted(counters[name], noun)] if counters.get(name) else []
    for name, words in (
        ("outcome:not_modified", "unchanged"),
        ("rendered", "rendered"),
        ("render_errors", "not rendered"),
        ("outcome:deferred", "waiting to be rendered"),
        ("denied_pages", "denied by robots.txt"),
        ("held", "held back as traps"),
        ("requeued", "requeued"),
    ):
        parts += [f"{counters[name]:,} {words}"] if counters.get(name) else []
    return ", ".join(parts)
