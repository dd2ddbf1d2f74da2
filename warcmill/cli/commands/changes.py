"""changes: what extract has found, compared between two crawls."""

from typing import Annotated, Any

import typer

from warcmill.cli.options import Options, crawl_command
from warcmill.errors import UsageError

_LONGEST_VALUE = 200
_VERDICTS = {"unreadable": "could not be read", "redesigned": "was redesigned", "unfinished": "is not finished"}


@crawl_command
def changes(
    options: Options,
    target: Annotated[
        str | None,
        typer.Argument(metavar="[OUT]", help="A file to write them to: changes.xlsx, changes.csv or changes.jsonl."),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Such as 7d, 2027-01-31 or 2027-01-31T09:00. Default: the previous crawl."),
    ] = None,
    domain: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="Only this host and those below it. May be repeated.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV that is safe in a spreadsheet.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT if it exists.")] = False,
) -> None:
    """List the items and pages that were added, removed or changed, and the sites that could not be read."""
    import sys

    from warcmill.cli.auto_extract import catch_up
    from warcmill.cli.output import show_json
    from warcmill.config.units import moment_of
    from warcmill.jobs.export import selection
    from warcmill.reports.items.changes import COLUMNS, as_rows, changes
    from warcmill.reports.items.export import changes_file
    from warcmill.reports.items.sheets import sheet_lines

    if as_csv and options.as_json:
        raise UsageError("Give --csv or --json, not both.")
    crawl, start, domains = options.open(), moment_of(since) if since else None, selection.hosts(domain)
    file = changes_file(target, crawl.settings.s3.endpoint, overwrite=overwrite) if target else None
    waiting = catch_up(crawl, options.folder)
    report = changes(crawl, start, domains) | {"unextracted": waiting, "output": file and file.url}
    if file:
        file.write_rows("changes", COLUMNS, as_rows(report))
    if as_csv:
        sys.stdout.writelines(sheet_lines(COLUMNS, as_rows(report)))
    elif options.as_json:
        show_json(report)
    else:
        _show_changes(report, options.folder)


def _show_changes(report: dict[str, Any], folder: str) -> None:
    from itertools import groupby

    from warcmill.cli.output import command_line, counted, heading, say, when

    found = f"{counted(len(report['changes']), 'change')} and {counted(len(report['warnings']), 'warning')}"
    say(f"{found} since {when(report['since'])}." if report["since"] else f"{found}.")
    if report["pages"]:
        say(f"Compared {counted(report['pages'], 'page')} on {counted(report['sites'], 'site')}.")
    else:
        again = command_line("crawl", "--recrawl", "--dir", folder)
        say(f"No page has been read again{' since then' if report['since'] else ' yet'}. `{again}` visits them all.")
    if report["output"]:
        say(f"Wrote {report['output']}.")
    for site, own in groupby([] if report["output"] else report["changes"], lambda change: change["site"]):
        heading(site)
        for change in own:
            _show_change(change)
    if report["warnings"]:
        heading("Warnings")
    for warning in report["warnings"]:
        verdict = _VERDICTS[warning["warning"]]
        say(f"  {warning['site']} {verdict}: {warning['reason']} ({counted(warning['pages'], 'page')})", "yellow")
        say(f"           {warning['url']}", "dim")
    if any(warning["warning"] == "unfinished" for warning in report["warnings"]):
        say(f"\n`{command_line('crawl', '--dir', folder)}` goes on with the pages that are left.")


def _show_change(change: dict[str, Any]) -> None:
    from textwrap import shorten

    from warcmill.cli.output import say
    from warcmill.reports.items.cells import readable

    old, new = (shorten(readable(change[side]), _LONGEST_VALUE) for side in ("old", "new"))
    line = f"  {change['change']:8} {change['type']} {shorten(change['name'] or '', _LONGEST_VALUE)}".rstrip()
    if change["type"] != "page" and change["field"]:
        values = f"{old or 'none'} → {new or 'none'}" if change["change"] == "changed" else old or new
        line += f": {change['field']} {values} {change['currency'] or ''}".rstrip()
    say(line)
    for sign, text, colour in (("-", old, "red"), ("+", new, "green")) if change["type"] == "page" else ():
        if text:
            say(f"           {sign} {text}", colour)
    others = f" and {change['pages'] - 1:,} more" if change["pages"] > 1 else ""
    say(f"           {change['url']}{others}", "dim")


def register(root: typer.Typer) -> None:
    root.command()(changes)
