"""validate: whether the crawl's files can be trusted."""

import typer

from warcmill.cli.options import Options, Report, crawl_command
from warcmill.cli.output import counted, err, say, show_facts, size

_SHOWN = 50


@crawl_command
def validate(options: Options) -> None:
    """Read every archive file and table, and check them against each other. Exit status 1 on any problem."""
    from warcmill.reports.validate import validate

    with err.status("reading every file"):
        report = validate(options.open())
    options.show(report, _show)
    raise typer.Exit(0 if report["ok"] else 1)


def _show(report: Report) -> None:
    from warcmill.reports.validate import MAX_PROBLEMS

    problems = report["problems"]
    for problem in problems[:_SHOWN]:
        say(problem)
    if problems:
        more = " or more" * (len(problems) == MAX_PROBLEMS) + "; --json lists them" * (len(problems) > _SHOWN)
        say(f"{counted(len(problems), 'problem')}{more}. `warcmill db repair` repairs what it can.", "bold red")
    else:
        say("No problems found", "bold green")
    show_facts(
        {
            "Archive": f"{counted(report['files'], 'file')} ({size(report['bytes'])})",
            "Records": f"{report['records']:,}, with {counted(report['responses'], 'response')} "
            f"and {counted(report['revisits'], 'revisit')}",
            "CrawlDB": f"version {report['version']}, {counted(report['urls'], 'URL')}",
        }
    )
