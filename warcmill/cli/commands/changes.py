"""changes: how the items and pages differ between two crawls."""

import sys
from typing import Annotated

import typer

from warcmill.cli.options import (
    Csv,
    Options,
    Overwrite,
    Report,
    argument,
    crawl_command,
    flag,
    option,
    repeated,
    status_2_on_error,
)
from warcmill.cli.output import command_line, counted, say, when


@crawl_command
def changes(
    options: Options,
    target: Annotated[str | None, argument("[OUT]", "Write them to this .xlsx, .csv or .jsonl file.")] = None,
    since: Annotated[str | None, option("WHEN", "Such as 7d or 2027-01-31T09:00. Default: the previous crawl.")] = None,
    domain: Annotated[list[str] | None, repeated("HOST", "Only this host and its subdomains.")] = None,
    as_csv: Csv = False,
    overwrite: Overwrite = False,
    exit_code: Annotated[
        bool, flag("--exit-code", "Exit as diff does: 0 for no change, 1 for changes, 2 if it could not tell.")
    ] = False,
) -> None:
    """List the items and pages that were added, removed or changed, and the sites that could not be read."""
    from warcmill.cli.auto_extract import catch_up
    from warcmill.config.units import parse_since
    from warcmill.reports.items.changes import COLUMNS, as_rows, changes
    from warcmill.reports.items.export import changes_file
    from warcmill.reports.items.sheets import sheet_lines
    from warcmill.urls import named_hosts

    with status_2_on_error(exit_code):
        crawl, start, domains = options.open(), parse_since(since) if since else None, named_hosts(domain)
        file = changes_file(target, crawl.settings.s3.endpoint, overwrite=overwrite) if target else None
        waiting = catch_up(crawl, options.folder)
        report = changes(crawl, start, domains) | {"unextracted": waiting, "output": file and file.url}
        if file:
            file.write_rows("changes", COLUMNS, as_rows(report))
    if as_csv:
        sys.stdout.writelines(sheet_lines(COLUMNS, as_rows(report)))
    else:
        options.show(report, lambda report: _show_changes(report, options.folder))
    if exit_code and (report["changes"] or report["warnings"] or waiting):
        raise typer.Exit(1 if report["changes"] else 2)


def _show_changes(report: Report, folder: str) -> None:
    from warcmill.cli.change_lines import change_lines, warning_lines

    found = f"{counted(len(report['changes']), 'change')} and {counted(len(report['warnings']), 'warning')}"
    say(f"{found} since {when(report['since'])}." if report["since"] else f"{found}.")
    if report["pages"]:
        say(f"Compared {counted(report['pages'], 'page')} on {counted(report['sites'], 'site')}.")
    else:
        again = command_line("crawl", "--recrawl", "--dir", folder)
        say(f"No page has been read again{' since then' if report['since'] else ' yet'}. `{again}` fetches them all.")
    if report["output"]:
        say(f"Wrote {report['output']}.")
    for line in *change_lines([] if report["output"] else report["changes"]), *warning_lines(report["warnings"]):
        say(*line)
    if any(warning["warning"] == "unfinished" for warning in report["warnings"]):
        say(f"\n`{command_line('crawl', '--dir', folder)}` goes on with the pages that are left.")
