"""import: other tools' archives into a crawl."""

from typing import Annotated

import typer

from warcmill.cli.options import Options, Report, argument, option, stage_command
from warcmill.cli.output import counted, say, show_warning

_LEFT_OUT = {
    "revisit": "revisits whose original was not found in these files or in the crawl",
    "opted_out": "captures of sites or URLs that have opted out",
    "unreadable": "captures with no valid URL, or a date that is missing or in the future",
}


@stage_command
def import_archives(
    options: Options,
    files: Annotated[
        list[str], argument("FILES...", "WARC, ARC or WACZ files, folders or paths files: local, s3:// or https://.")
    ],
    base: Annotated[str | None, option("ROOT", "What a paths file's lines are relative to.")] = None,
    widen_scope: Annotated[
        bool,
        typer.Option(
            "--widen-scope/--keep-scope", help="Whether a crawl may go on to the pages' sites. Default: it may."
        ),
    ] = True,
) -> None:
    """Add other tools' WARC, ARC or WACZ files to a crawl. Importing them again adds nothing.

    Example: warcmill import old-archives/ --dir my-crawl
    """
    from warcmill.cli.stage import open_driver
    from warcmill.jobs.import_archives import import_archives

    with open_driver(options.open(create=True), save=False) as driver:
        report = import_archives(driver, files, base, widen_scope=widen_scope)
    for damage in report["damaged"]:
        show_warning(f"{damage} Any captures before the damage are imported.")
    options.show(report, _show)
    if report["damaged"]:
        raise typer.Exit(1)


def _show(report: Report) -> None:
    found = f"{counted(report['captures'], 'capture')} from {counted(report['files'], 'file')}"
    say(f"Imported {found}, with {counted(report['pages'], 'page')}. The crawl knows {counted(report['urls'], 'URL')}.")
    if report["known"]:
        say(f"It had {counted(report['known'], 'capture')} already.")
    for reason, count in report["left_out"].items():
        say(f"Left out, as {_LEFT_OUT[reason]}: {count:,}.")
