"""db: the CrawlDB's versions, and changes to it as a whole."""

from dataclasses import asdict
from itertools import islice
from typing import Annotated, Any

import typer

from warcmill.cli.options import Options, crawl_command, stage_command

app = typer.Typer(help="Look after the CrawlDB: history, rollback, gc, repair, refilter, import.", no_args_is_help=True)


@app.command()
@crawl_command
def history(options: Options, limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 30) -> None:
    """List the CrawlDB's versions, the newest first."""
    from warcmill.cli.output import show_json, show_table, when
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
    if options.as_json:
        show_json(rows)
        return

    def cells(row: dict[str, Any]) -> list[object]:
        operation = row["operation"] if row["to"] is None else f"{row['operation']} to {row['to']}"
        kept = "yes" if row["kept"] else "no"
        return [row["version"], when(row["created"]), operation, row["urls"], kept, " ".join(row["segments"])]

    show_table(["version", "created", "operation", "URLs", "kept", "segments"], map(cells, rows), 0)


@app.command()
@crawl_command
def rollback(options: Options, version: Annotated[int, typer.Argument(help="From `db history`.")]) -> None:
    """Go back to the URLs of an earlier version. Captures, opt-outs and hosts' delays stay."""
    from warcmill.cli.output import counted, out, show_json
    from warcmill.crawldb import history

    new = history.rollback(options.open().store, version)
    if options.as_json:
        show_json({"version": new.version, "urls": new.rows("urls"), **new.summary})
        return
    out.print(f"Version {new.version} now has the {counted(new.rows('urls'), 'URL')} of version {version}.")
    if new.rolled_back:
        out.print(
            f"What {counted(len(new.rolled_back), 'undone segment')} fetched will be fetched again, unless you apply "
            f"it with `warcmill updatedb SEGMENT`: {' '.join(new.rolled_back)}"
        )


@app.command()
@crawl_command
def gc(
    options: Options,
    keep: Annotated[int | None, typer.Option(min=1, help="Updates to keep. Default: crawldb.keep_versions.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be deleted.")] = False,
) -> None:
    """Delete the files that neither a kept version nor a running job needs. The archive is never touched."""
    from warcmill.cli.output import counted, out, show_json, size
    from warcmill.crawldb.history import collect_garbage

    crawl = options.open()
    collected = collect_garbage(crawl.store, keep or crawl.settings.crawldb.keep_versions, dry_run=dry_run)
    assert collected
    if options.as_json:
        show_json(asdict(collected))
    else:
        what = f"{counted(collected.files, 'file')} ({size(collected.bytes)})"
        out.print(
            f"{'Would delete' if dry_run else 'Deleted'} {what}. Versions from {collected.oldest_kept} on are kept."
        )


@app.command()
@stage_command
def repair(
    options: Options,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what is damaged, and what would be done.")
    ] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Check the archive's files by their sizes alone.")] = False,
    abandon: Annotated[
        list[str] | None, typer.Option(metavar="SEGMENT", help="Give up this pending segment too. May be repeated.")
    ] = None,
) -> None:
    """Find files that are cut or lost, rebuild what can be, and make the pages that are lost due again."""
    from warcmill.cli.output import show_json
    from warcmill.cli.stage import driving
    from warcmill.jobs.repair import repair
    from warcmill.jobs.repair.records import open_damaged
    from warcmill.storage import open_store

    choices = options.choices()
    crawl = open_damaged(open_store(options.folder, choices.get("s3.endpoint")), choices)
    with driving(crawl, save=False) as driver:
        report = repair(driver, abandon or [], dry_run=dry_run, quick=quick)
    if options.as_json:
        show_json(report | {"dry_run": dry_run})
    else:
        _show_repair(report, dry_run)


def _show_repair(report: dict[str, Any], dry_run: bool) -> None:
    from warcmill.cli.output import counted, say, show_warning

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


@app.command()
@stage_command
def refilter(options: Options) -> None:
    """Apply changed URL rules and dropped parameters to the stored URLs."""
    from warcmill.cli.output import counted, out, show_json
    from warcmill.cli.stage import driving
    from warcmill.jobs.refilter import refilter

    with driving(options.open()) as driver:
        report = refilter(driver)
    if options.as_json:
        show_json(report)
    else:
        out.print(
            f"{counted(report['urls'], 'URL')}: {report['excluded']:,} newly kept out, {report['readmitted']:,} let in "
            f"again, {report['renamed']:,} respelt, {report['merged']:,} merged with another."
        )


_DUMPS = typer.Argument(metavar="DUMP...", help="Files or folders, local or s3://, in the normal, csv or json format.")
_ZONE = typer.Option(metavar="ZONE", help="That of the machine that wrote the dump, such as America/Chicago.")


@stage_command
def import_dump(
    options: Options, dumps: Annotated[list[str], _DUMPS], timezone: Annotated[str | None, _ZONE] = None
) -> None:
    """Add the output of Nutch's `readdb -dump`, with its states, times and scores."""
    from warcmill.cli.output import counted, out, show_json
    from warcmill.cli.stage import driving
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


def register(root: typer.Typer) -> None:
    app.command("import")(import_dump)
    root.add_typer(app, name="db")
