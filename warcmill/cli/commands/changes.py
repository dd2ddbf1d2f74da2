"""changes: how the items and pages differ between two crawls."""

import sys
from itertools import groupby
from textwrap import shorten
from typing import Annotated

from warcmill.cli.options import Csv, Options, Overwrite, Report, argument, crawl_command, option, repeated
from warcmill.cli.output import command_line, counted, heading, say, when

_MAX_VALUE_LENGTH = 200
_WARNINGS = {"unreadable": "could not be read", "redesigned": "was redesigned", "unfinished": "is not finished"}


@crawl_command
def changes(
    options: Options,
    target: Annotated[str | None, argument("[OUT]", "Write them to this .xlsx, .csv or .jsonl file.")] = None,
    since: Annotated[str | None, option("WHEN", "Such as 7d or 2027-01-31T09:00. Default: the previous crawl.")] = None,
    domain: Annotated[list[str] | None, repeated("HOST", "Only this host and its subdomains.")] = None,
    as_csv: Csv = False,
    overwrite: Overwrite = False,
) -> None:
    """List the items and pages that were added, removed or changed, and the sites that could not be read."""
    from warcmill.cli.auto_extract import catch_up
    from warcmill.config.units import parse_since
    from warcmill.jobs.export import selection
    from warcmill.reports.items.changes import COLUMNS, as_rows, changes
    from warcmill.reports.items.export import changes_file
    from warcmill.reports.items.sheets import sheet_lines

    crawl, start, domains = options.open(), parse_since(since) if since else None, selection.hosts(domain)
    file = changes_file(target, crawl.settings.s3.endpoint, overwrite=overwrite) if target else None
    waiting = catch_up(crawl, options.folder)
    report = changes(crawl, start, domains) | {"unextracted": waiting, "output": file and file.url}
    if file:
        file.write_rows("changes", COLUMNS, as_rows(report))
    if as_csv:
        sys.stdout.writelines(sheet_lines(COLUMNS, as_rows(report)))
    else:
        options.show(report, lambda report: _show_changes(report, options.folder))


def _show_changes(report: Report, folder: str) -> None:
    found = f"{counted(len(report['changes']), 'change')} and {counted(len(report['warnings']), 'warning')}"
    say(f"{found} since {when(report['since'])}." if report["since"] else f"{found}.")
    if report["pages"]:
        say(f"Compared {counted(report['pages'], 'page')} on {counted(report['sites'], 'site')}.")
    else:
        again = command_line("crawl", "--recrawl", "--dir", folder)
        say(f"No page has been read again{' since then' if report['since'] else ' yet'}. `{again}` fetches them all.")
    if report["output"]:
        say(f"Wrote {report['output']}.")
    for site, own in groupby([] if report["output"] else report["changes"], lambda change: change["site"]):
        heading(site)
        for change in own:
            _show_change(change)
    if report["warnings"]:
        heading("Warnings")
    for warning in report["warnings"]:
        problem = _WARNINGS[warning["warning"]]
        say(f"  {warning['site']} {problem}: {warning['reason']} ({counted(warning['pages'], 'page')})", "yellow")
        say(f"           {warning['url']}", "dim")
    if any(warning["warning"] == "unfinished" for warning in report["warnings"]):
        say(f"\n`{command_line('crawl', '--dir', folder)}` goes on with the pages that are left.")


def _show_change(change: Report) -> None:
    from warcmill.reports.items.sheets import readable

    old, new = (shorten(readable(change[side]), _MAX_VALUE_LENGTH) for side in ("old", "new"))
    line = f"  {change['change']:8} {change['type']} {shorten(change['name'] or '', _MAX_VALUE_LENGTH)}".rstrip()
    if change["type"] != "page" and change["field"]:
        values = f"{old or 'none'} → {new or 'none'}" if change["change"] == "changed" else old or new
        line += f": {change['field']} {values} {change['currency'] or ''}".rstrip()
    say(line)
    for sign, text, colour in (("-", old, "red"), ("+", new, "green")) if change["type"] == "page" else ():
        if text:
            say(f"           {sign} {text}", colour)
    others = f" and {change['pages'] - 1:,} more" if change["pages"] > 1 else ""
    say(f"           {change['url']}{others}", "dim")
