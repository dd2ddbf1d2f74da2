"""status: where the crawl stands, for people and for the shell loop."""

from typing import Annotated, Literal

import typer

from warcmill.cli.options import Options, Report, crawl_command, flag
from warcmill.cli.output import counted, heading, say, show_facts, show_table, when
from warcmill.errors import UsageError

_Fact = Literal["rounds", "pages", "version", "pending", "ahead"]
_GET_HELP = "Print only this: a number, the pending segments, or whether to generate ahead of the running fetch."


@crawl_command
def status(
    options: Options,
    step: Annotated[bool, flag("--next", "Print only the next step: a stage, `wait N` or `done`.")] = False,
    at_end: Annotated[bool, flag("--at-end", "Print only the stages due at the end: dedup, index.")] = False,
    get: Annotated[_Fact | None, typer.Option(help=_GET_HELP)] = None,
) -> None:
    """Show what is running, what waits for which stage, and how each stage last ended."""
    from warcmill.crawldb.manifest import CrawlDb
    from warcmill.reports import status

    if step + at_end + bool(get) > 1:
        raise UsageError("--next, --at-end and --get each print one line. Give one of them.")
    crawl = options.open()
    if get == "ahead":
        print("yes" if status.may_generate_ahead(crawl) else "no")
    elif get == "pending":
        print(*CrawlDb(crawl.store).head().pending)
    elif get:
        print(getattr(CrawlDb(crawl.store).head(), get))
    elif step:
        options.show(status.next_step(crawl), print)
    elif at_end:
        options.show(status.stages_at_end(crawl), lambda stages: print(*stages))
    else:
        options.show(status.status(crawl), _show)


def _show(report: Report) -> None:
    totals = ", ".join(counted(report[f"{noun}s"], noun.replace("url", "URL")) for noun in ("round", "page", "url"))
    say(report["location"] + " (paused)" * report["paused"], "bold")
    show_facts(
        {
            "CrawlDB": f"version {report['version']}: {totals}",
            # The shell loop holds no lease, so nothing here can say that no loop runs.
            "Crawl loop": report["loop"] and f"running as {report['loop']}",
            "Next step": report["next"],
            "At the run's end": ", ".join(report["at_end"]) or None,
        }
    )
    for one in report["pending"]:
        heading(f"Segment {one['segment']} {'is being fetched' if one['tasks'] else 'waits for ' + one['waits_for']}")
        say(f"  {counted(one['urls'], 'URL')}; {one['lists_fetched']} of {counted(one['lists'], 'fetch list')} done")
        if one["tasks"]:
            columns = ["partition", "pages", "errors", "queued", "hosts", "holder"]
            show_table([*columns[:-1], "run by"], ([task[name] for name in columns] for task in one["tasks"]))
    if report["reports"]:
        heading("How each stage last ended")
        show_table([], ([stage, when(last["ended"]), _figures(last)] for stage, last in report["reports"].items()))


def _figures(report: Report) -> str:
    """List whatever figures a stage reported, so that a new stage needs no wording here."""
    counters = {name: count for name, count in report.get("counters", {}).items() if name in ("pages", "errors")}
    figures = {
        name: value
        for name, value in (counters | report).items()
        if value and type(value) in (int, str) and name not in ("version", "ended")
    }
    return ", ".join(f"{name} {value}".replace("_", " ") for name, value in figures.items()) or "nothing to do"
