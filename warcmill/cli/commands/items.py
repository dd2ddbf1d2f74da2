"""extract, and changes, which compares what it has found."""

from pathlib import Path
from typing import Annotated, Any

import typer

from warcmill.cli.options import Options, crawl_command, stage_command
from warcmill.errors import UsageError

_LONGEST_VALUE = 200


@stage_command
def extract(
    options: Options,
    rules: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A TOML file of rules to save with the crawl and apply.")
    ] = None,
) -> None:
    """Find the items in every capture that has not been read with the present rules."""
    from warcmill.cli.output import show_json
    from warcmill.cli.running import driving
    from warcmill.crawldb import extraction_rules
    from warcmill.extract.rules import parse_rules
    from warcmill.items.recipe import Recipe
    from warcmill.jobs.extract import extract
    from warcmill.textfiles import read_text_file

    crawl = options.open()
    texts = {path: read_text_file(path, "rule file") for path in rules or ()}
    # Nothing that is wrong may be saved.
    for path, text in texts.items():
        if not parse_rules(text, str(path)):
            raise UsageError(
                f"{path} has no [[rule]]. To drop saved rules, delete their file in the crawl's extraction-rules/."
            )
    for path, text in texts.items():
        extraction_rules.save(crawl.store, path.name, text)
    Recipe.of(crawl).code_hash()
    with driving(crawl) as driver:
        report = extract(driver)
    (show_json if options.as_json else _show_extracted)(report)


def _show_extracted(report: dict[str, Any]) -> None:
    from warcmill.cli.layout import say, tally
    from warcmill.cli.output import counted, show_warning

    if report["redone"]:
        say("The rules have changed, so every capture was read again.")
    if report["segments"]:
        types = f": {tally(report['types'])}" if report["types"] else ""
        say(f"Found {counted(report['items'], 'item')} on {counted(report['pages'], 'page')}{types}.")
    else:
        say(f"Nothing is new. The crawl has {counted(report['total'], 'item')}.")
    if report["unfinished"]:
        say(f"Not yet fetched, and so left out: {counted(len(report['unfinished']), 'segment')}.")
    for rule, pages in report["broken_rules"].items():
        say(f"The rule {rule} finds nothing on {counted(pages, 'page')} that its URL pattern fits.")
    if report["unusable"]:
        show_warning(f"{counted(report['unusable'], 'page')} could not be read, such as:")
    for example in report["examples"]:
        show_warning(f"{example['url']}: {example['reason']}")


@crawl_command
def changes(
    options: Options,
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Such as 7d, 2027-01-31 or 2027-01-31T09:00. Default: the previous crawl."),
    ] = None,
    domain: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="Only this host and those below it. May be repeated.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV that is safe in a spreadsheet.")] = False,
) -> None:
    """List the items and pages that were added, removed or changed, and the sites that could not be read."""
    import sys

    from warcmill.cli.extracting import catch_up
    from warcmill.cli.output import show_json
    from warcmill.corpus import choices
    from warcmill.reports.changes import COLUMNS, as_rows, changes
    from warcmill.reports.item_cells import sheet_lines
    from warcmill.reports.moments import moment_of

    if as_csv and options.as_json:
        raise UsageError("Give --csv or --json, not both.")
    crawl, start, domains = options.open(), moment_of(since) if since else None, choices.hosts(domain)
    waiting = catch_up(crawl, options.folder)
    report = changes(crawl, start, domains) | {"unextracted": waiting}
    if as_csv:
        sys.stdout.writelines(sheet_lines(COLUMNS, as_rows(report)))
    elif options.as_json:
        show_json(report)
    else:
        _show_changes(report, options.folder)


def _show_changes(report: dict[str, Any], folder: str) -> None:
    from itertools import groupby

    from warcmill.cli.layout import command_line, heading, say, when
    from warcmill.cli.output import counted

    found = f"{counted(len(report['changes']), 'change')} and {counted(len(report['warnings']), 'warning')}"
    say(f"{found} since {when(report['since'])}." if report["since"] else f"{found}.")
    if report["pages"]:
        say(f"Compared {counted(report['pages'], 'page')} on {counted(report['sites'], 'site')}.")
    else:
        again = command_line("crawl", "--recrawl", "--dir", folder)
        say(f"No page has been read again{' since then' if report['since'] else ' yet'}. `{again}` visits them all.")
    for site, own in groupby(report["changes"], lambda change: change["site"]):
        heading(site)
        for change in own:
            _show_change(change)
    if report["warnings"]:
        heading("Warnings")
    for warning in report["warnings"]:
        verdict = "could not be read" if warning["warning"] == "unreadable" else "was redesigned"
        say(f"  {warning['site']} {verdict}: {warning['reason']} ({counted(warning['pages'], 'page')})", "yellow")
        say(f"           {warning['url']}", "dim")


def _show_change(change: dict[str, Any]) -> None:
    from textwrap import shorten

    from warcmill.cli.layout import say
    from warcmill.reports.item_cells import readable

    old, new = (shorten(readable(change[side], change["field"]), _LONGEST_VALUE) for side in ("old", "new"))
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
    for command in extract, changes:
        root.command()(command)
