"""purge: a site or a page out of the crawl, for good."""

import sys
from typing import Annotated

import typer

from warcmill.cli.options import Options, Report, argument, flag, option, spark_command
from warcmill.cli.output import counted, say, show_facts, show_warning, tally
from warcmill.errors import UsageError


@spark_command
def purge(
    options: Options,
    targets: Annotated[list[str], argument("HOST-OR-URL...", "A host goes with its subdomains, and a URL alone.")],
    note: Annotated[str, option("TEXT", "Who asked, and why. It is kept in the record of the removal.")] = "",
    yes: Annotated[bool, flag("--yes", "Do not ask.")] = False,
    dry_run: Annotated[bool, flag("--dry-run", "Only show what would go.")] = False,
) -> None:
    """Remove every capture of a host or URL for good, and opt it out. If it is interrupted, run it again."""
    from warcmill.cli.progress import Terminal
    from warcmill.jobs.driver import Driver
    from warcmill.jobs.purge import purge
    from warcmill.spark.master import open_engine

    if options.as_json and not (yes or dry_run):
        raise UsageError("With --json there is nobody to ask. Add --yes or --dry-run.")

    def confirm(plan: Report) -> bool:
        if not options.as_json:
            _show_plan(plan)
        return not dry_run and (yes or _is_agreed())

    crawl, terminal = options.open(), Terminal()
    with open_engine(crawl.settings, crawl.store, terminal.warning) as engine:
        report = purge(Driver(crawl, engine, terminal), targets, note, confirm)
    if report["finished"]:
        done = f"Removed {counted(report['captures'], 'capture')}. The record is {report['record']}."
        for url in report["redirects"]:
            show_warning(
                f"A purged URL redirected to {url}, which is still stored. If that page was meant, purge it too."
            )
        options.tell(report, done, "Exports and backups made before now still hold them.")
    else:
        options.tell(report, "Nothing was changed.")
    if not (report["finished"] or dry_run):
        raise typer.Exit(1)


def _is_agreed() -> bool:
    print("This cannot be undone. Purge? [y/N] ", end="", flush=True)
    if not (answer := sys.stdin.readline()):
        raise UsageError("There was no answer, so nothing was changed. Add --yes to purge without the question.")
    return answer.strip().lower() in ("y", "yes")


def _show_plan(plan: Report) -> None:
    say(f"To be removed: {counted(plan['captures'], 'capture')}, in {counted(plan['files'], 'archive file')}.", "bold")
    again = [*(f"the indexes of {name}" for name in plan["indexes"]), *(["the items"] if plan["items"] else [])]
    deleted = ["all earlier versions of the CrawlDB"] if plan["versions"] else []
    deleted += [f"{counted(plan['damaged_files'], 'file')} in damaged/"] if plan["damaged_files"] else []
    show_facts(
        {
            "Hosts, with their subdomains": plan["hosts"],
            "These URLs alone": plan["urls"],
            "Captures by host": tally(plan["captures_by_host"], 10),
            "Such as": plan["examples"],
            "Kept, though they redirect to it": plan["redirects"],
            "Made again": again,
            "Also deleted": deleted,
        }
    )
