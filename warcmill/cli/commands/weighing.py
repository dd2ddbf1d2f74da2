"""dedup and rank: the stages that tell generate which pages are worth more, and which less."""

import typer

from warcmill.cli.options import Options, stage_command


@stage_command
def dedup(options: Options) -> None:
    """Mark duplicates, mirrors and soft 404s, so that the crawl spends less on them."""
    from warcmill.cli.output import counted, out, show_json
    from warcmill.cli.stage import driving
    from warcmill.jobs.dedup import dedup

    with driving(options.open()) as driver:
        report = dedup(driver)
    if options.as_json:
        show_json(report)
        return
    kinds = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in report["kinds"].items() if count)
    found = f"{counted(report['duplicates'], 'duplicate')} among {counted(report['urls'], 'fetched URL')}"
    out.print(f"{found}: {kinds}." if kinds else f"{found}.")
    out.print(
        f"{report['newly_marked']:,} newly marked, {report['cleared']:,} cleared. "
        f"{counted(report['verdicts'], 'verdict')} on hosts and URL patterns."
    )


@stage_command
def rank(options: Options) -> None:
    """Build the page, host and domain graphs, and score them with PageRank and HITS."""
    from warcmill.cli.output import counted, out, show_json
    from warcmill.cli.stage import driving
    from warcmill.jobs.rank import LEVELS, rank

    with driving(options.open()) as driver:
        report = rank(driver)
    if options.as_json:
        show_json(report)
    elif report["output"] is None:
        out.print("The CrawlDB has no URLs to rank. Add some with `warcmill crawl URL`.")
    else:
        for level in LEVELS:
            out.print(f"{counted(report[level]['vertices'], level)}, {counted(report[level]['edges'], 'link')}")
        out.print(f"The graphs and scores are in {report['output']}")


def register(root: typer.Typer) -> None:
    for command in dedup, rank:
        root.command()(command)
