"""db: the CrawlDB's versions, and changes to it as a whole."""

from dataclasses import asdict
from itertools import islice
from typing import Annotated

import typer

from warcmill.cli.options import Options, Report, argument, crawl_command, flag, option, repeated, stage_command
from warcmill.cli.output import counted, say, show_table, show_warning, size, when

db = typer.Typer(help="Maintain the CrawlDB: history, rollback, gc, repair, refilter, import.", no_args_is_help=True)


@db.command()
@crawl_command
def history(options: Options, limit: Annotated[int, option("N", "How many to show.", min=1)] = 30) -> None:
    """List the CrawlDB's versions, newest first. Those marked as kept can be rolled back to."""
    from warcmill.crawldb.history import stored_files, versions
    from warcmill.crawldb.parquet import iso_time

    store = options.open().store
    present = {entry.key for entry in stored_files(store)}
    rows = [
        {
            "version": manifest.version,
            "created": iso_time(manifest.created),
            "operation": manifest.operation,
            "to": manifest.summary.get("to"),
            "urls": manifest.rows("urls"),
            "kept": manifest.files() <= present,
            "segments": manifest.summary.get("segments", []),
        }
        for manifest in islice(versions(store), limit)
    ]
    options.show(rows, _show_history)


def _show_history(rows: list[Report]) -> None:
    def cells(row: Report) -> list[object]:
        operation = row["operation"] if row["to"] is None else f"{row['operation']} to {row['to']}"
        return [row["version"], when(row["created"]), operation, row["urls"], row["kept"], " ".join(row["segments"])]

    show_table(["version", "created", "operation", "URLs", "kept", "segments"], map(cells, rows), 0)


@db.command()
@crawl_command
def rollback(options: Options, version: Annotated[int, argument("VERSION", "A number from `db history`.")]) -> None:
    """Go back to the URLs of an earlier version. Captures, opt-outs and hosts' delays stay."""
    from warcmill.crawldb import history

    new = history.rollback(options.open().store, version)
    undone = (
        f"What {counted(len(new.rolled_back), 'undone segment')} fetched will be fetched again, unless you apply "
        f"it with `warcmill updatedb SEGMENT`: {' '.join(new.rolled_back)}"
    )
    done = f"Version {new.version} now has the {counted(new.rows('urls'), 'URL')} of version {version}."
    report = {"version": new.version, "urls": new.rows("urls"), **new.summary}
    options.tell(report, done, undone if new.rolled_back else "")


@db.command()
@crawl_command
def gc(
    options: Options,
    keep: Annotated[int | None, option("N", "Updates to keep. Default: crawldb.keep_versions.", min=1)] = None,
    dry_run: Annotated[bool, flag("--dry-run", "Only say what would be deleted.")] = False,
) -> None:
    """Delete the files of old versions. Those that a kept version or a running job needs stay, as does the archive."""
    from warcmill.crawldb.history import collect_garbage

    crawl = options.open()
    collected = collect_garbage(crawl.store, keep or crawl.settings.crawldb.keep_versions, dry_run=dry_run)
    assert collected
    what = f"{'Would delete' if dry_run else 'Deleted'} {counted(collected.files, 'file')} ({size(collected.bytes)})"
    options.tell(asdict(collected), f"{what}. Versions from {collected.oldest_kept} on are kept.")


@db.command()
@stage_command
def repair(
    options: Options,
    dry_run: Annotated[bool, flag("--dry-run", "Only list the damage and the repairs.")] = False,
    quick: Annotated[bool, flag("--quick", "Check the archive's files by their sizes alone.")] = False,
    abandon: Annotated[list[str] | None, repeated("SEGMENT", "Also give up this pending segment.")] = None,
) -> None:
    """Find and repair damaged or missing files. What cannot be rebuilt is lost, and its pages are made due again."""
    from warcmill.cli.stage import open_driver
    from warcmill.jobs.repair import repair
    from warcmill.jobs.repair.records import open_damaged
    from warcmill.storage import open_store

    choices = options.choices()
    crawl = open_damaged(open_store(options.folder, choices.get("s3.endpoint")), choices)
    with open_driver(crawl, save=False) as driver:
        report = repair(driver, abandon or [], dry_run=dry_run, quick=quick)
    options.show(report | {"dry_run": dry_run}, _show_repair)


def _show_repair(report: Report) -> None:
    dry_run = report["dry_run"]
    for finding in report["findings"]:
        say(f"{finding['file']} {finding['problem']}")
        say(f"  {'To do' if dry_run else 'Done'}: {finding['action']}.")
    for warning in report["warnings"]:
        show_warning(warning)
    if due := report["urls_due_again"]:
        say(f"The captures of {counted(due, 'URL')} are lost, and {'would be' if dry_run else 'are now'} due again.")
    if not (report["findings"] or due):
        say("No damage found", "bold green")
    elif dry_run:
        say("Nothing was changed. Leave out --dry-run to repair the crawl.", "bold")
    else:
        say("Repaired. Any file that was replaced is in damaged/. Run `warcmill crawl` to go on.", "bold green")


@db.command()
@stage_command
def refilter(options: Options) -> None:
    """Apply changed URL rules to the known URLs. That includes rules.drop_parameters."""
    from warcmill.jobs.refilter import refilter

    options.run_stage(refilter, _show_refiltered)


def _show_refiltered(report: Report) -> None:
    say(
        f"{counted(report['urls'], 'URL')}: {report['excluded']:,} newly kept out, {report['readmitted']:,} let in "
        f"again, {report['renamed']:,} respelt, {report['merged']:,} merged with another."
    )


_DUMPS = argument("DUMP...", "The CrawlDb's folder, or a dump in the normal, csv or json format: local or s3://.")
_ZONE = option("ZONE", "The time zone of the machine that wrote the dump, such as America/Chicago.")


@db.command("import")
@stage_command
def import_dump(
    options: Options, dumps: Annotated[list[str], _DUMPS], timezone: Annotated[str | None, _ZONE] = None
) -> None:
    """Import Nutch's CrawlDb, or a dump of it. URLs keep their states, times and scores."""
    from warcmill.cli.stage import open_driver
    from warcmill.jobs.import_nutch import import_nutch

    with open_driver(options.open(create=True), save=False) as driver:
        report = import_nutch(driver, dumps, timezone)
    found = f"{counted(report['records'], 'record')}: {counted(report['new_urls'], 'new URL')}"
    bad = counted(report["bad_records"], "bad record")
    options.tell(report, f"{found}, {report['excluded']:,} kept out by a rule. {bad}.")
