"""validate: whether the crawl's files can be trusted."""

from typing import Any

import typer

from warcmill.cli.options import Options, crawl_command

_SHOWN = 50


@crawl_command
def validate(options: Options) -> None:
    """Read every archive file and table, and check them against each other. Exit status 1 on any problem."""
    from warcmill.cli.output import err, show_json
    from warcmill.reports.validate import validate

    with err.status("reading every file"):
        report = validate(options.open())
    (show_json if options.as_json else _show)(report)
    raise typer.Exit(0 if report["ok"] else 1)


def _show(report: dict[str, Any]) -> None:
    from warcmill.cli.output import counted, say, show_facts, size
    from warcmill.reports.validate import MAX_PROBLEMS

    problems = report["problems"]
    for problem in problems[:_SHOWN]:
        say(problem)
    if problems:
        more = " or more" * (len(problems) == MAX_PROBLEMS) + "; --json lists them" * (len(problems) > _SHOWN)
        say(f"{counted(len(problems), 'problem')}{more}. `warcmill db repair` mends what it can.", "bold red")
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


def register(root: typer.Typer) -> None:
    root.command()(validate)
