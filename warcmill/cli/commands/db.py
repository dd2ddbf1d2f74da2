"""db: the CrawlDB's versions, and changes to it as a whole."""

from dataclasses import asdict
from itertools import islice
from typing import Annotated, Any

import typer

from warcmill.cli.options import Options, crawl_command, stage_command

app = typer.Typer(help="Look after the CrawlDB: history, rollback, gc, refilter, import.", no_args_is_help=True)


@app.command()
@crawl_command
def history(options: Options, limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 30) -> None:
    """List the CrawlDB's versions, the newest first."""
    from warcmill.cli.layout import show_table, when
    from warcmill.cli.output import show_json
    from warcmill.crawldb.history import stored_files, versions
    from warcmill.crawldb.times import iso_time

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
def refilter(options: Options) -> None:
    """Apply changed URL rules and dropped parameters to the stored URLs."""
    from warcmill.cli.output import counted, out, show_json
    from warcmill.cli.running import driving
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


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="db")
