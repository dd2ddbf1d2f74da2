"""db import: a CrawlDb of Nutch's."""

from typing import Annotated

import typer

from warcmill.cli.commands import db
from warcmill.cli.options import Options, stage_command

_DUMPS = typer.Argument(metavar="DUMP...", help="Files or folders, local or s3://, in the normal, csv or json format.")
_ZONE = typer.Option(metavar="ZONE", help="That of the machine that wrote the dump, such as America/Chicago.")


@stage_command
def import_dump(
    options: Options, dumps: Annotated[list[str], _DUMPS], timezone: Annotated[str | None, _ZONE] = None
) -> None:
    """Add the output of Nutch's `readdb -dump`, with its states, times and scores."""
    from warcmill.cli.output import counted, out, show_json
    from warcmill.cli.running import driving
    from warcmill.jobs.import_nutch import import_nutch

    with driving(options.open(create=True), save=False) as driver:
        report = import_nutch(driver, dumps, timezone)
    if options.as_json:
        show_json(report)
    else:
        out.print(
            f"{counted(report['records'], 'record')}: {counted(report['new_urls'], 'new URL')}, "
            f"{report['excluded']:,} kept out by a rule. {counted(report['bad_records'], 'bad record')}."
        )


def register(_: typer.Typer) -> None:
    db.app.command("import")(import_dump)
